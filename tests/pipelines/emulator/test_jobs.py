import json

import pytest

from bronze.simulated import SIMULATED_MARK
from pipelines.emulator import LEAN_IMAGE


def test_a_cold_job_then_a_warm_one(caller, emulator):
    endpoint = emulator.add_endpoint()
    cold, warm = caller.run(endpoint), caller.run(endpoint)
    assert cold["delayTime"] > 80_000 and 15 <= warm["delayTime"] <= 190
    assert cold["workerId"] == warm["workerId"] and cold[SIMULATED_MARK]
    assert cold["executionTime"] > warm["executionTime"]
    assert [job.start_kind for job in emulator.truth.jobs] == ["boot", "warm"]
    assert len(caller.workers(endpoint)) == 3
    health = caller.jobs("GET", f"/{endpoint}/health").json()
    assert health["jobs"]["completed"] == 2 and health["workers"]["ready"] == health["workers"]["idle"] > 0


def test_409_lingers_after_unpausing_and_the_next_worker_is_new(caller, emulator):
    endpoint = emulator.add_endpoint(flashboot=True)
    before = caller.run(endpoint)
    caller.patch(endpoint, workers={"max": 0})
    assert caller.submit(endpoint).json()["code"] == "ENDPOINT_PAUSED"
    emulator.clock.sleep(4)
    assert emulator.running_workers() == []
    assert caller.patch(endpoint, workers={"max": 1}).ok
    emulator.clock.sleep(4.9)
    assert caller.submit(endpoint).status_code == 409
    emulator.clock.sleep(20)
    assert caller.run(endpoint)["workerId"] != before["workerId"]
    assert [job.start_kind for job in emulator.truth.jobs] == ["boot", "boot"]


@pytest.mark.parametrize(
    ("rules", "statuses", "status_code", "n_running"),
    [
        ({}, ["COMPLETED", "IN_QUEUE"], 200, 0),
        ({"pause_cancels_queued_jobs": True}, ["COMPLETED", "CANCELLED"], 200, 0),
        ({"pause_fails_running_jobs": True}, ["FAILED", "IN_QUEUE"], 200, 0),
        ({"status_conflicts_when_paused": True}, ["COMPLETED", "IN_QUEUE"], 409, 0),
        ({"workers_outlive_pause_s": 600}, ["COMPLETED", "IN_QUEUE"], 200, 1),
    ],
)
def test_what_a_pause_does_is_switchable(serve, rules, statuses, status_code, n_running):
    caller = serve(**rules)
    emulator = caller.emulator
    endpoint = emulator.add_endpoint(env={"MAX_CONCURRENCY": "1"})
    emulator.add_traffic(endpoint, at_s=[0, 0], execution_s=30)
    caller.wait_until(lambda: any(job.picked_up_at for job in emulator.truth.jobs))
    caller.patch(endpoint, workers={"max": 0})
    emulator.clock.sleep(60)
    assert [job.status for job in emulator.truth.jobs] == statuses
    assert caller.status(endpoint, emulator.truth.jobs[0].id).status_code == status_code
    assert len(emulator.running_workers()) == n_running


def test_a_job_past_its_ttl_is_gone_and_never_runs(caller, emulator):
    endpoint = emulator.add_endpoint()
    assert caller.submit(endpoint, ttl=9_999).status_code == 400
    job_id = caller.submit(endpoint, ttl=10_000).json()["id"]
    emulator.clock.sleep(9)
    assert caller.status(endpoint, job_id).json()["status"] == "IN_QUEUE"
    emulator.clock.sleep(3600)
    assert caller.status(endpoint, job_id).status_code == 404
    assert (emulator.truth.jobs[0].picked_up_at, emulator.running_workers()) == (None, [])


def test_runsync_moves_a_stepped_clock_and_may_return_unfinished(caller, emulator):
    endpoint, began = emulator.add_endpoint(idle_timeout_s=3600), emulator.clock.now()
    body = {"input": {"prompt": "Hi"}}
    assert caller.jobs("POST", f"/{endpoint}/runsync?wait=2000", body).json()["status"] == "IN_QUEUE"
    assert (emulator.clock.now() - began).total_seconds() == 2
    emulator.clock.sleep(3000)
    done = caller.jobs("POST", f"/{endpoint}/runsync", body).json()
    assert done["status"] == "COMPLETED" and done["id"].startswith("sync-")
    emulator.clock.sleep(61)
    assert caller.status(endpoint, done["id"]).status_code == 404


