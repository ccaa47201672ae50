"""Read the text of one landed file, by its kind."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Any

import polars as pl

from bronze.observation import Kind
from silver.imports import batches, benchmarks, requests
from silver.imports.cells.conversion import typed_rows
from silver.imports.cells.delimited import Header, all_headers, find_header, read_grid, read_grids
from silver.imports.cells.grid import Grid, Reading, Rejection
from silver.imports.cells.json_records import grid_of, is_json, records_in
from silver.imports.cells.layout import Layout, plain_name
from silver.imports.cells.slices import blocks_of
from silver.imports.cells.totals import without_totals
from silver.imports.kept_labels import is_kept
from silver.imports.options import ReadOptions, UnclearTableError

# Landed in place of a record that is not JSON, whose text could hold a prompt. Its value says why.
UNREADABLE = "coldstart_unreadable"

Flatten = Callable[[Mapping[str, Any]], Iterable[Mapping[str, Any]]]

LAYOUTS = {
    Kind.REQUESTS: requests.LAYOUT,
    Kind.SERIES: requests.LAYOUT,
    Kind.SWEEP: benchmarks.SWEEP_LAYOUT,
    Kind.STARTUP_BENCHMARK: benchmarks.STARTUP_LAYOUT,
    Kind.BATCHES: batches.LAYOUT,
}
NO_TIME = (
    "rows with no time cannot be joined to logs, and it has {:,}: if a column holds their times, --map it"
)
# The columns that tell records from a summary of them.
_TELLING = {"submitted_at", "ended_at", "time", "recorded_at", "status", "job_id", "batch_id", "worker_id"}
# No column of ours has these names, yet what they hold is read.
_READ_APART = {"issimulated", "output", "usage", "timeline"}


def read_text(kind: Kind, text: str, options: ReadOptions) -> Reading:
    """Raises `UnclearTableError`."""
    layout = LAYOUTS[kind]
    if not is_json(text) and (headers := headers_in(text, layout, options)):
        grids = read_grids(text, headers)
    else:
        grids = [grid_in(text, layout, options, _flattener(kind, text, options))]
    del text  # It may be most of the memory in use.
    return read_cells(grids, layout, options)


def read_cells(grids: Sequence[Grid], layout: Layout, options: ReadOptions) -> Reading:
    found = [layout.found_in(grid.names, options.mapping) for grid in grids]
    has_records = any(names & _TELLING for names in found)
    readings = [
        _set_aside(grid) if has_records and not names & _TELLING else _typed(grid, layout, options)
        for grid, names in zip(grids, found, strict=True)
    ]
    reading = readings[0] if len(readings) == 1 else _together(readings)
    if layout is requests.LAYOUT:
        reading.notes.extend(requests.unused_mappings(grids, options))
        reading.notes.extend(no_time_notes(reading.rows))
    unread = (name for grid in grids for name in _unread(grid, layout, options))
    return replace(reading, unread=list(dict.fromkeys(unread)))


def no_time_notes(rows: pl.DataFrame) -> list[str]:
    n = rows["submitted_at"].null_count() if "submitted_at" in rows.columns else 0
    return [NO_TIME.format(n)] if n else []


def _unread(grid: Grid, layout: Layout, options: ReadOptions) -> list[str]:
    others = [
        name
        for number, name in enumerate(grid.names)
        if not (is_kept(name, options.keep) or layout.found_in([name], options.mapping))
        and grid.cells(number).count()
    ]
    return [name for name in (*others, *grid.passed_over) if plain_name(name) not in _READ_APART]


def _typed(grid: Grid, layout: Layout, options: ReadOptions) -> Reading:
    if layout is requests.LAYOUT:
        return requests.read_requests(grid, options)
    return without_totals(typed_rows(grid, layout, options), grid)


def _set_aside(grid: Grid) -> Reading:
    reason = (
        f"its header, on line {grid.header_line}, has no time, status or id, like a summary's:"
        " if these are records, import them as a file of their own"
    )
    rows = pl.DataFrame(schema={"source_line": pl.Int64})
    return Reading(rows, [*grid.rejections, *((line, reason) for line in grid.lines)])


def _together(readings: Sequence[Reading]) -> Reading:
    rows = pl.concat([reading.rows for reading in readings], how="diagonal_relaxed").sort("source_line")
    return Reading(
        rows.drop("record_index").with_row_index("record_index"),
        sorted(rejection for reading in readings for rejection in reading.rejections),
        list(dict.fromkeys(note for reading in readings for note in reading.notes)),
    )


def headers_in(text: str, layout: Layout, options: ReadOptions) -> list[Header]:
    """Every header of a table, in order."""
    if not (best := header_in(text, layout, options)):
        return []
    are_columns = batches.are_batch_columns if layout is batches.LAYOUT else requests.are_request_columns

    def is_header(names: Sequence[str]) -> bool:
        # `error` is as often a cell as a column's name.
        found = layout.found_in(names, options.mapping) - {"error"}
        return len(found) >= min(2, len(best.names)) and are_columns(found)

    return all_headers(text, best, is_header)


def header_in(text: str, layout: Layout, options: ReadOptions) -> Header | None:
    return find_header(text, lambda names: len(layout.found_in(names, options.mapping)))


def grid_in(text: str, layout: Layout, options: ReadOptions, flatten: Flatten) -> Grid:
    if is_json(text) or not text.strip():
        rejections: list[Rejection] = []
        is_read: dict[str, bool] = {}
        grid = grid_of(json_rows(text, layout, options, flatten, rejections, is_read), rejections)
        return replace(grid, passed_over=sorted(name for name in is_read if not is_read[name]))
    if header := header_in(text, layout, options):
        return read_grid(text, header)
    raise UnclearTableError("no line names a known column: name them with --map")


def _flattener(kind: Kind, text: str, options: ReadOptions) -> Flatten:
    match kind:
        case Kind.SERIES:
            return partial(requests.series_fields, name=sha256(text.encode()).hexdigest()[:12])
        case Kind.SWEEP:
            return partial(benchmarks.sweep_fields, has_zone=bool(options.timezone))
        case Kind.STARTUP_BENCHMARK:
            return benchmarks.startup_fields
    return requests.request_fields


def json_rows(
    text: str,
    layout: Layout,
    options: ReadOptions,
    flatten: Flatten,
    rejections: list[Rejection],
    is_read: dict[str, bool],
) -> Iterator[tuple[int, Mapping[str, Any]]]:
    for record in records_in(text):
        fields = record.fields or {}
        rows = [] if record.fields is None or UNREADABLE in fields else list(flatten(fields))
        if not rows:
            fault = record.fault or fields.get(UNREADABLE) or "it is unlike the file's other records"
            rejections.append((record.line, str(fault).encode(errors="replace").decode()))
        for row in rows:
            for name in row.keys() - is_read.keys():
                is_read[name] = bool(layout.found_in([name], options.mapping)) or is_kept(name, options.keep)
            yield record.line, {name: value for name, value in row.items() if is_read[name]}


def says_simulated(text: str) -> bool:
    """Whether any row has a true `is_simulated`, as the exports of a simulated lake do."""
    if is_json(text):
        return bool(re.search(r'(?i)"is_?simulated"\s*:\s*"?(?:true|1)', text))
    if not any(pl.Series([text[block]]).str.contains("(?i)simulated").item() for block in blocks_of(text)):
        return False
    headers = headers_in(text, requests.LAYOUT, ReadOptions())
    if not any("issimulated" in map(plain_name, header.names) for header in headers):
        header = find_header(text, lambda names: "issimulated" in map(plain_name, names))
        headers = [header] if header else []
    grids = read_grids(text, headers) if headers else []
    flags = (g.cells(n) for g in grids for n, name in enumerate(g.names) if plain_name(name) == "issimulated")
    return any(cells.str.contains(r"(?i)^(?:true|t|yes|1|wahr|vrai)$").any() for cells in flags)
