from collections import Counter

import pytest

from bronze.ledger import MixedDataError
from bronze.observation import Kind
from bronze.runpod import errors, poller
from bronze.runpod.recorder import Recorder
from bronze.simulated import SIMULATED_HEADER
from tests.bronze.runpod.scripted import PATIENT, START, Reply, landed, landed_lines, ts, worker

HOUR = 3600


@pytest.fixture
def poll(runpod, lake):
    def poll(after_s=0, **options):
        runpod.clock.sleep(after_s)
        runpod.calls.clear()
        return poller.poll(lake, runpod.reader(), waits=PATIENT, **options)

    return poll


def window(calls):
    return [(call.query["startTime"], call.query["endTime"]) for call in calls]


def test_a_poll_is_one_commit_of_three_files_made_of_reads_alone(runpod, lake, poll):
    runpod.workers = {"ep": [worker("w")]}
    runpod.logs["w"] = [("system", ts(0), "worker is ready")]
    poll()
    [entry] = lake.ledger.entries()
    assert [each.kind for each in entry.observations] == ["runpod_poll", "runpod_logs", "runpod_cursors"]
    assert {row["route"] for row in landed(lake, Kind.RUNPOD_POLL)} == {
        *("endpoints", "workers", "health", "releases", "catalog", "billing", "limits"),
        *("metrics/requests", "metrics/cold-starts", "metrics/workers"),
    }
    assert {call.method for call in runpod.calls} == {"GET"} and not entry.is_simulated


def test_it_goes_on_past_a_403_and_a_gone_worker_and_records_both(runpod, lake, poll):
    runpod.workers = {"locked": [], "ep": [worker("gone", "IDLE"), worker("w")]}
    runpod.always["/api/serverless/locked/workers"] = Reply(403)
    runpod.always["/api/serverless/ep/workers/gone/logs"] = Reply(404)
    runpod.logs["w"] = [("container", ts(0), "hello")]
    assert poll().failures == {("workers", 403): 1, ("logs", 404): 1}
    failures = [row for row in landed(lake, Kind.RUNPOD_POLL) if "error" in row]
    assert [(row["endpoint_id"], row["worker_id"]) for row in failures] == [("locked", None), ("ep", "gone")]
    assert landed_lines(lake) == runpod.logs["w"]


@pytest.mark.parametrize("reply", [Reply(401), Reply(403), Reply(503), Reply(200, {"hello": "world"})])
def test_a_poll_that_cannot_begin_leaves_no_lake(runpod, tmp_path, poll, reply):
    runpod.always["*"] = reply
    with pytest.raises(errors.RunpodError):
        poll()
    assert not (tmp_path / "lake").exists()


def test_an_outage_midway_lands_what_was_read_and_stops_calling(runpod, lake, poll):
    runpod.workers = {f"ep{number}": [] for number in range(30)}
    runpod.next["/api/serverless"] = [runpod.reply_to("/api/serverless")]
    runpod.always = {f"/api/serverless/{name}/workers": Reply(503) for name in runpod.workers}
    with pytest.raises(errors.UnavailableError, match="stopped early"):
        poll()
    assert len({call.path for call in runpod.calls_to("/workers")}) == 5
    assert landed(lake, Kind.RUNPOD_POLL)[0]["route"] == "endpoints"


def test_simulated_replies_are_refused_by_a_real_lake_before_anything_is_stored(runpod, tmp_path, poll):
    poll()
    before = set((tmp_path / "lake").rglob("*"))
    runpod.headers = {SIMULATED_HEADER: "1"}
    with pytest.raises(MixedDataError):
        poll(after_s=300)
    assert set((tmp_path / "lake").rglob("*")) == before and len(runpod.calls) == 1


def test_secrets_in_env_and_release_diffs_are_not_landed(runpod, lake, poll):
    secret = "open" + "Sesame42"
    env = {"DB_PASSWORD": secret, "MODEL_NAME": "Qwen/Qwen3-8B"}
    runpod.workers = {"ep": []}
    runpod.always["/api/serverless"] = Reply(body={"endpoints": [{"id": "ep", "env": env}]})
    diff = [{"field": "template.env", "old": [{"key": "HF_TOKEN", "value": secret}], "new": env}]
    runpod.always["/api/serverless/ep/releases"] = Reply(body={"releases": [{"id": "r", "diff": diff}]})
    poll()
    text = str(landed(lake, Kind.RUNPOD_POLL))
    assert secret not in text and text.count("Qwen/Qwen3-8B") == 2