def test_cancel_and_purge(caller, emulator):
    endpoint = emulator.add_endpoint()
    first, *_ = [caller.submit(endpoint).json()["id"] for _ in range(3)]
    assert caller.jobs("POST", f"/{endpoint}/cancel/{first}").json()["status"] == "CANCELLED"
    purges = [caller.jobs("POST", f"/{endpoint}/purge-queue") for _ in range(3)]
    assert [purge.json().get("removed") for purge in purges] == [2, 0, None]
    assert purges[2].status_code == 429


def test_jobs_that_fail(caller, emulator):
    endpoint = emulator.add_endpoint()
    assert caller.run(endpoint, {})["error"] == "job timed out after 1 retries"
    wrong_case = {"openai_route": "/v1/completions", "openai_input": {"model": "qwen/qwen3-8b"}}
    assert caller.run(endpoint, wrong_case)["status"] == "FAILED"
    late = caller.run(endpoint, {"execution_s": 60}, executionTimeout=5000)
    assert (late["status"], late["error"]) == ("FAILED", "executionTimeout exceeded")
    assert 9000 <= late["executionTime"] <= 12_000


def test_a_purged_job_is_forgotten_and_a_cancelled_one_is_not(caller, emulator):
    endpoint, began_at = emulator.add_endpoint(), emulator.clock.now()
    cancelled, purged = (caller.submit(endpoint).json()["id"] for _ in range(2))
    caller.jobs("POST", f"/{endpoint}/cancel/{cancelled}")
    caller.jobs("POST", f"/{endpoint}/purge-queue")
    assert emulator.clock.now() == began_at
    assert caller.status(endpoint, cancelled).json()["status"] == "CANCELLED"
    assert caller.status(endpoint, purged).json()["detail"] == "job not found"


def test_cancelling_a_running_job_takes_21_seconds(caller, emulator):
    endpoint = emulator.add_endpoint()
    job_id = caller.submit(endpoint, {"execution_s": 200}).json()["id"]
    caller.wait_until(lambda: emulator.truth.jobs[0].status == "IN_PROGRESS")
    reply = caller.jobs("POST", f"/{endpoint}/cancel/{job_id}").json()
    assert reply["status"] == "CANCELLED" and reply["workerId"] and 21_000 <= reply["executionTime"] <= 22_000


def test_health_can_lag_behind_the_workers(serve):
    caller = serve(health_lag_s=20)
    endpoint = caller.emulator.add_endpoint()
    caller.submit(endpoint)
    n_workers = []
    for _ in range(2):
        caller.emulator.clock.sleep(15)
        n_workers.append(sum(caller.jobs("GET", f"/{endpoint}/health").json()["workers"].values()))
    assert n_workers[0] == 0 < n_workers[1]


def test_stream_drains_pieces_that_join_into_events(caller, emulator):
    endpoint = emulator.add_endpoint()
    caller.run(endpoint)
    given = {"prompt": "Hi", "stream": True, "sampling_params": {"max_tokens": 100}}
    job_id = caller.submit(endpoint, given).json()["id"]
    polls = []
    for _ in range(4):
        emulator.clock.sleep(1)
        polls.append(caller.jobs("GET", f"/{endpoint}/stream/{job_id}").json()["stream"])
    assert polls[0] and polls[1] and not polls[3]
    *events, done = "".join(piece["output"] for poll in polls for piece in poll).split("data: ")[1:]
    assert (len([json.loads(event) for event in events]), done) == (100, "[DONE]\n\n")


def test_the_lean_image_reports_its_timeline(caller, emulator):
    marks = caller.run(emulator.add_endpoint(image=LEAN_IMAGE))["output"]["timeline"]["marks"]
    assert marks["container_start"] == pytest.approx(emulator.truth.containers[0].started_at, abs=1e-3)
    assert marks["first_job"] == pytest.approx(emulator.truth.jobs[0].picked_up_at, abs=1e-3)
    assert marks["serve_spawned"] < marks["weights_downloaded"] < marks["engine_boot"] < marks["sdk_ready"]
