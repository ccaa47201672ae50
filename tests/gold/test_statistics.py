import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.gold.given import connected, gold, request


def ask(query, **frames):
    return connected(frames).sql(query).fetchall()


def test_the_rank_of_a_medians_bound_is_scipys():
    sizes = [*range(200), 999, 1000, 12_345, 100_001]
    ranks = ask(f"select median_bound_rank(n, 0.025) from unnest({sizes}) as sizes(n) order by n")
    assert [rank for (rank,) in ranks] == [stats.binom.ppf(0.025, n, 0.5) for n in sizes]


@pytest.mark.parametrize("n", [6, 9, 17, 100])
def test_a_medians_interval_is_scipys(n):
    sample = np.random.default_rng(n).lognormal(4, 1, n)
    frame = pl.DataFrame({"x": [*sample, None]})
    expected = stats.quantile_test(sample).confidence_interval(0.95)
    assert ask("select median_low(x), median_high(x) from sample", sample=frame) == [tuple(expected)]


def test_five_values_or_none_give_no_interval():
    query = "select median_low(x), median_high(x) from range({}) as sample(x)"
    assert ask(query.format(5)) == ask(query.format(0)) == [(None, None)]


@pytest.mark.parametrize("n", [6, 12, 40])
def test_a_medians_interval_covers_a_long_tailed_truth(n):
    draws = np.random.default_rng(1).lognormal(0, 2, 2000 * n)
    frame = pl.DataFrame({"trial": np.arange(len(draws)) // n, "x": draws})
    trials = "select 1 between median_low(x) and median_high(x) as is_covered from draws group by trial"
    [(coverage,)] = ask(f"select avg(is_covered::int) from ({trials})", draws=frame)
    assert 0.945 < coverage < 0.985


def test_a_rates_interval_is_scipys():
    rows = ask(
        "select k, n, wilson_low(k, n), wilson_high(k, n)"
        " from range(13) as hits(k), unnest([1, 3, 12, 500]) as sizes(n) where k <= n"
    )
    for k, n, low, high in rows:
        expected = stats.binomtest(k, n).proportion_ci(method="wilson")
        assert (low, high) == pytest.approx(tuple(expected), abs=1e-9)
    assert ask("select wilson_low(0, 0), wilson_high(0, 0)") == [(None, None)]


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_a_rates_interval_covers_the_truth(rate):
    frame = pl.DataFrame({"k": np.random.default_rng(2).binomial(30, rate, 5000)})
    query = f"select avg(({rate} between wilson_low(k, 30) and wilson_high(k, 30))::int) from draws"
    [(coverage,)] = ask(query, draws=frame)
    assert 0.93 < coverage < 0.985


def test_the_interval_of_a_difference_covers_the_truth_though_the_shapes_differ():
    random = np.random.default_rng(3)
    requests = [
        request(float(delay_s), flashboot=flashboot, image=f"trial {trial}")
        for trial in range(150)
        for flashboot, median_s, spread in (("off", 100, 0.2), ("on", 30, 0.6))
        for delay_s in median_s * random.lognormal(0, spread, 12)
    ]
    rows = gold("flashboot_effect", requests=requests)
    assert np.mean([row["difference_low_s"] <= -70 <= row["difference_high_s"] for row in rows]) >= 0.95
    assert np.mean([row["is_clear"] for row in rows]) > 0.5


def test_the_censored_median_is_where_scipys_survival_curve_passes_a_half():
    random, requests, curves = np.random.default_rng(4), [], {}
    for trial in range(20):
        waits, patience = random.lognormal(4, 1, 31), random.lognormal(5.5, 1, 31)
        for wait_s, patience_s in zip(waits.tolist(), patience.tolist(), strict=True):
            gave_up = {"start_kind": None, "status": "IN_QUEUE", "abandoned_after_s": patience_s}
            requests.append(request(wait_s, image=str(trial), **(gave_up if wait_s > patience_s else {})))
        sample = stats.CensoredData.right_censored(np.minimum(waits, patience), waits > patience)
        curves[str(trial)] = stats.ecdf(sample).sf
    for row in gold("coldstart_by_pool", requests=requests):
        before, after = curves[row["image"]].evaluate(row["delay_p50_censored_s"] + np.array([-1e-6, 1e-6]))
        assert after - 1e-9 <= 0.5 <= before + 1e-9


def test_a_sum_does_not_depend_on_the_order_of_its_terms():
    terms = np.random.default_rng(5).lognormal(0, 3, 5000)
    orders = [pl.DataFrame({"x": ordered}) for ordered in (terms, np.sort(terms), terms[::-1].copy())]
    sums = [ask("select sum(x), exact_sum(x) from terms", terms=frame)[0] for frame in orders]
    assert len({plain for plain, _ in sums}) > 1
    assert [exact for _, exact in sums] == [sums[0][1]] * 3
    assert sums[0][1] == pytest.approx(terms.sum())
