"""The simulation alone, driven with no server."""

import math
from collections import Counter
from dataclasses import astuple
from datetime import UTC, datetime
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.emulator import BAKED_IMAGE, DOWNLOADING_IMAGE, LEAN_IMAGE, Emulator, Image, Rules

HOUR = 3600


def truth_of(at_s, execution_s=1, rules=None, seed=1, images=None, **settings):
    emulator = Emulator(seed, rules=rules, images=images)
    emulator.add_traffic(emulator.add_endpoint(**settings), at_s=at_s, execution_s=execution_s)
    emulator.clock.sleep(max(at_s) + 3 * HOUR)
    return emulator.truth


def hourly(n):
    return [index * HOUR for index in range(n)]


def test_the_seed_decides_the_history():
    def history(seed):
        truth = truth_of(range(0, 20_000, 170), seed=seed, flashboot=True, max_workers=2)
        return [astuple(row) for row in (*truth.jobs, *truth.containers, *truth.billed)]

    assert history(1) == history(1) != history(2)


def test_watching_and_the_size_of_steps_change_nothing(caller, emulator):
    endpoint = emulator.add_endpoint()
    emulator.add_traffic(endpoint, at_s=hourly(3), execution_s=1)
    for _ in range(60):
        emulator.clock.sleep(180)
        caller.workers(endpoint)
    assert list(map(astuple, emulator.truth.jobs)) == list(map(astuple, truth_of(hourly(3)).jobs))


def test_the_bill_is_container_start_to_the_end_of_the_idle_timeout():
    truth = truth_of(hourly(3), rules=Rules(spare_boot_chance=0))
    seconds = [
        math.ceil(job.picked_up_at - container.started_at + 1 + 5)
        for job, container in zip(truth.jobs, truth.containers, strict=True)
    ]
    assert truth.bill_usd() == pytest.approx(sum(seconds) / HOUR * (1.10 + 10 * 0.10 / 730))


@pytest.mark.parametrize("switch", ["spares_are_billed", "wait_for_stop_is_billed"])
def test_unconfirmed_charges_are_switches(switch):
    plain, dear = (truth_of([0], rules=Rules(spare_boot_chance=1, **{switch: on})) for on in (False, True))
    assert Counter(container.is_spare for container in plain.containers) == {False: 1, True: 2}
    assert dear.bill_usd() > plain.bill_usd() * 1.05


def test_an_always_on_worker_is_billed_throughout_and_boots_once():
    truth = truth_of([HOUR, 2 * HOUR], min_workers=1)
    assert ([job.start_kind for job in truth.jobs], truth.n_boots()) == (["warm", "warm"], 1)
    assert 4.2 * 1.10 < truth.bill_usd() < 5.01 * 1.10


def test_jobs_share_a_boot_up_to_the_concurrency_and_then_queue():
    first, second, third = truth_of(
        [0, 1, 3000], execution_s=4000, timeout=0, env={"MAX_CONCURRENCY": "2"}
    ).jobs
    assert [job.start_kind for job in (first, second, third)] == ["boot", "joined_boot", "queued"]
    assert second.picked_up_at < first.finished_at
    assert third.picked_up_at > min(first.finished_at, second.finished_at)


def test_one_seed_on_two_days_gives_other_job_and_worker_ids():
    def first_job(day):
        emulator = Emulator(1, start=datetime(2026, 10, day, tzinfo=UTC))
        emulator.add_traffic(emulator.add_endpoint(), at_s=[0])
        emulator.clock.sleep(HOUR)
        return emulator.truth.jobs[0]

    monday, tuesday = first_job(19), first_job(20)
    assert monday.id != tuesday.id and monday.worker_id != tuesday.worker_id


def test_a_queue_scales_up_to_max_workers():
    truth = truth_of([0] * 40, execution_s=200, image=LEAN_IMAGE, max_workers=3)
    assert len({job.worker_id for job in truth.jobs}) == truth.n_boots() == 3


def test_flashboot_hits_less_often_after_longer_gaps():
    def hit_rate(gap_s, **settings):
        emulator = Emulator(1)
        endpoint, jobs = emulator.add_endpoint(image=LEAN_IMAGE, **settings), emulator.truth.jobs
        for _ in range(60):
            emulator.add_traffic(endpoint, at_s=[0])
            emulator.clock.sleep(0)
            while not jobs[-1].is_finished:
                emulator.clock.sleep(2)
            emulator.clock.sleep(gap_s)
        hits = [job for job in jobs if job.start_kind == "resume"]
        assert all(0.5 <= job.delay_s <= 2 for job in hits)
        return len(hits) / len(jobs)

    rates = [hit_rate(gap_s, flashboot=True) for gap_s in (15, 120, 400, 1000)]
    assert rates[0] > 0.85 > rates[1] > rates[2] > rates[3] == 0
    assert hit_rate(15) == 0


