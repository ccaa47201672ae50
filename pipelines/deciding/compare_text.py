"""A comparison as a table for people."""

from collections.abc import Sequence
from statistics import median
from typing import Any

import polars as pl

from gold.comparison.pods import Waited
from gold.comparison.verdicts import FASTER, SLOWER, TOO_FEW, UNCHANGED

Row = dict[str, Any]


def table(rows: Sequence[Row]) -> pl.DataFrame:
    has_one_n = len({(row["n_a"], row["n_b"]) for row in rows}) == 1
    numbers: dict[str, list[str]] = {
        **({} if has_one_n else {"n": [f"{row['n_a']}, {row['n_b']}" for row in rows]}),
        "median A": [f"{row['a_p50_s']:,.1f} s" for row in rows],
        "median B": [f"{row['b_p50_s']:,.1f} s" for row in rows],
        "change": [f"{row['change_s']:+,.1f} s" for row in rows],
        "percent": ["" if row["change_percent"] is None else f"{_amount(row, 'change')}" for row in rows],
        "95 % interval": [_interval(row) for row in rows],
    }
    verdicts = [_verdict(row) for row in rows]
    return pl.DataFrame(
        {"phase": [row["phase"] for row in rows], **right_aligned(numbers), "verdict": verdicts}
    )


def right_aligned(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    return {
        name: [cell.rjust(max(map(len, [name, *cells]))) for cell in cells] for name, cells in columns.items()
    }


def headline(whole: Row, phases: Sequence[Row], margin_percent: float) -> str:
    moved = [f"{row['phase']} is {row['verdict']}" for row in phases if row["verdict"] in (SLOWER, FASTER)]
    return _finding(whole, margin_percent) + (f" By phase, {', '.join(moved)}." if moved else "")


def occasional_wait(waited: Waited, n_a: int, n_b: int) -> str:
    def side(seconds: pl.Series, n: int) -> str:
        return f"{len(seconds):,} of {n:,}" + (f" (median {median(seconds):,.1f} s)" if len(seconds) else "")

    what = {"node_wait": "waited for a node", "pull_wait": "pulled an image"}[waited.phase]
    row = waited.row
    verdict = (
        f" That wait is {row['verdict']} ({_interval(row)})." if row and row["verdict"] != TOO_FEW else ""
    )
    return f"Pods that {what}: {side(waited.a, n_a)} in A, {side(waited.b, n_b)} in B.{verdict}"


def _finding(row: Row, margin_percent: float) -> str:
    change = f"{_amount(row, 'change')} in the median (interval: {_interval(row)})"
    if row["verdict"] == TOO_FEW:
        return f"Too few samples to tell: {change}. About {row['n_more_needed']:,} more a side are needed."
    if row["verdict"] == UNCHANGED:
        return f"B is unchanged to within {margin_percent:g} %: {change}."
    return f"B is {row['verdict']}: {change}."


def _verdict(row: Row) -> str:
    return (
        f"too few samples (about {row['n_more_needed']:,} more)"
        if row["verdict"] == TOO_FEW
        else row["verdict"]
    )


def _amount(row: Row, name: str) -> str | None:
    if row[f"{name}_s"] is None:
        return None
    percent = row[f"{name}_percent"]
    amount, unit = (row[f"{name}_s"], "s") if percent is None else (percent, "%")
    # An end just past zero must not print as zero, or the verdict would seem to disagree with it.
    return f"{amount:+,.1f} {unit}" if abs(amount) >= 0.05 or not amount else f"{amount:+.1g} {unit}"


def _interval(row: Row) -> str:
    low, high = _amount(row, "change_low"), _amount(row, "change_high")
    if low and high:
        return f"{low} to {high}"
    return f"{low} or more" if low else f"{high} or less" if high else "none yet"
