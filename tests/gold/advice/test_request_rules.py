"""The rules on requests. A second costs a tenth of a cent."""

import pytest

from tests.gold.advice.given import advice_on, boot, config, pick, waited
from tests.gold.given import CELL

DAY_S = 86_400


def placed(median_s, n=7, engine_s=20.0, **facts):
    """`n` boots whose waits for a container lie a second apart."""
    waits = (median_s + step - n // 2 for step in range(n))
    return [waited(s + engine_s, placement_s=s, engine_boot_s=engine_s, **facts) for s in waits]


def only(remedy, *given):
    return [row for row in advice_on(*given) if row["remedy"] == remedy]


def test_quick_starts_get_no_advice():
    assert advice_on(*placed(8.0), *placed(9.0, gpu_pool="AMPERE_80")) == []


def test_an_image_whose_pull_outweighs_what_baking_saved():
    fetched = placed(5.0, engine_s=25.0, endpoint_id="e2", weights="fetched")
    [row] = only("large_image", *placed(100.0, engine_s=10.0, weights="baked"), *fetched)
    assert pick(row, "basis", "n_controls", "saving_s", "saving_billed_s") == ("measured", 7, 80, 0)
    assert only("large_image", *placed(12.0, engine_s=10.0, weights="baked"), *fetched) == []


@pytest.mark.parametrize(("pull_s", "savings"), [(200.0, [200]), (35.0, [])])
def test_with_no_rival_a_logged_pull_is_held_against_the_download_that_it_spared(pull_s, savings):
    logged = boot()
    job = waited(300.0, start_id=logged["silver.starts"][0]["start_id"], placement_s=pull_s)
    job["silver.request_phases"][0]["phase"] = "image_pull"
    assert [row["saving_s"] for row in advice_on(logged, job)] == savings


def test_labels_and_the_handlers_timer_measure_a_download_without_logs():
    fetched = placed(5.0, engine_s=25.0, weights="fetched")
    [row] = advice_on(*fetched, *placed(5.0, engine_s=10.0, endpoint_id="e2", weights="baked"))
    assert pick(row, "remedy", "basis", "saving_s", "saving_usd") == (
        "weights_download",
        "measured",
        15,
        0.105,
    )
    assert advice_on(*fetched) == []


def test_a_slow_pool_costs_seconds_and_no_dollars():
    [row] = advice_on(*placed(200.0, gpu_pool="AMPERE_80"), *placed(10.0))
    assert pick(row, "remedy", "basis", "saving_s", "saving_usd") == ("slow_pool", "measured", 190, 0)
    assert row["setting"] == "Run the endpoint on ADA_24"
    [alone] = advice_on(*placed(200.0))
    assert pick(alone, "basis", "saving_s", "saving_billed_s") == ("upper_bound", 200, 0)


def test_a_saving_says_what_it_is_and_what_its_counts_count():
    [row] = only("slow_pool", *placed(100, gpu_pool="ADA_80_PRO"), *placed(20, n=9))
    assert row["saving"] == (
        "The change would save 80 s a boot, or 560 s over 7 boots, none of it billed. "
        "This was measured by comparing those boots with 9 boots on ADA_24."
    )


def test_a_difference_that_chance_explains_is_not_called_measured():
    waits = {"ADA_24": (5.0, 6.0, 40.0, 500.0, 600.0), "AMPERE_80": (4.0, 7.0, 100.0, 400.0, 700.0)}
    given = [waited(s + 9, placement_s=s, gpu_pool=pool) for pool in waits for s in waits[pool]]
    assert [row["basis"] for row in advice_on(*given)] == ["upper_bound"]


def test_slow_hours_must_recur_on_more_than_one_day():
    def afternoons(days):
        return [waited(310.0, placement_s=300.0, submitted_at=day * DAY_S + 13 * 3600) for day in days]

    nights = [waited(20.0, placement_s=10.0, submitted_at=day * DAY_S) for day in range(9)]
    [row] = advice_on(*nights, *afternoons(range(6)))
    # No start had a worker ready, so nothing measures that remedy.
    assert pick(row, "remedy", "basis", "expected_s", "saving_usd") == (
        "slow_hours",
        "upper_bound",
        270,
        None,
    )
    assert row["setting"] == "Set workers.min to 1 from 12:00 to 18:00 UTC"
    assert advice_on(*nights, *afternoons([2] * 6)) == []


def idled(n, gap_s, start_kind="boot", **facts):
    delay_s = 100.0 if start_kind == "boot" else 1.0
    facts = {"intent": None, "placement_s": 10.0 if start_kind == "boot" else None} | facts
    return [waited(delay_s, start_kind, idle_gap_s=gap_s, **facts) for _ in range(n)]


@pytest.mark.parametrize(
    ("gap_s", "setting"), [(3600.0, "Set workers.min to 1"), (295.0, "Set the idle timeout to 300 s")]
)
def test_flashboot_that_does_nothing_at_this_cadence(gap_s, setting):
    [row] = advice_on(*idled(10, gap_s))
    assert pick(row, "remedy", "setting") == ("flashboot_misses", setting)
    assert pick(row, "saving_total_s", "saving_billed_s", "saving_usd") == (1000, 900, None)
    assert "$86.40 a day" in str(row["caveats"])


def test_flashboot_is_not_blamed_where_it_hits_or_was_defeated_on_purpose():
    assert advice_on(*idled(4, 60.0, "resume"), *idled(10, 3600.0)) == []
    for method in ("forced", None):
        assert advice_on(*idled(10, 3600.0, intent="cold", cold_method=method)) == []


def test_flashboot_that_is_off_where_gaps_are_short():
    short = idled(5, 60.0, flashboot="off")
    [row] = advice_on(*short)
    assert pick(row, "remedy", "saving_usd") == ("flashboot_off", 0.45)
    assert advice_on(*short, config(flashboot="on")) == []
    # The idle timeout has since been raised, past those gaps or not.
    assert advice_on(*short, config(flashboot="off", idle_timeout_s=600)) == []
    assert len(advice_on(*short, config(flashboot="off", idle_timeout_s=30))) == 1
    assert advice_on(*short, *idled(1, 3600.0, flashboot="off", idle_timeout_s=600.0)) == []
    assert advice_on(*idled(5, 3600.0, flashboot="off")) == []


def excess(excess_s, later_s):
    """A row of gold.first_job_excess."""
    row = {name: CELL[name] for name in ("gpu_pool", "image", "model")} | {"endpoint_id": "e1"}
    row |= {
        "excess_s": excess_s,
        "excess_low_s": excess_s - 1,
        "excess_high_s": excess_s + 1,
        "is_clear": True,
    }
    row |= {"later_job_p50_s": later_s, "n_first": 7, "n_later": 6, "provider": "runpod"}
    return {"gold.first_job_excess": [row]}


def test_a_first_job_that_loads_the_model_needs_no_log():
    [row] = advice_on(*placed(8.0, execution_s=63.0), excess(55.0, 8.0))
    assert pick(row, "remedy", "basis", "saving_s", "n_boots") == ("incomplete_warmup", "upper_bound", 55, 7)
    assert row["title"] == "Shorten the loading in the first job" and "55.0 s longer" in row["evidence"]
    assert "only moves the work" in row["alternatives"][-1]
    assert advice_on(*placed(8.0, execution_s=63.0)) == []


def test_a_first_job_that_loads_the_model_needs_no_request():
    def logged(first_job_s):
        return [boot(engine="handler", wrapper=None, first_job_s=first_job_s) for _ in range(7)]

    [row] = only("incomplete_warmup", *logged(63.0), excess(55.0, 8.0))
    assert pick(row, "title", "saving_s", "n_boots") == ("Shorten the loading in the first job", 55, 7)
    assert only("incomplete_warmup", *logged(9.0), excess(55.0, 8.0)) == []


def test_warming_up_earlier_promises_no_gain_and_a_longer_answer_is_no_fault():
    warm = [waited(0.1, "warm", execution_s=1.0, completion_tokens=16) for _ in range(6)]
    [row] = advice_on(*placed(8.0, execution_s=4.0, completion_tokens=16), *warm, excess(3.0, 1.0))
    assert pick(row, "remedy", "saving_s", "expected_s", "saving_usd") == ("incomplete_warmup", 3, 0, None)
    assert advice_on(*placed(8.0, execution_s=4.0, completion_tokens=400), *warm, excess(3.0, 1.0)) == []


def test_a_gain_names_its_pool_and_the_pool_where_it_is_reversed():
    a100 = {"gpu_pool": "AMPERE_80", "gpu": "A100"}
    [row] = only(
        "large_image",
        *placed(110.0, weights="baked"),
        *placed(10.0, weights="baked", **a100),
        *placed(10.0, endpoint_id="e2", weights="fetched"),
        *placed(50.0, endpoint_id="e2", weights="fetched", **a100),
    )
    assert row["saving"].startswith("On 4090 (ADA_24), the change would save 100 s a boot")
    assert row["caveats"][0] == "It does not hold on A100 (AMPERE_80), where it was 40 s slower."


def test_starts_after_idling_are_no_controls_for_forced_ones():
    fetched = placed(5.0, endpoint_id="e2", weights="fetched", cold_method="idled")
    assert only("large_image", *placed(100.0, weights="baked", cold_method="forced"), *fetched) == []
