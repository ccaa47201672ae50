import numpy as np
import polars as pl
import pytest

from gold.whatif import table
from gold.whatif.measured import INPUTS, Measurements
from gold.whatif.shift import since_last_shift
from tests.gold.given import in_silver
from tests.gold.whatif.lakes import CELL, hourly, request
from tests.tables import at, frames_of, rows_of


def inputs(requests=(), starts=(), configs=()):
    given = in_silver(requests=requests, starts=starts, endpoint_configs=configs)
    return {name: frame.lazy() for name, frame in frames_of(INPUTS, given).items()}


def endpoint(*given, **more):
    return Measurements(inputs(*given, **more)).endpoint("e1")


def test_each_pool_is_replayed_with_its_own_boots_and_price():
    dearer = hourly(5, gpu_pool="AMPERE_80", usd_per_hour=7.2, delay_s=70.0)
    config = {
        "endpoint_id": "e1",
        "valid_from": at(0),
        "idle_timeout_s": 7.0,
        "min_workers": 0,
        "max_workers": 2,
    }
    given = {"silver.requests": dearer + hourly(5, start=5), "silver.endpoint_configs": [config]}
    rows = rows_of("gold.whatif_policies", given | {"silver.starts": []})
    own = {row["gpu_pool"]: row for row in rows if row["idle_timeout_s"] == 7}
    assert (own["ADA_24"]["cost_usd"], own["ADA_24"]["wait_p95_s"]) == (0.68, 100)
    assert (own["AMPERE_80"]["cost_usd"], own["AMPERE_80"]["wait_p95_s"]) == (0.76, 70)
    assert [row for row in rows if row["is_current"]] == [own["ADA_24"]]


@pytest.mark.parametrize(
    "requests", [[], hourly(9), hourly(20, usd_per_hour=None), hourly(20, start_kind="warm")]
)
def test_an_endpoint_without_enough_to_go_on_has_no_rows(requests):
    assert table.whatif_policies(inputs(requests))["gold.whatif_policies"].is_empty()


@pytest.mark.parametrize(("before_container_s", "is_upper_bound"), [(40.0, False), (None, True)])
def test_a_cost_that_includes_placement_is_marked(before_container_s, is_upper_bound):
    rows = table.whatif_policies(inputs(hourly(10, before_container_s=before_container_s)))
    assert set(rows["gold.whatif_policies"]["is_cost_upper_bound"]) == {is_upper_bound}


def test_long_traffic_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(table, "ARRIVALS_IN_ALL", 250)
    rows = table.whatif_policies(inputs(hourly(300)))["gold.whatif_policies"]
    assert set(rows.select("n_requests", "n_requests_in_lake").rows()) == {(250, 300)}


def test_real_traffic_and_unforced_boots_are_preferred_to_probes():
    probes = hourly(8, delay_s=500.0, intent="cold", cold_method="forced")
    assert endpoint(probes).is_probe_traffic
    mixed = endpoint(probes + hourly(5, start=8))
    assert (len(mixed.arrivals_s), mixed.is_probe_traffic, set(mixed.pools[0].boot_s)) == (5, False, {60})


def test_an_earlier_image_is_not_mixed_with_the_latest():
    found = endpoint(hourly(9, image="app:0", delay_s=900.0) + hourly(5, start=9))
    assert (found.workload["image"], set(found.pools[0].boot_s)) == ("app:1", {60})


def test_a_boot_under_way_is_billed_from_its_own_start():
    [pool] = endpoint([request(50, 30.0, container_started_at=at(0), before_container_s=0.0)]).pools
    assert (pool.placement_s.tolist(), pool.boot_s.tolist()) == ([0], [80])


def test_logs_alone_give_boots():
    times = {
        "container_created_at": at(0),
        "container_started_at": at(3),
        "worker_ready_at": at(93),
        "usable_at": at(93),
    }
    [pool] = endpoint(starts=[{"start_id": "s", "has_failed": False, **CELL, **times}]).pools
    assert (pool.placement_s.tolist(), pool.boot_s.tolist(), pool.n_from_logs) == ([3], [90], 1)


def test_forced_starts_and_warm_workers_stay_out_of_the_hit_rate():
    idled = {"flashboot": "on", "idle_gap_s": 30.0}
    requests = [
        request(0, **idled),
        request(1000, 1.0, start_kind="resume", **idled),
        request(2000, cold_method="forced", **idled),
        request(3000, 0.1, start_kind="warm", **idled),
        request(4000, 0.9, start_kind="warm", flashboot="on", idle_gap_s=2.0),
    ]
    flashboot = endpoint(requests).pools[0].flashboot
    assert (flashboot.n_starts[0], flashboot.hit_rates[0], flashboot.resume_s.tolist()) == (2, 0.5, [1])


def test_concurrency_is_the_setting_or_else_what_a_worker_was_seen_to_do():
    together = [request(second, execution_s=10.0, worker_id="w") for second in (0, 1, 2, 11.9)]
    assert endpoint(together).concurrency == 3
    assert endpoint(hourly(3, engine="worker-vllm")).concurrency == 30
    config = {"endpoint_id": "e1", "env": '{"MAX_CONCURRENCY": "8"}'}
    assert endpoint(together, configs=[config]).concurrency == 8


@pytest.mark.parametrize(
    ("n_later", "later_s", "n_replayed"),
    [(30, 180.0, 30), (30, 60.0, 30), (30, 105.0, 130), (12, 180.0, 112)],
)
def test_boots_from_before_a_large_and_lasting_change_are_left_out(n_later, later_s, n_replayed):
    [pool] = endpoint(hourly(100) + hourly(n_later, start=100, delay_s=later_s)).pools
    assert len(pool.boot_s) == n_replayed
    assert (pool.shift and pool.shift.at) == (at(100 * 3600) if n_replayed == n_later else None)


def test_long_tailed_boots_that_never_changed_are_all_kept():
    for seed in range(50):
        boot_s = np.random.default_rng(seed).lognormal(4, 1, 300)
        boots = pl.DataFrame({"at": [at(3600 * hour) for hour in range(300)], "boot_s": boot_s})
        assert since_last_shift(boots)[1] is None
