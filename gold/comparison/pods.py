"""Comparisons of Kubernetes pods. Only some wait for a node or a pull, and a median of all hides those."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from gold.comparison import verdicts
from gold.comparison.samples import START, timed, timings
from silver.providers.kubernetes import PROVIDER, REAL_WAIT_S

# A side with fewer can give no verdict.
FEWEST_STARTS = 4
_OCCASIONAL = ("node_wait", "pull_wait")


class Waited(NamedTuple):
    """The starts of each side that had one of the occasional waits."""

    phase: str
    a: pl.Series
    b: pl.Series
    # That phase's row of a comparison among those starts, unless they are too few.
    row: dict[str, Any] | None


def occasional_waits(a: pl.DataFrame, b: pl.DataFrame, margin_percent: float) -> Iterator[Waited]:
    a, b = timed(a), timed(b)
    for phase in _OCCASIONAL:
        before, after = (side.filter(pl.col(phase) >= REAL_WAIT_S) for side in (a, b))
        if 0 < before.height + after.height < a.height + b.height:
            has_enough = min(before.height, after.height) >= FEWEST_STARTS
            rows = has_enough and verdicts.compare(
                timings(before, START), timings(after, START), margin_percent
            )
            row = next((row for row in rows or () if row["phase"] == phase), None)
            yield Waited(phase, before[phase], after[phase], row)


def has_pods(side: pl.DataFrame) -> bool:
    return PROVIDER in side["provider"]


def is_across_providers(a: pl.DataFrame, b: pl.DataFrame) -> bool:
    """Whether one side is all pods, and the other has none."""
    return {(side["provider"] == PROVIDER).mean() for side in (a, b)} == {0, 1}
