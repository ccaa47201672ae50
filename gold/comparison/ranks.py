"""A change in median, with the interval that inverts the Mann-Whitney test.

It assumes no shape of distribution, so one 40-minute placement counts as one slow start and no more.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import comb, floor, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Seconds = NDArray[np.float64]

_MAX_EXACT_PAIRS = 2500
# Longer samples stand in by this many quantiles, so that their pairs fit in memory.
_MAX_PAIRED = 1000


@dataclass(frozen=True)
class Change:
    seconds: float
    # Null where the samples are too few for that end to exist.
    low_s: float | None
    high_s: float | None
    # The median pair, which is steadier than `seconds` and is what the interval narrows towards.
    centre_s: float


def cut(n_a: int, n_b: int, risk: float) -> tuple[int, float]:
    """How many pairs in from its end a bound lies (0 for no bound), and the part of `risk` that this uses."""
    if n_a * n_b <= _MAX_EXACT_PAIRS:
        tails = _exact_tails(min(n_a, n_b), max(n_a, n_b))
        depth = bisect_right(tails, risk)
        return depth, tails[depth - 1] if depth else 0.0
    spread = sqrt(n_a * n_b * (n_a + n_b + 1) / 12)
    return max(0, floor(n_a * n_b / 2 + NormalDist().inv_cdf(risk) * spread + 0.5)), risk


@lru_cache(maxsize=256)
def _exact_tails(small: int, large: int) -> list[float]:
    """P(U <= u) for each u up to the middle. The counts are a Gaussian binomial's coefficients."""
    counts = [1] + [0] * (small * large // 2)
    for i in range(1, small + 1):
        for u in range(len(counts) - 1, large + i - 1, -1):
            counts[u] -= counts[u - large - i]
        for u in range(i, len(counts)):
            counts[u] += counts[u - i]
    n_orders = comb(small + large, small)
    return [count / n_orders for count in accumulate(counts)]


def change(a: Seconds, b: Seconds, risk_below: float, risk_above: float) -> Change:
    """Times stretch, so pairs are compared as ratios; with a zero among them, as differences.

    The ends are closed, so a tie counts against a change and whole-second timers raise no false alarm.
    """
    median_a = float(np.median(a))
    seconds = round(float(np.median(b)) - median_a, 6)
    before, after = _thinned(a), _thinned(b)
    if min(a.min(), b.min()) > 0:
        pairs = (np.divide.outer(after, before) - 1) * median_a
    else:
        pairs = np.subtract.outer(after, before)
    pairs = np.sort(pairs, axis=None).round(6)
    below, above = (_depth(len(pairs), a, b, risk) for risk in (risk_below, risk_above))
    # The pairs centre near the change in median but not on it, so the interval may have to reach out.
    # Differences can pass the median itself, which cannot fall below zero.
    return Change(
        seconds,
        min(seconds, max(0 - median_a, float(pairs[below - 1]))) if below else None,
        max(seconds, float(pairs[-above])) if above else None,
        float(np.median(pairs)),
    )


def shift(a: Seconds, b: Seconds, risk: float) -> Change:
    """For a fixed time added to each of `a`: the median difference over all pairs, and its interval."""
    pairs = np.sort(np.subtract.outer(_thinned(b), _thinned(a)), axis=None).round(6)
    depth, centre_s = _depth(len(pairs), a, b, risk), round(float(np.median(pairs)), 6)
    low_s, high_s = (float(pairs[depth - 1]), float(pairs[-depth])) if depth else (None, None)
    return Change(centre_s, low_s, high_s, centre_s)


def _depth(n_pairs: int, a: Seconds, b: Seconds, risk: float) -> int:
    return cut(len(a), len(b), risk)[0] * n_pairs // (len(a) * len(b))


def is_longer(a: Seconds, b: Seconds, risk: float) -> bool:
    """Whether `b` is shown to be longer than `a`, with this chance of a false alarm."""
    return (change(a, b, risk, risk).low_s or 0) > 0


def _thinned(sample: Seconds) -> Seconds:
    if len(sample) <= _MAX_PAIRED:
        return sample
    return np.quantile(sample, (np.arange(_MAX_PAIRED) + 0.5) / _MAX_PAIRED, method="inverted_cdf")


def samples_needed(a: Seconds, b: Seconds, effect_s: float, risk: float) -> int:
    """Roughly how many a side would show a change of `effect_s` four times in five."""
    fewest = next(n for n in range(2, 99) if comb(2 * n, n) * risk >= 1)
    middle = float(np.median(a))
    if min(a.min(), b.min()) > 0:
        a, b, effect = np.log(a), np.log(b), abs(float(np.log(max(middle + effect_s, 1e-9) / middle)))
    else:
        effect = abs(effect_s)
    sides = (_thinned(a), _thinned(b))
    gaps = np.concatenate([np.subtract.outer(x, x)[np.triu_indices(len(x), 1)] for x in sides])
    if not len(gaps) or not effect:
        return fewest
    # The test's power turns on how densely the gaps within a side lie around zero.
    normal = NormalDist()
    spread = (float(np.median(np.abs(gaps))) or float(np.abs(gaps).mean())) / (sqrt(2) * normal.inv_cdf(0.75))
    z = normal.inv_cdf(1 - risk) + normal.inv_cdf(0.8)
    return max(fewest, round(2 * np.pi / 3 * (z * spread / effect) ** 2 + z * z / 4))
