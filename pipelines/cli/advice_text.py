"""The rows of gold.advice as paragraphs: its sentences are too long for a table."""

import textwrap
from typing import Any

import polars as pl

from pipelines.cli.terminal import printable

_LABEL_WIDTH = 12


def paragraphs(advice: pl.DataFrame, width: int) -> str:
    return "\n\n".join(_paragraph(row, width) for row in advice.iter_rows(named=True)) or "No advice."


def _paragraph(row: dict[str, Any], width: int) -> str:
    parts = [
        ("evidence", row["evidence"]),
        ("saving", row["saving"]),
        ("setting", row["setting"]),
        ("warm jobs", "It may slow them." if row["is_serving_slower"] else None),
        *(("but", text) for text in row["caveats"] or ()),
        *(("or", text) for text in row["alternatives"] or ()),
        ("overlaps", ", ".join(row["overlaps"] or ())),
    ]
    lines = [f"{row['subject']}, advice {row['rank']}: {row['title']} ({row['remedy']})"]
    for label, text in parts:
        lines += textwrap.wrap(
            text or "",
            width,
            initial_indent=f"  {label}".ljust(_LABEL_WIDTH + 1),
            subsequent_indent=" " * (_LABEL_WIDTH + 1),
            # A setting is there to be copied.
            break_long_words=False,
            break_on_hyphens=False,
        )
    return "\n".join(printable(line).replace("\n", " ") for line in lines)
