"""One report of a large, simulated lake in which every label is hostile."""

import csv
import io
from xml.etree import ElementTree

import polars as pl
import pytest
from markdown_it import MarkdownIt

from dashboards.report.content import Content, answers_to, gold_tables, read_sections
from dashboards.report.markdown import markdown_of
from dashboards.report.overview import overview_of, read_overview
from dashboards.report.page import page_of
from dashboards.section import sections
from tests.dashboards.given import made_up, querying

N_REQUESTS = 100_000
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def content():
    frames = {
        name: made_up(name, N_REQUESTS if name == "gold.cold_starts" else 540) for name in gold_tables()
    }
    # Three endpoints have a trend, and more have a card than the page shows.
    frames["gold.endpoint_trend"] = made_up("gold.endpoint_trend", 180).with_columns(step_s=86_400)
    frames["gold.breaches"] = made_up("gold.breaches", 3).with_columns(kind=pl.lit("crash_loop"))
    frames["gold.endpoint_summary"] = made_up("gold.endpoint_summary", 30).with_columns(
        period=pl.lit("7d"), wait_p95_s=100 - pl.int_range(30)
    )
    # An endpoint has one policy today, and one recommended.
    place = pl.int_range(pl.len()).over("endpoint_id")
    frames["gold.whatif_policies"] = frames["gold.whatif_policies"].with_columns(
        is_probe_traffic=False, is_current=place == 0, is_recommended=place == 1
    )
    frames["gold.endpoint_changes"] = made_up("gold.endpoint_changes", 30).with_columns(
        measure=pl.lit("wait"), unit=pl.lit("s")
    )
    query = querying(frames)
    answers = list(answers_to(read_sections(query), is_simulated=True))
    overview = overview_of(read_overview(query, "7d"), is_simulated=True)
    return Content(answers, True, "2026-03-02 00:00 UTC", overview=overview)


@pytest.fixture(scope="module")
def page_file(content, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "index.html"
    path.write_text(page_of(content), encoding="utf-8")
    return path


def test_a_large_lake_is_aggregated_into_a_small_page_that_says_so(page_file):
    assert page_file.stat().st_size < 5_000_000
    text = page_file.read_text(encoding="utf-8")
    assert "requests are aggregated" in text
    assert f"of {N_REQUESTS:,} rows; all are in" in text


def test_every_export_is_well_formed_and_marked_simulated(content):
    assert [answer.name for answer in content.answers] == list(sections())
    for answer in content.answers:
        words = "".join(ElementTree.fromstring(answer.picture.svg).itertext())
        assert answer.section.question in words
        assert "SIMULATED" in words
        assert answer.rows["is_simulated"].all()


def test_a_browser_draws_every_chart_offline_and_takes_labels_for_text(page_file, tab):
    page = tab.page
    page.goto(page_file.as_uri())
    for width, layout in ((360, "narrow"), (1280, "wide")):
        page.set_viewport_size({"width": width, "height": 900})
        charts = page.locator("figure svg:visible").evaluate_all(
            """charts => charts.map(chart => [
                chart.closest("section").id, chart.parentNode.className,
                chart.querySelector("[data-tip]") !== null, chart.textContent.includes("SIMULATED"),
            ])"""
        )
        names = [*sections(), "endpoint-1", "endpoint-2", "endpoint-3"]
        assert sorted(charts) == sorted([name, layout, True, True] for name in names)
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.locator("#boot_failures .wide [data-tip]").first.click()
    assert MARKUP in page.locator("#tip").text_content()
    assert page.locator(".cards .card").count() == 24
    assert "days ago" in page.locator("#age:visible").text_content()

    # A tap beside a dot still finds it.
    dot = page.locator("#batch_cost .wide [data-tip]").first
    dot.scroll_into_view_if_needed()
    box = dot.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] - 10)
    assert page.locator("#tip:visible").text_content() == dot.get_attribute("data-tip")

    with page.expect_download() as download:
        page.locator("#boot_failures a[download]").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8"))))
    assert {row["cause"][:5] for row in rows} == {"'=1+1"}

    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert tab.errors == []
    assert [url for url in tab.requests if not url.startswith("data:")] == [page_file.as_uri()]


def test_markdown_takes_labels_for_text(content):
    tokens = MarkdownIt().enable("table").parse(markdown_of(content))
    inline = [child for token in tokens for child in token.children or ()]
    assert not [token for token in (*tokens, *inline) if token.type.startswith(("html", "em_"))]
    targets = {token.attrs.get("href") or token.attrs.get("src") for token in inline} - {None}
    assert targets == {answer.file(suffix) for answer in content.answers for suffix in ("csv", "png")}
    assert any(f"{MARKUP} [a](http://x.test) | *b*" in token.content for token in inline)
