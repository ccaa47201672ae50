"""A column of timestamps, such as a trace of when requests arrived."""

from dataclasses import replace

import polars as pl

from silver.contract import INSTANT, Column
from silver.imports.cells.conversion import typed_rows
from silver.imports.cells.grid import Reading
from silver.imports.cells.json_records import is_json
from silver.imports.cells.layout import Layout
from silver.imports.options import ReadOptions, UnclearTableError
from silver.imports.reading import grid_in, header_in
from silver.imports.requests import request_fields

LAYOUT = Layout(
    (Column("arrived_at", INSTANT, "When the request arrived."),),
    {"arrived_at": "submitted_at arrival_time arrival sent_at created_at timestamp ts datetime time date"},
)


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
    matches = [LAYOUT.match(header, options.mapping) for header, _ in grid.columns] if grid else []
    if not grid or not any(match and (match.rank < 0 or not column) for match in matches):
        raise UnclearTableError(f"it has no column named {column or 'timestamp, time or submitted_at'}")
    reading = typed_rows(grid, LAYOUT, options)
    return replace(reading, rows=reading.rows.sort(pl.col("arrived_at"), maintain_order=True))
