"""Partitioned tables that are patched build after build hold what one build into single files gives."""

import csv
import json
import math
import os
import random
import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import duckdb
import pytest
from polars.testing import assert_frame_equal

from bronze.lake import Lake
from pipelines.emulator.dice import Dice
from pipelines.emulator.timeline import as_datetime
from pipelines.lake import catalog, increments, partitions
from pipelines.lake.build import build
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import read_tables
from silver.contract import Sql
from tests.benchmarks.fleet import _boot, _text
from tests.pipelines.lake.test_increments import poll
from tests.tables import START

DAY, N_WORKERS = 86_400, 12
HEADER = "job_id,submitted_at,endpoint_id,worker_id,status,delay_s,execution_s,usd_per_hour,is_simulated"
RULE = '[[labels]]\nendpoint = "ep"\nsince = {}\nuntil = {}\nset = {{ idle_timeout_s = 60, gpu = "A40" }}\n'
# For a longer search: SEEDS=20 pytest tests/pipelines/lake/test_partitions.py
SEEDS = range(int(os.environ.get("SEEDS", 1)))


def made_up_worker(number, dice):
    """Its log and requests. Workers overlap, work across midnight, and leave some callers unserved."""
    worker, endpoint = f"w{number:013d}", dice.choice(["ep", "ep", "other"])
    now, lines, rows = START.timestamp() + (number + dice.random()) * DAY / 3, [], []
    for _ in range(dice.randint(1, 3)):
        boot = _boot(Dice(dice.getrandbits(32)), now + dice.uniform(2, 20))
        lines += boot.lines
        # Jobs that the log times. A request may show the first of them too.
        for name, at in (("first", boot.now), ("later", boot.now + 5)):
            for after_s, word in ((0, "Started."), (1, "Finished.")):
                said = {"requestId": f"{name}-{at}", "message": word, "level": "INFO"}
                lines.append((at + after_s, json.dumps(said)))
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


@pytest.fixture
def few_tables(monkeypatch):
    """The partitioned tables, what they are made from, and what a command reads."""
    tables, steps = catalog.tables(), catalog.steps()
    wanted = {name for name, table in tables.items() if table.partition_by or table.layer == "silver"}
    for name in reversed(tables):
        wanted.update(tables[name].inputs if name in wanted else ())
    if len(SEEDS) == 1:
        monkeypatch.setattr(
            catalog, "tables", cache(lambda: {n: t for n, t in tables.items() if n in wanted})
        )
        monkeypatch.setattr(
            catalog, "steps", cache(lambda: {s: t for s, t in steps.items() if t[0].name in wanted})
        )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.usefixtures("few_tables")
def test_new_late_forgotten_and_relabelled_data_give_what_a_full_build_gives(
    coldstart, lake, tmp_path, monkeypatch, seed
):
    dice, n_patches, patch = random.Random(seed), Counter(), increments.Increments.patch

    def counted(self, cursor, table, *others):
        n_patches[table.name] += 1
        return patch(self, cursor, table, *others)

    def counted_extension(self, table, *others, extend=partitions.Partitions.extend):
        n_patches[table.name] += 1
        return extend(self, table, *others)

    def build_in_partitions():
        with monkeypatch.context() as small:
            small.setattr(partitions, "PARTITION_ROWS", 40)
            small.setattr(increments, "MOST_REDONE", math.inf)
            small.setattr(increments.Increments, "patch", counted)
            small.setattr(partitions.Partitions, "extend", counted_extension)
            coldstart("build")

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
    ]
    dice.shuffle(changes)
    for number, change in enumerate(changes):
        change()
        build_in_partitions()
        # A row that a patch got wrong mostly stays wrong, so the quick run compares less often.
        if len(SEEDS) > 1 or number % 3 == 2:
            fresh = Lake.at(tmp_path / f"fresh{number}")
            shutil.copytree(tmp_path / "lake/bronze", tmp_path / f"fresh{number}/bronze")
            assert len(build(fresh).tables["silver.requests"]) == 1
            kept, made = (read_tables(each, catalog.tables()) for each in (lake, fresh))
            for name, table in catalog.tables().items():
                is_ordered = bool(table.key and table.inputs)
                assert_frame_equal(kept[name], made[name], check_row_order=is_ordered, check_exact=True)

    for name, table in catalog.tables().items():
        if getattr(table.step, "by_group", None) or getattr(table.step, "are_apart", None):
            assert n_patches[name], name
    # The usual seed must reach every look-up table. Another may leave one empty by chance.
    look_ups = ("shown_timeouts", "agreed_facts", "label_rules", "logged_jobs")
    assert seed or all(made[f"silver.{name}"].height for name in look_ups)
    assert len(read_manifest(lake.storage).tables["silver.requests"]) > 3
    others_see = duckdb.sql(
        f"select request_id from '{tmp_path}/lake/gold/request_costs/*.parquet' order by all"
    )
    assert [id_ for (id_,) in others_see.fetchall()] == made["gold.request_costs"]["request_id"].to_list()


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
