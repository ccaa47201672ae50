import csv

import pytest

from dashboards.section import sections
from pipelines.report import write_report

BATCHES = "backend,model,concurrency,n_items,wall_s,usd_per_hour\nrunpod,m,8,100,36,2\n"


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_report_follows_its_lake_and_leaves_other_files_alone(coldstart, lake, tmp_path):
    out = tmp_path / "site"
    (out / "charts").mkdir(parents=True)
    (out / "charts/mine.svg").write_text("mine")
    (tmp_path / "batches.csv").write_text(BATCHES)
    coldstart("import", "batches.csv")

    assert coldstart("report", "--out", out).stdout == f"{out}/index.html\n"
    always = {".coldstart-report", "index.html", "report.md", "charts/mine.svg"}
    assert files_in(out) == always | {
        "charts/batch_cost.svg",
        "charts/batch_cost.png",
        "tables/batch_cost.csv",
    }
    with (out / "tables/batch_cost.csv").open() as table:
        # 36 s at $2 an hour, for 100 items.
        assert float(next(csv.DictReader(table))["usd_per_1000_items"]) == pytest.approx(0.2)
    assert "SIMULATED" not in (out / "index.html").read_text(encoding="utf-8")

    report = write_report(lake)
    [chart] = report.charts
    assert (report.page, chart.tables) == (f"{tmp_path}/lake/report/index.html", ("gold.batch_cost",))
    assert chart.png.startswith(b"\x89PNG")

    (tmp_path / "more.csv").write_text(BATCHES.replace("100", "200"))
    coldstart("import", "more.csv")
    coldstart("report", "--out", out)
    assert "This report is out of date. More has been landed" in (out / "index.html").read_text(
        encoding="utf-8"
    )

    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/index.html").write_text("mine")
    assert "not from an earlier report" in coldstart("report", "--out", "taken", exit_code=1).stderr
    assert files_in(tmp_path / "taken") == {"index.html"}
    assert "is a file" in coldstart("report", "--out", "batches.csv", exit_code=1).stderr

    coldstart("report", "--lake", "empty", "--out", out)
    assert files_in(out) == always
    page = (out / "index.html").read_text(encoding="utf-8")
    assert page.count("<code>coldstart ") == len(sections()) + 2
