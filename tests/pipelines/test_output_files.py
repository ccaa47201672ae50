"""No command overwrites a file that it did not write."""

from pathlib import Path

import pytest

from dashboards.export import to_png, with_heading
from pipelines.demo.folder import fresh_demo_lake
from tests.pipelines.cli.test_whatif import GIVEN, HOURLY
from tests.samples import WORKER_LOG

OTHER_SVG = with_heading('<svg width="300" height="40"/>', "Somebody's chart")


@pytest.mark.parametrize("first", [WORKER_LOG, ""])
def test_a_glob_after_html_costs_no_log(coldstart, first):
    Path("a.log").write_text(first)
    Path("b.log").write_text(WORKER_LOG)
    assert "did not write it" in coldstart("explain", "--html", "a.log", "b.log", exit_code=2).stderr
    assert Path("a.log").read_text() == first


def test_explain_replaces_its_own_page_and_no_other(coldstart):
    Path("a.log").write_text(WORKER_LOG)
    Path("page.html").touch()
    for _ in range(2):
        assert "Wrote" in coldstart("explain", "a.log", "--html", "page.html").stderr
    Path("page.html").write_text("<!doctype html><title>Mine</title>")
    coldstart("explain", "a.log", "--html", "page.html", exit_code=2)
    assert "Mine" in Path("page.html").read_text()


@pytest.mark.parametrize("name", ["cost.svg", "cost.html", "cost.png"])
def test_whatif_replaces_its_own_chart_and_no_other(coldstart, name):
    Path("at.csv").write_text(HOURLY)
    command = ("whatif", "--arrivals", "at.csv", *GIVEN, "--chart", name)
    coldstart(*command, "--idle-timeout", 5)
    first = Path(name).read_bytes()
    coldstart(*command, "--idle-timeout", 60)
    assert Path(name).read_bytes() != first

    Path(name).write_bytes(other := to_png(OTHER_SVG) if name.endswith("png") else OTHER_SVG.encode())
    assert "did not write it" in coldstart(*command, exit_code=2).stderr
    assert Path(name).read_bytes() == other


@pytest.mark.parametrize(
    "name", ["manifest.json", "gold/sales/2026.parquet", "report/index.html", "staging/a"]
)
def test_no_lake_is_made_over_someones_files(coldstart, name):
    Path("a.log").write_text(WORKER_LOG)
    theirs = Path("project", name)
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    assert name in coldstart("import", "a.log", "--lake", "project", exit_code=2).stderr
    coldstart("build", "--lake", "project", exit_code=2)
    assert theirs.read_text() == "mine"


def test_a_second_demo_keeps_what_was_put_beside_its_lake(tmp_path):
    lake = fresh_demo_lake(str(tmp_path))
    lake.commit([], is_simulated=True)
    (tmp_path / "notes.txt").write_text("mine")
    assert len(fresh_demo_lake(str(tmp_path)).ledger) == 0
    assert (tmp_path / "notes.txt").read_text() == "mine"
