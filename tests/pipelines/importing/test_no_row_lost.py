"""Awkward tables through a real import and one build. Each case has a day of its own in one lake."""

import csv
import io
import json

import polars as pl
import pytest
from click.testing import CliRunner

from bronze.lake import Lake
from pipelines.cli import main
from pipelines.lake.reader import read_tables
from tests.bronze.files.test_opening import workbook

UUID = "fdef703d-0fd7-4086-be71-8117c0c54c10-e1"
MS = "submitted_at,kind,status,delay_ms,execution_ms,worker_id"
SWAPPED = "submitted_at,kind,status,execution_ms,delay_ms,worker_id"
IDS = "job_id,submitted_at,status,delay_s,execution_s"


def table(header, *rows):
    return "".join(f"{line}\n" for line in (header, *rows))


def hourly(header, row, n):
    return table(header, *(row(i, f"DAY{i:02}:00:00Z") for i in range(n)))


def counted(first_s, endpoint, minute):
    header = "job_id,submitted_at,endpoint_id,status,delay_s,execution_s"
    rows = (f"ID{i + 1},DAY0{i}:{minute}:00Z,{endpoint},COMPLETED,{first_s + i},1" for i in range(6))
    return table(header, *rows)


ONE, TWO = "DAY01:00:00Z,cold,COMPLETED,69000,900,e1", "DAY02:00:00Z,cold,COMPLETED,69002,900,e2"
REORDERED = "DAY02:00:00Z,cold,COMPLETED,900,71001,f2"

# A case's files, and the delays of its requests. DAY and ID stand for a day and a prefix of its own.
CASES = {
    "counter ids": ([counted(41, "epx", 10), counted(91, "epy", 20)], [*range(41, 47), *range(91, 97)]),
    "counter ids in one file": ([counted(41, "ep", 10) + counted(41, "ep", 20)], [*range(41, 47)] * 2),
    "one id on two endpoints": ([counted(41, "epx", 10), counted(41, "epy", 10)], [*range(41, 47)] * 2),
    "counter ids and their results": (
        [counted(41, "ep", 10), counted(91, "ep", 20), table("job_id,delay_s,gpu", "ID1,41,L4")],
        [*range(41, 47), *range(91, 97)],
    ),
    "rounded ids": (
        [
            hourly(
                "submitted_at,request_id,status,delay_ms",
                lambda i, at: f"{at},1.79147E+12,ok,{70 + i}000",
                20,
            )
        ],
        range(70, 90),
    ),
    "rounded ids beside the export they came from": (
        [
            hourly(IDS, lambda i, at: f"1.89147E+12,{at},ok,70,1", 3),
            hourly(IDS, lambda i, at: f"189147000000{i},{at},ok,70,1", 2),
        ],
        [70] * 3,
    ),
    "job is a name": (
        [
            hourly(
                "submitted_at,job,delay_ms", lambda i, at: f"{at},{('chat', 'embed')[i % 2]},{30 + i}000", 20
            )
        ],
        range(30, 50),
    ),
    "a burst under one name, exported twice": (
        [
            table(IDS, *(f"burst,DAY01:00:0{n // 2}.25Z,ok,5,1" for n in range(6))),
            table(IDS, *(f"burst,DAY01:00:0{n // 2}Z,ok,5,1" for n in range(6))),
        ],
        [5] * 6,
    ),
    "a job named sum": ([table(IDS, "sum,DAY01:00:00Z,COMPLETED,5,1")], [5]),
    "two providers": (
        [
            table(f"provider,{IDS}", f"{name},ID1,DAY01:00:00Z,ok,5,1", f"{name},,DAY02:00:00Z,ok,6,1")
            for name in "ab"
        ],
        [5, 5, 6, 6],
    ),
    "one failed and one completed": ([table("job_id,status,delay_s", "ID1,FAILED,", "ID1,ok,4")], [None, 4]),
    "a poll loop": (
        [
            table(
                IDS,
                "ID1,DAY01:00:00Z,IN_QUEUE,,",
                "ID1,DAY01:00:30Z,IN_QUEUE,,",
                "ID1,DAY01:01:30Z,IN_PROGRESS,80,",
                "ID1,DAY01:01:40Z,COMPLETED,80,15",
            )
        ],
        [80],
    ),
    "a row written twice": ([table(IDS, *["ID1,DAY01:00:00Z,ok,5,1"] * 2)], [5]),
    "a coarser export": (
        [
            table(f"{IDS},gpu", "ID1,DAY01:00:41.7Z,ok,71.648,0.912,L4"),
            table(IDS, "ID1,DAY01:00:00Z,ok,72,1", "ID2,DAY02:00:00Z,ok,9,1"),
        ],
        [71.648, 9],
    ),
    "a probe and a client": (
        [
            table(f"{IDS},wall_s", f"{UUID},DAY01:00:00Z,FAILED,,,60"),
            table(f"{IDS},wall_s", f"{UUID},DAY03:00:01Z,COMPLETED,88,1,90"),
        ],
        [88],
    ),
    "second header reordered": ([table(MS, ONE, SWAPPED, REORDERED)], [69, 71.001]),
    "second header in other units": (
        [table(MS, ONE, MS.replace("_ms", "_s"), "DAY02:00:00Z,cold,COMPLETED,72,0.9,g2")],
        [69, 72],
    ),
    "second header after a title, then the first again": (
        [table(MS, ONE, "", "Second run", "", f"\ufeff{SWAPPED}", REORDERED, MS, TWO)],
        [69, 71.001, 69.002],
    ),
    "second header wider, with semicolons and a prompt": (
        [table(MS, ONE, f"prompt;gpu;{MS.replace(',', ';')}", f"my diary;L4;{TWO.replace(',', ';')}")],
        [69, 69.002],
    ),
    "second header in a workbook": (
        [[*csv.reader(io.StringIO(table(IDS, "ID1,DAY01:00:00Z,ok,5,1", "", "Run 2", SWAPPED, REORDERED)))]],
        [5, 71.001],
    ),
    "a header inside a cell": (
        [table(f"{MS},note", f'{ONE},"see\n{SWAPPED}\nabove"', f"{TWO},")],
        [69, 69.002],
    ),
    "a summary under its own header": ([table(MS, ONE, TWO, "gpu,delay_ms", "L4,69001")], [69, 69.002]),
    "totals": ([table(MS, ONE, TWO, ",,,138002,1800,")], [69, 69.002]),
    "averages on top": ([table(MS, ",cold,,69001,900,", ONE, TWO)], [69, 69.002]),
    "labelled statistics": ([table(MS, ONE, TWO, ",,Avg,69001,900,", ",,,69002,900,p95")], [69, 69.002]),
    "subtotals": (
        [table("gpu,delay_s", "L4,10", "L4,20", "L4 Total,30", "A40,1", "A40,2", ",3", ",33")],
        [10, 20, 1, 2],
    ),
    "records that only look like totals": (
        [table("variant,status,delay_s", "max,ok,10", "max,ok,20", "max,ok,30", "eager,,17")],
        [10, 20, 30, 17],
    ),
}


