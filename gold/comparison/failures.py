"""Whether more of B's starts fail than of A's. A failed start has no time, so no median shows it."""

from math import exp, lgamma

import polars as pl

from gold.comparison.samples import n_failed, timed

_RISK = 0.025
# So large a rise stops a release even where a handful of starts cannot prove it.
_PLAIN_RISE = 0.25


def more_failures(a: pl.DataFrame, b: pl.DataFrame) -> str | None:
    """The finding as a sentence, if there is one."""
    failed_a, failed_b = n_failed(a), n_failed(b)
    n_a, n_b = (
        n_failed(side) + timed(side.filter(~side["has_failed"].fill_null(False))).height for side in (a, b)
    )
    if not (n_a and failed_b):
        return None
    if failed_b / n_b - failed_a / n_a < _PLAIN_RISE and fisher(failed_a, n_a, failed_b, n_b) > _RISK:
        return None
    return f"{failed_b:,} of B's {n_b:,} starts failed, against {failed_a:,} of A's {n_a:,}."


def fisher(failed_a: int, n_a: int, failed_b: int, n_b: int) -> float:
    """Fisher's exact test: the chance that this many of the failures, or more, fall to B at random."""
    n = failed_a + failed_b
    return sum(
        exp(_log_ways(n_b, k) + _log_ways(n_a, n - k) - _log_ways(n_a + n_b, n))
        for k in range(failed_b, min(n, n_b) + 1)
    )


def _log_ways(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
