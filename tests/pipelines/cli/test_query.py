import csv
import io
import json

import polars as pl
import pytest

from bronze.lake import Lake
from bronze.observation import Kind
from pipelines.cli.progress import describe_progress
from pipelines.cli.rows import as_table
from pipelines.lake.build import build
from tests.samples import REQUESTS
from tests.tables import at


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    lake = Lake.at(tmp_path_factory.mktemp("query") / "lake")
    observation = lake.store(Kind.REQUESTS, REQUESTS.encode(), origin="requests.csv", observed_at=at(0))
    lake.commit([observation], is_simulated=False)
    build(lake)
    return lake.storage.location


@pytest.fixture
def run(coldstart, built):
    return lambda *args, **options: coldstart("--lake", built, *args, **options)


def test_json_is_an_array_of_objects_with_plain_values(run):
    sql = """
        select min(submitted_at) as first, sum(1) as n, 1.5 as half, null as none, interval 90 second as gap
        from silver.requests
    """
    assert json.loads(run("query", sql, "--format", "json").stdout) == [
        {"first": "2026-03-02T10:00:00Z", "n": 3, "half": 1.5, "none": None, "gap": "00:01:30"}
    ]
    assert json.loads(run("query", "select 1 where false", "--format", "json").stdout) == []


def test_csv_holds_no_formula(run):
    sql = """select '=1+1' as "@name", '-x' as text, -2.5 as number, ['+a'] as list, 1 as n, 2 as n"""
    assert list(csv.reader(io.StringIO(run("query", "-", "--format", "csv", input=sql).stdout))) == [
        ["'@name", "text", "number", "list", "n", "n_6"],
        ["'=1+1", "'-x", "-2.5", '["+a"]', "1", "2"],
    ]


def test_escape_codes_and_markup_stay_text(run):
    assert run("query", "select chr(27) || '[2J[bold]x' as t").stdout.splitlines()[2] == r"\x1b[2J[bold]x"


def test_a_wide_table_is_folded_and_nothing_is_cut():
    text = as_table(
        pl.DataFrame({"first": ["a" * 12], "second": [0.000123456], "third": ["c" * 12]}), width=28
    )
    assert [line.split() for line in text.splitlines() if line[:1] in ("#", "1")] == [
        ["#", "first", "second"],
        ["1", "a" * 12, "0.000123"],
        ["#", "third"],
        ["1", "c" * 12],
    ]


def test_show_takes_a_name_with_or_without_its_layer(run):
    rows = json.loads(run("show", "coldstart_by_pool", "--format", "json").stdout)
    assert [(row["scope"], row["n_boots"], row["delay_p50_s"]) for row in rows if row["scope"] == "pool"] == [
        ("pool", 2, 80)
    ]
    assert "1 of 3 rows" in run("show", "silver.requests", "--limit", 1).stderr


def test_show_lists_tables_and_explains_columns(run):
    listing = {row["table"]: row["n_rows"] for row in json.loads(run("show", "--format", "json").stdout)}
    assert listing["silver.requests"] == 3
    columns = json.loads(run("show", "requests", "--columns", "--format", "json").stdout)
    assert {column["column"]: column["unit"] for column in columns}["delay_s"] == "s"


def test_mistakes_are_named(run, coldstart):
    assert "did you mean 'cost_per_job'" in run("show", "cost_per_jobs", exit_code=2).stderr
    assert "delay_secs" in run("query", "select delay_secs from silver.requests", exit_code=1).stderr
    assert "there is no lake" in coldstart("query", "select 1", exit_code=1).stderr


def test_progress_gives_the_rate_and_the_time_left():
    assert (
        describe_progress("reading", 200_000_000, 1_000_000_000, 2)
        == "Reading: 200 of 1,000 MB, 100 MB/s, 8 s left"
    )
