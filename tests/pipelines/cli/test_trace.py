import json

import pytest
from click.testing import CliRunner

from bronze import objects
from pipelines.cli import main

LINES = [
    "submitted_at,kind,status,delay_ms,execution_ms,gpu,image,error",
    "2026-03-02T00:00:00Z,cold,COMPLETED,90000,1000,4090,one,",
    "2026-03-02T01:00:00Z,warm,COMPLETED,100,1000,4090,one,",
    "2026-03-02T02:00:00Z,cold,COMPLETED,70000,1000,4090,it's two,\x1b[2J",
    "2026-03-02T03:00:00Z,cold,COMPLETED,50000,1000,4090,one,",
]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")

    def run(*args, exit_code=0):
        result = CliRunner().invoke(main, [*args, f"--lake={folder / 'lake'}"], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    file = folder / "requests.csv"
    file.write_bytes("\r\n".join(LINES).encode())
    run("import", str(file))
    run("build")
    file.unlink()
    return lambda *args, **options: run("trace", *args, **options)


def test_a_cell_leads_to_its_lines_in_bronze_though_the_file_is_gone(trace, monkeypatch):
    monkeypatch.setattr(objects, "CHUNK_BYTES", 100)
    result = trace("coldstart_by_pool", "--where=scope=pool", "--where=image=one", "--format=json")
    assert [
        (row["table"], row["source_line"], row["delay_s"], row["lines"]) for row in json.loads(result.stdout)
    ] == [
        ("silver.requests", 2, 90, [LINES[1]]),
        ("silver.requests", 5, 50, [LINES[4]]),
    ]


@pytest.mark.parametrize(
    "where", ["image = 'it''s two' -- a note", "delay_s=70", "delay_s=70 and variant is null"]
)
def test_a_condition_is_sql_or_a_pair(trace, where):
    result = trace("cold_starts", "--where", where, "--where=variant=", "--lines=5", "--format=json")
    assert [row["lines"] for row in json.loads(result.stdout)] == [LINES[3:]]


def test_people_see_the_row_then_file_and_line_with_no_escape_codes(trace):
    result = trace("gold.cold_starts", "--limit=2")
    assert "gold.cold_starts: 3 rows" in result.stdout
    assert "silver.requests: 2 of 3 rows" in result.stdout
    assert "requests.csv:4" in result.stdout
    assert "it's two,\\x1b[2J" in result.stdout
    assert "--limit" in result.stderr


@pytest.mark.parametrize(
    ("args", "exit_code", "message"),
    [
        (["cold_starts", "--where=image=three"], 1, "no row of gold.cold_starts matches"),
        (["cold_starts", "--where=imag=1"], 1, "imag"),
        (["cold_start"], 2, "cold_starts"),
        (["silver.thresholds"], 2, "does not say where its rows come from"),
    ],
)
def test_a_mistake_is_named(trace, args, exit_code, message):
    assert message in trace(*args, exit_code=exit_code).stderr
