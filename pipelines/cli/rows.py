"""Printing rows as a table for people, or as CSV or JSON for programs."""

import sys
from datetime import datetime
from typing import Any

import click
import polars as pl
from rich.cells import cell_len

from pipelines.cli.terminal import console, printable
from silver.export import to_csv, to_json

GAP = "  "


def print_rows(frame: pl.DataFrame, output_format: str = "table") -> None:
    if output_format == "table":
        click.echo(as_table(frame, console().width if sys.stdout.isatty() else None))
        return
    text = to_csv(frame) if output_format == "csv" else to_json(frame) + "\n"
    click.echo(printable(text) if sys.stdout.isatty() else text, nl=False, color=True)


def as_table(frame: pl.DataFrame, width: int | None = None) -> str:
    """Nothing is cut: columns that do not fit the width follow in further blocks, with row numbers."""
    columns = [_padded(column) for column in frame.iter_columns()]
    if width is None or sum(cell_len(column[0] + GAP) for column in columns) - len(GAP) <= width:
        return _lines(columns)
    numbers = _padded(pl.Series("#", range(1, frame.height + 1), pl.Int64))
    blocks = [[numbers]]
    for column in columns:
        if (
            len(blocks[-1]) > 1
            and sum(cell_len(c[0] + GAP) for c in blocks[-1]) + cell_len(column[0]) > width
        ):
            blocks.append([numbers])
        blocks[-1].append(column)
    return "\n\n".join(map(_lines, blocks))


def _lines(columns: list[list[str]]) -> str:
    return "\n".join(GAP.join(cells).rstrip() for cells in zip(*columns, strict=True))


def _padded(column: pl.Series) -> list[str]:
    header, *cells = map(_text, [column.name, *column.to_list()])
    width = max(map(cell_len, [header, *cells]))
    texts = [header, "─" * width, *cells]
    if column.dtype.is_numeric():
        return [" " * (width - cell_len(text)) + text for text in texts]
    return [text + " " * (width - cell_len(text)) for text in texts]


def _text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return str(round(value, 3) if abs(value) >= 1 else float(f"{value:.3g}"))
        case datetime():
            return value.strftime("%Y-%m-%d %H:%M:%S")
        case list():
            return ", ".join(map(_text, value))
    return printable(str(value)).replace("\n", "\\n").replace("\t", " ")
