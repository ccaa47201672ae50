import json

import pytest

from pipelines.lake.reader import query
from tests.silver.requests.given import boot, column, container, log, pull, record, requests

BOOTED = {
    "containers": [container("c1", 10, 12, 100, checks_passed_at=99.5, boot_id="b1")],
    "boots": [boot("b1", 14, 96)],
    "worker_logs": [log(1, 1000)],
}


def kinds(records, **silver):
    return column(requests(records, **silver), "start_kind")


def test_a_request_that_never_ran_has_no_kind():
    records = [
        record("paused", 0, None, None, status="409", worker_id=None),
        record("given up", 10, 2700, None, status="IN_QUEUE", worker_id=None),
        record("cancelled", 20, 60, None, status="CANCELLED", worker_id=None),
        record("failed in the handler", 30, 60, status="FAILED"),
    ]
    assert kinds(records) == {
        "paused": None,
        "given up": None,
        "cancelled": None,
        "failed in the handler": "boot",
    }


def test_without_logs_the_delay_decides_whatever_the_intent():
    rows = requests(
        [
            record("slow warm", 0, 17.6, intent="warm"),
            record("warm", 20, 0.02, intent="warm"),
            record("quick cold", 100, 1.3, intent="cold"),
            record("at the threshold", 200, 5.0, intent="cold"),
            record("late warm", 300, 1.8, intent="warm"),
            record("same worker again", 400, 30),
        ]
    )
    assert column(rows, "start_kind") == {
        "slow warm": "boot",
        "warm": "warm",
        "quick cold": "fast",
        "at the threshold": "fast",
        "late warm": "warm",
        "same worker again": "boot",
    }
    assert set(column(rows, "evidence").values()) == {"delay"}


def test_without_logs_requests_picked_up_together_share_the_earliest_ones_boot():
    rows = requests(
        [
            record("first", 0, 100.4, 20),
            record("second", 30, 70, 20),
            record("behind them", 40, 80.5),
            record("on another worker", 5, 95, worker_id="w2"),
        ]
    )
    assert column(rows, "start_kind") == {
        "first": "boot",
        "second": "joined_boot",
        "behind them": "queued",
        "on another worker": "boot",
    }
    assert rows["second"]["owner_request_id"] == "first"


def test_a_job_that_ended_early_in_the_wait_does_not_explain_it():
    assert kinds([record("long job", 0, 0.1, 10), record("next", 9, 120)])["next"] == "boot"


def test_without_worker_ids_an_endpoints_requests_may_share_a_boot():
    records = [
        record(name, sent, delay, worker_id=None)
        for name, sent, delay in [("a", 0, 90), ("b", 50, 40.5), ("c", 60, 200)]
    ]
    assert kinds(records) == {"a": "boot", "b": "joined_boot", "c": "boot"}


def test_without_times_each_slow_request_is_a_boot():
    assert kinds([record("a", None, 210), record("b", None, 154)]) == {"a": "boot", "b": "boot"}


def test_logs_tie_requests_to_the_boot_that_they_waited_for():
    rows = requests(
        [
            record("owner", 0, 100, 30),
            record("sent mid-boot", 50, 80, 30),
            record("sent just before ready", 98, 2.2),
            record("sent after", 105, 55),
            record("warm", 162, 0.05),
        ],
        **BOOTED,
    )
    assert {name: (row["start_kind"], row["boot_id"]) for name, row in rows.items()} == {
        "owner": ("boot", "b1"),
        "sent mid-boot": ("joined_boot", "b1"),
        "sent just before ready": ("joined_boot", "b1"),
        "sent after": ("queued", None),
        "warm": ("warm", None),
    }
    assert set(column(rows, "evidence").values()) == {"logs"}
    assert (rows["owner"]["before_create_s"], rows["owner"]["before_container_s"]) == (10, 12)
    assert rows["owner"]["engine_boot_s"] == 82
    assert rows["sent mid-boot"]["before_container_s"] == 0
    assert rows["warm"]["before_container_s"] is None


def test_a_kept_container_idle_past_its_timeout_is_a_resume():
    records = [
        record("owner", 0, 100),
        record("within the timeout", 104, 0.9, intent="cold"),
        record("resumed", 140, 1.3, intent="cold"),
        record("still warm", 200, 0.1, intent="cold"),
        record("long timeout", 300, 1.3, idle_timeout_s=600),
        record("slow on an idle container", 400, 20),
    ]
    assert kinds(records, **BOOTED) == {
        "owner": "boot",
        "within the timeout": "warm",
        "resumed": "resume",
        "still warm": "warm",
        "long timeout": "warm",
        "slow on an idle container": "queued",
    }


def test_a_log_says_nothing_about_the_time_after_its_end():
    rows = requests([record("slow", 5000, 90), record("quick", 6000, 1.0, intent="cold")], **BOOTED)
    assert [(rows[name]["start_kind"], rows[name]["evidence"]) for name in ("slow", "quick")] == [
        ("boot", "delay"),
        ("fast", "delay"),
    ]
    assert rows["slow"]["boot_id"] is None


def test_a_stopped_container_serves_nothing():
    stopped = BOOTED | {"containers": [container("c1", 10, 12, 100, stopped_at=150, boot_id="b1")]}
    row = requests([record("later", 300, 90)], **stopped)["later"]
    assert (row["start_kind"], row["evidence"], row["boot_id"]) == ("boot", "delay", None)


def test_system_lines_alone_prove_a_boot_however_quick():
    rows = requests(
        [record("a", 0, 4.0), record("b", 3, 1.2)],
        containers=[container("c1", 1, 2)],
        worker_logs=[log(1, 2)],
    )
    assert (rows["a"]["start_kind"], rows["a"]["evidence"], rows["a"]["start_id"]) == ("boot", "logs", "c1")


