"""Labels of the user's own, such as a customer, kept for each request as one JSON object."""

import json
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from silver.imports.cells.grid import Grid, Reading
from silver.imports.cells.layout import plain_name
from silver.imports.cells.words import tidy

KEPT_LABELS = "kept_labels"


def is_kept(header: str, keep: Mapping[str, str]) -> bool:
    return any(_is_named(header, column) for column in keep.values())


def _is_named(header: str, column: str) -> bool:
    return plain_name(header) == plain_name(column)


def with_kept_labels(reading: Reading, grid: Grid, keep: Mapping[str, str]) -> Reading:
    """`keep` has each label's column. Those join the labels that the file has already, and win."""
    rows, notes = reading.rows, list(reading.notes)
    if not keep and KEPT_LABELS not in rows.columns:
        return reading
    values = [
        rows[KEPT_LABELS] if KEPT_LABELS in rows.columns else pl.Series([None] * rows.height, dtype=pl.String)
    ]
    labels = []
    for label, column in keep.items():
        # Of `Customer` and `customer #`, the one that was written comes first.
        named = [grid.columns[n] for n, header in enumerate(grid.names) if _is_named(header, column)]
        found = sorted(named, key=lambda c: c[0] != column)
        if not found:
            notes.append(f"it has no column {column}, so --keep {label} did nothing")
            continue
        spellings = [cells for _, cells in found[: 1 if grid.delimiter else None]]
        values.append(pl.select(pl.coalesce(spellings)).to_series().gather(rows["record_index"]))
        labels.append(label)
    cells = pl.DataFrame([series.alias(str(n)) for n, series in enumerate(values)])
    distinct = cells.unique()
    texts = [_as_json(own, dict(zip(labels, kept, strict=True))) for own, *kept in distinct.iter_rows()]
    distinct = distinct.with_columns(pl.Series(KEPT_LABELS, texts, pl.String))
    joined = cells.join(distinct, on=cells.columns, how="left", nulls_equal=True, maintain_order="left")
    return replace(reading, rows=rows.with_columns(joined[KEPT_LABELS]), notes=notes)


def _as_json(own: str | None, kept: Mapping[str, str | None]) -> str | None:
    labels = json.loads(own or "{}") | {
        name: text for name, value in kept.items() if (text := tidy(value or ""))
    }
    return json.dumps(labels, sort_keys=True, ensure_ascii=False, separators=(",", ":")) if labels else None


def labels_in(rows: pl.DataFrame | pl.LazyFrame) -> list[str]:
    """The names of the labels that any of the rows has."""
    if KEPT_LABELS not in rows.collect_schema():
        return []  # An earlier release built this lake.
    texts = rows.lazy().select(pl.col(KEPT_LABELS).drop_nulls().unique()).collect().to_series()
    return sorted({name for text in texts for name in json.loads(text)})


def label_value(name: str) -> pl.Expr:
    return pl.col(KEPT_LABELS).str.json_path_match(f"$.{name}")


def merged_labels(records: pl.DataFrame) -> pl.Expr:
    """For a group of one request's records: each label from the first record that has it."""
    pairs = [
        pl.when(label_value(name).is_not_null())
        .then(
            pl.struct(label_value(name).alias(name)).struct.json_encode().str.slice(1).str.strip_suffix("}")
        )
        .first(ignore_nulls=True)
        for name in labels_in(records)
    ]
    members = pl.concat_str([pl.lit(None, pl.String), *pairs], separator=",", ignore_nulls=True)
    return pl.when(members != "").then("{" + members + "}").alias(KEPT_LABELS)
