from datetime import date

import polars as pl
import pytest

from dashboards import wording as say
from dashboards.drawing import abandoned
from dashboards.report.content import Answer, answers_to, gold_tables, printable
from dashboards.report.tables import shown_table
from dashboards.section import Data, sections
from dashboards.theme import NARROW
from pipelines.lake import catalog
from tests.dashboards.given import data_of, drawn, made_up, section_data

CELL = {"scope": "pool", "gpu_pool": "ADA_24", "image": "app:1", "flashboot": "on"}


def rate(n_fast, n_cold, **more):
    row = {"n_fast": n_fast, "n_cold": n_cold, "hit_rate": n_fast / n_cold, "n_failed": 0}
    interval = {"hit_rate_low": 0.2, "hit_rate_high": 1.0, "n_resumed": 0, "n_still_warm": 0}
    return CELL | row | interval | {"is_headline": True, "is_method_unknown": False} | more


def test_forced_cold_starts_stay_out_of_the_hit_rate_and_failures_stand_beside_it():
    rows = [rate(1, 1, n_failed=4), rate(0, 30, cold_method="forced", is_headline=False)]
    data = section_data("flashboot_hit_rate", flashboot_hit_rate=[*rows, rate(1, 1, scope="gpu")])
    words, tips = drawn("flashboot_hit_rate", data)
    assert "1 of 1, after 4 failures" in words
    assert len(tips) == 1
    # Wilson's lower bound for 1 of 1 is 1 / (1 + 1.96²) = 0.207.
    assert sections()["flashboot_hit_rate"].finding(data) == (
        "With FlashBoot on, 100% (21–100%) of cold requests were fast: 1 of 1, after 4 failures, "
        "pooled over all set-ups. The rate leaves out 30 forced cold starts with it on."
    )


def test_a_lane_s_median_is_of_full_boots_and_its_abandoned_waits_are_marked():
    boot = {
        "engine": "vllm",
        "image": "app:1",
        "outcome": "completed",
        "start_kind": "boot",
        "is_fast": False,
        "is_completed_boot": True,
        "engine_group": "vllm",
    }
    rows = [boot | {"delay_s": delay} for delay in (10, 20, 30, 40, 50, 600)]
    rows += [boot | {"delay_s": 0, "start_kind": "resume", "is_fast": True, "is_completed_boot": False}]
    rows += [{"engine_group": "vllm", "outcome": "abandoned", "abandoned_after_s": 900}]
    words, tips = drawn("cold_requests", section_data("cold_requests", cold_starts=rows))
    assert "35.0 s (10.0–600), n=6, pooled † 1 fast; 1 abandoned" in words
    assert len(tips) == len(rows) + 1


def test_a_tile_with_abandoned_waits_is_marked_and_gives_the_censored_median():
    delays = {"n_boots": 2, "delay_p50_s": 30.0, "delay_min_s": 20.0, "delay_max_s": 40.0}
    lost = {"n_failed": 3, "n_abandoned": 3, "delay_p50_censored_s": 900.0, "is_censored_lower_bound": True}
    words, [tip] = drawn(
        "coldstart_by_pool", section_data("coldstart_by_pool", coldstart_by_pool=[CELL | delays | lost])
    )
    assert "30.0 s†" in words
    assert "the median is at least 900 s" in tip


def test_a_pool_s_cost_per_job_weighs_each_cell_by_its_priced_jobs():
    unknown = {"n_billable": 0, "n_billed": 0}
    rows = [
        CELL | unknown | {"start_kind": "boot", "n_jobs": 2, "n_priced": 1, "wait_cost_usd_mean": 0.5},
        CELL | unknown | {"start_kind": "warm", "n_jobs": 3, "n_priced": 3, "wait_cost_usd_mean": 0.1},
    ]
    table = section_data("cost_per_job", cost_per_job=[*rows, rows[0] | {"scope": "gpu"}]).rows
    assert table.select("start_kind", "n_jobs", "wait_cost_usd_mean", "billable_cost_usd_mean").rows() == [
        ("all", 5, pytest.approx(0.2), None),
        ("boot", 2, 0.5, None),
        ("warm", 3, pytest.approx(0.1), None),
    ]


