"""Redacts the text in a table's cells, which may have been landed under older rules."""

from functools import partial
from typing import TypeVar

import polars as pl

from bronze.redaction.documents import clues, redact_json, redact_text
from bronze.redaction.patterns import ANSI

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

# These hold an endpoint's environment as JSON, where a secret needs no clue.
_ENVIRONMENTS = ("env", "previous_env")


def redact_frame(frame: Frame) -> Frame:
    return frame.with_columns(
        pl.nth(position).map_batches(partial(_redact_column, name), kind, is_elementwise=True)
        for position, (name, kind) in enumerate(frame.collect_schema().items())
        if kind in (pl.String, pl.List(pl.String))
    )


def _redact_column(name: str, cells: pl.Series) -> pl.Series:
    # Polars would take some names for patterns.
    cells = cells.alias("cells")
    is_list = cells.dtype != pl.String
    texts = (cells.explode() if is_list else cells).unique().drop_nulls()
    if name in _ENVIRONMENTS:
        redacted = {text: redact_json({"env": text})["env"] for text in texts}
    else:
        has_clue = texts.str.replace_all(ANSI, "").str.contains("|".join(clues()))
        redacted = {text: redact_text(text) for text in texts.filter(has_clue)}
    if not (changes := {old: new for old, new in redacted.items() if new != old}):
        return cells
    return cells.list.eval(pl.element().replace(changes)) if is_list else cells.replace(changes)
