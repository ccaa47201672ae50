"""Sweeps of Runpod endpoints, against the emulator."""

from collections import Counter

import pytest

from pipelines.emulator import Emulator
from pipelines.lake.build import build
from pipelines.lake.reader import query
from pipelines.sweep.demo import sweep_emulator


@pytest.fixture
def emulator(monkeypatch):
    """The command waits on the emulator's stepped clock, so that a boot takes no real time."""
    with Emulator(seed=3) as started:
        for name, value in started.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("pipelines.account.SystemClock", lambda: started.clock)
        yield started


def routes(emulator):
    return Counter(job.route for job in emulator.truth.jobs)


def test_a_cold_queue_is_woken_by_one_job_though_it_outlasts_the_gateway(sweep, emulator, lake):
    endpoint_id = emulator.add_endpoint(gpu="NVIDIA L4")
    emulator.faults.throttle(500)
    [run] = sweep(endpoint_id, "--yes", "--warm-up-timeout", "2h").runs

    waking, *others = emulator.truth.jobs
    assert waking.route == "run" and waking.delay_s > 500
    # The list of models, two requests to warm up, and three to measure.
    assert [job.route for job in others] == ["openai"] * 6
    assert (run["n_completed"], run["endpoint_type"], run["gpu"]) == (3, "queue", "NVIDIA L4")
    assert run["is_simulated"] and lake.ledger.is_simulated()


def test_a_cold_load_balancer_is_asked_until_it_has_a_worker(sweep, emulator, landed_requests):
    endpoint_id = emulator.add_endpoint(load_balancer=True)
    emulator.faults.throttle(130)
    [run] = sweep(endpoint_id, "--yes", "--api", "completions").runs

    assert emulator.truth.jobs[0].status == "TIMED_OUT"
    assert (run["n_completed"], run["endpoint_type"]) == (3, "load_balancer")
    assert {request["worker_id"] for request in landed_requests()} == {emulator.truth.jobs[-1].worker_id}


def test_a_queue_that_never_wakes_is_left_empty(sweep, emulator):
    endpoint_id = emulator.add_endpoint()
    emulator.faults.throttle(9999)
    assert "within 30 s" in sweep(endpoint_id, "--yes", "--warm-up-timeout", 30, exit_code=1).stderr
    assert [job.is_finished for job in emulator.truth.jobs] == [True]


