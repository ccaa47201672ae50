"""The tables that are read from imported files, and from the results of probes and campaigns."""

from collections.abc import Sequence

from bronze.observation import Kind, Landed
from silver.contract import SOURCE_COLUMNS, Extract, Frames, Table
from silver.imports import columns


def read_imports(files: Sequence[Landed]) -> Frames:
    return {}


IMPORTS = Extract(
    (Kind.REQUESTS, Kind.SERIES, Kind.SWEEP, Kind.STARTUP_BENCHMARK, Kind.BATCHES),
    read_imports,
)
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
)
