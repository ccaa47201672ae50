"""The rules on requests. A second costs a tenth of a cent."""

import pytest

from tests.gold.advice.given import advice_on, boot, config, pick, waited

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
    assert pick(row, "remedy", "saving_s", "saving_usd") == ("slow_hours", 290, None)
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
    assert advice_on(*idled(5, 3600.0, flashboot="off")) == []


def test_a_first_job_that_is_slower_than_warm_ones_of_its_length():
    warm = [waited(0.1, "warm", execution_s=1.0, completion_tokens=16) for _ in range(6)]
    [row] = advice_on(*placed(8.0, execution_s=4.0, completion_tokens=16), *warm)
    assert pick(row, "remedy", "basis", "saving_s", "n_controls") == ("incomplete_warmup", "measured", 3, 6)
    assert advice_on(*placed(8.0, execution_s=4.0, completion_tokens=400), *warm) == []
