"""Sentences and charts that claim no more than their rows show."""

import polars as pl
import pytest

from dashboards import ties
from dashboards import wording as say
from dashboards.drawing.phases import series_of
from dashboards.drawing.scales import COUNT, Measure, ruler
from dashboards.report.content import Content, answers_to, printable_data
from dashboards.report.overview import overview_of, read_overview
from dashboards.report.page import page_of
from dashboards.section import sections
from dashboards.theme import PHASE_COLOURS, WIDE
from gold.fastest_setups import FASTEST_SETUPS
from pipelines.lake import catalog
from silver.context.gpus import POOLS
from tests.dashboards.given import data_of, drawn, made_up, querying


def data_for(name, **gold):
    frames = {f"gold.{table}": catalog.tables()[f"gold.{table}"].frame(rows) for table, rows in gold.items()}
    return printable_data(data_of(frames, name)[name])


def ranked(pool, median_s, standing="first", **more):
    row = {"gpu_pool": pool, "image": "app", "contest": "m", "n_boots": 8, "delay_p50_s": float(median_s)}
    return row | {"standing": standing} | more


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (
            [ranked("ADA_24", 20), ranked("AMPERE_80", 90, "slower", is_pool_slower=True)],
            "app on ADA_24 (RTX 4090) starts fastest, with a median wait of 20.0 s over 8 boots. The other "
            "set-up is shown to be slower than a rival. app on AMPERE_80 (A100) would start sooner on "
            "another pool.",
        ),
        (
            [ranked("ADA_24", 20), ranked("AMPERE_80", 30, n_more_needed=14)],
            "2 GPU pools cannot be told apart yet: ADA_24 (RTX 4090) and AMPERE_80 (A100), with median waits "
            "from 20.0 s over 8 boots to 30.0 s over 8 boots. If the gap is real, about 14 more starts of "
            "each would settle it.",
        ),
        (
            [ranked("ADA_24", 20, "too_few"), ranked("AMPERE_80", 90, "too_few")],
            "No GPU pool or image can be called the fastest yet: each needs at least 5 full boots.",
        ),
        ([ranked("ADA_24", 20, "not_compared")], None),
    ],
)
def test_the_verdict(rows, verdict):
    assert ties.verdict(FASTEST_SETUPS.frame(rows)) == verdict


def test_of_eight_pools_the_heatmap_draws_the_winner_though_it_has_the_fewest_boots():
    winner, *others = POOLS[:8]
    ranks = [ranked(winner, 10), *(ranked(pool, 100, "slower", n_boots=50) for pool in others)]
    cells = [
        {name: row[name] for name in ("gpu_pool", "image", "n_boots", "delay_p50_s")}
        | {"scope": "pool", "n_failed": 0, "n_abandoned": 0, "n_meant_warm": 1}
        for row in ranks
    ]
    data = data_for("coldstart_by_pool", coldstart_by_pool=cells, fastest_setups=ranks)
    words, tips = drawn("coldstart_by_pool", data)
    assert f"app on {winner} " in sections()["coldstart_by_pool"].finding(data)
    assert [winner in tip for tip in tips if tip.endswith("tied for first")] == [True]
    assert "6 boots met by requests that were meant to be warm" in words


def test_long_image_names_stay_distinct():
    middles = ("cuda12-aaa", "cuda12-aab", "cuda11-aaa")
    names = [f"ghcr.io/some-organisation/inference-{middle}-worker-with-weights:v1.2.3" for middle in middles]
    names += ["ghcr.io/a/b:1", "quay.io/a/b:1", "docker.io/c/d:1"]
    labels = say.image_labels(names)
    assert len(set(labels.values())) == len(names)
    assert max(map(len, labels.values())) <= 45
    assert labels["docker.io/c/d:1"] == "c/d:1"


def test_phases_have_words_and_a_bar_has_under_15_colours():
    assert all(phase in say.PHASE_NAMES for phase in PHASE_COLOURS)
    # A bar has these or the parts that they stand for, never both.
    assert (
        len(
            {
                series_of(phase)
                for phase in PHASE_COLOURS.keys() - {"placement", "pull_and_setup", "engine_boot"}
            }
        )
        < 15
    )


