"""A comparison of real traffic as a table and sentences for people."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from gold.comparison.blocks import DAY_S, FEWEST_BLOCKS
from gold.comparison.traffic import MEASURES, SECONDS, SHARE
from gold.comparison.verdicts import FASTER, SLOWER, TOO_FEW, UNCHANGED
from pipelines.deciding.compare_text import right_aligned

Row = dict[str, Any]


def table(rows: Sequence[Row]) -> pl.DataFrame:
    numbers = {
        "A": [_value(row, "a") for row in rows],
        "B": [_value(row, "b") for row in rows],
        "change": [_change(row, "change") for row in rows],
        "95 % interval": [_interval(row) for row in rows],
    }
    verdicts = [_verdict(row) for row in rows]
    return pl.DataFrame({"measure": [*map(_title, rows)], **right_aligned(numbers), "verdict": verdicts})


def sample(rows: Sequence[Row], side: str) -> str:
    n, n_blocks = (max(row[f"{count}_{side}"] for row in rows) for count in ("n", "n_blocks"))
    length_s = rows[0][f"block_{side}_s"]
    unit_s, unit = next(unit for unit in ((DAY_S, "d"), (3600, "h"), (60, "min")) if length_s >= unit[0])
    blocks = f"{n_blocks} block{'s' * (n_blocks != 1)} of {length_s // unit_s} {unit}"
    return f"{n:,} request{'s' * (n != 1)} in {blocks}"


def headline(rows: Sequence[Row]) -> str:
    """The first measure, and any other that moved."""
    first, *others = rows
    return " ".join(map(_finding, [first, *(row for row in others if row["verdict"] in (SLOWER, FASTER))]))


def _finding(row: Row) -> str:
    title, figures = _title(row), f"{_value(row, 'a')} to {_value(row, 'b')}"
    if row["change_low"] is None:
        return (
            f"Too few samples to tell whether the {title} changed ({figures}): "
            f"each side needs requests spread over {FEWEST_BLOCKS} blocks of time."
        )
    if row["verdict"] == TOO_FEW:
        return f"The {title} cannot be told apart yet ({figures})."
    if row["verdict"] == UNCHANGED:
        return f"The {title} is {_verdict(row)} ({figures})."
    return f"The {title} {'rose' if row['verdict'] == SLOWER else 'fell'} from {figures}."


def _title(row: Row) -> str:
    return MEASURES[row["measure"]].title + (f" ({row['cost_basis']})" if row["cost_basis"] else "")


def _verdict(row: Row) -> str:
    if row["verdict"] == UNCHANGED and (row["change_low"] > 0 or row["change_high"] < 0):
        return "nearly unchanged"
    words = {} if row["unit"] == SECONDS else {SLOWER: "higher", FASTER: "lower"}
    return str(words.get(row["verdict"], row["verdict"])).replace("_", " ")


def _value(row: Row, side: str) -> str:
    value = row[f"{side}_value"]
    if row["unit"] == SHARE:
        return f"{_digits(100 * value)} %"
    return f"{_digits(value)} s" if row["unit"] == SECONDS else f"${_digits(value, 3)}"


def _change(row: Row, name: str) -> str:
    sign, size = "-" if row[name] < 0 else "+", abs(row[name])
    if row["unit"] == SHARE:
        return f"{sign}{_digits(100 * size)} pt"
    return (
        f"{sign}{_digits(size)} s"
        if row["unit"] == SECONDS
        else f"{sign}${_digits(size, 3 if size >= 0.01 else 2)}"
    )


def _interval(row: Row) -> str:
    if row["change_low"] is None:
        return "none yet"
    return f"{_change(row, 'change_low')} to {_change(row, 'change_high')}"


def _digits(value: float, significant: int = 2) -> str:
    if value >= 10 ** (significant - 2) or not value:
        return f"{value:,.{significant - 1}f}"
    return f"{float(f'{value:.{significant}g}'):.9f}".rstrip("0").rstrip(".")