def test_timings_are_in_the_range_of_real_runs():
    def delays(**settings):
        return sorted(job.delay_s for job in truth_of(hourly(100), **settings).jobs)

    # Published runs: worker-vllm typically takes 95 to 310 s; a small engine 15 s at best, often under 60.
    assert 95 < median(delays()) < 310
    lean = delays(image=LEAN_IMAGE)
    assert lean[0] > 10 and median(lean) < 60


def first_waits(n, hour=0, **settings):
    """Submission to container start, on endpoints that have no worker yet."""
    emulator = Emulator(1, start=datetime(2026, 10, 19, hour, tzinfo=UTC), rules=Rules(worker_quota=n))
    for _ in range(n):
        emulator.add_traffic(emulator.add_endpoint(**settings), at_s=[0])
    emulator.clock.sleep(2 * HOUR)
    began = emulator.truth.jobs[0].submitted_at
    return sorted(c.started_at - began for c in emulator.truth.containers if not c.is_spare)


def test_placement_is_long_tailed_and_depends_on_pool_hour_and_image():
    busy, quiet = (first_waits(80, hour, gpu="AMPERE_80", image=LEAN_IMAGE) for hour in (16, 4))
    assert median(busy) > 3 * median(quiet) and quiet[-1] > 10 * median(quiet)
    small, large = (first_waits(80, 16, image=image) for image in (LEAN_IMAGE, BAKED_IMAGE))
    assert median(small) * 2 < median(large) < median(busy)


def test_remedies_remove_their_phases():
    def phases(**settings):
        truth = truth_of(hourly(2), rules=Rules(spare_boot_chance=0), **settings)
        return [container.phases for container in truth.containers]

    cached = {"VLLM_CACHE_ROOT": "/runpod-volume/vllm"}
    assert all(boot["compile"] > 15 and "weights_download" in boot for boot in phases(env=cached))
    filling, reusing = phases(env=cached, network_volume="models")
    assert filling["compile"] > 15 and "weights_download" in filling
    assert reusing["compile"] < 2 and "weights_download" not in reusing
    assert "weights_download" not in phases(env={"HF_HOME": "/root/hub"}, network_volume="models")[1]
    assert "weights_download" in phases(env={"HUGGINGFACE_HUB_CACHE": "/hub"}, network_volume="models")[1]
    assert "weights_download" not in phases(image=BAKED_IMAGE)[0]
    assert not {"compile", "graph_capture"} & phases(env={"ENFORCE_EAGER": "1"})[0].keys()


def test_an_image_of_ones_own_can_be_slower():
    def boot_s(image):
        truth = truth_of([0], image=image, images={"example/slow:1": Image(boot_factor=1.3)})
        return sum(truth.containers[0].phases.values())

    assert boot_s("example/slow:1") == pytest.approx(1.3 * boot_s(DOWNLOADING_IMAGE), rel=0.02)


STEPS = st.one_of(
    st.sampled_from([0.05, 1, 4, 30, 200, 2000]),
    st.sampled_from(["jobs", "jobs", "cuda", "engine", "stuck", "throttle"]),
    st.sampled_from(
        [{"workers": {"min": low, "max": high}} for low, high in [(0, 0), (0, 1), (0, 3), (2, 2)]]
    ),
    st.sampled_from([{"env": {"A": "1"}}, {"env": {}}, {"flashboot": "FLASHBOOT"}, {"flashboot": "OFF"}]),
)


def play(steps, seed):
    emulator = Emulator(seed, rules=Rules(spare_boot_chance=0.3))
    endpoint = emulator.add_endpoint(image=LEAN_IMAGE, flashboot=True)
    for step in steps:
        if isinstance(step, dict):
            emulator.update_endpoint(endpoint, **step)
        elif step == "jobs":
            emulator.add_traffic(endpoint, at_s=[0, 0, 3, 20], execution_s=2)
        elif step == "throttle":
            emulator.faults.throttle(100)
        elif isinstance(step, str):
            emulator.faults.break_workers(step)
        else:
            emulator.clock.sleep(step)
    return emulator, endpoint


@given(st.lists(STEPS, min_size=10, max_size=40), st.integers(0, 1000))
def test_whatever_went_before_a_pause_ends_spending_and_unpausing_serves_the_queue(steps, seed):
    emulator, endpoint = play(steps, seed)
    emulator.faults.clear()
    emulator.update_endpoint(endpoint, workers={"min": 0, "max": 0})
    emulator.clock.sleep(8)
    assert emulator.running_workers() == []
    emulator.update_endpoint(endpoint, workers={"max": 1})
    emulator.clock.sleep(3 * HOUR)
    assert all(job.status == "COMPLETED" for job in emulator.truth.jobs)
    assert emulator.running_workers() == []
    assert all(container.stopped_at for container in emulator.truth.containers)
