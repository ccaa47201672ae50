import pytest
import requests

from pipelines.emulator import RemoteClock
from pipelines.emulator.faults import CALL_FAULTS

SEEN_AS = {"html": 502, "timeout": requests.ReadTimeout, "drop": requests.ConnectionError}


@pytest.mark.parametrize(
    ("kind", "after_effect"), [(kind, after) for kind in CALL_FAULTS for after in {False, kind != "429"}]
)
def test_a_failed_submit_makes_a_job_only_when_the_fault_came_after(caller, emulator, kind, after_effect):
    endpoint, struck = emulator.add_endpoint(), []
    emulator.faults.fail(
        kind, "POST .*/run$", after_effect=after_effect, skip=1, notify=lambda: struck.append(1)
    )
    assert caller.submit(endpoint, {"n": 1}).ok
    try:
        seen = caller.jobs("POST", f"/{endpoint}/run", {"input": 2}, timeout=0.1 if kind == "timeout" else 30)
        seen = seen.status_code
    except requests.RequestException as error:
        seen = type(error)
    assert seen == (SEEN_AS.get(kind) or int(kind))
    assert caller.submit(endpoint, 2).ok
    assert emulator.truth.submissions() == {'{"n": 1}': 1, "2": 1 + after_effect}
    assert ([call.fault for call in emulator.truth.calls], struck) == ([None, kind, None], [1])


def test_random_faults_follow_the_seed(serve):
    def statuses(seed):
        caller = serve(seed)
        caller.emulator.faults.fail_randomly(0.3, ["429", "503"])
        return [caller.api("GET", "/serverless").status_code for _ in range(30)]

    assert statuses(1) == statuses(1) != statuses(2)
    assert set(statuses(1)) == {200, 429, 503}


@pytest.mark.parametrize("defect", ["cuda", "engine", "stuck"])
def test_a_broken_worker_serves_nothing_until_it_is_replaced(caller, emulator, defect):
    endpoint = emulator.add_endpoint()
    emulator.faults.break_workers(defect, endpoint)
    caller.submit(endpoint)
    emulator.clock.sleep(1500)
    assert {c.failure for c in emulator.truth.containers if not c.is_spare} - {None} == {defect}
    assert emulator.truth.jobs[0].status == "IN_QUEUE" and emulator.running_workers()
    caller.patch(endpoint, workers={"max": 0})
    caller.patch(endpoint, workers={"max": 1})
    emulator.clock.sleep(3600)
    assert emulator.truth.jobs[0].status == "COMPLETED"


def test_a_remote_clock_steps_time_and_meets_no_faults(emulator):
    emulator.faults.fail_randomly(1)
    clock, began = RemoteClock(emulator.clock_url), emulator.clock.now()
    clock.sleep(90.5)
    assert clock.now() == emulator.clock.now()
    assert (clock.now() - began).total_seconds() == 90.5