def test_a_count_axis_has_whole_ticks():
    assert ruler(Measure("Starts", COUNT), [2]).ticks == [0, 1, 2]


def test_a_run_of_one_request_shows_its_n():
    run = {
        "sweep": "s",
        "n_requests": 1,
        "n_completed": 1,
        "n_failed": 0,
        "is_unpaced": True,
        "ttft_p50_s": 1.0,
    }
    assert "n=1" in drawn("sweep_latency", data_for("sweep_latency", sweep_latency=[run]))[0]


def test_a_replay_of_probes_is_not_drawn():
    probes = made_up("gold.whatif_policies", 3).with_columns(is_probe_traffic=pl.lit(True))
    data = data_for("whatif_policies", whatif_policies=probes.to_dicts())
    assert sections()["whatif_policies"].draw(data, WIDE) is None


def test_a_lake_that_lacks_only_a_price_is_asked_for_one():
    data = data_for("cost_per_job", cost_by_pool=[{"gpu": "mine", "start_kind": "all", "n_jobs": 9}])
    page = page_of(Content(list(answers_to({"cost_per_job": data}, is_simulated=False)), False, "now"))
    line = page.partition('<li id="cost_per_job">')[2].partition("\n")[0]
    assert "[[prices]]" in line
    assert "campaign" not in line


def test_a_pool_whose_boots_have_no_cost_does_not_pass_for_cheap():
    pool = {"gpu_pool": "ADA_24", "n_billed": 0}
    warm = {
        "start_kind": "warm",
        "n_jobs": 6,
        "n_priced": 6,
        "cost_usd_mean": 0.002,
        "cost_basis": "billable",
    }
    rows = [{"start_kind": "all", "n_jobs": 10, "n_priced": 7}, warm]
    words, _ = drawn("cost_per_job", data_for("cost_per_job", cost_by_pool=[pool | row for row in rows]))
    assert "every job, pooled withheld: no price for 3 of 10" in words


def test_a_hit_rate_of_requests_that_may_mostly_have_been_forced_is_not_given():
    pooled = {"flashboot": "on", "n_cold": 10, "n_fast": 1, "hit_rate": 0.1, "n_method_unknown": 6}
    finding = sections()["flashboot_hit_rate"].finding(
        data_for("flashboot_hit_rate", flashboot_pooled=[pooled])
    )
    assert finding.startswith("FlashBoot's hit rate is unknown")
    assert "%" not in finding


def test_an_endpoint_with_callers_is_advised_on_before_a_campaign_s():
    change = {"provider": "runpod", "rank": 1, "title": "Do less"}
    savings = {"probed": 900.0, "quiet": 10.0, "busy": 50.0}
    advice = [
        change | {"subject": id_, "endpoint_id": id_, "expected_total_s": s} for id_, s in savings.items()
    ]

    def finding(*real):
        periods = [{"provider": "runpod", "endpoint_id": id_} for id_ in real]
        return sections()["advice"].finding(data_for("advice", advice=advice, endpoint_periods=periods))

    assert finding("quiet", "busy") == "The first thing to change on busy: Do less."
    assert finding(*savings) == "Start with probed, whose first change saves the most waiting. Do less."


def test_the_endpoint_to_start_with_has_a_card_and_a_part_though_its_waits_are_the_shortest():
    endpoints = [{"provider": "runpod", "endpoint_id": f"e{number}"} for number in range(30)]
    summary = {"period": "all", "evidence": "requests", "n_requests": 5}
    change = {"rank": 1, "remedy": "other", "title": "Do less"}
    gold = {
        "gold.endpoint_summary": [e | summary | {"wait_p95_s": 99.0 - i} for i, e in enumerate(endpoints)],
        "gold.advice": [e | change | {"expected_total_s": float(i)} for i, e in enumerate(endpoints)],
    }
    query = querying({name: catalog.tables()[name].frame(rows) for name, rows in gold.items()})
    parts = overview_of(read_overview(query, "all"), is_simulated=False).parts
    assert [part.card.name for part in parts] == ["e29", *(f"e{number}" for number in range(7))]