def test_bills_are_read_again_while_they_settle_and_after_a_gap(runpod, poll):
    windows = []
    for after_s in (0, 300, 10 * HOUR, 20 * HOUR):
        poll(after_s)
        windows += window(runpod.calls_to("/billing/serverless"))
    assert windows == [
        ("2026-01-31T12:00:00Z", "2026-03-02T13:00:00Z"),
        ("2026-03-02T08:00:00Z", "2026-03-02T13:00:00Z"),
        ("2026-03-02T08:00:00Z", "2026-03-02T23:00:00Z"),
        ("2026-02-28T22:00:00Z", "2026-03-03T19:00:00Z"),
    ]


def test_metrics_resume_from_the_last_read_that_succeeded(runpod, poll):
    runpod.workers = {"ep": []}
    poll()
    runpod.next["/api/serverless/ep/metrics/requests"] = [Reply(403)]
    poll(after_s=5 * HOUR)
    poll(after_s=HOUR)
    assert window(runpod.calls_to("/metrics/requests")) == [("2026-03-02T12:00:00Z", "2026-03-02T19:00:00Z")]
    assert window(runpod.calls_to("/metrics/workers")) == [("2026-03-02T17:00:00Z", "2026-03-02T19:00:00Z")]


def test_releases_wait_for_a_new_version_and_the_catalog_for_an_hour(runpod, poll):
    runpod.workers, counts = {"ep": []}, []
    for after_s, runpod.version in ((0, 1), (300, 1), (300, 2), (HOUR, 2)):
        poll(after_s)
        counts.append((len(runpod.calls_to("/releases")), len(runpod.calls_to("/gpus"))))
    assert counts == [(1, 1), (0, 0), (1, 0), (0, 1)]


def test_a_worker_that_leaves_the_list_gets_a_last_read_and_its_cursors_are_let_go(runpod, lake, poll):
    runpod.workers = {"ep": [worker("w")], "deleted": [worker("other")]}
    runpod.logs["w"] = [("system", ts(0), "start container")]
    poll()
    runpod.workers = {"ep": []}
    runpod.logs["w"].append(("system", ts(60), "remove container"))
    poll(after_s=300)
    poll(after_s=25 * HOUR)
    assert landed_lines(lake) == runpod.logs["w"] and not runpod.calls_to("/logs")
    cursors = lake.read(lake.latest(Kind.RUNPOD_CURSORS)).text()
    assert "logs/" not in cursors and "deleted" not in cursors


def test_naming_endpoints_narrows_every_call(runpod, poll):
    runpod.workers = {"ep": [], "other": []}
    assert poll(endpoint_ids=["ep", "typo"]).failures == {("endpoint", 404): 1}
    assert not any("other" in call.path for call in runpod.calls)
    assert [call.query["serverlessId"] for call in runpod.calls_to("/billing/serverless")] == ["ep", "typo"]


def test_a_large_account_takes_turns_at_metrics(runpod, poll):
    runpod.workers, read = {f"ep{number}": [] for number in range(20)}, Counter()
    poll()
    assert len(runpod.calls_to("/metrics/requests")) == 20
    for _ in range(2):
        poll(after_s=300)
        read.update(call.path for call in runpod.calls_to("/metrics/requests"))
    assert list(read.values()) == [1] * 20


def test_a_snapshot_lands_in_one_commit_with_the_callers_observations(runpod, lake):
    runpod.workers = {"ep": [worker("w")]}
    runpod.logs["w"] = [("container", ts(0), "hello")]
    with Recorder(lake, runpod.reader(), origin="campaign", waits=PATIENT) as recorder:
        recorder.snapshot("ep")
        recorder.land([lake.store(Kind.REQUESTS, b"job_id\n", origin="campaign", observed_at=START)])
    [entry] = lake.ledger.entries()
    assert len(entry.observations) == 4 and landed_lines(lake) == runpod.logs["w"]
    assert {"endpoint", "workers", "metrics/cold-starts"} <= {
        r["route"] for r in landed(lake, Kind.RUNPOD_POLL)
    }
