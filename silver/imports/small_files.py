"""Reads many small JSON files as one table, since each call to Polars costs more than a file's content.

Files are read together only where none can change how another's cells are read.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from bronze.observation import Kind
from silver.contract import INSTANT, INTEGER, NUMBER
from silver.imports import requests
from silver.imports.cells.grid import Reading, Rejection
from silver.imports.cells.json_records import as_text, grid_of, is_json
from silver.imports.cells.words import is_nothing, tidy
from silver.imports.options import ReadOptions, UnclearTableError
from silver.imports.reading import json_rows, no_time_notes, read_cells

SMALL_BYTES = 64 << 10

# ISO 8601, or Unix time. Any other time is read by the rest of its column.
_PLAIN_TIME = re.compile(
    r"20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d|(?P<bare>))"
    r"|[1-9]\d{9,18}(?:\.\d+)?",
    re.ASCII,
)


class TableText(NamedTuple):
    kind: Kind
    text: str
    options: ReadOptions


class _File(NamedTuple):
    number: int
    # Each row's line and fields.
    rows: list[tuple[int, Mapping[str, Any]]]


class Stack(NamedTuple):
    """Files that were read as one. Each row has the line and the index that it has in its own file."""

    # By each file's number, in order, how many rows it has.
    heights: dict[int, int]
    reading: Reading


def read_together(tables: Sequence[TableText]) -> dict[int, Reading]:
    """By its number, what `read_text` gives for each file that can be read with others."""
    return {number: reading for stack in stacks_of(tables) for number, reading in _apart(stack)}


def stacks_of(tables: Sequence[TableText]) -> Iterator[Stack]:
    """A file that cannot be read with others is in none."""
    alike: dict[tuple[str, tuple[str, ...], Hashable], list[_File]] = defaultdict(list)
    for number, (kind, text, options) in enumerate(tables):
        if kind is not Kind.REQUESTS or len(text) > SMALL_BYTES or not is_json(text):
            continue
        rejections: list[Rejection] = []
        is_read: dict[str, bool] = {}
        rows = list(json_rows(text, requests.LAYOUT, options, requests.request_fields, rejections, is_read))
        if not rejections and (form := _form(rows, options)):
            passed_over = tuple(sorted(name for name in is_read if not is_read[name]))
            alike[repr(options), passed_over, form].append(_File(number, rows))
    for (_, passed_over, _), files in alike.items():
        with suppress(UnclearTableError):
            yield from _read(files, passed_over, tables[files[0].number].options)


def _form(rows: list[tuple[int, Mapping[str, Any]]], options: ReadOptions) -> Hashable:
    """All that is decided for a whole file. None if that takes more than its columns and what they hold."""
    holds: dict[str, set[str]] = {}
    for _, fields in rows:
        for name, value in fields.items():
            if value is None:
                continue
            found = holds.setdefault(name, set())
            if (cell := as_text(value)) is None:
                continue
            match = requests.LAYOUT.match(name, options.mapping)
            kind = match.column.type if match else None
            # The decimal mark is told from all of a file's numbers.
            if kind in (NUMBER, INTEGER) and "," in cell:
                return None
            if is_nothing(tidy(cell)):
                found.add("nothing")
            elif kind is not INSTANT:
                found.add("value")
            elif time := _PLAIN_TIME.fullmatch(cell):
                found.add("value" if time["bare"] is None else "time with no zone")
            else:
                return None
    return tuple((name, frozenset(found)) for name, found in holds.items())


def _read(files: list[_File], passed_over: Sequence[str], options: ReadOptions) -> Iterator[Stack]:
    """Those with a row that is set aside are left out."""
    while len(files) > 1:
        # In place of its line, a row has its file's number.
        grid = grid_of(((file.number, fields) for file in files for _, fields in file.rows), [])
        reading = read_cells([replace(grid, passed_over=list(passed_over))], requests.LAYOUT, options)
        if not reading.rejections:
            yield _stack(files, reading)
            return
        faulty = {number for number, _ in reading.rejections}
        files = [file for file in files if file.number not in faulty]


def _stack(files: list[_File], reading: Reading) -> Stack:
    rows = reading.rows.with_columns(
        record_index=pl.Series([n for file in files for n in range(len(file.rows))], dtype=pl.UInt32),
        source_line=pl.Series([line for file in files for line, _ in file.rows], dtype=pl.Int64),
    )
    return Stack({file.number: len(file.rows) for file in files}, replace(reading, rows=rows))


def _apart(stack: Stack) -> Iterator[tuple[int, Reading]]:
    rows, start = stack.reading.rows, 0
    of_all = no_time_notes(rows)
    notes = [note for note in stack.reading.notes if note not in of_all]
    for number, height in stack.heights.items():
        own = rows.slice(start, height)
        yield number, Reading(own, [], [*notes, *no_time_notes(own)], stack.reading.unread)
        start += height
