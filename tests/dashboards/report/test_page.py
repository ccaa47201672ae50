"""One report of a large, simulated lake in which every label is hostile."""

import csv
import io
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from dashboards.report.content import Content, answers_to, gold_tables
from dashboards.report.markdown import markdown_of
from dashboards.report.page import page_of
from dashboards.section import sections
from tests.dashboards.given import data_of, made_up

N_REQUESTS = 100_000
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def content():
    frames = {
        name: made_up(name, N_REQUESTS if name == "gold.cold_starts" else 540) for name in gold_tables()
    }
    return Content(list(answers_to(data_of(frames), is_simulated=True)), True, "2026-03-02 00:00 UTC")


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
        assert charts == [[name, layout, True, True] for name in sections()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.locator("#boot_failures .wide [data-tip]").first.click()
    assert MARKUP in page.locator("#tip").text_content()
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