def test_a_warm_request_on_a_slow_clock_did_not_wait_for_the_boot():
    assert kinds([record("owner", 0, 98.5, 0.4), record("warm", 99, 0.05)], **BOOTED)["warm"] == "warm"


def test_the_handlers_marks_tell_a_boot_from_a_kept_container():
    marks = {"container_started_at": 3, "engine_started_at": 3.5, "engine_ready_at": 4.0, "first_job_at": 4.5}
    rows = requests(
        [
            record("quick boot", 0, 4.5, **marks),
            record("resumed", 60, 0.8, intent="cold", **marks),
            record("stuck", 120, 30, **marks),
        ]
    )
    assert column(rows, "start_kind") == {"quick boot": "boot", "resumed": "resume", "stuck": "queued"}
    assert set(column(rows, "evidence").values()) == {"timeline"}
    assert (rows["quick boot"]["before_container_s"], rows["quick boot"]["engine_boot_s"]) == (3, 0.5)
    assert rows["resumed"]["container_started_at"] is None


def test_the_threshold_is_a_setting():
    thresholds = [{"cold_s": 20, "warm_s": 0.3, "idle_timeout_s": 5}]
    assert kinds([record("a", 0, 17, intent="cold")], thresholds=thresholds) == {"a": "fast"}


def test_host_state():
    workers = ["pulled", "pulled long ago", "new", "engine lines only", "labelled"]
    rows = requests(
        [record(name, 0, 100, worker_id=name, host_state="label") for name in workers]
        + [record("second job", 500, 100, worker_id="labelled")],
        worker_logs=[
            log(2, 200, worker_id="pulled"),
            log(-700, 200, worker_id="pulled long ago"),
            log(2, 200, worker_id="new"),
            log(30, 200, worker_id="engine lines only", has_system_lines=False),
        ],
        image_pulls=[pull(2, 40, worker_id="pulled"), pull(-700, -660, worker_id="pulled long ago")],
    )
    assert column(rows, "host_state") == {
        "pulled": "image_pulled",
        "pulled long ago": "known_worker",
        "new": "new_worker",
        "engine lines only": "label",
        "labelled": "label",
        "second job": "known_worker",
    }


def test_the_idle_gap_runs_from_the_end_of_the_endpoints_last_job():
    rows = requests(
        [
            record("first", 0, 100, 2),
            record("overlapping", 50, 50, 1),
            record("later", 162, 1),
            record("elsewhere", 150, 1, endpoint_id="e2", worker_id="w2"),
        ]
    )
    assert column(rows, "idle_gap_s") == {"first": None, "overlapping": 0, "later": 60, "elsewhere": None}


def test_a_warm_request_takes_its_image_from_the_container_that_ran_it():
    logs = BOOTED | {"containers": [container("c1", 10, 12, 100, boot_id="b1", image="example/worker:1")]}
    rows = requests([record("cold", 0, 100), record("warm", 102, 0.05)], **logs)
    assert set(column(rows, "image").values()) == {"example/worker:1"}


def test_the_live_capture_matches_its_key(shared, coldstart, lake):
    folder = shared / "corpus/live-capture"
    coldstart("import", folder)
    coldstart("build")
    timers = ["weights_download_s", "weights_load_s", "compile_s", "graph_capture_s", "init_engine_s"]
    sql = f"""
        select job_id, start_kind, host_state, before_create_s, {", ".join(timers)}
        from silver.requests left join silver.boots using (boot_id) order by submitted_at
    """
    rows = query(lake, sql).to_dicts()
    key = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    for row, expected in zip(rows, key, strict=True):
        assert (row["job_id"], row["start_kind"] == "boot") == (expected["job_id"], expected["new_container"])
        assert row["before_create_s"] == pytest.approx(expected["before_container_s"], abs=2)
        assert [row[name] for name in timers] == pytest.approx([expected[name] for name in timers], abs=0.01)
    assert [row["start_kind"] for row in rows[::2]] == ["boot", "resume", "resume", "boot", "boot", "boot"]
    assert {row["start_kind"] for row in rows[1::2]} == {"warm"}
    assert [row["host_state"] for row in rows] == ["new_worker"] + ["known_worker"] * 11


def test_a_late_request_stamped_first_does_not_hide_the_boot():
    rows = requests([record("early", 0, 130.05, 20), record("late", 128, 2, 20)])
    assert column(rows, "start_kind") == {"early": "boot", "late": "warm"}


def test_within_one_whole_second_the_longest_wait_owns_a_boot_unless_jobs_took_turns():
    together = requests([record("a", 0, 99.3, 20), record("b", 0, 100, 20)], **BOOTED)
    in_turn = requests([record("a", 0, 100, 0.5), record("b", 0, 100.5, 0.5)], **BOOTED)
    assert (together["b"]["start_kind"], in_turn["a"]["start_kind"]) == ("boot", "boot")


def test_a_job_on_an_earlier_container_is_no_sign_of_a_resume():
    containers = [container("c1", 1, 2, stopped_at=200), container("c2", 400, 401)]
    rows = requests(
        [record("a", 0, 60), record("b", 450, 0.7)], containers=containers, worker_logs=[log(1, 900)]
    )
    assert rows["b"]["start_kind"] == "warm"


def test_with_no_worker_a_pickup_as_another_job_ends_is_a_turn_in_the_queue():
    sent = {"a": (0, 60), "b": (20, 50.1), "c": (30, 50.2), "d": (40, 90)}
    rows = requests([record(name, *times, 10, worker_id=None) for name, times in sent.items()])
    assert column(rows, "start_kind") == {"a": "boot", "b": "queued", "c": "queued", "d": "boot"}
