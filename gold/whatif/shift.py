"""Change points: finds where boots became lastingly slower or faster, so that older ones are not replayed."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

_FEWEST = 10
# High, since every place is tried.
_LEAST_Z = 4.5
_LEAST_RATIO = 1.2
# The wait for a host rises and falls within a day, and some boots have it in them.
_LEAST_SPAN = timedelta(days=1)


@dataclass(frozen=True)
class Shift:
    at: datetime
    earlier_median_s: float


def since_last_shift(boots: pl.DataFrame) -> tuple[pl.DataFrame, Shift | None]:
    """`boots` has `at` and `boot_s`, oldest first."""
    shift = None
    while n_earlier := _n_before_a_shift(boots):
        shift = Shift(boots["at"][n_earlier], float(np.median(boots["boot_s"][:n_earlier].to_numpy())))
        boots = boots[n_earlier:]
    return boots, shift


def _n_before_a_shift(boots: pl.DataFrame) -> int:
    """The split with the strongest rank-sum test, or 0 if that is weak, slight or recent."""
    n = boots.height
    if n < 2 * _FEWEST or boots["at"].null_count():
        return 0
    sizes = np.arange(_FEWEST, n - _FEWEST + 1)
    rank_sums = boots["boot_s"].rank().cum_sum().to_numpy()[sizes - 1]
    z = np.abs(rank_sums - sizes * (n + 1) / 2) / np.sqrt(sizes * (n - sizes) * (n + 1) / 12)
    size = int(sizes[z.argmax()])
    low, high = sorted(np.median(part) for part in np.split(boots["boot_s"].to_numpy(), [size]))
    has_lasted = boots["at"][-1] - boots["at"][size] >= _LEAST_SPAN
    return size if z.max() >= _LEAST_Z and high > _LEAST_RATIO * low and has_lasted else 0
