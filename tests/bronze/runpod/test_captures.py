"""Real replies of Runpod's API, served on loopback and taken through the client."""

import json
from datetime import UTC, datetime

import pytest

from bronze.observation import Kind
from bronze.runpod import errors
from bronze.runpod.control import Control
from bronze.runpod.poller import poll
from bronze.runpod.recorder import may_have_container
from pipelines.doctor.routes import check_routes
from pipelines.lake.build import build
from pipelines.lake.reader import query
from silver.imports.jobs import job_record
from tests.bronze.runpod.scripted import PATIENT, Reply, landed, worker

LISTS = ("workers-initializing", "workers-booting", "workers-after-job")
SPARE, SERVING = "p6ungnbzckw35d", "vyto1pzucypz08"


@pytest.fixture
def captured(shared):
    def load(name):
        text = (shared / "corpus" / "api-captures" / name).read_text(encoding="utf-8")
        return [json.loads(line) for line in text.splitlines()] if name.endswith("l") else json.loads(text)

    return load


@pytest.fixture
def account(runpod, captured):
    runpod.clock.instant = datetime(2026, 11, 7, 4, tzinfo=UTC)
    for name in LISTS:
        runpod.workers[name] = []
        runpod.always[f"/api/serverless/{name}/workers"] = Reply(body=captured(f"{name}.json"))
        runpod.always[f"/jobs/{name}/health"] = Reply(body=captured("job-replies.json")["health_after_purge"])
    runpod.workers["logs"] = [worker(SERVING), worker(SPARE, "IDLE")]
    for worker_id in (SPARE, SERVING):
        runpod.logs[worker_id] = [(e["source"], e["ts"], e["line"]) for e in captured(f"{worker_id}.jsonl")]
    return runpod


def test_workers_health_logs_and_jobs_reach_silver_whole(account, captured, lake, coldstart, shared):
    for _ in range(2):
        assert not poll(lake, account.reader(), waits=PATIENT).failures
    lines = [
        (row["worker_id"], row["source"], row["ts"], row["line"]) for row in landed(lake, Kind.RUNPOD_LOGS)
    ]
    assert sorted(lines) == sorted((id_, *line) for id_ in (SPARE, SERVING) for line in account.logs[id_])
    coldstart("import", shared / "corpus" / "api-captures" / "cached-model-jobs.json")
    build(lake)

    for name in LISTS:
        counts = "n_idle, n_initializing, n_running, n_throttled, n_workers, n_unhealthy"
        listings = query(
            lake, f"select distinct {counts} from silver.worker_listings where endpoint_id = '{name}'"
        )
        assert listings.rows() == [tuple(captured(f"{name}.json")["summary"].values())]
    health = (
        "select distinct n_in_progress, n_running, n_ready from silver.health_snapshots where n_ready > 0"
    )
    assert query(lake, health).rows() == [(9, 0, 2)]
    # The spare loaded its image and never ran.
    assert query(lake, "select worker_id from silver.boots").rows() == [(SERVING,)]
    requests = query(lake, "select delay_s, start_kind from silver.requests order by submitted_at")
    assert requests.rows() == [(118.181, "boot"), (0.055, "warm")]


def test_only_workers_with_uptime_or_on_their_way_may_have_a_container(captured):
    found = [[may_have_container(each) for each in captured(f"{name}.json")["workers"]] for name in LISTS]
    assert found == [[False, True, True], [True, False], [True, False, False]]


def test_doctor_finds_no_difference_in_real_replies(account):
    for name in LISTS:
        checks = check_routes(account.transport(), name, routes=["workers", "health"])
        assert [checks[route].finding.message for route in ("workers", "health")] == ["Fine.", "Fine."]
    checks = check_routes(account.transport(), "logs", routes=["workers", "logs"], waits=PATIENT)
    assert checks["logs"].finding.message == "Fine."


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("status_in_queue", ("IN_QUEUE", None, None, None)),
        ("status_in_progress", ("IN_PROGRESS", 0.093, None, None)),
        ("runsync_completed", ("COMPLETED", 4.043, 1.2, None)),
        ("status_error_in_output", ("FAILED", 0.111, 0.328, "reported in the output, not raised")),
        ("status_execution_timeout", ("FAILED", 0.097, 9.17, "executionTimeout exceeded")),
        ("cancel_running", ("CANCELLED", 0.093, 21.357, None)),
        ("cancel_queued", ("CANCELLED", None, None, None)),
    ],
)
def test_a_jobs_reply_becomes_a_record(runpod, captured, name, expected):
    runpod.always["*"] = Reply(body=captured("job-replies.json")[name])
    record = job_record(Control(runpod.transport()).status("e", "j"))
    assert tuple(map(record.get, ("status", "delay_s", "execution_s", "error"))) == expected


def test_a_purge_and_a_job_past_its_ttl(runpod, captured):
    replies, control = captured("job-replies.json"), Control(runpod.transport())
    runpod.always["/jobs/e/purge-queue"] = Reply(body=replies["purge"])
    runpod.always["/jobs/e/status/j"] = Reply(404, replies["status_404_after_ttl"])
    assert control.purge_queue("e")["removed"] == 6
    with pytest.raises(errors.NotFoundError, match="job not found"):
        control.status("e", "j")
