"""`import coldstart`, as a notebook uses it. The fixture of that name runs the command line."""

import inspect
import json
import re
import shutil
from pathlib import Path

import altair as alt
import click
import polars as pl
import pytest

import coldstart as api
from pipelines.cli import main
from tests.conftest import ROOT
from tests.pipelines.api.given import write_inputs


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The names that the manual's examples leave behind."""
    names = {"folder": write_inputs(tmp_path_factory.mktemp("manual"))}
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(names["folder"])
        for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
            exec(example, names)
    return names


@pytest.fixture
def built(manual):
    return manual["lake"]


def test_the_manuals_examples_give_the_right_answers(manual):
    [boot] = manual["boots"]
    assert (boot["model"], boot["start_to_ready_s"], boot.phases["compile"]) == ("example/tiny", 80, 20)
    assert manual["imported"].counts == {"took": 2}
    assert (manual["built"].n_requests, manual["built"].n_boots) == (16, 1)
    assert sorted(manual["by_image"].rows()) == [("a:1", 63.5), ("a:2", 103.5)]
    assert sorted(manual["by_pool"].filter(scope="pool")["delay_p50_s"].drop_nulls()) == [63.5, 103.5]
    assert (manual["comparison"].verdict, manual["comparison"].table["change_s"][0]) == ("slower", 40)
    assert {5, 300} <= set(manual["whatif"].policies["idle_timeout_s"])
    assert set(manual["guess"].policies["n_requests"]) == {30 * 48}
    assert [Path(name).name for name in manual["refused"]] == ["missing.csv"]
    assert manual["report"].page == str(manual["folder"] / "my-report/index.html")
    assert "a:2" in Path(manual["report"].page).read_text(encoding="utf-8")
    assert "a:2" in (manual["folder"] / "by_pool.svg").read_text(encoding="utf-8")


def test_python_and_the_commands_give_the_same_answers(manual, built, coldstart):
    def printed(*args):
        return json.loads(coldstart(*args, "--json").stdout)

    log, lake = manual["folder"] / "worker.log", ("--lake", built.location)
    assert api.explain(log).to_json() == printed("explain", log)
    assert manual["comparison"].to_json() == printed("compare", "image=a:1", "image=a:2", *lake)
    policies = printed("whatif", "--idle-timeout", "5,300", *lake)
    assert manual["whatif"].policies["cost_usd"].to_list() == [row["cost_usd"] for row in policies]


@pytest.mark.parametrize(
    ("command", "function"),
    [
        ("explain", api.explain),
        ("import", api.Lake.import_files),
        ("forget", api.Lake.forget),
        ("compare", api.Lake.compare),
        ("whatif", api.Lake.whatif),
        ("report", api.Lake.report),
        ("status", api.Lake.status),
        ("check", api.Lake.check),
        ("metrics", api.Lake.metrics),
    ],
)
def test_each_option_of_a_command_is_a_keyword(command, function):
    options = main.get_command(click.Context(main), command).params
    flags = {max(option.opts, key=len) for option in options if isinstance(option, click.Option)}
    about_output = {"--lake", "--json", "--html", "--annotate", "--all", "--chart", "--set"}
    keywords = {flag[2:].replace("-", "_") for flag in flags - about_output}
    assert keywords - inspect.signature(function).parameters.keys() == set()


def test_logs_are_named_by_path_list_generator_or_pattern(manual, monkeypatch):
    folder = manual["folder"]
    monkeypatch.setenv("HOME", str(folder))
    log = folder / "worker.log"
    for given in (log, str(log), [log], folder.glob("*.log"), folder / "*.log", "~/worker.log"):
        assert [boot["start_to_ready_s"] for boot in api.explain(given)] == [80]