def test_an_interrupted_warm_up_cancels_its_job(sweep, emulator, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    endpoint_id = emulator.add_endpoint()
    monkeypatch.setattr(emulator.clock, "sleep", interrupt)
    assert "interrupted" in sweep(endpoint_id, "--yes", exit_code=1).stderr
    assert [job.status for job in emulator.truth.jobs] == ["CANCELLED"]


def test_a_warm_up_job_whose_fate_is_unknown_is_not_sent_again(sweep, emulator):
    endpoint_id = emulator.add_endpoint()
    emulator.faults.fail("drop", "/run$", after_effect=True)
    assert "expires in 900 s" in sweep(endpoint_id, "--yes", exit_code=1).stderr
    [job] = emulator.truth.jobs
    assert job.expires_at - job.submitted_at == pytest.approx(900)


def test_an_endpoint_just_unpaused_is_waited_for(sweep, emulator):
    endpoint_id = emulator.add_endpoint(max_workers=0)
    assert "is paused" in sweep(endpoint_id, "--yes", exit_code=1).stderr
    emulator.update_endpoint(endpoint_id, workers={"max": 1})
    sweep(endpoint_id, "--yes", "--warm-up-timeout", "2h")
    assert 409 in {call.status for call in emulator.truth.calls} and routes(emulator)["run"] == 1


def test_jobs_left_in_the_queue_end_the_sweep_and_are_reported(sweep, emulator):
    endpoint_id = emulator.add_endpoint()

    def fill_the_queue():
        emulator.add_traffic(endpoint_id, at_s=[0] * 40, execution_s=200)
        emulator.clock.sleep(1)

    emulator.faults.fail("html", "/chat/completions", skip=4, notify=fill_the_queue)
    options = ("--rates", "100,200", "--max-concurrency", 1, "--warm-up-timeout", "2h")
    result = sweep(endpoint_id, "--yes", *options, exit_code=1)
    assert [run["n_failed"] for run in result.runs] == [1]
    assert "jobs are still in the queue" in result.stderr


def test_jobs_left_by_a_failed_warm_up_are_reported_too(sweep, emulator):
    endpoint_id = emulator.add_endpoint()

    def fill_the_queue():
        emulator.add_traffic(endpoint_id, at_s=[0] * 40, execution_s=200)
        emulator.clock.sleep(1)

    emulator.faults.fail("html", "/chat/completions", notify=fill_the_queue)
    result = sweep(endpoint_id, "--yes", "--warm-up-timeout", "2h", exit_code=1)
    assert "warm-up failed" in result.stderr and "jobs are still in the queue" in result.stderr


def test_a_short_outage_does_not_waste_the_boot(sweep, emulator):
    emulator.faults.fail("503", "/status/", times=10)
    [run] = sweep(emulator.add_endpoint(), "--yes", "--warm-up-timeout", "2h").runs
    assert run["n_completed"] == 3 and routes(emulator)["run"] == 1


@pytest.mark.parametrize(("answer", "exit_code"), [("n\n", 1), ("", 2)])
def test_nothing_is_spent_without_a_yes(sweep, emulator, answer, exit_code):
    endpoint_id = emulator.add_endpoint(gpu="AMPERE_80", max_workers=3)
    result = sweep(endpoint_id, input=answer, exit_code=exit_code)
    # Three A100s at $2.72, for half an hour.
    assert "$8.16 an hour: about $4.08" in result.stderr
    assert not emulator.truth.jobs and not emulator.running_workers()


def test_a_typed_yes_starts_a_sweep_of_an_endpoint_named_by_its_url(sweep, emulator):
    endpoint_id = emulator.add_endpoint()
    url = f"{emulator.jobs_url}/{endpoint_id}/openai/v1"
    sweep(url, "--warm-up-timeout", "2h", input="y\n")
    assert routes(emulator) == {"run": 1, "openai": 6}


def test_a_real_lake_is_refused_before_a_worker_is_woken(sweep, emulator, lake):
    lake.commit([], is_simulated=False)
    assert "never mix" in sweep(emulator.add_endpoint(), "--yes", exit_code=1).stderr
    assert not emulator.truth.jobs


def test_a_wrong_endpoint_is_named(sweep, emulator):
    assert "no endpoint nosuch" in sweep("nosuch", exit_code=2).stderr
    url = emulator.load_balancer_url.format(endpoint_id=emulator.add_endpoint())
    assert "is a queue endpoint" in sweep(url, exit_code=2).stderr


def test_the_demo_measures_what_the_emulator_did_and_leaves_nothing_running(emulator, lake):
    sweep_emulator(lake, emulator, n_requests=4)
    build(lake)
    measured = query(
        lake,
        "select endpoint_id, endpoint_type, count(*) as n_runs, sum(n_completed) as n_completed, "
        "sum(completion_tokens) as n_tokens, avg(ttft_mean_s) as ttft_s "
        "from silver.measured_sweep_runs where is_simulated group by all order by endpoint_type",
    )
    assert measured.drop("endpoint_id", "ttft_s").rows() == [
        ("load_balancer", 4, 16, 384),
        ("queue", 4, 16, 384),
    ]
    for endpoint_id, ttft_s in measured.select("endpoint_id", "ttft_s").rows():
        jobs = [job for job in emulator.truth.jobs if job.endpoint_id == endpoint_id][-16:]
        # A busy machine can only add to it.
        assert ttft_s >= sum(job.first_token_at - job.submitted_at for job in jobs) / 16
    emulator.clock.sleep(10)
    assert emulator.clock.speed is None and not emulator.running_workers()
