import pytest

from tests.silver.requests.given import boot, built, container, log, pull, record


def step(position, phase, offset_s, seconds):
    return {"boot_id": "b1", "position": position, "phase": phase, "offset_s": offset_s, "seconds": seconds}


LOGS = {
    "containers": [container("c1", 20, 52, 140, checks_passed_at=139, boot_id="b1")],
    "boots": [boot("b1", 55, 135)],
    "boot_steps": [step(0, "process_start", 0, 30), step(1, "compile", 30, 45), step(2, "api_server", 75, 5)],
    "image_pulls": [pull(21, 50)],
    "worker_logs": [log(2, 200)],
}
WHOLE_WAIT = {
    "waiting_for_host": 20,
    "image_pull": 29,
    "container_start": 1 + 5,
    "process_start": 30,
    "compile": 45,
    "api_server": 5,
    "sdk_checks": 4,
    "pickup": 1,
}


def parts(name, records, **silver):
    rows = built("request_phases", records, **silver)
    return {row["phase"]: row["seconds"] for row in rows if row["request_id"] == name}


def test_logs_split_the_whole_delay_in_order():
    assert list(parts("a", [record("a", 0, 140)], **LOGS).items()) == list(WHOLE_WAIT.items())


def test_a_senders_slow_clock_does_not_shift_the_split():
    assert parts("a", [record("a", -1.5, 140)], **LOGS) == pytest.approx(WHOLE_WAIT)


def test_a_request_that_joins_a_boot_has_only_what_it_waited_through():
    split = parts("b", [record("a", 0, 140), record("b", 100, 43)], **LOGS)
    assert split == {"compile": 30, "api_server": 5, "sdk_checks": 4, "pickup": 4}


def test_failed_attempts_are_their_own_part():
    failed = container("c0", 5, 6, error="error starting container")
    split = parts(
        "a", [record("a", 0, 140)], **LOGS | {"containers": [failed, *LOGS["containers"]], "image_pulls": []}
    )
    assert (split["waiting_for_host"], split["failed_starts"], split["container_start"]) == (6, 46, 3)


def test_lost_container_lines_leave_the_boot_unattributed():
    split = parts("a", [record("a", 0, 140)], containers=[container("c1", 20, 22)], worker_logs=[log(2, 200)])
    assert split == {"waiting_for_host": 20, "container_start": 2, "unattributed": 118}


def test_the_handlers_marks_split_it_coarsely():
    marks = {"container_started_at": 30, "engine_started_at": 32, "engine_ready_at": 40, "sdk_ready_at": 40}
    split = parts("a", [record("a", 0, 43, first_job_at=43, **marks)])
    assert split == {"placement": 30, "container_start": 2, "engine_boot": 8, "pickup": 3}


def test_recorded_durations_are_used_and_the_rest_is_unattributed():
    records = [record("a", 0, 50, before_container_s=30, engine_boot_s=15), record("b", 500, 60)]
    assert parts("a", records) == {"placement": 30, "engine_boot": 15, "unattributed": 5}
    assert parts("b", records) == {"unattributed": 60}


def test_marks_split_what_the_log_of_an_unknown_engine_cannot():
    marks = {"container_started_at": 22, "engine_started_at": 25, "engine_ready_at": 130, "sdk_ready_at": 130}
    logs = {"containers": [container("c1", 20, 22)], "worker_logs": [log(2, 200)]}
    split = parts("a", [record("a", 0, 140, **marks)], **logs)
    assert split == {"waiting_for_host": 20, "container_start": 5, "engine_boot": 105, "pickup": 10}
