import json

import pytest

from bronze.observation import Kind
from pipelines.lake.build import build
from pipelines.lake.reader import query
from silver.logs import tables
from silver.logs.parse import boots_in
from tests.silver.logs.given import (
    OTHER_WORKER,
    T0,
    WORKER,
    at,
    bare,
    pick,
    polled,
    sdk,
    server_boot,
    system,
    text_of,
    worker_life,
)
from tests.silver.logs.landed import landed, tables_of

START = "start container for acme/worker:1: begin"


def poll(lines, worker=WORKER):
    return landed("".join(f"{polled(said, worker)}\n" for said in lines), kind=Kind.RUNPOD_LOGS)


def test_a_built_lake_follows_a_boot_over_several_polls(lake):
    life = worker_life()
    seen = []
    for lines in (life[:12], life[8:]):
        content = text_of(lines, "polled").encode()
        lake.commit(
            [lake.store(Kind.RUNPOD_LOGS, content, origin="poll", observed_at=T0)], is_simulated=False
        )
        build(lake)
        seen += query(lake, "select boot_id, outcome, start_to_ready_s, endpoint_id from silver.boots").rows()
    assert seen == [(seen[0][0], "incomplete", None, "ep1"), (seen[0][0], "ready", 110, "ep1")]
    assert query(lake, "select sum(seconds) from silver.boot_phases").item() == 110
    for table in (tables.BOOTS, tables.BOOT_PHASES, tables.BOOT_STEPS, tables.CONTAINERS):
        assert [query(lake, check.offenders).height for check in table.all_checks] == [0] * len(
            table.all_checks
        )


def test_a_container_s_life():
    found = tables_of(poll(worker_life()))
    [container], [boot], [log] = found["containers"], found["boots"], found["worker_logs"]
    moments = ("created", "started", "sdk_started", "checks_passed", "first_job", "stopped", "removed")
    assert [container[f"{moment}_at"] for moment in moments] == [
        at(t) for t in (0, 2, 117, 119, 120, 140, 143)
    ]
    assert pick(container, "boot_id", "image", "error", "is_crash_loop") == (
        boot["boot_id"],
        "acme/worker:1",
        None,
        False,
    )
    assert pick(log, "worker_id", "first_line_at", "last_line_at", "has_system_lines") == (
        WORKER,
        at(0),
        at(143),
        True,
    )
    assert [pick(row, "phase", "position") for row in found["boot_phases"] if row["phase"] == "compile"] == [
        ("compile", 5)
    ]


def test_the_same_boot_in_four_exports_is_one_boot_with_what_each_adds():
    life = worker_life()
    output = [said for said in life if said.source == "container"]
    found = tables_of(
        landed(text_of(life[:20], "api"), origin=f"{WORKER}.jsonl"),
        landed(text_of(output, "console"), labels={"gpu": "4090"}),
        landed(text_of(output[9:], "table"), labels={"endpoint_id": "ep9"}),
        landed(text_of(output)),
    )
    [boot], [container] = found["boots"], found["containers"]
    assert pick(boot, "start_to_ready_s", "worker_id", "endpoint_id", "container_created_at") == (
        110,
        WORKER,
        "ep9",
        at(0),
    )
    assert json.loads(boot["labels"]) == {"gpu": "4090", "endpoint_id": "ep9"}
    assert pick(container, "boot_id", "created_at", "first_job_at") == (boot["boot_id"], at(0), at(120))
    assert sum(row["seconds"] for row in found["boot_steps"]) == 110


def test_replicas_that_start_in_the_same_second_are_two_boots():
    twins = tables_of(poll(worker_life()), poll(worker_life(), OTHER_WORKER))
    nameless = tables_of(
        landed(text_of(server_boot(0, 39.5)[:13])), landed(text_of(server_boot(0, 39.9)[:13]))
    )
    assert [len({boot["boot_id"] for boot in found["boots"]}) for found in (twins, nameless)] == [2, 2]
    assert len(twins["containers"]) == 2


def test_the_same_day_of_another_year_is_another_boot():
    logs = [landed(text_of(server_boot()), options={"year": year}) for year in ("2025", "2026")]
    assert sorted(boot["started_at"].year for boot in tables_of(*logs)["boots"]) == [2025, 2026]


def test_labels_and_options_fill_what_the_log_lacks():
    labels = {"worker_id": "mine", "endpoint_id": "ep2"}
    found = tables_of(
        landed(text_of(server_boot()), labels=labels, options={"year": "2026", "timezone": "+01:00"}),
        landed(text_of(server_boot(900), "table"), labels=labels),
    )
    assert sorted(pick(boot, "started_at", "worker_id", "endpoint_id") for boot in found["boots"]) == [
        (at(-3600), "mine", "ep2"),
        (at(900), WORKER, "ep2"),
    ]


