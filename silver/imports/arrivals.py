"""A column of timestamps, such as a trace of when requests arrived."""

from dataclasses import replace

import polars as pl

from silver.contract import INSTANT, NUMBER, Column
from silver.imports.cells.conversion import typed_rows
from silver.imports.cells.grid import Grid, Reading
from silver.imports.cells.instants import EARLIEST, SERIALS
from silver.imports.cells.json_records import is_json
from silver.imports.cells.layout import Layout
from silver.imports.options import ReadOptions, UnclearTableError
from silver.imports.reading import grid_in, header_in
from silver.imports.requests import request_fields

_NAMES = (
    "submitted_at arrival_time arrival sent_at created_at timestamp ts datetime time date offset seconds t"
)
LAYOUT = Layout((Column("arrived_at", INSTANT, "When the request arrived."),), {"arrived_at": _NAMES})
_OFFSETS = Layout((Column("offset_s", NUMBER, "How long after the trace began the request arrived."),))


def read_arrivals(text: str, options: ReadOptions | None = None, *, column: str | None = None) -> Reading:
    """`rows["arrived_at"]`, in time order, from a table or a bare list. Raises `UnclearTableError`."""
    options = replace(options or ReadOptions(), mapping={"arrived_at": column} if column else {})
    grid = None
    if is_json(text) or header_in(text, LAYOUT, options):
        grid = grid_in(text, LAYOUT, options, request_fields)
    elif text.lstrip()[:1].isdigit() and not column:
        grid = grid_in(f"arrived_at\t\n{text}", LAYOUT, options, request_fields)
        rejections = [(line - 1, fault) for line, fault in grid.rejections]
        grid = replace(grid, lines=grid.lines - 1, rejections=rejections)
    matches = [LAYOUT.match(header, options.mapping) for header in grid.names] if grid else []
    ranked = [
        (match.rank, n, match.unit)
        for n, match in enumerate(matches)
        if match and (match.rank < 0 or not column)
    ]
    if not grid or not ranked:
        raise UnclearTableError(f"it has no column named {column or 'timestamp, time or submitted_at'}")
    _, best, unit = min(ranked)
    header, cells = grid.columns[best]
    if _counts_from_zero(cells):
        reading = _from_offsets(replace(grid, columns=[(header, cells)]), options)
        if not unit:
            reading.notes.append(
                "its times were read as seconds from 0: for milliseconds, name the column time_ms"
            )
    else:
        reading = typed_rows(grid, LAYOUT, options)
    return replace(reading, rows=reading.rows.sort(pl.col("arrived_at"), maintain_order=True))


def _counts_from_zero(cells: pl.Series) -> bool:
    """Most cells are numbers below Unix times, and the least is below a spreadsheet's dates."""
    numbers = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    small = numbers.filter(numbers < EARLIEST.timestamp())
    return 2 * len(small) > cells.count() and (small < SERIALS[0]).any()


def _from_offsets(grid: Grid, options: ReadOptions) -> Reading:
    """Dates a one-column grid of offsets from the Unix epoch."""
    [(header, _)] = grid.columns
    reading = typed_rows(grid, _OFFSETS, replace(options, unit="s", mapping={"offset": header}))
    microseconds = (pl.col("offset_s") * 1e6).round().cast(pl.Int64, strict=False)
    rows = reading.rows.with_columns(arrived_at=microseconds.cast(pl.Datetime("us", "UTC"))).drop("offset_s")
    return replace(reading, rows=rows)
