from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

from gold.comparison import blocks, traffic
from gold.comparison.failures import fisher, more_failures
from gold.comparison.traffic_cautions import traffic_cautions
from tests.gold.comparison.bursty import Shape, calls_a_change, requests

BURSTY = Shape(168, 0.2, 20, 40)


def week(seed, shape=BURSTY):
    return requests(np.random.default_rng(seed), shape)


def test_bursts_that_fool_a_test_of_single_requests_raise_few_false_alarms():
    pairs = [(week(seed), week(100 + seed)) for seed in range(25)]
    assert sum(stats.mannwhitneyu(a["wait_s"], b["wait_s"]).pvalue < 0.05 for a, b in pairs) > 12
    assert sum(calls_a_change(a, b, ["wait"]) for a, b in pairs) <= 2


@pytest.mark.parametrize("quantile", [0.5, 0.95, None])
def test_a_resample_is_whole_blocks_laid_end_to_end(quantile):
    random = np.random.default_rng(0)
    values, numbers = random.lognormal(0, 2, 203).round(1), random.integers(0, 7, 203)
    found = blocks.estimate(values, numbers, quantile, seed=3)
    draws = np.random.default_rng(3).multinomial(7, [1 / 7] * 7, 20)
    laid = [np.repeat(values, times[numbers]) for times in draws]
    expected = [np.quantile(x, quantile, method="inverted_cdf") if quantile else x.mean() for x in laid]
    assert found.resampled[:20] == pytest.approx(expected)


def test_one_great_burst_is_one_sample_even_among_stragglers():
    a = week(1)
    burst = pl.concat([a.head(1)] * 900 + [a.gather_every(60)]).with_columns(pl.col("wait_s") + 5000)
    [row] = traffic.compare(a, burst, ["wait"])
    assert (row["verdict"], row["change_low"], row["n_blocks_b"] >= 6) == ("too_few_samples", None, True)


def test_no_failure_among_few_requests_is_not_proof_of_none():
    few = week(1).gather_every(15).with_columns(has_failed=False)
    many = pl.concat([few] * 40)
    assert traffic.compare(few, few, ["failed_share"])[0]["verdict"] == "too_few_samples"
    assert traffic.compare(many, many, ["failed_share"])[0]["verdict"] == "unchanged"


def test_a_trifle_is_unchanged_however_surely_it_is_shown():
    a = week(1).with_columns(wait_s=0.05)
    verdicts = [traffic.compare(a, a.with_columns(wait_s=s), ["wait"])[0]["verdict"] for s in (0.07, 0.5)]
    assert verdicts == ["unchanged", "slower"]


def test_cost_is_on_the_best_basis_that_both_sides_have():
    modelled = week(1).with_columns(estimated_usd=0.5)
    billed = modelled.with_columns(billed_usd=2.0, n_in_hour=pl.len())
    sides = {
        "billed": billed,
        "billable": billed.head(100),
        "estimated": modelled.with_columns(billable_usd=pl.lit(None, pl.Float64)),
        None: modelled.with_columns(min_workers=1),
    }
    assert [traffic.with_costs(billed, side)[2] for side in sides.values()] == [*sides]


@pytest.mark.parametrize(
    ("changed", "says"),
    [
        (week(2, Shape(168, 6, 1, 3)), None),
        (week(2, Shape(168, 9, 1, 3)), "requests an hour went"),
        (week(2, Shape(168, 6, 1, 6)), "the median job went from 3.0"),
        (week(2, Shape(168, 0.6, 10, 3)), "within 10 s of another"),
        (week(2, Shape(12, 6, 1, 3)), "under a day"),
    ],
)
def test_a_change_in_the_traffic_itself_is_told(changed, says):
    found = traffic_cautions(week(1, Shape(168, 6, 1, 3)), changed)
    assert says in " ".join(found) if says else found == []


def test_a_load_moved_into_the_first_job_and_undated_requests_are_told():
    a = week(1).with_columns(first_job_s=8.0)
    later = pl.when(pl.int_range(pl.len()) > 2).then(pl.col("at") + timedelta(days=7))
    b = a.with_columns(first_job_s=60.0, at=later, sample_id=-pl.col("sample_id"))
    undated, moved = traffic_cautions(a, b)
    assert undated.startswith("B leaves out 3 of") and "from 8.00 s to 60.00 s" in moved


@pytest.mark.parametrize(
    ("a", "b", "is_told"),
    [
        ((0, 6), (5, 6), True),
        ((0, 6), (2, 6), True),
        ((0, 6), (1, 6), False),
        ((3, 6), (3, 6), False),
        ((2, 200), (14, 200), True),
        ((4, 200), (6, 200), False),
    ],
)
def test_more_failed_starts_are_found(a, b, is_told):
    sides = [
        pl.DataFrame([{"has_failed": i < failed, "overall": None if i < failed else 9.0} for i in range(n)])
        for failed, n in (a, b)
    ]
    assert bool(more_failures(*sides)) == is_told
    counts = [[failed, n - failed] for failed, n in (b, a)]
    assert fisher(*a, *b) == pytest.approx(stats.fisher_exact(counts, "greater").pvalue)


def test_a_few_boots_with_no_container_start_are_not_left_out_of_the_cost():
    is_cold = pl.int_range(pl.len()) % 20 == 0
    a, b = (
        week(1)
        .head(400)
        .with_columns(
            is_cold=is_cold,
            billable_usd=pl.when(~is_cold).then(1.0),
            estimated_usd=pl.when(is_cold).then(boot_usd).otherwise(1.0),
        )
        for boot_usd in (21.0, 101.0)
    )
    [row] = traffic.compare(a, b, ["cost"])
    assert (row["cost_basis"], row["a_value"], row["b_value"]) == ("estimated", 2, 6)


def test_jobs_that_take_three_times_as_long_are_told_once_and_can_be_judged():
    a = week(1).with_columns(first_job_s=3.0, later_job_s=3.0)
    b = a.with_columns(first_job_s=9.0, later_job_s=9.0, sample_id=-1 - pl.col("sample_id"))
    [told] = traffic_cautions(a, b)
    assert "from 3.00 s to 9.00 s" in told and "--measure execution" in told
    [row] = traffic.compare(a, b, ["execution"])
    assert (row["verdict"], row["change"]) == ("slower", 6)
