"""The client against the emulator, which was written apart from it, and against Runpod's OpenAPI file."""

import json
from collections import Counter
from datetime import timedelta

import pytest

from bronze.observation import Kind
from bronze.runpod import errors
from bronze.runpod.control import Control
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.poller import poll
from bronze.runpod.recorder import Recorder
from bronze.runpod.watcher import watch
from bronze.storage import LockHeldError
from pipelines.emulator import Emulator
from pipelines.emulator.images import DOWNLOADING_IMAGE
from pipelines.emulator.rules import Rules
from pipelines.lake.build import build
from pipelines.lake.reader import query
from tests.bronze.runpod.emulated import boots_caught, management_calls, most_calls_within, reader_for
from tests.bronze.runpod.scripted import landed
from tests.openapi import OpenApi

# A wait that proves too short leaves lines for the next read, and the boots here last many reads.
QUICK = LogWaits(headers_s=0.1, quiet_s=0.01)


@pytest.fixture
def emulator():
    with Emulator(seed=1, rules=Rules(worker_quota=60)) as emulator:
        yield emulator


def probe(emulator, lake):
    """Uses every call of the client, as a campaign would. Returns the job and the lines seen meanwhile."""
    reader = reader_for(emulator)
    control, lines = Control(reader.transport), []
    settings = {
        "name": "probe",
        "type": "QUEUE",
        "image": DOWNLOADING_IMAGE,
        "gpu": {"pools": ["ADA_24"], "minCudaVersion": "12.8"},
        "scaling": {"type": "QUEUE_DELAY", "queueDelay": 4},
        "workers": {"min": 0, "max": 0},
    }
    endpoint_id = control.create_endpoint(settings)["id"]
    with pytest.raises(errors.EndpointPausedError):
        control.run(endpoint_id, {"prompt": "Hi"}, ttl_s=3600)
    control.patch_endpoint(endpoint_id, {"workers": {"max": 1}})
    reader.clock.sleep(30)
    job = control.run(endpoint_id, {"prompt": "Hi"}, ttl_s=3600)
    spare = control.run(endpoint_id, {"prompt": "Never mind"}, ttl_s=3600)
    assert control.cancel(endpoint_id, spare["id"])["status"] == "CANCELLED"
    with Recorder(lake, reader, origin="probe", waits=QUICK) as recorder:
        while job["status"] in ("IN_QUEUE", "IN_PROGRESS"):
            reader.clock.sleep(10)
            lines += recorder.follow(endpoint_id)[1]
            job = control.status(endpoint_id, job["id"])
        assert control.purge_queue(endpoint_id)["removed"] == 0
        recorder.snapshot(endpoint_id)
        recorder.land()
    poll(lake, reader, waits=QUICK)
    control.delete_endpoint(endpoint_id)
    return job, lines


def test_a_probe_sees_its_workers_boot_and_leaves_nothing_behind(emulator, lake):
    job, lines = probe(emulator, lake)
    own = [line for line in lines if line.worker_id == job["workerId"]]
    assert job["status"] == "COMPLETED" and emulator.endpoints() == {}
    assert any(line.line.startswith("start container") for line in own)
    assert any("Starting vLLM:" in line.line for line in own)
    assert lake.ledger.is_simulated()


def test_every_management_call_is_one_that_the_openapi_file_allows(emulator, lake, shared):
    probe(emulator, lake)
    spec = OpenApi(shared)
    newer_than_it = ("/metrics/", "/account/limits")
    calls = [call for call in management_calls(emulator) if not any(p in call.path for p in newer_than_it)]
    for call in calls:
        spec.check_request(call.method, f"{call.path}?{call.query}", json.loads(call.body or "null"))
    assert {call.method for call in calls} == {"GET", "POST", "PATCH", "DELETE"}


def test_the_fleet_tables_agree_with_what_happened(emulator, lake):
    endpoint_id = emulator.add_endpoint("chat", flashboot=True)
    locked_id = emulator.add_endpoint("locked")
    reader = reader_for(emulator, emulator.add_key(read_only=True, denied_endpoints=[locked_id]))
    emulator.add_traffic(endpoint_id, at_s=[100, 2000, 2010, 5000])
    emulator.clock.sleep(150)
    poll(lake, reader, waits=QUICK)
    emulator.clock.sleep(3000)
    released_at = emulator.clock.now()
    emulator.update_endpoint(endpoint_id, env={"MODEL_NAME": "Qwen/Qwen3-8B"})
    for gap_s in (1000, 30_000):
        emulator.clock.sleep(gap_s)
        poll(lake, reader, waits=QUICK)
    build(lake)

    def value(sql):
        return query(lake, sql).item()

    assert value("select sum(billed_usd) from silver.billing") == pytest.approx(
        emulator.truth.bill_usd(), 1e-3
    )
    assert value("select sum(n_requests) from silver.endpoint_metrics") == 4
    assert value("select sum(n_completed) from silver.job_counts") == 4
    began_at = value("select min(valid_from) from silver.endpoint_configs where model = 'Qwen/Qwen3-8B'")
    assert abs(began_at - released_at) < timedelta(seconds=1)
    assert value("select list(distinct gpu_pool) from silver.workers where gpu is not null").to_list() == [
        "ADA_24"
    ]
    assert value("select distinct endpoint_id from silver.poll_failures where http_status = 403") == locked_id


def test_the_watcher_catches_every_boot_of_50_endpoints_within_the_quota(emulator, lake):
    endpoint_ids = [emulator.add_endpoint(f"endpoint {number}") for number in range(50)]
    for number, endpoint_id in enumerate(endpoint_ids[::5]):
        emulator.add_traffic(endpoint_id, at_s=[10 * number])
    start = emulator.clock.now().timestamp()
    watched = watch(lake, reader_for(emulator), duration_s=420, waits=QUICK)
    boots = [c for c in emulator.truth.containers if c.serving_at and c.serving_at < start + 390]
    assert len(boots) >= 5 and boots_caught(lake, boots) == (len(boots), len(boots))
    assert len(boots) <= watched.n_caught <= watched.n_starts <= len(emulator.truth.containers)
    calls = management_calls(emulator)
    assert len(calls) < 420 + 60 and most_calls_within(calls, 60) <= 180
    assert {(call.method, call.status == 429) for call in emulator.truth.calls} == {("GET", False)}
    assert max(Counter(map(str, landed(lake, Kind.RUNPOD_LOGS))).values()) == 1


def test_the_watcher_outlasts_an_outage_and_lands_what_it_has_when_interrupted(emulator, lake):
    endpoint_id = emulator.add_endpoint()
    landings = []

    def on_progress(watched):
        landings.append(len(lake.ledger))
        if len(landings) == 1:
            emulator.faults.fail_randomly(1, ["503", "html", "drop"])
        elif len(landings) == 4:
            emulator.faults.clear()
            emulator.add_traffic(endpoint_id, at_s=[1])
        elif watched.n_caught or len(landings) == 60:
            emulator.clock.sleep(30)
            raise KeyboardInterrupt

    watched = watch(lake, reader_for(emulator), waits=QUICK, on_progress=on_progress)
    assert watched.n_caught and watched.totals.failures and landings[0] == 1
    assert len(landed(lake, Kind.RUNPOD_LOGS)) == watched.totals.n_log_lines


def test_a_lake_has_one_watcher(emulator, lake):
    with lake.storage.lock("watch", wait_s=0), pytest.raises(LockHeldError, match="another watcher"):
        watch(lake, reader_for(emulator), duration_s=0)
