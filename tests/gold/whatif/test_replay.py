import math
from bisect import bisect
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gold.whatif import break_even
from gold.whatif.evaluation import Scenario, evaluate
from gold.whatif.policies import Policy
from gold.whatif.replay import replay
from gold.whatif.timings import Draws, Timings, draw, fit_flashboot


def scenario(arrivals_s, boot_s=(100,), placement_s=(0,), execution_s=(1,), flashboot=None, **options):
    """At $3.60 an hour, a second costs a tenth of a cent."""
    samples = (np.array(sample, float) for sample in (placement_s, boot_s, execution_s))
    return Scenario(np.array(arrivals_s, float), Timings(*samples, flashboot), 3.6, **options)


def outcome(arrivals_s, policy, **timings):
    [row] = evaluate(scenario(arrivals_s, **timings), [policy])
    return row


def test_three_requests_far_apart_are_three_boots():
    row = outcome([0, 3600, 7200], Policy(5))
    assert (row["n_boots"], row["cost_usd"], row["wait_p95_s"]) == (3, 0.318, 100)
    assert row["cost_per_month_usd"] == pytest.approx(0.106 * 730)


def test_a_request_inside_the_idle_timeout_is_warm_and_restarts_it():
    row = outcome([0, 104], Policy(5))
    assert (row["n_boots"], row["billed_s"], row["cold_start_share"]) == (1, 110, 0.5)


def test_requests_that_come_during_a_boot_share_it():
    row = outcome([0, 10, 20], Policy(5))
    # Picked up at 100, 101 and 102.
    assert (row["n_boots"], row["billed_s"], row["wait_p50_s"], row["cold_start_share"]) == (1, 108, 91, 1)


def test_a_queue_calls_more_workers_which_are_billed_though_they_come_too_late():
    row = outcome([0, 0, 0], Policy(5, max_workers=2))
    assert (row["n_boots"], row["billed_s"]) == (2, 108 + 105)


def test_a_starting_worker_with_room_for_the_queue_calls_no_other():
    row = outcome([0, 0, 0], Policy(5, max_workers=3, concurrency=3))
    assert (row["n_boots"], row["billed_s"], row["wait_p95_s"]) == (1, 106, 100)


def test_placement_is_waited_for_but_not_billed_and_seconds_round_up():
    row = outcome([0], Policy(5), placement_s=[40], boot_s=[60.2])
    assert (row["wait_p50_s"], row["billed_s"], row["cost_per_month_usd"]) == (100.2, 67, None)


def test_standing_workers_never_boot_and_cost_the_whole_month():
    always_on, pod = evaluate(
        scenario([0, 999]), [Policy(None, 1, 1), Policy(None, 1, 1, pod_usd_per_hour=1)]
    )
    assert (always_on["n_boots"], always_on["wait_p95_s"], always_on["cost_usd"]) == (0, 0, 1)
    assert (always_on["cost_per_month_usd"], pod["cost_per_month_usd"]) == (2628, 730)


def test_flashboot_resumes_only_after_stops_as_short_as_those_that_hit():
    flashboot = fit_flashboot(np.array([50.0, 2000]), np.array([True, False]), np.array([2.0]))
    row = outcome([0, 150, 5000], Policy(5), flashboot=flashboot)
    assert (row["n_boots"], row["n_resumes"], row["billed_s"]) == (2, 1, 106 + 8 + 106)


def test_hit_rates_never_rise_with_the_stop_and_end_with_the_evidence():
    flashboot = fit_flashboot(np.array([5.0, 15, 15, 50, 50]), np.array([0, 1, 1, 1, 0], bool), np.ones(1))
    assert flashboot.hit_rates[:5] == (2 / 3, 2 / 3, 0.5, 0.5, 0)


def test_policies_meet_the_same_draws_and_a_seed_repeats_them():
    def rows(seed):
        varied = scenario(np.arange(50) * 9000, [50, 100, 400], [0, 9, 30], seed=seed, min_replayed=1)
        return evaluate(varied, [Policy(5), Policy(6)])

    short, long = rows(1)
    assert long["billed_s"] - short["billed_s"] == 50
    assert rows(1) == [short, long] != rows(2)


def test_the_range_holds_the_figure_and_narrows_with_more_boots():
    def width(n):
        boots = {"boot_s": np.linspace(50, 150, n), "placement_s": np.zeros(n), "n_boots_measured": n}
        row = outcome(np.arange(200) * 3600, Policy(5), min_replayed=1, **boots)
        assert row["cost_per_month_low_usd"] < row["cost_per_month_usd"] < row["cost_per_month_high_usd"]
        return row["cost_per_month_high_usd"] - row["cost_per_month_low_usd"]

    assert width(5) > 5 * width(500)


