"""The report of production traffic: its cards, and its narrowing."""

import json
import re
from datetime import timedelta
from statistics import median

import pytest

from bronze.errors import MisuseError
from dashboards import wording as say
from dashboards.report.overview import overview_of, read_overview
from pipelines.lake import catalog, narrowing
from pipelines.lake.reader import query, read_consistently
from tests.traffic import ENDPOINTS, START


def test_the_cards_agree_with_status(traffic, coldstart, monkeypatch):
    monkeypatch.setattr("dashboards.report.overview.picture_of", lambda *_: None)
    found = read_consistently(traffic.lake, lambda snapshot: read_overview(snapshot.query, "7d"))
    cards = overview_of(found, is_simulated=False).cards
    status = json.loads(coldstart("status", "--json", "--lake", traffic.lake.storage.location).stdout)
    assert [card.name for card in cards] == [row["endpoint_id"] for row in status["endpoints"]]
    for card, row in zip(cards, status["endpoints"], strict=True):
        values = [figure.value for figure in card.figures]
        assert (values[1], values[3]) == (say.seconds(row["wait_p95_s"]), say.usd(row["cost_usd_per_month"]))
        assert card.change.startswith(row["remedy_title"] or "None found")
    assert {card.name: card.cause.partition(":")[0] for card in cards} == {
        "chat": "Starting the worker",
        "images": "Loading in the worker's first job",
        "speech": "Waiting behind other jobs",
    }


def test_the_cards_say_what_the_second_week_changed(traffic, monkeypatch):
    monkeypatch.setattr("dashboards.report.overview.picture_of", lambda *_: None)
    found = read_consistently(traffic.lake, lambda snapshot: read_overview(snapshot.query, "7d"))
    overview = overview_of(found, is_simulated=False)
    history = {card.name: card.history for card in overview.cards}
    week_ago = max(row["submitted_at"] for row in traffic.rows) - timedelta(days=7)
    chat = [row for row in traffic.rows if row["endpoint_id"] == "chat"]
    before, after = (
        say.seconds(median(row["delay_s"] for row in chat if (row["submitted_at"] > week_ago) is is_after))
        for is_after in (False, True)
    )
    assert (
        f"In the last 7 days against the 7 before, the typical wait fell from {before} to {after}"
        in history["chat"]
    )
    assert "the modelled cost of a job rose" in history["chat"]
    assert history["images"] == "In the last 7 days against the 7 before, waits are unchanged."
    headlines = {label: {card.name for card in cards} for label, cards in overview.headlines.items()}
    assert headlines == {"Faster than before": {"chat", "speech"}}


def test_the_trend_and_the_typical_start_are_the_true_ones(traffic):
    chat = [row for row in traffic.rows if row["endpoint_id"] == "chat"]
    trend = query(traffic.lake, "from gold.endpoint_trend where endpoint_id = 'chat' order by from_at")
    first = [row["delay_s"] for row in chat if row["submitted_at"] < START + timedelta(hours=6)]
    assert trend["n_requests"].sum() == len(chat)
    assert trend.select("step_s", "wait_p50_s").row(0) == pytest.approx((6 * 3600, median(first)))

    parts = "select phase, seconds from gold.typical_starts where endpoint_id = 'images' order by position"
    images = ENDPOINTS["images"]
    assert query(traffic.lake, parts).rows() == [
        ("whole_wait", pytest.approx(1.05 * images.boot_s, abs=1)),
        ("first_job", pytest.approx(images.load_s, abs=2)),
        ("job", pytest.approx(images.job_s, abs=4)),
    ]


def test_a_narrowed_report_holds_only_its_endpoint_and_days(traffic, coldstart, tmp_path):
    asked = ("--endpoint", "chat", "--since", "2026-05-05", "--until", "2026-05-06")
    coldstart("report", "--lake", traffic.lake.storage.location, "--out", "site", *asked)
    page = (tmp_path / "site/index.html").read_text(encoding="utf-8")
    own = [row for row in traffic.rows if row["endpoint_id"] == "chat" and row["submitted_at"].day in (5, 6)]
    assert "Narrowed to endpoint chat, from 2026-05-05 00:00 UTC up to 2026-05-07 00:00 UTC" in page
    assert f"{len(own)} requests" in page
    assert f"<b>{say.seconds(median(row['delay_s'] for row in own))}</b>" in page
    # Each request pays for its wait if it booted, its job, and the idle time after it. Two days are 48 hours.
    paid_s = sum(row["is_boot"] * row["delay_s"] + row["execution_s"] + row["idle_s"] for row in own)
    [cost] = re.findall(r"<b>\$([\d.]+)</b>", page)
    assert float(cost) == pytest.approx(paid_s / 3600 * own[0]["usd_per_hour"] * 730 / 48, rel=0.03)
    assert "speech" not in page


def test_a_narrowing_that_cannot_be_is_refused(traffic, coldstart):
    refusal = coldstart("report", "--lake", traffic.lake.storage.location, "--endpoint", "cat", exit_code=2)
    assert "no endpoint 'cat'; it has chat, images, speech" in refusal.stderr
    for since, until in (("yesterday", None), ("2026-05-06", "2026-05-04")):
        with pytest.raises(MisuseError, match=since):
            narrowing.narrowing_of(None, since, until)


def test_every_dated_table_that_gold_reads_is_narrowed_or_known_to_need_none():
    tables = catalog.tables()
    read = {name for table in tables.values() if table.layer == "gold" for name in table.inputs}
    dated = {
        n
        for n in read
        if n.startswith("silver.") and any(c.type.name == "INSTANT" for c in tables[n].columns)
    }
    # Prices, limits and a campaign's plan hold for any span, and parts follow their request or their boot.
    left = {"account_limits", "endpoint_terms", "gpu_catalog", "variants"}
    left |= {"billable_time", "request_phases", "boot_steps", "boot_items", "boot_phases"}
    assert dated - {*narrowing.DATED_BY, *narrowing.IN_FORCE_FROM} == {f"silver.{name}" for name in left}
