"""Rank tests among several rivals, corrected for the number of comparisons."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from math import inf, sqrt
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from gold.comparison.ranks import Seconds

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Waits:
    ended: Seconds
    # How long each abandoned wait had lasted. Its true length is more.
    given_up: Seconds


def chance_if_alike(strata: Iterable[tuple[Waits, Waits]]) -> float:
    """The one-sided p-value that each stratum's second sample is the longer.

    This is Gehan's test, which is Mann-Whitney's where no wait was abandoned, with van Elteren's weights.
    """
    total = variance = 0.0
    for a, b in strata:
        both = Waits(np.sort(np.r_[a.ended, b.ended]), np.sort(np.r_[a.given_up, b.given_up]))
        scores_a, scores_b = _scores(a, both), _scores(b, both)
        n = len(scores_a) + len(scores_b)
        squares = (scores_a**2).sum() + (scores_b**2).sum()
        # The 1 corrects for continuity.
        total += (scores_b.sum() - 1) / (n + 1)
        variance += len(scores_a) * len(scores_b) * squares / (n * (n - 1) * (n + 1) ** 2)
    return NormalDist().cdf(-total / sqrt(variance)) if variance else 1.0


def _scores(own: Waits, both: Waits) -> Seconds:
    """For each wait, how many are surely shorter, less how many are surely longer."""
    n_longer = len(both.ended) - np.searchsorted(both.ended, own.ended, "right")
    n_longer += len(both.given_up) - np.searchsorted(both.given_up, own.ended, "left")
    ended = np.searchsorted(both.ended, own.ended, "left") - n_longer
    return np.concatenate([ended, np.searchsorted(both.ended, own.given_up, "right")]).astype(float)


def shown_among(chances: Mapping[Key, float], risk: float) -> set[Key]:
    """Holm's method: the chance that any of those returned is a false alarm is at most `risk`."""
    shown: set[Key] = set()
    for key, chance in sorted(chances.items(), key=lambda item: item[1]):
        if chance * (len(chances) - len(shown)) > risk:
            break
        shown.add(key)
    return shown


def times_more_needed(chance: float, risk: float) -> float:
    """By what factor samples that gave this p-value must grow to pass at `risk` four times in five."""
    z = NormalDist().inv_cdf
    return ((z(1 - risk) + z(0.8)) / -z(chance)) ** 2 if 0 < chance < 0.5 else inf
