"""What each poll saw. These tables have no key: two writers may see one thing at one instant."""

from collections.abc import Sequence

import polars as pl

from bronze.observation import Kind, Landed
from silver.contract import (
    BOOLEAN,
    INSTANT,
    INTEGER,
    NUMBER,
    SOURCE_COLUMNS,
    TEXT,
    Column,
    Extract,
    Frames,
    Subject,
    Table,
)
from silver.fleet import columns
from silver.fleet.columns import ENDPOINT_ID, OBSERVED_AT, SEQUENCE, WORKER_ID, WORKER_STATES
from silver.fleet.runpod_replies import Row, rows_of_reply


def read_polls(piece: Sequence[Landed]) -> Frames:
    rows: dict[str, list[Row]] = {table.short_name: [] for table in _TABLES}
    for landed in piece:
        source = {"source_file": landed.observation.origin, "source_sha256": landed.observation.sha256}
        for number, line in enumerate(landed.text().split("\n"), 1):
            for name, row in rows_of_reply(line) if line else ():
                rows[name].append({**row, **source, "source_line": number})
    return {table.name: pl.DataFrame(rows[table.short_name], schema=table.schema) for table in _TABLES}


_POLLS = Extract((Kind.RUNPOD_POLL,), read_polls)


def _readings(name: str, grain: str, *own: Column, subject: Subject | None = None) -> Table:
    stored = (OBSERVED_AT, *own, SEQUENCE, *SOURCE_COLUMNS)
    return Table(f"silver.{name}", grain, (), _POLLS, stored, subject=subject)


_STATE_COUNTS = tuple(Column(f"n_{state}", INTEGER, f"Workers {state}.") for state in WORKER_STATES)

ENDPOINT_SNAPSHOTS = _readings(
    "endpoint_snapshots",
    "endpoint and reading of its configuration",
    ENDPOINT_ID,
    Column("created_at", INSTANT, "When the endpoint was created."),
    *columns.CONFIGURATION,
)

WORKER_LISTINGS = _readings(
    "worker_listings",
    "reading of an endpoint's list of workers, even an empty one",
    ENDPOINT_ID,
    Column("version", INTEGER, "The endpoint's configuration version."),
    Column("n_workers", INTEGER, "Workers listed. Spares and bare slots can take it past the maximum."),
    *_STATE_COUNTS,
)

WORKER_SNAPSHOTS = _readings(
    "worker_snapshots",
    "worker and reading of its endpoint's list",
    ENDPOINT_ID,
    WORKER_ID,
    Column("status", TEXT, "`initializing`, `idle`, `running`, `throttled` or `unhealthy`."),
    *columns.PLACEMENT,
    Column("is_stale", BOOLEAN, "True if the worker runs an older configuration than the endpoint's."),
    Column("uptime_s", NUMBER, "Its container's age. Null on an idle worker means that it has no container."),
    Column("activated_at", INSTANT, "Its latest start or resume."),
)

HEALTH_SNAPSHOTS = _readings(
    "health_snapshots",
    "reading of an endpoint's job counters, which run from an unknown start",
    ENDPOINT_ID,
    *columns.JOB_COUNTERS,
    Column("n_in_progress", INTEGER, "Jobs running."),
    Column("n_in_queue", INTEGER, "Jobs waiting."),
    *_STATE_COUNTS,
    Column("n_ready", INTEGER, "Workers called ready. They overlap the idle ones, and can still start cold."),
)

GPU_CATALOG = _readings(
    "gpu_catalog",
    "GPU type and reading of the catalog",
    Column("gpu", TEXT, "The provider's id for the card."),
    Column("gpu_name", TEXT, "The provider's short name for it."),
    Column("gpu_pool", TEXT, "Its serverless pool, if it is in one."),
    Column("memory_gib", NUMBER, "Its nominal memory."),
    Column("usd_per_hour", NUMBER, "The serverless list price of one GPU."),
    Column("availability", TEXT, "`none`, `low`, `medium` or `high`."),
)

ACCOUNT_LIMITS = _readings(
    "account_limits",
    "reading of the account's limits",
    Column("worker_quota", INTEGER, "The most that all endpoints' max workers may add up to."),
)

RELEASE_READINGS = _readings("release_readings", "release and reading of it", *columns.RELEASE)

METRIC_READINGS = _readings(
    "metric_readings",
    "endpoint, metric, bucket and reading of it",
    ENDPOINT_ID,
    Column("metric", TEXT, "`requests`, `cold_starts` or `workers`. The other metrics' columns are null."),
    Column("bucket_at", INSTANT, "The bucket's start."),
    Column("interval_s", INTEGER, "The bucket's length."),
    *columns.METRICS,
)

BILLING_READINGS = _readings(
    "billing_readings", "endpoint, hour and reading of its bill", ENDPOINT_ID, columns.HOUR, *columns.AMOUNTS
)

POLL_FAILURES = _readings(
    "poll_failures",
    "call that failed, after its retries",
    Column("route", TEXT, "What was asked for: `workers`, `logs`, `billing` and so on."),
    ENDPOINT_ID,
    WORKER_ID.described("The worker, for a log."),
    Column("http_status", INTEGER, "The reply's status. Null if none came."),
    Column("error", TEXT, "The message, without secrets."),
    subject=Subject.SOURCES,
)

_TABLES = (
    ENDPOINT_SNAPSHOTS,
    WORKER_LISTINGS,
    WORKER_SNAPSHOTS,
    HEALTH_SNAPSHOTS,
    GPU_CATALOG,
    ACCOUNT_LIMITS,
    RELEASE_READINGS,
    METRIC_READINGS,
    BILLING_READINGS,
    POLL_FAILURES,
)