def test_containers_whose_output_vanished_have_no_boot():
    vanished = [said for said in worker_life() if said.source == "system"]
    custom = [system(300, "create container acme/own:2"), system(301, START), *worker_life(200)[27:]]
    found = tables_of(poll([*vanished, *custom]))
    [boot] = found["boots"]
    assert pick(boot, "engine", "image", "start_to_ready_s") == ("handler", "acme/own:2", 18)
    assert sorted(pick(row, "started_at", "first_job_at", "boot_id") for row in found["containers"]) == [
        (at(2), None, None),
        (at(301), at(320), boot["boot_id"]),
    ]


def test_a_crash_loop_with_no_output():
    found = tables_of(
        poll([system(0, "create container acme/worker:1"), *(system(t, START) for t in (1, 18, 35, 52))])
    )
    loop = sorted(pick(row, "started_at", "is_crash_loop") for row in found["containers"])
    assert loop == [(at(1), True), (at(18), True), (at(35), True), (at(52), False)]
    assert [pick(boot, "engine", "outcome", "failure_cause") for boot in found["boots"]] == [
        (None, "failed", "container_exited")
    ] * 3


def test_one_restart_is_no_crash_loop():
    found = tables_of(poll([system(0, START), *worker_life(20)[1:]]))
    assert ([row["is_crash_loop"] for row in found["containers"]], len(found["boots"])) == ([False, False], 1)


def test_a_handler_that_crashes_at_import_names_its_error():
    lines = [
        line
        for t in (0, 20, 40)
        for line in (system(t, START), bare(t + 3, "ModuleNotFoundError: No module named 'x'"))
    ]
    boots = boots_in(text_of(lines, "api"))
    assert [pick(boot, "failure_cause", "observed_s") for boot in boots] == [("exception", 3)] * 3


@pytest.mark.parametrize(
    ("error", "kind", "cause"),
    [
        ("error creating container: no network", "other", "container_create_failed"),
        ("error pulling image: denied", "other", "image_pull_failed"),
        (
            "error starting container: requirement error: unsatisfied condition: cuda>=12.8",
            "cuda_driver",
            "driver_too_old",
        ),
        ("image ready, model not found", "model_access", "model_not_found"),
    ],
)
def test_retries_of_one_refusal_are_one_failed_boot(error, kind, cause):
    found = tables_of(
        poll(
            [
                line
                for t in (0, 5, 10)
                for line in (system(t, "create container acme/worker:1"), system(t + 1, error))
            ]
        )
    )
    [boot] = found["boots"]
    assert pick(boot, "failure_kind", "failure_cause", "observed_s", "container_created_at") == (
        kind,
        cause,
        11,
        at(0),
    )
    assert [pick(row, "boot_id", "error", "is_crash_loop") for row in found["containers"]] == [
        (boot["boot_id"], error, True)
    ] * 3


def test_a_failed_fitness_check_is_the_container_s_error():
    found = tables_of(poll([*worker_life()[:28], sdk(118, "Fitness check failed: no disk")]))
    assert (found["boots"][0]["outcome"], found["containers"][0]["error"]) == (
        "ready",
        "Fitness check failed: no disk",
    )


def test_only_real_fetches_are_pulls():
    def trio(t, status):
        return [
            system(t, "1 Pulling from acme/worker"),
            *([system(t + 1, "0123456789ab Pulling fs layer")] * (status != "Image is up to date")),
            system(t + 30, f"Status: {status} for acme/worker:1"),
        ]

    lines = [
        *trio(0, "Image is up to date"),
        system(100, "create container acme/worker:1"),
        *trio(101, "Downloaded newer image"),
        system(135, "create container acme/worker:1"),
        system(136, START),
        system(200, "loading container image from cache"),
        system(240, "Loaded image: acme/worker:2"),
        *trio(240, "Image is up to date"),
    ]
    found = tables_of(poll(lines), landed(text_of(lines, "docker -t"), origin=f"logs-{WORKER}.txt"))
    assert sorted(pick(row, "started_at", "ended_at", "method") for row in found["image_pulls"]) == [
        (at(101), at(131), "registry"),
        (at(200), at(240), "cache"),
    ]
    assert [pick(row, "created_at", "started_at") for row in found["containers"]] == [(at(100), at(136))]


def test_traffic_alone_shows_what_a_worker_s_log_covers():
    jobs = [sdk(t, "Finished.", "job") for t in (50, 10, 90, 30)]
    both = "".join(f"{polled(said, WORKER)}\n{polled(sdk(5, 'Finished.'), OTHER_WORKER)}\n" for said in jobs)
    logs = tables_of(landed(both, kind=Kind.RUNPOD_LOGS))["worker_logs"]
    assert sorted(
        pick(row, "worker_id", "first_line_at", "last_line_at", "has_system_lines") for row in logs
    ) == [(WORKER, at(10), at(90), False), (OTHER_WORKER, at(5), at(5), False)]
