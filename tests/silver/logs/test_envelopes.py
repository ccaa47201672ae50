import json
from datetime import UTC, datetime, timedelta

import pytest

from bronze.errors import MisuseError
from silver.logs.parse import boots_in
from tests.silver.logs.given import (
    ENVELOPES,
    OTHER_WORKER,
    SERVER_PHASES,
    STAMPED,
    T0,
    WORKER,
    api,
    at,
    bare,
    boots_of,
    iso,
    pick,
    server_boot,
    system,
    table,
    text_of,
    worker_life,
)


def seconds_until(*moment):
    return (datetime(*moment, tzinfo=UTC) - T0).total_seconds()


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_the_envelope_changes_nothing(envelope):
    [plain], [boot] = boots_of(server_boot(), year=2026), boots_of(server_boot(), envelope, year=2026)
    apart = {"boot_id", "worker_id", "endpoint_id", "source_line", "is_year_inferred", "is_timezone_assumed"}
    assert {column for column in boot.fields if boot[column] != plain[column]} <= apart
    assert (boot.steps, boot.phases, boot["started_at"]) == (plain.steps, SERVER_PHASES, T0)


@pytest.mark.parametrize("envelope", STAMPED)
def test_a_stamp_gives_the_year_and_the_zone(envelope):
    [boot] = boots_of(worker_life(), envelope)
    assert pick(boot, "container_created_at", "ready_at", "first_job_at") == (at(0), at(115), at(120))
    assert pick(boot, "is_timezone_assumed", "is_year_inferred") == (False, False)


def test_with_no_year_there_are_durations_and_no_instants():
    [boot] = boots_of(server_boot())
    assert pick(boot, "started_at", "start_to_ready_s") == (None, 100)


def test_a_full_date_gives_the_year_only_if_it_is_near():
    [near] = boots_of([bare(0, "job began 2026-03-02 09:00:00"), *server_boot()], year=1999)
    [far] = boots_of([bare(0, "image built 2025-07-01 09:00:00"), *server_boot()])
    assert pick(near, "started_at", "is_year_inferred", "is_timezone_assumed") == (T0, True, True)
    assert far["started_at"] is None


@pytest.mark.parametrize(("zone", "hours"), [("Asia/Tokyo", 9), ("-04:00", -4), ("+0530", 5.5)])
def test_a_given_zone_places_a_zoneless_clock(zone, hours):
    [boot] = boots_of(server_boot(), timezone=zone, year=2026)
    assert pick(boot, "started_at", "is_timezone_assumed") == (T0 - timedelta(hours=hours), False)


def test_an_unknown_zone_is_refused():
    with pytest.raises(MisuseError, match="Mars/Olympus"):
        boots_of([], timezone="Mars/Olympus")


@pytest.mark.parametrize("envelope", ["bare", "journald", "docker -t", "table", "console"])
@pytest.mark.parametrize("eve", [(2026, 3, 31), (2026, 12, 31), (2028, 2, 28), (2028, 2, 29), (2027, 2, 28)])
def test_midnight_new_year_and_leap_days(envelope, eve):
    lines = server_boot(seconds_until(*eve, 23, 59, 30))
    [dated], [undated] = boots_of(lines, envelope, year=eve[0]), boots_of(lines, envelope)
    assert dated.phases == undated.phases == SERVER_PHASES
    assert dated["ready_at"] == lines[-1].at


def test_the_hour_that_comes_twice():
    # Berlin's clocks go from 03:00 back to 02:00 on this day.
    lines = [
        "INFO 10-25 02:59:30 [a.py:1] vLLM API server version 0.9.0",
        "INFO 10-25 02:00:10 [a.py:1] Starting vLLM API server on http://h",
        "INFO:     Application startup complete.",
    ]
    [boot] = boots_in(lines, timezone="Europe/Berlin", year=2026)
    assert boot["start_to_ready_s"] == 40


def test_a_container_whose_clock_is_not_utc():
    lines = [said._replace(at=said.at - timedelta(hours=8)) for said in server_boot()]
    [boot] = boots_of(lines, "docker -t")
    assert (boot["started_at"], boot.phases) == (at(-8 * 3600), SERVER_PHASES)


def test_a_log_dumped_by_ci_keeps_the_engine_s_own_times():
    [boot] = boots_of([said._replace(at=at(200)) for said in server_boot()], "github")
    assert boot.phases == SERVER_PHASES


