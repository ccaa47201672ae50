"""Partitioned tables that are patched build after build hold what one build into single files gives."""

import csv
import json
import math
import os
import random
import shutil
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import duckdb
import pytest
from polars.testing import assert_frame_equal

from bronze.lake import Lake
from bronze.observation import Kind
from pipelines.emulator.dice import Dice
from pipelines.emulator.timeline import as_datetime
from pipelines.lake import catalog, increments, partitions
from pipelines.lake.build import build
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import read_tables
from pipelines.lake.regrouping import Regrouping
from silver.contract import Sql
from tests.benchmarks.fleet import _boot, _text
from tests.pipelines.lake.test_increments import poll
from tests.tables import START, at

DAY, N_WORKERS = 86_400, 12
HEADER = "job_id,submitted_at,endpoint_id,worker_id,status,delay_s,execution_s,usd_per_hour,is_simulated"
RULE = '[[labels]]\nendpoint = "ep"\nsince = {}\nuntil = {}\nset = {{ idle_timeout_s = 60, gpu = "A40" }}\n'
# For a longer search: SEEDS=20 ALL_TABLES=1 pytest tests/pipelines/lake/test_partitions.py
SEEDS = range(int(os.environ.get("SEEDS", 1)))
# Nearly all that a poll with a boot in it changes.
OF_POLLS = (
    *("silver.stream_steps", "silver.boots", "silver.boot_phases", "silver.containers", "silver.start_times"),
    *("silver.placed_starts", "silver.starts", "gold.boot_anatomy", "gold.start_costs"),
    "silver.endpoint_terms",
)
# What every poll changes.
OF_READINGS = ("silver.job_counts", "silver.worker_appearances", "gold.endpoint_hourly")


def made_up_worker(number, dice):
    """Its log and requests. Workers overlap, work across midnight, and leave some callers unserved."""
    worker, endpoint = f"w{number:013d}", dice.choice(["ep", "ep", "other"])
    now, lines, rows = START.timestamp() + (number + dice.random()) * DAY / 3, [], []
    for _ in range(dice.randint(1, 3)):
        boot = _boot(Dice(dice.getrandbits(32)), now + dice.uniform(2, 20))
        lines += boot.lines
        # Jobs that the log times. A request may show the first of them too.
        for name, began in (("first", boot.now), ("later", boot.now + 5)):
            for after_s, word in ((0, "Started."), (1, "Finished.")):
                said = {"requestId": f"{name}-{began}", "message": word, "level": "INFO"}
                lines.append((began + after_s, json.dumps(said)))
        free_at = boot.now
        for _ in range(dice.randint(3, 8)):
            picked_up_at, execution_s = (
                max(now + 0.05, free_at),
                dice.choice([1, 20, 300, 9000]) + dice.random(),
            )
            is_served = dice.random() < 0.9
            timings = [worker, "COMPLETED", round(picked_up_at - now, 3), round(execution_s, 3)]
            rows.append(
                [
                    f"job-{number}-{len(rows)}",
                    as_datetime(now).isoformat() if dice.random() < 0.95 else None,
                    endpoint,
                    *(timings if is_served else [None, "TIMED_OUT", 30, None]),
                    *(1.1, True),
                ]
            )
            free_at = picked_up_at + execution_s * is_served
            now = dice.choice([now + 1, free_at + 1, free_at + dice.uniform(10, 900)])
        now = free_at + dice.uniform(0.01, 0.5) * DAY
    return worker, _text(lines), rows


