"""Block bootstrap: intervals from resampling whole blocks of time, since a burst's requests wait together."""

from dataclasses import dataclass
from math import ceil, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Numbers = NDArray[np.int64]

DAY_S = 86_400
FEWEST_BLOCKS = 6
# Counted as blocks of equal size, so that one burst among a few stragglers is not taken for many samples.
_FEWEST_EQUAL_BLOCKS = 3.5
_MOST_BLOCKS = 60
_SHORTER_BLOCKS_S = (43_200, 21_600, 10_800, 3600, 1800, 600)
# A block outlasts this many long waits, so that few queues reach into the next one.
_WAITS_IN_A_BLOCK = 4
_N_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    # Its value in each resample.
    resampled: Values
    n: int
    n_blocks: int
    n_equal_blocks: float

    @property
    def has_enough_blocks(self) -> bool:
        return self.n_blocks >= FEWEST_BLOCKS and self.n_equal_blocks >= _FEWEST_EQUAL_BLOCKS


def block_length_s(at_s: Values, long_wait_s: float) -> int:
    """The longest that gives enough blocks, up to whole days: a shortage of GPUs can last a day."""
    days_s = DAY_S * max(1, ceil(np.ptp(at_s) / DAY_S / _MOST_BLOCKS))
    lengths = [days_s, *(s for s in (DAY_S, *_SHORTER_BLOCKS_S) if s >= _WAITS_IN_A_BLOCK * long_wait_s)]
    return next((s for s in lengths if len(np.unique(blocks_of(at_s, s))) >= FEWEST_BLOCKS), lengths[-1])


def blocks_of(at_s: Values, length_s: int) -> Numbers:
    numbers: Numbers = ((at_s - at_s.min()) // length_s).astype(np.int64)
    return numbers


def estimate(values: Values, blocks: Numbers, quantile: float | None, seed: int) -> Estimate:
    """A quantile of the values, or with none their mean."""
    _, blocks, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
    n_blocks = len(sizes)
    draws = np.random.default_rng(seed).multinomial(n_blocks, [1 / n_blocks] * n_blocks, _N_RESAMPLES)
    if quantile is None:
        value, resampled = values.mean(), draws @ np.bincount(blocks, values) / (draws @ sizes)
    else:
        value = np.quantile(values, quantile)
        resampled = _quantiles(values, blocks, draws, quantile * (draws @ sizes))
    n_equal_blocks = len(values) ** 2 / float(np.square(sizes).sum())
    return Estimate(float(value), resampled, len(values), n_blocks, n_equal_blocks)


def _quantiles(values: Values, blocks: Numbers, draws: Numbers, n_below: Values) -> Values:
    """Bisects on rank for all resamples at once, so that none of them has to be laid out."""
    order = np.argsort(values)
    in_order = blocks[order]
    ranks = [np.flatnonzero(in_order == block) for block in range(draws.shape[1])]
    low, high = np.zeros(len(draws), np.int64), np.full(len(draws), len(values) - 1)
    while (low < high).any():
        middle = (low + high) // 2
        counted = sum(
            n * np.searchsorted(own, middle, "right") for n, own in zip(draws.T, ranks, strict=True)
        )
        low, high = np.where(counted < n_below, middle + 1, low), np.where(counted < n_below, high, middle)
    return values[order][low]


def change_interval(a: Estimate, b: Estimate, risk: float) -> tuple[float, float] | None:
    """For B less A, or None from too few blocks. Few blocks resample too narrowly, so it is stretched."""
    if not (a.has_enough_blocks and b.has_enough_blocks):
        return None
    change = b.value - a.value
    low, high = np.quantile(b.resampled - a.resampled, [risk / 2, 1 - risk / 2]) - change
    n = min(a.n_equal_blocks, b.n_equal_blocks)
    z = NormalDist().inv_cdf(1 - risk / 2)
    stretch = sqrt(n / (n - 1)) * _students_t(z, n - 1) / z
    return change + stretch * min(0.0, float(low)), change + stretch * max(0.0, float(high))


def _students_t(z: float, freedom: float) -> float:
    """The quantile that matches a normal one, by the Cornish-Fisher series."""
    terms = (z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3) / 384)
    return float(sum(term / freedom**power for power, term in enumerate(terms)))
