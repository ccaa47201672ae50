"""The tables that are read from imported files, and from the results of probes and campaigns."""

import json
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from bronze.observation import Kind, Landed
from silver.contract import SOURCE_COLUMNS, Extract, Frames, Subject, Table
from silver.imports import columns
from silver.imports.options import ReadOptions, UnclearTableError
from silver.imports.reading import LAYOUTS, read_text


def read_imports(files: Sequence[Landed]) -> Frames:
    frames = defaultdict(list)
    rejected = []
    for file in files:
        seen, kind = file.observation, Kind(file.observation.kind)
        source = {"source_file": seen.origin, "source_sha256": seen.sha256}
        try:
            reading = read_text(kind, file.text(), ReadOptions.from_landed(seen.options))
        except UnclearTableError as error:
            rejected.append({**source, "source_line": error.line, "reason": f"no row was read: {error}"})
            continue
        rejected += [{**source, "source_line": line, "reason": reason} for line, reason in reading.rejections]
        constants = {**source, "labels": json.dumps(dict(seen.labels), sort_keys=True)}
        rows = reading.rows.with_columns(**{name: pl.lit(value) for name, value in constants.items()})
        frames[TABLE_OF[kind]].append(rows)
    return {
        REJECTED_ROWS.name: REJECTED_ROWS.frame(rejected),
        **{
            table.name: pl.concat([table.frame(), *rows], how="diagonal_relaxed")
            for table, rows in frames.items()
        },
    }


IMPORTS = Extract(tuple(LAYOUTS), read_imports)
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
