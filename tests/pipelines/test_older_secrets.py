"""A lake that was landed and built under rules that missed its secrets."""

import re
import shutil

import pytest

import coldstart as api
from bronze.lake import Lake
from pipelines.lake.reader import query
from tests.bronze.redaction.planted import FIRST, SECOND
from tests.conftest import ROOT
from tests.pipelines.test_secrets import readable_text
from tests.samples import REQUESTS, WORKER_LOG

FAILURE = f"ValueError: Invalid repository ID or local directory specified: x GITHUB_PAT={FIRST}"
LOG = "".join(WORKER_LOG.splitlines(keepends=True)[:4]) + f"2026-03-02T10:00:42Z {FAILURE}\n"
TABLE = REQUESTS.replace("usd_per_hour\n", "usd_per_hour,DB_AUTH\n").replace("3.6\n", f"3.6,{SECOND}\n")


def leaks(text):
    return FIRST in text or SECOND in text


def leaking_files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and leaks(readable_text(path))]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("older")
    (folder / "w.log").write_text(LOG)
    (folder / "r.csv").write_text(TABLE)
    with pytest.MonkeyPatch.context() as patch:
        for module in ("bronze.objects", "pipelines.importing.storing"):
            patch.setattr(f"{module}.redact_stream", iter)
        patch.setattr("silver.imports.privacy.is_secret_name", lambda name: False)
        patch.setattr("pipelines.lake.pieces.redact_frame", lambda frame: frame)
        patch.setattr("pipelines.lake.catalog.code_version", lambda: "older")
        patch.setattr("pipelines.lake.catalog.step_version", lambda step: "older")
        opened = api.Lake(folder / "lake")
        opened.import_files([folder / "w.log", folder / "r.csv"])
        opened.build()
    return folder


@pytest.fixture
def older(original, tmp_path):
    return shutil.copytree(original / "lake", tmp_path / "lake")


def test_older_tables_and_lines_are_redacted_as_they_are_read(coldstart, older):
    assert leaking_files(older / "gold")
    shown = [
        coldstart("show", "boots", "--format", "json").output,
        coldstart("query", "select list(b::varchar), max(b::varchar) from silver.boots as b").output,
        coldstart("query", "select b from silver.boots as b", "--format", "json").output,
        api.Lake(older).table("boot_failures").write_json(),
        # Last, since it builds the tables again. Its lines still come from bronze.
        coldstart("trace", "boot_failures", "--lines", 9).output,
    ]
    assert [("GITHUB_PAT=[REDACTED]" in text, leaks(text)) for text in shown] == [(True, False)] * 5
    rows = coldstart("trace", "request_records").output
    assert "job-1,cold" in rows and not leaks(rows)


@pytest.mark.parametrize("args", [["build"], ["whatif", "--usd-per-hour", 1, "--idle-timeout", 5]])
def test_a_build_takes_them_out_of_the_tables(coldstart, older, args):
    coldstart(*args)
    assert {path.relative_to(older).parts[0] for path in leaking_files(older)} == {"bronze"}


def test_a_chart_is_drawn_from_this_versions_tables(older):
    opened = api.Lake(older)
    assert "Another version" in opened.notes()[0]
    opened.chart("coldstart_by_pool")
    assert opened.notes() == []


def test_verify_names_each_stored_secret_and_shows_none(coldstart, older, original):
    coldstart("forget", original / "w.log")
    (older / "report/tables").mkdir(parents=True)
    (older / "report/tables/boot_failures.csv").write_text(f"n,line\n1,{FAILURE}\n")
    output = coldstart("verify", "--secrets", exit_code=1).output
    assert f"first on line 5 (from {original / 'w.log'})" in output
    assert f"first on line 2 (from {original / 'r.csv'})" in output
    assert "report holds a secret" in output and "silver and gold were built under" in output
    assert "not safe to share" in output and not leaks(output)


def test_importing_the_same_files_again_replaces_them(coldstart, older, original, lake):
    assert "updated 2" in coldstart("import", original / "w.log", original / "r.csv").output
    assert [leaks(lake.read(seen).text()) for seen in lake.observations()] == [False, False]


def test_the_documented_rewrite_leaves_no_secret_and_loses_no_row(coldstart, older, original, tmp_path):
    coldstart("import", original / "r.csv", "--drop", "DB_AUTH")
    [script] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/secrets.md").read_text("utf-8"), re.DOTALL)
    exec(script, {})
    coldstart("build", "--lake", "lake-clean")
    assert coldstart("verify", "--secrets", "--lake", "lake-clean").stdout.startswith("Whole")
    assert leaking_files(tmp_path / "lake-clean") == []
    counts = "select (select count(*) from silver.requests), (select max(failure_kind) from silver.boots)"
    assert query(Lake.at("lake-clean"), counts).rows() == [(3, "model_access")]
