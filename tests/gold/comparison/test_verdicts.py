from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from gold.comparison.ranks import change
from gold.comparison.verdicts import compare
from tests.gold.comparison.simulated import boots, calls_any_change, long_tailed, share_of_trials


def overall(a, b):
    [row] = compare({"overall": np.array(a, float)}, {"overall": np.array(b, float)})
    return row


@pytest.mark.parametrize(("n_a", "n_b"), [(4, 4), (5, 12), (30, 30), (60, 70)])
def test_the_interval_ends_where_the_rank_test_stops_rejecting(n_a, n_b):
    random = np.random.default_rng(n_a)
    a, b = random.lognormal(4, 0.5, n_a), random.lognormal(4.2, 0.5, n_b)
    factor = 1 + change(a, b, 0.02, 0.02).low_s / np.median(a)
    method = "exact" if n_a < 50 else "asymptotic"
    outside, inside = (
        mannwhitneyu(b, a * factor * nudge, alternative="greater", method=method).pvalue
        for nudge in (1 - 1e-6, 1 + 1e-6)
    )
    assert outside <= 0.02 < inside


def test_the_change_is_that_of_the_medians():
    row = overall([98, 99, 100, 101, 102], [128, 129, 130, 131, 132])
    assert (row["verdict"], row["change_s"], row["change_percent"]) == ("slower", 30, 30)


def test_no_time_falls_by_more_than_all_of_it():
    row = overall([0, 1, 2, 3, 400, 500, 600], [1, 2, 3, 4, 5, 6, 7])
    assert (row["change_low_s"], row["change_low_percent"]) == (-3, -100)


def test_three_a_side_are_too_few_however_far_apart():
    row = overall([10, 10.1, 10.2], [50, 51, 52])
    assert (row["verdict"], row["change_low_s"], row["n_more_needed"]) == ("too_few_samples", None, 1)


def test_a_narrow_interval_around_zero_is_unchanged_even_from_thousands():
    assert overall(np.linspace(95, 105, 3000), np.linspace(95, 105, 4000))["verdict"] == "unchanged"


def test_a_phase_that_appears_has_seconds_but_no_percentage():
    row = overall([0] * 5, [40, 41, 42, 43, 44])
    assert (row["verdict"], row["change_s"], row["change_percent"]) == ("slower", 42, None)


@given(*[st.lists(st.integers(0, 12), min_size=1, max_size=15)] * 2, st.integers(0, 9))
def test_the_verdict_is_what_the_interval_says(a, b, shift):
    for row in (overall(a, np.add(b, shift)), overall(np.add(a, shift), b)):
        low = -np.inf if row["change_low_s"] is None else row["change_low_s"]
        high = np.inf if row["change_high_s"] is None else row["change_high_s"]
        assert low <= row["change_s"] <= high
        assert (row["verdict"] == "slower", row["verdict"] == "faster") == (low > 0, high < 0)


@pytest.mark.parametrize("make", [long_tailed, boots, partial(boots, digits=0)])
def test_at_most_one_comparison_in_twenty_calls_any_change_where_there_is_none(make):
    make = partial(make, n=10)
    assert share_of_trials(300, make, make, calls_any_change) <= 0.05


def test_a_phase_slower_by_30_percent_is_found_among_eight_with_ten_a_side():
    a, b = partial(boots, n=10), partial(boots, n=10, slower="graph_capture")
    assert share_of_trials(300, a, b, lambda verdicts: verdicts["graph_capture"] == "slower") >= 0.8


def test_the_samples_asked_for_are_about_those_that_theory_needs():
    # With a spread of 0.3 and a change of 20 %, a t-test needs 43 a side, and ranks a few more.
    a = 100 * np.exp(0.3 * np.array([-1.5, -0.8, -0.4, -0.1, 0.1, 0.4, 0.8, 1.5]))
    assert 30 <= overall(a, 1.2 * a)["n_more_needed"] + len(a) <= 65
