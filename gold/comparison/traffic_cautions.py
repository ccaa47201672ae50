"""Warnings that the traffic itself, and not the change under test, could explain a difference."""

from math import hypot, log, sqrt

import numpy as np
import polars as pl

from gold.comparison.blocks import DAY_S, blocks_of
from gold.comparison.traffic import (
    FEWEST_REQUESTS,
    by_endpoint,
    dated,
    length_of_blocks_s,
    n_pooled,
    seconds_of,
)

_NOTABLE_RATIO = 1.25
_BURST_GAP_S = 10
_NOTABLE_SHARE = 0.25


def traffic_cautions(a: pl.DataFrame, b: pl.DataFrame) -> list[str]:
    found = [
        f"{name} leaves out {n:,} of {side.height:,} requests, which have no time."
        for name, side in (("A", a), ("B", b))
        if (n := side["at"].null_count())
    ]
    a, b = dated(a), dated(b)
    if n_shared := a.join(b, on="sample_id", how="semi").height:
        found.append(f"Requests that are on both sides, and hide any change: {n_shared:,}.")
    if (n := n_pooled(a, b)) > 1:
        found.append(f"The figures pool {n} endpoints, and may hold for none: add --where endpoint=NAME.")
    if _shorter_span_s(a, b) < 0.9 * DAY_S:
        found.append("A side covers under a day, so the time of day may be the cause.")
    # A pooled median jumps from one endpoint's jobs to another's when the mix moves a little.
    if n > 1 and (pairs := by_endpoint(a, b)):
        return found + [f"{id_}: {text}" for id_, pair in pairs.items() for text in _about_jobs(*pair)]
    return found + _about_jobs(a, b)


def _shorter_span_s(a: pl.DataFrame, b: pl.DataFrame) -> float:
    return min(float(np.ptp(seconds_of(side))) for side in (a, b))


def _about_jobs(a: pl.DataFrame, b: pl.DataFrame) -> list[str]:
    found = []
    if min(a.height, b.height) >= FEWEST_REQUESTS and _shorter_span_s(a, b) and (changes := _changes(a, b)):
        found.append(f"The traffic itself changed, which may be the cause: {'; '.join(changes)}.")
    first, later = (_moved(a[name], b[name]) for name in ("first_job_s", "later_job_s"))
    if later:
        found.append(
            f"Jobs themselves changed: the median job went {later}. Callers sit through that, but it is in "
            "no wait. `compare --measure execution` judges it."
        )
    if first and not (later and _is_as_long_as_others(a) and _is_as_long_as_others(b)):
        found.append(
            f"A worker's first job went {first}. Its caller sits through that, but it is in no wait."
        )
    return found


def _changes(a: pl.DataFrame, b: pl.DataFrame) -> list[str]:
    changes = []
    (rate_a, error_a), (rate_b, error_b) = _hourly_rate(a), _hourly_rate(b)
    # Bursty traffic varies by a quarter all the time. A doubling is told whatever its spread.
    if abs(log(rate_b / rate_a)) >= min(log(2), max(log(_NOTABLE_RATIO), 2 * hypot(error_a, error_b))):
        changes.append(f"requests an hour went from {rate_a:,.1f} to {rate_b:,.1f}")
    close_a, close_b = (float(np.mean(np.diff(seconds_of(side)) < _BURST_GAP_S)) for side in (a, b))
    if abs(close_b - close_a) >= _NOTABLE_SHARE:
        changes.append(
            f"the share sent within {_BURST_GAP_S} s of another went from {close_a:.0%} to {close_b:.0%}"
        )
    return changes


def _is_as_long_as_others(requests: pl.DataFrame) -> bool:
    """Whether a worker's first job is."""
    return not _moved(requests["first_job_s"], requests["later_job_s"])


def _moved(a: pl.Series, b: pl.Series) -> str | None:
    if min(a.count(), b.count()) < FEWEST_REQUESTS:
        return None
    a_s, b_s = (float(np.median(side.drop_nulls().to_numpy())) for side in (a, b))
    return f"from {a_s:,.2f} s to {b_s:,.2f} s" if max(a_s, b_s) > _NOTABLE_RATIO * min(a_s, b_s) else None


def _hourly_rate(requests: pl.DataFrame) -> tuple[float, float]:
    """With its relative standard error among blocks."""
    at_s = seconds_of(requests)
    counts = np.bincount(blocks_of(at_s, length_of_blocks_s(requests)))
    return 3600 * len(at_s) / float(np.ptp(at_s)), float(counts.std() / counts.mean()) / sqrt(len(counts))
