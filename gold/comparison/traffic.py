"""Compares real traffic: the wait, the shares of cold and failed requests, and the cost of a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import NormalDist
from typing import Any

import polars as pl

from gold.comparison.blocks import Estimate, block_length_s, blocks_of, change_interval, estimate
from gold.comparison.verdicts import FASTER, MARGIN_PERCENT, SLOWER, TOO_FEW, UNCHANGED
from silver.contract import sql_beside

REQUESTS = sql_beside(__file__)
# Fewer on a side are a few trials, and are compared as traffic only if that is asked for.
FEWEST_REQUESTS = 30
# Of pooled endpoints, this many are also compared one by one.
MOST_ENDPOINTS = 12
SECONDS, SHARE, USD = "s", "share", "USD"
WAIT, COST, EXECUTION = "wait", "cost", "execution"


@dataclass(frozen=True)
class Measure:
    title: str
    column: str
    unit: str
    # None for the mean.
    quantile: float | None = None


MEASURES = {
    WAIT: Measure("median wait", "wait_s", SECONDS, 0.5),
    "wait_p95": Measure("p95 wait", "wait_s", SECONDS, 0.95),
    "cold_share": Measure("share of cold requests", "is_cold", SHARE),
    "failed_share": Measure("share of failed requests", "has_failed", SHARE),
    COST: Measure("cost per job", "cost_usd", USD),
    EXECUTION: Measure("median job", "later_job_s", SECONDS, 0.5),
}
# A job's length is as much its caller's doing as the endpoint's, so it is judged only when named.
USUAL = tuple(name for name in MEASURES if name != EXECUTION)
# The chance that any of the measures shown calls a change where there is none: 5 %, less room for skew.
_RISK = 0.04
# No caller notices a smaller change of wait. A share may be called unchanged to within a point.
_NOTICED_S, _POINT = 0.1, 0.01
_MOSTLY = 0.9


def dated(requests: pl.DataFrame) -> pl.DataFrame:
    return requests.drop_nulls("at")


def with_costs(a: pl.DataFrame, b: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, str | None]:
    """Adds `cost_usd` on the best basis that both sides have, and names it. With none it is null."""
    # An hour's bill cannot be split between a side's jobs and others.
    has_whole_hour = pl.col("has_run").sum().over("provider", "endpoint_id", "hour") == pl.col("n_in_hour")
    bases: dict[str, pl.Expr] = {"billed": pl.when(has_whole_hour).then("billed_usd")}
    if not any(side["min_workers"].sum() for side in (a, b)):
        # Boots may be few and yet most of the cost, so those with no container start are never left out.
        is_modelled = pl.col("billable_usd").is_not_null()
        has_boots = is_modelled.filter("is_cold").mean().fill_null(1) >= _MOSTLY
        either = pl.coalesce("billable_usd", "estimated_usd")
        bases |= {
            "billable": pl.when(has_boots & (is_modelled.sum() >= _MOSTLY * either.count())).then(either)
        }
        bases |= {"estimated": pl.col("estimated_usd")}
    for basis, cost in bases.items():
        a, b = (side.with_columns(cost_usd=cost) for side in (a, b))
        if all(side["cost_usd"].count() >= max(1, _MOSTLY * int(side["has_run"].sum())) for side in (a, b)):
            return a, b, basis
    return a.with_columns(cost_usd=None), b.with_columns(cost_usd=None), None


def length_of_blocks_s(requests: pl.DataFrame) -> int:
    return block_length_s(seconds_of(requests), requests["wait_s"].quantile(0.99) or 0)


def seconds_of(requests: pl.DataFrame) -> Any:
    return requests["at"].dt.epoch("us").to_numpy() / 1e6


def compare(
    a: pl.DataFrame,
    b: pl.DataFrame,
    names: Sequence[str],
    margin_percent: float = MARGIN_PERCENT,
    risk: float = _RISK,
) -> list[dict[str, Any]]:
    """A row for each measure that both sides have. Their requests must be dated."""
    basis = None
    if COST in names:
        a, b, basis = with_costs(a, b)
    names = [name for name in names if all(side[MEASURES[name].column].count() for side in (a, b))]
    lengths_s = [length_of_blocks_s(side) for side in (a, b)]
    rows = []
    for name in names:
        before, after = (_estimate(side, MEASURES[name], lengths_s[i], i) for i, side in enumerate((a, b)))
        rows.append(
            {"measure": name, "unit": MEASURES[name].unit}
            | _judged(before, after, MEASURES[name].unit, risk / len(names), margin_percent)
            | {"block_a_s": lengths_s[0], "block_b_s": lengths_s[1]}
            | {"cost_basis": basis if name == COST else None}
        )
    return rows


def by_endpoint(a: pl.DataFrame, b: pl.DataFrame) -> dict[str, tuple[pl.DataFrame, pl.DataFrame]]:
    """Both sides of each endpoint that has enough requests on both, the busiest first."""
    before, after = (
        side.drop_nulls("endpoint_id").partition_by("endpoint_id", as_dict=True) for side in (a, b)
    )
    pairs = {
        str(key[0]): (before[key], after[key])
        for key in sorted(before.keys() & after.keys(), key=lambda key: (-after[key].height, key))
        if min(before[key].height, after[key].height) >= FEWEST_REQUESTS
    }
    return dict(list(pairs.items())[:MOST_ENDPOINTS])


def moved_by_endpoint(
    a: pl.DataFrame, b: pl.DataFrame, names: Sequence[str], margin_percent: float = MARGIN_PERCENT
) -> dict[str, list[dict[str, Any]]]:
    """Where endpoints are pooled, what moved on each. They share one allowance for false alarms."""
    pairs = by_endpoint(a, b) if n_pooled(a, b) > 1 else {}
    moved = {
        endpoint_id: [
            row
            for row in compare(*pair, names, margin_percent, _RISK / len(pairs))
            if row["verdict"] in (SLOWER, FASTER)
        ]
        for endpoint_id, pair in pairs.items()
    }
    return {endpoint_id: rows for endpoint_id, rows in moved.items() if rows}


def n_pooled(a: pl.DataFrame, b: pl.DataFrame) -> int:
    return max(side["endpoint_id"].n_unique() for side in (a, b))


def _estimate(requests: pl.DataFrame, measure: Measure, length_s: int, seed: int) -> Estimate:
    column = requests[measure.column].cast(pl.Float64)
    blocks = blocks_of(seconds_of(requests), length_s)[column.is_not_null().to_numpy()]
    return estimate(column.drop_nulls().to_numpy(), blocks, measure.quantile, seed)


def _judged(a: Estimate, b: Estimate, unit: str, risk: float, margin_percent: float) -> dict[str, Any]:
    low = high = None
    verdict = TOO_FEW
    if interval := change_interval(a, b, risk):
        low, high = interval
        if unit == SHARE:
            # Resampling finds no doubt in a share of none, or of all.
            least_low, least_high = _newcombe(a, b, risk)
            low, high = min(low, least_low), min(max(high, least_high), 1 - a.value)
        low = max(low, 0 - a.value)
        margin = max(margin_percent / 100 * a.value, _NOTICED_S if unit == SECONDS else 0)
        # With many requests any trifle can be shown, so the margin comes first.
        if max(-low, high) <= margin:
            verdict = UNCHANGED
        elif low > 0 or high < 0:
            verdict = SLOWER if low > 0 else FASTER
        elif unit == SHARE and max(-low, high) <= _POINT:
            verdict = UNCHANGED
    changes = {"change": b.value - a.value, "change_low": low, "change_high": high}
    return {
        "n_a": a.n,
        "n_b": b.n,
        "a_value": round(a.value, 9),
        "b_value": round(b.value, 9),
        **{name: None if x is None else round(x, 9) for name, x in changes.items()},
        **{
            f"{name}_percent": None if x is None or not a.value else round(100 * x / a.value, 6)
            for name, x in changes.items()
        },
        "verdict": verdict,
        "n_blocks_a": a.n_blocks,
        "n_blocks_b": b.n_blocks,
    }


def _newcombe(a: Estimate, b: Estimate, risk: float) -> tuple[float, float]:
    """The interval that a change in share would have if requests were independent."""
    z = NormalDist().inv_cdf(1 - risk / 2)

    def reach(side: Estimate, sign: int) -> float:
        hits, spread = side.value * side.n, sqrt(side.n * side.value * (1 - side.value) + z * z / 4)
        return (hits + z * z / 2 + sign * z * spread) / (side.n + z * z) - side.value

    change = b.value - a.value
    return change - hypot(reach(a, 1), reach(b, -1)), change + hypot(reach(a, -1), reach(b, 1))