def write_requests(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([HEADER.split(","), *rows])
    return name


def build_only(monkeypatch, wanted):
    """These tables, and what they are made from."""
    # The command reads the last two.
    tables, steps = catalog.tables(), catalog.steps()
    wanted = {*wanted, "silver.rule_matches", "silver.sources"}
    for name in reversed(tables):
        wanted.update(tables[name].inputs if name in wanted else ())
    steps = {step: own for step, own in steps.items() if any(table.name in wanted for table in own)}
    if not os.environ.get("ALL_TABLES"):
        monkeypatch.setattr(
            catalog, "tables", cache(lambda: {n: t for n, t in tables.items() if t.step in steps})
        )
        monkeypatch.setattr(catalog, "steps", cache(lambda: steps))


@pytest.fixture
def n_patches():
    return Counter()


@pytest.fixture
def build_in_partitions(coldstart, monkeypatch, n_patches):
    """Builds with tiny partitions, and counts each table's patches."""

    def counted(patch, place):
        def counting(*arguments):
            n_patches[arguments[place].name] += 1
            return patch(*arguments)

        return counting

    def run(newest_rows=40):
        with monkeypatch.context() as small:
            small.setattr(partitions, "PARTITION_ROWS", 40)
            small.setattr(partitions, "NEWEST_ROWS", newest_rows)
            small.setattr(increments, "MOST_REDONE", math.inf)
            small.setattr(increments.Increments, "patch", counted(increments.Increments.patch, 2))
            small.setattr(partitions.Partitions, "extend", counted(partitions.Partitions.extend, 1))
            small.setattr(Regrouping, "patch", counted(Regrouping.patch, 1))
            coldstart("build")

    return run


def assert_equals_a_full_build(lake, folder):
    shutil.copytree(Path(lake.storage.location, "bronze"), folder / "bronze")
    assert all(len(files) == 1 for name, files in build(Lake.at(folder)).tables.items() if "gold." in name)
    kept, made = (read_tables(each, catalog.tables()) for each in (lake, Lake.at(folder)))
    for name, table in catalog.tables().items():
        is_ordered = bool(table.key and table.inputs)
        assert_frame_equal(kept[name], made[name], check_row_order=is_ordered, check_exact=True)
    return made


@pytest.mark.parametrize("seed", SEEDS)
def test_new_late_forgotten_and_relabelled_data_give_what_a_full_build_gives(
    coldstart, lake, tmp_path, monkeypatch, build_in_partitions, n_patches, seed
):
    tables, dice = catalog.tables().values(), random.Random(seed)
    build_only(
        monkeypatch,
        (t.name for t in tables if t.layer == "silver" or (t.partition_by and t.name not in OF_POLLS)),
    )
    workers = [made_up_worker(number, dice) for number in range(N_WORKERS)]
    logs = [f"{worker}.log" for worker, _, _ in workers]
    for name, (_, text, _) in zip(logs, workers, strict=True):
        Path(name).write_text(text)
    *rows, newest = [row for _, _, own in workers for row in own]
    dice.shuffle(rows)
    late_logs, first_logs = dice.sample(logs, 2), dice.sample(logs, N_WORKERS // 2)
    coldstart(
        "import", write_requests("most.csv", rows[11:]), write_requests("wrong.csv", rows[:4]), *first_logs
    )
    lake.commit([poll(lake, hour) for hour in range(0, 96, 8)], is_simulated=True)
    build_in_partitions()

    since = START.timestamp() + dice.uniform(0, 3) * DAY
    rule = RULE.format(*(as_datetime(at).isoformat() for at in (since, since + DAY / 2)))
    changes = [
        lambda: coldstart("import", write_requests("new.csv", [newest, *rows[8:11]])),
        lambda: coldstart("import", write_requests("late.csv", [*rows[4:8], rows[-1]])),
        lambda: coldstart("import", *late_logs),
        lambda: coldstart("forget", "wrong.csv", first_logs[0]),
        lambda: Path("coldstart.toml").write_text(rule),
        lambda: lake.commit([poll(lake, dice.randrange(1, 96, 2))], is_simulated=True),
        lambda: lake.commit([listing(lake, 97, {workers[0][0]: "NVIDIA L4"})], is_simulated=True),
    ]
    dice.shuffle(changes)
    for number, change in enumerate(changes):
        change()
        build_in_partitions()
        # A row that a patch got wrong mostly stays wrong, so the quick run compares less often.
        if len(SEEDS) > 1 or number in (2, len(changes) - 1):
            made = assert_equals_a_full_build(lake, tmp_path / f"fresh{number}")

    for name, table in catalog.tables().items():
        if getattr(table.step, "by_group", None) or getattr(table.step, "are_apart", None):
            assert n_patches[name] or name in (*OF_POLLS, *OF_READINGS[:2]) or not table.partition_by, name
    # The usual seed must reach every look-up table. Another may leave one empty by chance.
    look_ups = ("shown_timeouts", "agreed_facts", "label_rules", "logged_jobs")
    assert seed or all(made[f"silver.{name}"].height for name in look_ups)
    assert set(made["silver.sent_requests"].filter(worker_id=workers[0][0])["gpu"]) == {"NVIDIA L4"}
    assert len(read_manifest(lake.storage).tables["silver.requests"]) > 3
    others_see = duckdb.sql(
        f"select request_id from '{tmp_path}/lake/gold/request_costs/*.parquet' order by all"
    )
    assert [id_ for (id_,) in others_see.fetchall()] == made["gold.request_costs"]["request_id"].to_list()


def listing(lake, hour, gpus):
    workers = [{"id": id_, "gpuTypeId": gpu} for id_, gpu in gpus.items()]
    bodies = {
        "workers": {"workers": workers},
        "health": {"jobs": {"completed": hour % 50}},
        "metrics/requests": {
            "interval": "1h",
            "records": [{"time": at(hour * 3600).isoformat(), "requests": 1}],
        },
    }
    shared = {"observed_at": at(hour * 3600).isoformat(), "sequence": 0, "endpoint_id": "ep"}
    text = "".join(json.dumps({**shared, "route": r, "body": body}) + "\n" for r, body in bodies.items())
    return lake.store(Kind.RUNPOD_POLL, text.encode(), origin="poll", observed_at=at(hour * 3600))


@pytest.mark.parametrize("seed", SEEDS)
def test_new_late_and_forgotten_boots_and_polls_give_what_a_full_build_gives(
    coldstart, lake, tmp_path, monkeypatch, build_in_partitions, n_patches, seed
):
    build_only(monkeypatch, OF_POLLS)
    dice = random.Random(seed)
    texts = {worker: text for worker, text, _ in (made_up_worker(number, dice) for number in range(7))}
    *others, newest = texts
    late, forgotten, copied, named_by_rule, *kept = dice.sample(others, len(others))
    lines = texts[newest].splitlines(keepends=True)
    files = {f"{worker}.log": text for worker, text in texts.items()} | {
        f"{newest}.begun.log": "".join(lines[: dice.randrange(3, len(lines))]),
        # Their names give no worker. An exact copy would keep the original from being imported.
        "copy.log": texts[copied] + "end of the copy\n",
        "ruled.log": texts[named_by_rule],
    }
    for name, text in files.items():
        Path(name).write_text(text)
    Path("coldstart.toml").write_text('[[labels]]\nfile = "ruled.log"\nset = { worker_id = "stated" }\n')
    coldstart("import", "copy.log", "ruled.log", *(f"{n}.log" for n in (f"{newest}.begun", forgotten, *kept)))
    listed = dict.fromkeys((*kept, "stated"), "A40")
    lake.commit([listing(lake, hour, listed) for hour in range(0, 96, 16)], is_simulated=True)
    build_in_partitions(newest_rows=2)

    def grow():
        coldstart("import", f"{newest}.log", f"{late}.log")
        lake.commit([listing(lake, 150, {"stated": "NVIDIA L4", newest: "A40"})], is_simulated=True)

    def forget():
        coldstart("forget", f"{forgotten}.log")
        lake.commit([listing(lake, dice.randrange(1, 96, 2), {late: "A40"})], is_simulated=True)

    for change in dice.sample([grow, forget], 2):
        change()
        build_in_partitions(newest_rows=2)
    made = assert_equals_a_full_build(lake, tmp_path / "patched")
    assert set(made["silver.starts"].filter(worker_id="stated")["gpu"]) == {"NVIDIA L4"}
    assert [name for name in OF_POLLS if n_patches[name] != 2] == []

    # These boots are the copy's too, so their worker cannot be done alone.
    coldstart("import", f"{copied}.log")
    build_in_partitions(newest_rows=2)
    boots = read_tables(lake, ["silver.boots"])["silver.boots"]
    assert boots.height == made["silver.boots"].height
    assert copied in boots["worker_id"]
    assert_equals_a_full_build(lake, tmp_path / "merged")


def reading(lake, seconds, dice, replaces=()):
    """Counters that sometimes lag or start again, workers that come and go, and metrics with holes."""
    lines = []
    for endpoint in dice.sample(["ep", "other"], dice.choice([1, 2, 2])):
        hours = (at(seconds // 3600 * 3600 - back * 3600) for back in dice.sample(range(30), 3))
        bodies = {
            "workers": {"workers": [{"id": endpoint + id_} for id_ in "abc" if dice.random() < 0.7]},
            "health": {"jobs": {"completed": seconds // 600 % 500 + dice.randint(0, 2)}},
            "metrics/requests": {
                "interval": "1h",
                "records": [{"time": t.isoformat(), "requests": 1, "completed": 1} for t in hours],
            },
        }
        shared = {"observed_at": at(seconds).isoformat(), "sequence": 0, "endpoint_id": endpoint}
        lines += [json.dumps({**shared, "route": r, "body": body}) + "\n" for r, body in bodies.items()]
    text = "".join(lines).encode()
    return lake.store(Kind.RUNPOD_POLL, text, origin="poll", observed_at=at(seconds), replaces=replaces)


@pytest.mark.parametrize("seed", SEEDS)
def test_new_late_and_withdrawn_readings_give_what_a_full_build_gives(
    lake, tmp_path, monkeypatch, build_in_partitions, n_patches, seed
):
    build_only(monkeypatch, OF_READINGS)
    dice = random.Random(seed)
    # Around midnight, a reading can be late for the day before.
    times = [day * DAY + s for day in range(1, 8) for s in (-2, 1, 4, 7, 40_000, 50_000)]
    dice.shuffle(times)
    late = [s for s in times if s // DAY == 3] + times[:3]
    landed = {s: reading(lake, s, dice) for s in sorted(set(times) - set(late))}
    lake.commit(list(landed.values()), is_simulated=True)
    build_in_partitions(newest_rows=2)
    day = dice.choice(list(landed)) // DAY
    withdrawn = tuple(seen.id for s, seen in landed.items() if s // DAY == day)
    changes = [([8 * DAY - 1, 8 * DAY + 2], ()), (sorted(set(late)), ()), ([9 * DAY + 3], withdrawn)]
    for number, (seconds, replaces) in enumerate(dice.sample(changes, len(changes))):
        lake.commit([reading(lake, s, dice, replaces) for s in seconds], is_simulated=True)
        build_in_partitions(newest_rows=2)
        if len(SEEDS) > 1 or number == 2:
            made = assert_equals_a_full_build(lake, tmp_path / f"fresh{number}")
    assert [n_patches[name] for name in OF_READINGS] == [3, 3, 3]
    assert set(made["gold.endpoint_hourly"]["jobs_basis"]) >= {"metrics", "counters"}


def test_the_newest_partition_is_small_and_joins_its_neighbours_as_it_ages(monkeypatch, lake):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 8)
    monkeypatch.setattr(partitions, "NEWEST_ROWS", 2)
    table, writer, files = (
        catalog.tables()["silver.billing"],
        partitions.Partitions(lake.storage, None, None),
        {},
    )
    sizes = []
    for hour in range(17):
        row = {"hour": datetime.fromtimestamp(hour * 3600, UTC)}
        files = writer.write_frame(table, table.frame([row]), files)
        sizes.append(list(files.values()))
    assert (sizes[6], sizes[8], sizes[15], sizes[16]) == ([4, 2, 1], [8, 1], [8, 4, 2, 2], [8, 8, 1])


def test_a_late_row_moves_no_other_partitions_bounds(monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 4)
    hours = dict.fromkeys(range(16, 28), 1)
    assert list(partitions.spans(hours)) == [(16, 19), (20, 23), (24, 27)]
    assert list(partitions.spans(hours | {17: 2})) == [(16, 17), (18, 19), (20, 23), (24, 27)]
    assert list(partitions.spans({5: 9})) == [(5, 5)]


def test_an_incremental_query_names_its_own_tables_and_is_partitioned():
    for table in catalog.tables().values():
        if isinstance(step := table.step, Sql) and (step.by_day or step.by_group):
            assert table.column(table.partition_by).unit == "UTC"
            assert (
                {table.name} <= {*step.by_day, *step.by_group, *step.look_ups} <= {table.name, *table.inputs}
            )
            assert step.look_back.keys() <= step.look_ups.keys()