def test_break_even():
    hourly, pod = scenario(np.arange(100) * 3600), Policy(None, 1, 1, pod_usd_per_hour=1.8)
    assert break_even.for_lone_requests(hourly, Policy(None, 1, 1), Policy(5)) == pytest.approx(3600 / 106)
    assert break_even.for_this_shape(hourly, pod, Policy(5)) == pytest.approx(1800 / 106, rel=0.03)
    # A pair shares a boot, and adds a second of work to it.
    pairs = scenario(np.repeat(np.arange(100) * 3600, 2))
    assert break_even.for_this_shape(pairs, pod, Policy(5)) == pytest.approx(2 * 1800 / 107, rel=0.03)
    assert break_even.for_this_shape(hourly, Policy(None, 1, 1, pod_usd_per_hour=9), Policy(5)) is None


def second_by_second(arrivals, draws, policy):
    """The same rules, by a clock that ticks."""
    workers = [{"ready": -1, "ends": [math.inf], "jobs": []} for _ in range(policy.min_workers)]
    queue, waits, n_boots, billed = [], {}, 0, 0

    def start(now, request):
        since = now + draws.placement_s[request]
        ready = since + draws.boot_s[request]
        workers.append({"since": since, "ready": ready, "ends": [ready], "jobs": []})

    for now in range(1500):
        queue += [request for request, arrived in enumerate(arrivals) if arrived == now]
        for worker in workers:
            while (
                queue and worker["ready"] <= now and sum(e > now for e in worker["jobs"]) < policy.concurrency
            ):
                request = queue.pop(0)
                waits[request] = now - arrivals[request]
                worker["jobs"].append(now + draws.execution_s[request])
        for place, request in enumerate(queue):
            room = policy.concurrency * sum(worker["ready"] > now for worker in workers)
            is_due = now - arrivals[request] == policy.queue_delay_s
            if not workers or (is_due and place >= room and len(workers) < policy.max_workers):
                start(now, request)
                n_boots += 1
        for worker in workers[:]:
            if now >= max(worker["ends"] + worker["jobs"]) + policy.idle_timeout_s:
                workers.remove(worker)
                billed += now - worker["since"]
    return [waits[request] for request in range(len(arrivals))], n_boots, billed


@given(
    st.lists(
        st.tuples(*(st.integers(*span) for span in [(0, 25), (1, 20), (0, 9), (1, 30)])),
        min_size=8,
        max_size=20,
    ),
    st.builds(Policy, *(st.integers(*span) for span in [(1, 20), (0, 1), (1, 4), (1, 3), (0, 6)])),
)
def test_the_replay_agrees_with_a_clock_that_ticks(requests, policy):
    gaps, *columns = map(list, zip(*requests, strict=True))
    arrivals, draws = np.cumsum(gaps).tolist(), Draws(*columns)
    found = replay(arrivals, draws, policy)
    assert (found.waits_s, found.n_boots, found.scaled_billed_s) == second_by_second(arrivals, draws, policy)


def loading(arrivals_s):
    plain = scenario(arrivals_s)
    return replace(plain, timings=replace(plain.timings, first_job_excess_s=50))


def test_the_first_jobs_loading_is_charged_once_for_each_boot():
    [row] = evaluate(loading([0, 153, 157, 5000]), [Policy(5)])
    # The first worker runs from 0 to 158 + 5, and the second for 100 + 50 + 1 + 5.
    assert (row["n_boots"], row["billed_s"]) == (2, 163 + 156)
    assert (row["wait_mean_s"], row["wait_with_loading_mean_s"]) == (200 / 4, 300 / 4)
    lone = break_even.for_lone_requests(loading([0]), Policy(None, 1, 1), Policy(5))
    assert lone == pytest.approx(3600 / 156)


def test_flashboot_resumes_any_worker_that_it_still_holds():
    # Two workers boot. The second, which stops last, is not held.
    draws = Draws([50] * 3, [0] * 3, [100] * 3, [0.1, 0.9, 0.5], [2] * 3, (0.5,), ())
    found = replay([0, 0, 1000], draws, Policy(5, max_workers=2))
    assert (found.n_boots, found.n_resumes, found.waits_s[-1]) == (2, 1, 2)


def test_many_starts_give_the_rare_miss_after_a_short_stop():
    random = np.random.default_rng(0)
    stopped_s, held_s = random.exponential(400, 3000), random.lognormal(math.log(300), 1.5, 3000)
    flashboot = fit_flashboot(stopped_s, stopped_s < held_s, np.ones(1))
    draws = draw(Timings(*np.ones((3, 1)), flashboot), 1, seed=0)
    for stop_s in (5, 60, 600):
        missed = 1 - draws.hit_rates[bisect(draws.stopped_edges_s, stop_s)]
        assert missed == pytest.approx(NormalDist(math.log(300), 1.5).cdf(math.log(stop_s)), rel=0.35)
