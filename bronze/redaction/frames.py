"""Redacts the text in a table's cells, which may have been landed under older rules."""

from functools import partial
from typing import TypeVar

import polars as pl
from polars.datatypes import DataTypeClass

from bronze.redaction.documents import clues, redact_json, redact_text
from bronze.redaction.patterns import ANSI

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

# These hold an endpoint's environment as JSON, where a secret needs no clue.
_ENVIRONMENTS = ("env", "previous_env")


def redact_frame(frame: Frame) -> Frame:
    if isinstance(frame, pl.DataFrame) and frame.is_empty():
        return frame
    return frame.with_columns(
        _redacted(name, pl.nth(position), kind)
        for position, (name, kind) in enumerate(frame.collect_schema().items())
    )


def _redacted(name: str, cells: pl.Expr, kind: pl.DataType | DataTypeClass) -> pl.Expr:
    """A query can put text in lists and structs, at any depth."""
    if isinstance(kind, pl.List):
        return cells.list.eval(_redacted(name, pl.element(), kind.inner))
    if isinstance(kind, pl.Struct):
        return cells.struct.with_fields(_redacted(f.name, pl.field(f.name), f.dtype) for f in kind.fields)
    if kind == pl.String:
        return cells.map_batches(partial(_redact_column, name), kind, is_elementwise=True)
    return cells


def _redact_column(name: str, cells: pl.Series) -> pl.Series:
    # Polars would take some names for patterns.
    cells = cells.alias("cells")
    texts = cells.unique().drop_nulls()
    if name in _ENVIRONMENTS:
        redacted = {text: redact_json({"env": text})["env"] for text in texts}
    else:
        has_clue = texts.str.replace_all(ANSI, "").str.contains("|".join(clues()))
        redacted = {text: redact_text(text) for text in texts.filter(has_clue)}
    changes = {old: new for old, new in redacted.items() if new != old}
    return cells.replace(changes) if changes else cells