def content(file, number):
    def own(text):
        return text.replace("DAY", f"2026-03-{number + 1:02}T").replace("ID", f"{number + 1}00")

    if isinstance(file, str):
        return own(file).encode()
    return workbook(runs=[[own(cell) for cell in row] for row in file])


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")

    def run(*args):
        result = CliRunner().invoke(main, ["--lake", str(folder / "lake"), *map(str, args)])
        assert result.exit_code == 0, result.output
        return result.output

    (folder / "in").mkdir()
    for number, (name, (files, _)) in enumerate(CASES.items()):
        for n, file in enumerate(files):
            (folder / "in" / f"{name}-{n}").write_bytes(content(file, number))
    said = run("import", folder / "in") + run("import", folder / "in") + run("build")
    lake = Lake.at(folder / "lake")
    tables = read_tables(lake, ["silver.requests", "silver.rejected_rows", "silver.request_records"])
    case = pl.col("source_file").str.extract(r"([^/\\]+)-\d$")
    return said, lake, {name[7:]: rows.with_columns(case=case) for name, rows in tables.items()}


@pytest.mark.parametrize("name", CASES)
def test_no_request_is_lost_or_invented(imported, name):
    _, _, tables = imported
    delays = tables["requests"].filter(case=name)["delay_s"].to_list()
    assert sorted(delays, key=lambda s: s or 0) == sorted(CASES[name][1], key=lambda s: s or 0)


def test_every_record_is_in_one_request_and_a_sound_id_is_kept(imported):
    _, _, tables = imported
    requests = tables["requests"]
    assert requests["n_records"].sum() == tables["request_records"].height
    assert requests["request_id"].is_unique().all()
    assert requests.filter(case="a probe and a client")["request_id"].to_list() == [UUID]
    assert requests.filter(~pl.col("has_shared_id"), pl.col("job_id") != pl.col("request_id")).is_empty()


def test_build_counts_what_it_merged_and_kept_apart(imported):
    said, _, _ = imported
    # Results, rounded ids, burst, polls, a row twice, a coarser export, a probe.
    assert f"to count each request once: {1 + 2 + 6 + 3 + 1 + 1 + 1}." in said
    # Four cases of counters, two of rounded ids, two of names, providers, one failed.
    assert f"shared an id and were kept apart: {4 * 12 + 20 + 1 + 20 + 6 + 2 + 2}." in said
    assert f"no time, which cannot be joined to logs: {2 + 4 + 4}." in said
    assert "note: rows with no time cannot be joined to logs, and it has 4" in said


def test_a_row_of_totals_is_listed_with_its_line(imported):
    _, _, tables = imported
    rejected = tables["rejected_rows"].filter(case="totals")
    assert rejected.select("source_line", "reason").rows() == [(4, "it is a row of totals")]


def test_a_prompt_under_a_second_header_is_not_landed(imported):
    _, lake, _ = imported
    assert "diary" not in json.dumps([lake.read(seen).text() for seen in lake.observations()])


def test_simulated_rows_under_a_second_header_are_refused_by_a_real_lake(coldstart, tmp_path):
    (tmp_path / "real.csv").write_bytes(content(table(MS, ONE), 0))
    (tmp_path / "both.csv").write_bytes(
        content(table(MS, *[ONE] * 60, f"{MS},is_simulated", f"{TWO},true"), 0)
    )
    coldstart("import", "real.csv")
    assert "it is simulated" in coldstart("import", "both.csv", exit_code=1).output
