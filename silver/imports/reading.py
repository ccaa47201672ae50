"""Read the text of one landed file, by its kind."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from typing import Any

from bronze.observation import Kind
from silver.imports import batches, benchmarks, requests
from silver.imports.cells.conversion import typed_rows
from silver.imports.cells.delimited import Header, find_header, read_grid
from silver.imports.cells.grid import Grid, Reading, Rejection
from silver.imports.cells.json_records import grid_of, is_json, records_in
from silver.imports.cells.layout import Layout, plain_name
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


def read_text(kind: Kind, text: str, options: ReadOptions) -> Reading:
    """Raises `UnclearTableError`."""
    grid = grid_in(text, LAYOUTS[kind], options, _flattener(kind, text, options))
    if kind in (Kind.REQUESTS, Kind.SERIES):
        return requests.read_requests(grid, options)
    return typed_rows(grid, LAYOUTS[kind], options)


def header_in(text: str, layout: Layout, options: ReadOptions) -> Header | None:
    return find_header(text, lambda names: len(layout.found_in(names, options.mapping)))


def grid_in(text: str, layout: Layout, options: ReadOptions, flatten: Flatten) -> Grid:
    if is_json(text) or not text.strip():
        rejections: list[Rejection] = []
        return grid_of(_json_rows(text, layout, options, flatten, rejections), rejections)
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


def _json_rows(
    text: str, layout: Layout, options: ReadOptions, flatten: Flatten, rejections: list[Rejection]
) -> Iterator[tuple[int, Mapping[str, Any]]]:
    is_read: dict[str, bool] = {}
    for record in records_in(text):
        fields = record.fields or {}
        rows = [] if record.fields is None or UNREADABLE in fields else list(flatten(fields))
        if not rows:
            fault = record.fault or fields.get(UNREADABLE) or "it is unlike the file's other records"
            rejections.append((record.line, str(fault).encode(errors="replace").decode()))
        for row in rows:
            for name in row.keys() - is_read.keys():
                is_read[name] = bool(layout.found_in([name], options.mapping))
            yield record.line, {name: value for name, value in row.items() if is_read[name]}


def says_simulated(text: str) -> bool:
    """Whether any row has a true `is_simulated`, as the exports of a simulated lake do."""
    if is_json(text):
        return bool(re.search(r'(?i)"is_?simulated"\s*:\s*"?(?:true|1)', text))
    header = find_header(text, lambda names: "issimulated" in map(plain_name, names))
    columns = read_grid(text, header).columns if header else []
    flags = (cells for name, cells in columns if plain_name(name) == "issimulated")
    return any(cells.str.contains(r"(?i)^(?:true|t|yes|1|wahr|vrai)$").any() for cells in flags)
