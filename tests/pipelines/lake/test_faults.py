import itertools
import json
import random
import shutil
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

from bronze.lake import Lake
from bronze.observation import Kind
from pipelines.emulator import LEAN_IMAGE, Emulator, Rules
from pipelines.lake.build import build
from pipelines.lake.catalog import tables
from pipelines.lake.reader import query, read_tables
from pipelines.lake.unpublished import UNPUBLISHED
from pipelines.lake.verify import verify
from tests.pipelines.lake.faults import KILLED, run
from tests.samples import REQUESTS, write_samples

HEADLINE = """
    select (select count(*) from silver.requests),
        (select sum(n_boots) from gold.coldstart_by_pool where scope = 'pool')
"""
EARLY_REQUESTS = "".join(REQUESTS.splitlines(keepends=True)[:3])
# These say when and in which order things were landed.
LEDGER_TABLES = {"silver.sources"}


def all_rows(lake):
    frames = read_tables(lake, tables().keys() - LEDGER_TABLES)
    return {name: Counter(map(repr, frame.rows())) for name, frame in frames.items()}


def contents(lake):
    return sorted((seen.origin, lake.read(seen).text()) for seen in lake.observations())


@pytest.fixture
def samples(tmp_path):
    return write_samples(tmp_path / "in")


@pytest.fixture
def outdated(coldstart, lake, samples):
    """A lake built from two requests, with one more and a log landed since."""
    (samples.parent / "early.csv").write_text(EARLY_REQUESTS)
    coldstart("import", "early.csv")
    coldstart("build")
    coldstart("import", samples)
    return lake


@pytest.mark.parametrize("fault", ["kill_at", "full_at"])
def test_an_import_stopped_at_any_point_is_finished_by_the_next(coldstart, samples, lake, tmp_path, fault):
    coldstart("import", samples)
    for point in itertools.count(1):
        stopped = Lake.at(tmp_path / f"lake-{point}")
        code, output = run(["import", samples, "--lake", stopped.storage.location], **{fault: point})
        if code == 0:
            break
        assert code == KILLED if fault == "kill_at" else (code == 1 and "No space left" in output)
        assert verify(stopped).damage == []
        coldstart("import", samples, "--lake", stopped.storage.location)
        assert contents(stopped) == contents(lake)
    assert point > 10


def test_a_poll_killed_at_any_point_loses_and_doubles_no_line(tmp_path):
    def lines(lake):
        texts = (lake.read(seen).text() for seen in lake.observations([Kind.RUNPOD_LOGS]))
        return sorted(tuple(json.loads(line).values()) for text in texts for line in text.splitlines())

    with Emulator(seed=3, rules=Rules(calls_per_minute=10_000)) as emulator:

        def poll(name, **fault):
            return run(["poll", "--lake", tmp_path / name], environment=emulator.environment, **fault)[0]

        emulator.add_endpoint(image=LEAN_IMAGE, min_workers=1)
        emulator.clock.sleep(900)
        assert poll("whole") == 0
        expected = lines(Lake.at(tmp_path / "whole"))
        for point in itertools.count(1):
            if poll(f"lake-{point}", kill_at=point) == 0:
                break
            assert poll(f"lake-{point}") == 0
            assert lines(Lake.at(tmp_path / f"lake-{point}")) == expected
    assert point > 10
    assert len(expected) > 10


def test_a_build_killed_again_and_again_keeps_the_last_tables_and_gets_there(outdated, tmp_path):
    reference = Lake.at(shutil.copytree(outdated.storage.location, tmp_path / "reference"))
    build(reference)
    dice, seen, command = random.Random(7), [], ["build", "--lake", outdated.storage.location]
    # Each run resumes where the last died, so together they die all along the build. A partition is named
    # by its content, so each run makes it again, and must live longer than the last.
    while code := run(command, kill_at=14 * len(seen) + dice.randint(3, 16))[0]:
        assert code == KILLED
        seen.append(query(outdated, HEADLINE).row(0))
        assert len(seen) < 40, "the builds are making no headway"
    assert len(seen) >= 15
    assert [state for state, _ in itertools.groupby(seen)] == [(2, 1), (3, 2)]
    assert all_rows(outdated) == all_rows(reference)
    assert verify(outdated).damage == []


def test_other_tools_see_each_row_once_during_a_build_and_after_a_stopped_one(outdated):
    folder, seen = Path(outdated.storage.location), set()

    def count():
        return tuple(
            pl.read_parquet(folder / t / "*.parquet").height
            for t in ("silver/requests", "gold/request_costs")
        )

    def look_and_stop(stage, done, total):
        seen.add(count())
        if (stage, done) == ("tables", total):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(outdated, look_and_stop)
    assert seen | {count()} == {(2, 2)}
    (folder / UNPUBLISHED / "left-by-an-older-build").touch()
    build(outdated)
    assert count() == (3, 3)
    assert list((folder / UNPUBLISHED).iterdir()) == []


def test_a_full_disk_stops_a_build_with_one_message(outdated):
    for fault in [{"largest_file": 600}, {"full_at": 20}, {"largest_file": 9000}, {"largest_file": 600}]:
        code, output = run(["build", "--lake", outdated.storage.location], **fault)
        assert (code, len(output.splitlines()), output[:6]) == (1, 1, "Error:"), output
        assert query(outdated, HEADLINE).row(0) == (2, 1)
    assert build(outdated).unreadable == []
    assert query(outdated, HEADLINE).row(0) == (3, 2)


def test_neither_the_order_of_landing_nor_the_time_zone_changes_a_row(coldstart, samples, tmp_path):
    (samples / "early.csv").write_text(EARLY_REQUESTS)
    files, lakes = sorted(samples.iterdir()), []
    for zone, order in [("Pacific/Auckland", files), ("America/St_Johns", files[::-1])]:
        lakes.append(Lake.at(tmp_path / zone))
        location = ["--lake", lakes[-1].storage.location]
        for file in order:
            assert run(["import", file, *location], environment={"TZ": zone})[0] == 0
        assert run(["build", *location], environment={"TZ": zone})[0] == 0
    assert all_rows(lakes[0]) == all_rows(lakes[1])
    assert query(lakes[0], HEADLINE).row(0) == (3, 2)
