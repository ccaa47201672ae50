import statistics
from itertools import islice, pairwise

import pytest

from pipelines.sweep.plan import Plan
from pipelines.sweep.prompts import prompts


def test_arrivals_are_poisson_at_the_stated_rate():
    gaps = [b - a for a, b in pairwise(Plan((50,), 20_000).schedule(50))]
    # An exponential's deviation is its mean, and its median is ln 2 times that.
    assert statistics.mean(gaps) == pytest.approx(0.02, rel=0.002)
    assert statistics.stdev(gaps) == pytest.approx(0.02, rel=0.03)
    assert statistics.median(gaps) == pytest.approx(0.01386, rel=0.03)


def test_arrivals_depend_on_the_seed_and_not_on_the_other_rates():
    assert Plan((4,), seed=1).schedule(4) == Plan((2, 4.0), seed=1).schedule(4.0)
    assert Plan((4,), seed=1).schedule(4) != Plan((4,), seed=2).schedule(4)


def test_prompts_differ_from_their_first_word():
    words = [prompt.split() for prompt in islice(prompts(9), 5000)]
    assert {len(prompt) for prompt in words} == {9}
    assert len({prompt[0] for prompt in words[:200]}) == 200
    assert len({tuple(prompt[:2]) for prompt in words}) == 5000


def test_a_repeated_sweep_has_new_prompts():
    assert not set(islice(prompts(16), 50)) & set(islice(prompts(16), 50))