def test_an_hour_with_a_bill_and_no_job_is_paid_for_and_an_unsettled_one_has_no_gap():
    hour = {"endpoint_id": "e1", "is_bill_settled": True}
    hours = [
        hour | {"n_jobs": 10, "billed_usd": 3.0, "billable_cost_usd": 2.0, "billing_gap_usd": 1.0},
        hour | {"n_jobs": 0, "billed_usd": 1.0, "billable_cost_usd": 1.0, "billing_gap_usd": 0.0},
        hour | {"n_jobs": 10, "billed_usd": 1.0, "billing_gap_usd": -5.0, "is_bill_settled": False},
        hour | {"n_jobs": 99},
    ]
    finding = sections()["billed_per_job"].finding(section_data("billed_per_job", endpoint_hourly=hours))
    assert finding.endswith("$5.00 for 20 jobs, or $0.25 a job.")
    assert section_data("billing_gap", endpoint_hourly=hours).rows["billing_gap_share"].to_list() == [0.25]


def test_advice_names_its_endpoint_in_the_finding_and_the_table():
    advice = {"subject": "e1", "endpoint_id": "e1", "title": "Do less", "saving": "It would save 5 s."}
    named = {"endpoint_id": "e1", "endpoint_name": "chat", "day": date(2026, 3, 2)}
    given = {"gold.advice": advice, "gold.endpoint_daily": named}
    frames = {name: catalog.tables()[name].frame([row]) for name, row in given.items()}
    section, data = sections()["advice"], data_of(frames)["advice"]
    assert section.finding(data) == "The first thing to change on chat (e1): Do less. It would save 5 s."
    assert shown_table(Answer("advice", section, data.rows, None, None, ())).rows[0][:2] == ["chat", "e1"]


def test_an_unpaced_run_is_at_infinity_and_a_failed_one_has_no_latency():
    run = {"sweep": "s", "n_requests": 9, "n_completed": 9, "n_failed": 0}
    rows = [
        run | {"request_rate_per_s": 2.0, "is_unpaced": False, "ttft_p50_s": 0.25},
        run | {"is_unpaced": True, "n_completed": 0, "n_failed": 9},
    ]
    _, tips = drawn("sweep_latency", section_data("sweep_latency", sweep_latency=rows))
    assert tips[1:] == ["s\n∞ requests a second\nall failed"]


def test_a_lake_that_is_only_watched_leads_with_the_watched_sections():
    watched = {name: made_up(name, 1) for name in ("gold.boot_anatomy", "gold.boot_failures")}
    assert next(answers_to(data_of(watched), is_simulated=False)).name == "boot_failures"
    measured = watched | {"gold.cold_starts": made_up("gold.cold_starts", 1)}
    assert next(answers_to(data_of(measured), is_simulated=False)).name == "cold_requests"


@pytest.mark.parametrize("figure", [None, 0.0])
def test_every_section_takes_unknown_labels_and_figures_that_are_unknown_or_nothing(figure):
    labels = (*abandoned.CELL, "endpoint_id", "engine", "weights", "data_center")
    frames = {}
    for name in gold_tables():
        rows = made_up(name, 3)
        figures = [column for column, kind in rows.schema.items() if kind == pl.Float64]
        # A replay always has these.
        known = ("wait_p95_s", "period_s")
        frames[name] = rows.with_columns(
            *(pl.lit(None, pl.String).alias(label) for label in labels if label in rows.columns),
            *(pl.lit(figure, pl.Float64).alias(column) for column in figures if column not in known),
        )
    for name, found in data_of(frames).items():
        data = Data(printable(found.rows), found.more)
        if len(data.rows) and (drawing := sections()[name].draw(data, NARROW)):
            assert "None" not in str(drawing.chart.to_dict()).replace(": None", ""), name


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (say.seconds(1234.5678), "1,235 s"),
        (say.usd(-0.0012345), "−$0.00123"),
        (say.percent(0.996), "99.6%"),
        (say.change(12, None, 20), "+12.0 s (? to +20.0)"),
    ],
)
def test_figures_keep_three_digits_and_their_sign(words, expected):
    assert words == expected
