"""Where to keep the weights. A boot's checkpoint is 16 GiB, and takes 4 s to read after a download."""

import pytest

from tests.gold.advice.given import advice_on, boot, config, pick, requested

VOLUME = {"endpoint_id": "e2", "weights_filesystem": "FUSE"}


def downloading(seconds, **facts):
    return boot({"download": seconds}, **facts)


def of_e1(*given):
    return [row for row in advice_on(*given) if row["endpoint_id"] == "e1"]


def test_a_cached_model_comes_first_and_a_volume_that_would_not_gain_is_not_offered():
    [row] = advice_on(downloading(26.0))
    assert row["changes"] == ["cached_model", "baked_weights"]
    assert row["expected_s"] == pytest.approx(26 + 4 - 16 / 0.9, abs=0.001)
    assert "at 0.62 GiB/s (0.5 to 1.2 is usual" in row["evidence"]
    assert row["caveats"][-1] == (
        "A network volume would not gain, since a read at the usual 0.5 GiB/s takes 32 s, "
        "against 30 s to download and read now."
    )


def test_a_download_that_is_as_quick_as_any_read_is_left_alone():
    assert advice_on(downloading(14.0)) == []


def test_the_rate_of_your_own_volume_counts_whatever_model_it_held():
    [row] = of_e1(downloading(14.0), boot({"weights_read": 8.0}, model="other", **VOLUME))
    assert pick(row, "change", "basis", "expected_s") == ("weights_on_volume", "upper_bound", 10)
    assert "your own boots' 2.0 GiB/s takes 8 s" in row["saving"]


def test_a_volume_is_measured_by_boots_that_read_one_net_of_the_slower_read():
    [row] = of_e1(downloading(30.0), downloading(30.0), boot({"weights_read": 14.0}, **VOLUME))
    assert pick(row, "basis", "n_boots", "n_controls", "saving_s", "saving_usd") == (
        "measured",
        2,
        1,
        20,
        0.04,
    )
    assert row["setting"].startswith("Attach a network volume")


def test_baked_images_measure_neither_a_volume_nor_a_cached_model_and_their_pull_counts():
    fetched = [requested(downloading(60.0), 100.0) for _ in range(3)]
    baked = [requested(boot(endpoint_id="e2"), 200.0) for _ in range(3)]
    [row] = of_e1(*fetched, *baked)
    assert pick(row, "basis", "changes") == ("upper_bound", ["cached_model", "weights_on_volume"])


def test_a_measured_saving_is_never_more_than_the_time_spent():
    cached = boot({"weights_read": 1.0}, endpoint_id="e2", uses_cached_model=True)
    [row] = of_e1(boot({"download": 12.0, "weights_read": 15.0}), cached)
    assert pick(row, "change", "basis", "saving_s", "spent_total_s") == ("cached_model", "measured", 12, 12)


@pytest.mark.parametrize(
    ("env", "is_offered"),
    [('{"HUGGINGFACE_HUB_CACHE": "/tmp/hf"}', True), ('{"HF_HOME": "/tmp/hf"}', False)],
)
def test_the_variable_that_moves_the_workers_weights_is_offered_only_if_they_are_elsewhere(env, is_offered):
    [row] = advice_on(downloading(60.0), config(network_volumes=["v"], env=env))
    assert ("HUGGINGFACE_HUB_CACHE=/runpod-volume/huggingface-cache/hub" in str(row)) == is_offered


def test_another_provider_is_offered_nothing_of_runpods():
    steps = {"download": 90.0, "inductor": 30.0, "imports": 30.0, "kernel_warmup": 90.0, "autotune": 30.0}
    facts = {"compile_cache_state": "miss", "compile_cache_dir": "/root/.cache/vllm", "wrapper": None}
    rows = advice_on(boot(steps, provider="kubernetes", is_provider_assumed=False, **facts))
    assert len(rows) == len(steps)
    assert [word for word in ("runpod", "network volume", "cached model") if word in str(rows).lower()] == []