def test_late_stamps_in_the_endpoint_table_are_overruled():
    lines = [table(said, late_s=39 * (n % 3 == 2)) for n, said in enumerate(worker_life())]
    [boot] = boots_in(lines)
    assert pick(boot, "worker_id", "started_at") == (WORKER, at(5))
    # The late ready line is known only to precede the wrapper's, one second on.
    assert 110 <= boot["start_to_ready_s"] <= 111


def test_sources_out_of_order_and_an_empty_ts():
    life = worker_life()
    lines = [api(said) for said in sorted(life, key=lambda said: said.source)]
    lines = [line.replace(iso(life[14]), "") if "Loading weights" in line else line for line in lines]
    [boot] = boots_in(lines, name=f"logs/{WORKER}.jsonl")
    assert pick(boot, "worker_id", "container_started_at", "start_to_ready_s") == (WORKER, at(2), 110)
    assert boot.phases["weights_load"] == 10


def test_a_crash_in_the_same_second_as_the_restart_stays_with_its_boot():
    crash = [
        *worker_life()[:10],
        bare(40.6, "RuntimeError: CUDA out of memory."),
        system(40, "start container for acme/worker:1: begin"),
    ]
    boots = boots_of([*crash, *worker_life(40)[2:]], "api")
    assert [pick(boot, "outcome", "failure_kind") for boot in boots] == [
        ("failed", "out_of_memory"),
        ("ready", None),
    ]


def test_an_export_that_is_newest_first():
    [boot] = boots_of(reversed(worker_life()), "table")
    assert pick(boot, "start_to_ready_s", "weights_load_s") == (110, 10)


def test_a_container_cannot_pass_for_the_system():
    assert boots_in([api(bare(0, "error creating container: said the application"))]) == []


def test_services_in_one_compose_log_are_apart():
    def service(name, lines):
        return [(said.at, f"{name:<8}| {said.text}") for said in lines]

    lines = sorted(
        [*service("llm-1", server_boot()), *service("embed-1", server_boot(7))], key=lambda line: line[0]
    )
    assert [boot.phases for boot in boots_in(text for _, text in lines)] == [SERVER_PHASES] * 2


def test_a_file_with_only_carriage_returns():
    [boot] = boots_in(text_of(server_boot()).replace("\n", "\r"))
    assert boot.phases == SERVER_PHASES


@pytest.mark.parametrize(
    "junk",
    [
        "2026-13-45T99:00:00Z Loading weights took 1 seconds",
        "INFO 02-30 10:00:00 [a.py:1] Loading weights took 1 seconds",
        "INFO 99-99 10:00:00 [a.py:1] Loading weights took 1 seconds",
        "0001-01-01T00:00:00Z INFO 12-31 10:00:00 [a.py:1] Loading weights took 1 seconds",
        "9999-12-31T23:59:59Z INFO 01-01 10:00:00 [a.py:1] Loading weights took 1 seconds",
        json.dumps({"line": "Loading weights took 1 seconds", "ts": [1], "source": 7, "worker_id": {}}),
        '{"line": "Loading weights took 1 seconds \\ud83d", "ts": ""}',
    ],
)
def test_impossible_stamps_leave_the_durations(junk):
    [boot] = boots_in(junk, name=OTHER_WORKER)
    assert boot["weights_load_s"] == 1
    assert json.dumps(boot.to_json(), ensure_ascii=False).encode()


def test_a_timer_of_absurd_length_is_not_believed():
    [boot] = boots_of([*server_boot()[8:11], bare(50, f"Loading weights took {'9' * 400} seconds")], "api")
    assert boot["weights_load_s"] is None


def test_a_script_s_own_stamped_lines_are_no_envelope():
    [boot] = boots_of(
        [bare(0, "2026-03-02T08:00:00Z starting"), *server_boot(), bare(0, "2026-03-02 11:00:00 done")]
    )
    assert (boot["started_at"], boot.phases) == (T0, SERVER_PHASES)


def test_a_local_stamp_around_a_utc_clock():
    [boot] = boots_of(
        [said._replace(at=said.at + timedelta(hours=2)) for said in server_boot()],
        "docker desktop",
        timezone="+02:00",
    )
    assert (boot["started_at"], boot.phases) == (T0, SERVER_PHASES)