@pytest.mark.parametrize(
    ("call", "error", "says"),
    [
        (lambda lake: api.explain("absent.log"), api.UnreadableFileError, "absent.log: No such file"),
        (lambda lake: api.explain([]), api.MisuseError, "no file"),
        (lambda lake: api.explain([7]), api.MisuseError, "an item of a list"),
        (lambda lake: api.explain("a.log", year=26), api.MisuseError, "year: .* 1971"),
        (lambda lake: lake.table("coldstart_by_pol"), api.MisuseError, "did you mean 'coldstart_by_pool'"),
        (lambda lake: lake.table(None), api.MisuseError, "name: .* string"),
        (lambda lake: lake.chart("coldstart_by_pol"), api.MisuseError, "did you mean 'coldstart_by_pool'"),
        (lambda lake: lake.chart("batch_cost"), api.ColdstartError, "no data yet"),
        (lambda lake: lake.query("select nothing"), api.QueryError, "nothing"),
        (lambda lake: lake.import_files("a.csv", gpus="4090"), api.MisuseError, "did you mean gpu"),
        (lambda lake: lake.import_files("a.csv", unit="hours"), api.MisuseError, "unit: .*'s' or 'ms'"),
        (lambda lake: lake.import_files(pl.DataFrame({"a": [1]})), api.MisuseError, "no data frame"),
        (lambda lake: lake.whatif(period="week"), api.MisuseError, "one of 24h"),
        (lambda lake: lake.whatif(cost_under=9, p95_under=9), api.MisuseError, "two aims"),
        (lambda lake: lake.import_files([]), api.ImportFailedError, "none found"),
        (lambda lake: lake.compare(Path("old"), "image=a:2"), api.ColdstartError, "old: no such file"),
        (lambda lake: lake.whatif(idle_timeout=-5), api.MisuseError, "idle_timeout: .* equal to 0"),
        (lambda lake: lake.whatif(max_workers=[2, 0]), api.MisuseError, "equal to 1"),
        (lambda lake: lake.whatif(boot_seconds=float("nan")), api.MisuseError, "boot_seconds"),
        (lambda lake: lake.whatif(rate="often"), api.MisuseError, "not a rate"),
        (lambda lake: lake.report(Path(lake.location, "lake.json/x")), api.ColdstartError, "Not a directory"),
        (lambda lake: api.Lake("nowhere").table("boots"), api.NotBuiltError, "there is no lake"),
    ],
)
def test_a_failure_is_one_of_the_products_errors(built, call, error, says):
    with pytest.raises(error, match=says):
        call(built)


def test_notes_come_back_in_the_result_or_on_the_error(tmp_path, capfd):
    (tmp_path / "quiet.md").write_text("hello\n")
    assert "No boot found" in api.explain(tmp_path / "quiet.md").notes[0]
    lake = api.Lake(tmp_path / "lake")
    with pytest.raises(api.ColdstartError, match="has no start") as caught:
        lake.compare(tmp_path, tmp_path)
    assert "quiet.md: it is not a log" in caught.value.__notes__[0]
    assert "no known card" in lake.import_files(write_inputs(tmp_path) / "requests.csv", gpu=4900).notes[0]
    assert capfd.readouterr() == ("", "")


def test_an_error_holds_no_key(built):
    key = "rpa_" + "K7" * 20
    with pytest.raises(api.QueryError) as caught:
        built.query(f"select {key}")
    assert key not in str(caught.value)


def test_a_lake_stays_where_it_was_opened_and_says_when_it_is_stale(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(built.location, "copy")
    lake = api.Lake("copy")
    monkeypatch.chdir(tmp_path.parent)
    assert lake.notes() == []
    assert [Path(name).name for name in lake.forget("*.csv")] == ["requests.csv"]
    assert "run `coldstart build`" in lake.notes()[0]
    assert dict(lake.tables().select("table", "n_rows").rows())["silver.requests"] == 16


def test_a_chart_is_valid_altair_and_changing_it_changes_no_other(built):
    chart = built.chart("gold.coldstart_by_pool")
    assert isinstance(chart, alt.TopLevelMixin)
    before = chart.to_dict(validate=True)["config"]
    chart.config["font"] = "Comic Sans"
    assert built.chart("coldstart_by_pool").to_dict(validate=False)["config"] == before
