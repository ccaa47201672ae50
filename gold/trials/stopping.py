"""The sequential stopping rule: a rank test at a few planned looks, which share 5 % between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gold.comparison.ranks import shift

FASTER, SLOWER, NO_GAIN, UNCLEAR = "faster", "slower", "no_gain", "unclear"

# Starts a side. Five are the fewest whose ranks can reach a look's share of the risk.
LOOKS = (5, 7, 10, 14, 20)
# Of each end of the interval, over all looks.
RISK = 0.025
# A saving that is shown to be under this share of the baseline is no gain.
LEAST_GAIN_SHARE = 0.05
# Two starts can show that a change was not applied, and one more may have filled a cache.
LEAST_TO_REFUTE = 2
FIRST_CHECK = LEAST_TO_REFUTE + 1


@dataclass(frozen=True)
class Saving:
    verdict: str
    seconds: float | None = None
    low_s: float | None = None
    high_s: float | None = None


def saving(baseline_s: Sequence[float], variant_s: Sequence[float], *, is_sequential: bool) -> Saving:
    """A run that ends between two looks, as at its budget, uses the share of the look that it missed."""
    if not (baseline_s and variant_s):
        return Saving(UNCLEAR)
    found = shift(np.array(variant_s), np.array(baseline_s), RISK / len(LOOKS) if is_sequential else RISK)
    if found.low_s is None or found.high_s is None:
        verdict = UNCLEAR
    elif found.low_s > 0:
        verdict = FASTER
    elif found.high_s < 0:
        verdict = SLOWER
    else:
        verdict = NO_GAIN if found.high_s < LEAST_GAIN_SHARE * np.median(baseline_s) else UNCLEAR
    return Saving(verdict, found.seconds, found.low_s, found.high_s)


def may_stop(verdict: str, n_a_side: int) -> bool:
    return (verdict != UNCLEAR and n_a_side in LOOKS) or n_a_side >= LOOKS[-1]


def pairs_to_next_look(n_a_side: int) -> int:
    """A pair adds at most one start a side, so no look is passed."""
    return next((n - n_a_side for n in (LEAST_TO_REFUTE, *LOOKS) if n > n_a_side), 1)
