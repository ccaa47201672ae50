"""The tables that are read from measured sweeps."""

from collections.abc import Sequence

from bronze.observation import Kind, Landed
from silver.contract import SOURCE_COLUMNS, Check, Extract, Frames, Subject, Table
from silver.imports.columns import PROVENANCE, SWEEP_FIELDS
from silver.sweeps.columns import REQUEST_FIELDS, RUN_FIELDS
from silver.sweeps.runs import read_run


def read_measured_sweeps(files: Sequence[Landed]) -> Frames:
    read = [read_run(landed) for landed in files]
    return {
        MEASURED_SWEEP_RUNS.name: MEASURED_SWEEP_RUNS.frame([run for run, _ in read]),
        SWEEP_REQUESTS.name: SWEEP_REQUESTS.frame([row for _, requests in read for row in requests]),
    }


MEASURED_SWEEPS = Extract((Kind.MEASURED_SWEEP,), read_measured_sweeps)

MEASURED_SWEEP_RUNS = Table(
    "silver.measured_sweep_runs",
    "request rate of a sweep that `coldstart sweep` measured",
    ("source_sha256", "source_file", "record_index"),
    MEASURED_SWEEPS,
    (*SWEEP_FIELDS, *RUN_FIELDS, *PROVENANCE),
)
SWEEP_REQUESTS = Table(
    "silver.sweep_requests",
    "request that `coldstart sweep` measured",
    ("source_sha256", "source_file", "request_index"),
    MEASURED_SWEEPS,
    (*REQUEST_FIELDS, *SOURCE_COLUMNS),
    checks=(
        Check(
            "first_token_is_within_the_request",
            "A first token comes after the request was sent and before it ended.",
            "select * from silver.sweep_requests where ttft_s not between 0 and e2e_s",
        ),
    ),
    subject=Subject.BENCHMARKS,
    worst_first="ttft_s desc",
)
