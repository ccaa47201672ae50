"""A table's cells as text, and what became of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from silver.imports.cells.slices import Cells, PackedColumns

# A line of the file, and why its row was set aside.
Rejection = tuple[int, str]


@dataclass(frozen=True)
class Grid:
    # The file's own headers, which may repeat. An empty cell is null.
    columns: Sequence[Cells]
    lines: pl.Series
    rejections: list[Rejection] = field(default_factory=list)
    # None for JSON.
    delimiter: str | None = None
    header_line: int = 1
    # Fields of JSON that are none of ours, and so are not among the columns.
    passed_over: list[str] = field(default_factory=list)

    @property
    def names(self) -> Sequence[str]:
        columns = self.columns
        return columns.names if isinstance(columns, PackedColumns) else [name for name, _ in columns]

    def cells(self, number: int) -> pl.Series:
        return self.columns[number][1]


@dataclass(frozen=True)
class Reading:
    # With `source_line` and `record_index`, and only the other columns that the file has.
    rows: pl.DataFrame
    rejections: list[Rejection]
    # What was assumed, and the option that would change it.
    notes: list[str] = field(default_factory=list)
    # The file's columns that hold something and are none of ours.
    unread: list[str] = field(default_factory=list)
