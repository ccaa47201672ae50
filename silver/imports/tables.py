"""The tables that are read from imported files, and from the results of probes and campaigns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from bronze.observation import Kind, Landed, Observation, as_sorted_json
from silver.contract import SOURCE_COLUMNS, Extract, Frames, Subject, Table
from silver.imports import columns
from silver.imports.first_lines import TABLE_KINDS
from silver.imports.options import ReadOptions, UnclearTableError
from silver.imports.reading import read_text
from silver.imports.small_files import SMALL_BYTES, TableText, stacks_of


class _Parts(NamedTuple):
    frames: list[pl.DataFrame]
    # By each file's number, how many of their rows are its own, in their order.
    heights: dict[int, int]


def read_imports(files: Sequence[Landed]) -> Frames:
    small = [number for number, file in enumerate(files) if file.observation.n_bytes <= SMALL_BYTES]
    # Rows with the same columns are stacked, which costs far less than aligning each file's.
    alike: dict[tuple[Table, object], _Parts] = defaultdict(lambda: _Parts([], {}))
    unread = dict(enumerate(files))

    def add(table: Table, rows: pl.DataFrame, heights: dict[int, int]) -> None:
        parts = alike[table, (*rows.columns, *rows.dtypes)]
        parts.frames.append(rows)
        parts.heights.update(heights)

    for stack in stacks_of([_table_text(files[number]) for number in small]):
        heights = {small[place]: height for place, height in stack.heights.items()}
        add(REQUEST_RECORDS, stack.reading.rows, heights)
        for number in heights:
            del unread[number]
    rejected = []
    for number, file in unread.items():
        seen = file.observation
        source = {"source_file": seen.origin, "source_sha256": seen.sha256}
        try:
            reading = read_text(*_table_text(file))
        except UnclearTableError as error:
            rejected.append({**source, "source_line": error.line, "reason": f"no row was read: {error}"})
            continue
        rejected += [{**source, "source_line": line, "reason": reason} for line, reason in reading.rejections]
        add(TABLE_OF[Kind(seen.kind)], reading.rows, {number: reading.rows.height})

    sources = pl.DataFrame(
        [_constants(file.observation) for file in files],
        dict.fromkeys(("source_file", "source_sha256", "labels"), pl.String),
        orient="row",
    )
    frames = defaultdict(list)
    for (table, _), parts in alike.items():
        numbers = np.repeat(list(parts.heights), list(parts.heights.values()))
        frames[table].append(pl.concat(parts.frames).with_columns(*sources[numbers], file_number=numbers))
    return {REJECTED_ROWS.name: REJECTED_ROWS.frame(rejected)} | {
        table.name: _in_order(table, parts) for table, parts in frames.items()
    }


def _table_text(file: Landed) -> TableText:
    seen = file.observation
    return TableText(Kind(seen.kind), file.text(), ReadOptions.from_landed(seen.options))


def _constants(seen: Observation) -> tuple[str, str, str]:
    return seen.origin, seen.sha256, as_sorted_json(seen.labels)


def _in_order(table: Table, parts: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(parts, how="diagonal_relaxed")
    rows = rows if rows["file_number"].is_sorted() else rows.sort("file_number", maintain_order=True)
    return pl.concat([table.frame(), rows.drop("file_number")], how="diagonal_relaxed")


IMPORTS = Extract(TABLE_KINDS, read_imports)
# Equal content may be landed from two places.
KEY = ("source_sha256", "source_file", "record_index")

REQUEST_RECORDS = Table(
    "silver.request_records",
    "request in a landed file, as that file has it",
    KEY,
    IMPORTS,
    (*columns.REQUEST_FIELDS, *columns.PROVENANCE),
)
SWEEP_RUNS = Table(
    "silver.sweep_runs",
    "run of an imported load sweep",
    KEY,
    IMPORTS,
    (*columns.SWEEP_FIELDS, *columns.PROVENANCE),
)
STARTUP_BENCHMARKS = Table(
    "silver.startup_benchmarks",
    "start timed by `vllm bench startup`",
    KEY,
    IMPORTS,
    (*columns.STARTUP_FIELDS, *columns.PROVENANCE),
)
BATCHES = Table(
    "silver.batches",
    "batch of requests in an imported table",
    KEY,
    IMPORTS,
    (*columns.BATCH_FIELDS, *columns.PROVENANCE),
)
REJECTED_ROWS = Table(
    "silver.rejected_rows",
    "row of a landed table or benchmark that could not be read",
    (),
    IMPORTS,
    (*columns.REJECTION_FIELDS, *SOURCE_COLUMNS),
    subject=Subject.SOURCES,
)

TABLE_OF = {
    Kind.REQUESTS: REQUEST_RECORDS,
    Kind.SERIES: REQUEST_RECORDS,
    Kind.SWEEP: SWEEP_RUNS,
    Kind.STARTUP_BENCHMARK: STARTUP_BENCHMARKS,
    Kind.BATCHES: BATCHES,
}
