"""The fleet's history, worked out from the readings. Each table's query has its name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from silver.contract import (
    BOOLEAN,
    FIRST_CHANGED,
    INSTANT,
    INTEGER,
    SOURCE_COLUMNS,
    TEXT,
    Check,
    Column,
    Sql,
    Subject,
    Table,
)
from silver.fleet import columns
from silver.fleet.columns import ENDPOINT_ID, HOUR, OBSERVED_AT, WORKER_ID
from silver.fleet.readings import ENDPOINT_SNAPSHOTS, GPU_CATALOG, HEALTH_SNAPSHOTS


def _history(
    name: str,
    grain: str,
    key: tuple[str, ...],
    *own: Column,
    checks: tuple[Check, ...] = (),
    by_day: Mapping[str, str] | None = None,
    subject: Subject | None = None,
    partition_by: str | None = None,
    **patching: Any,
) -> Table:
    query = Sql(Path(__file__).with_name(f"{name}.sql"), by_day or {}, **patching)
    name, stored = f"silver.{name}", (*own, *SOURCE_COLUMNS)
    partition_by = partition_by or query.by_day.get(name)
    return Table(name, grain, key, query, stored, checks, subject=subject, partition_by=partition_by)


_LAST_READ_AT = OBSERVED_AT.described("When it was last read.")

# These five sum up each day's readings, so that no build has to read those of past days again.
CONFIG_SIGHTINGS = _history(
    "config_sightings",
    "reading of an endpoint's configuration that is its UTC day's first, or differs from the one before",
    (),
    *(column for column in ENDPOINT_SNAPSHOTS.columns if column not in SOURCE_COLUMNS),
    by_day={"silver.endpoint_snapshots": "observed_at", "silver.config_sightings": "observed_at"},
)

COUNTER_SIGHTINGS = _history(
    "counter_sightings",
    "reading of an endpoint's job counters that opens a UTC day, closes an hour or borders on a reset",
    ("endpoint_id", "observed_at"),
    *map(HEALTH_SNAPSHOTS.column, ("endpoint_id", "observed_at", "n_completed", "n_failed", "n_retried")),
    by_day={"silver.health_snapshots": "observed_at", "silver.counter_sightings": "observed_at"},
)

_PRICED = ("observed_at", "gpu", "gpu_pool", "usd_per_hour")

CATALOG_SIGHTINGS = Table(
    "silver.catalog_sightings",
    "GPU type and reading of the catalog that is its UTC day's first, or changes a pool or a price",
    _PRICED,
    Sql(
        Path(__file__).with_name("catalog_sightings.sql"),
        by_day={"silver.gpu_catalog": "observed_at", "silver.catalog_sightings": "observed_at"},
    ),
    tuple(map(GPU_CATALOG.column, _PRICED)),
    partition_by="observed_at",
)

LISTING_DAYS = Table(
    "silver.listing_days",
    "endpoint and UTC day on which its list of workers was read",
    ("endpoint_id", "first_poll_at"),
    Sql(
        Path(__file__).with_name("listing_days.sql"),
        by_day={"silver.worker_listings": "observed_at", "silver.listing_days": "first_poll_at"},
    ),
    (
        ENDPOINT_ID,
        Column("first_poll_at", INSTANT, "The day's first reading."),
        Column("last_poll_at", INSTANT, "The day's last reading."),
        Column("n_polls", INTEGER, "Readings."),
        Column("max_active_workers", INTEGER, "The most workers that were running at one reading."),
        Column("min_version", INTEGER, "The lowest configuration version that a reading gave."),
    ),
    partition_by="first_poll_at",
)

_RUN = (
    Column("first_seen_at", INSTANT, "The run's first poll."),
    Column("last_seen_at", INSTANT, "The run's last poll."),
)
_N_POLLS = Column("n_polls", INTEGER, "Polls in the run.")

WORKER_DAY_RUNS = _history(
    "worker_day_runs",
    "worker and unbroken run of one UTC day's polls that list it, with its last known placement",
    ("endpoint_id", "worker_id", "first_seen_at"),
    ENDPOINT_ID,
    WORKER_ID,
    Column("absent_at", INSTANT, "That day's poll before the run, if any."),
    *_RUN,
    Column("gone_at", INSTANT, "That day's poll after the run, if any."),
    _N_POLLS,
    *columns.PLACEMENT,
    by_day={
        "silver.worker_listings": "observed_at",
        "silver.worker_snapshots": "observed_at",
        "silver.worker_day_runs": "first_seen_at",
    },
)

ENDPOINT_CONFIGS = _history(
    "endpoint_configs",
    "endpoint and period of unchanged configuration",
    ("endpoint_id", "valid_from"),
    ENDPOINT_ID,
    Column("valid_from", INSTANT, "The release that began the period, or else the poll that first saw it."),
    Column("valid_to", INSTANT, "The next period's start. Null for the last."),
    Column(
        "evidence",
        TEXT,
        "What dates the period: `poll`, `release` or `creation`. Before the first poll, "
        "the settings that releases do not record are null.",
    ),
    Column("version", INTEGER, "The configuration version of the latest release."),
    *columns.CONFIGURATION,
    subject=Subject.FLEET,
)

RELEASES = _history(
    "releases",
    "release of an endpoint",
    ("endpoint_id", "release_id"),
    *columns.RELEASE,
    _LAST_READ_AT,
    subject=Subject.FLEET,
)

WORKERS = _history(
    "workers",
    "worker, with its last known placement",
    ("worker_id",),
    WORKER_ID,
    ENDPOINT_ID,
    *columns.PLACEMENT,
    Column("gpu_pool", TEXT, "The card's pool in the latest catalog that lists it."),
    Column("first_seen_at", INSTANT, "The first poll that listed it."),
    Column("last_seen_at", INSTANT, "The last poll that listed it."),
    subject=Subject.FLEET,
)

WORKER_APPEARANCES = _history(
    "worker_appearances",
    "worker and unbroken run of polls that list it",
    ("endpoint_id", "worker_id", "first_seen_at"),
    ENDPOINT_ID,
    WORKER_ID,
    Column("absent_at", INSTANT, "The poll before the run. Null if the worker was there at the first poll."),
    *_RUN,
    Column("gone_at", INSTANT, "The poll after the run. Null if there has been none."),
    _N_POLLS,
    partition_by="first_seen_at",
    by_group=dict.fromkeys(("silver.worker_appearances", "silver.worker_day_runs"), "worker_id"),
    # A day's polls also end the runs of the polled day before, and begin those of the next.
    look_ups={
        "silver.listing_days": """
            select worker_id from silver.worker_day_runs as runs
            semi join (
                select changed.endpoint_id, coalesce(days.first_poll_at, changed.first_poll_at) as since
                from changed
                asof left join silver.listing_days as days
                    on changed.endpoint_id = days.endpoint_id
                    and day_of(changed.first_poll_at) > days.first_poll_at
            ) as polled on runs.endpoint_id = polled.endpoint_id and first_seen_at >= day_of(since)
        """
    },
)

JOB_COUNTS = _history(
    "job_counts",
    "endpoint and pair of consecutive rows of `silver.counter_sightings`, so about one an hour",
    ("endpoint_id", "observed_at"),
    ENDPOINT_ID,
    Column("previous_at", INSTANT, "The earlier reading."),
    OBSERVED_AT.described("The later reading."),
    *(column.described(f"{column.meaning[:-1]} between the two.") for column in columns.JOB_COUNTERS),
    Column("is_reset", BOOLEAN, "True if the counters started again from 0, so the counts are lower bounds."),
    checks=(
        Check(
            "counts_are_not_negative",
            "No counter moves backwards.",
            "select * from silver.job_counts where least(n_completed, n_failed, n_retried) < 0",
        ),
    ),
    partition_by="observed_at",
    by_group={"silver.job_counts": "hour_of(observed_at)"},
    look_ups={
        "silver.counter_sightings": "select hour_of(observed_at) from changed union all "
        "select hour_of(observed_at) from silver.counter_sightings "
        "where observed_at > (select min(observed_at) from changed)"
    },
    # From each endpoint's last earlier sighting that cannot be a late one.
    look_back={
        "silver.counter_sightings": f"""
            observed_at >= coalesce((
                select max(observed_at) from silver.counter_sightings as earlier
                where earlier.endpoint_id = selected.endpoint_id and observed_at < {FIRST_CHANGED}
                    and seconds_between(day_of(observed_at), observed_at) > 5
            ), '-infinity')
        """
    },
)

ENDPOINT_METRICS = _history(
    "endpoint_metrics",
    "endpoint and hour that the provider has metrics for",
    ("endpoint_id", "hour"),
    ENDPOINT_ID,
    HOUR,
    *columns.METRICS,
    _LAST_READ_AT,
    by_day={"silver.metric_readings": "bucket_at", "silver.endpoint_metrics": "hour"},
    subject=Subject.FLEET,
)

BILLING = _history(
    "billing",
    "endpoint and billed hour",
    ("endpoint_id", "hour"),
    ENDPOINT_ID,
    HOUR,
    *columns.AMOUNTS,
    _LAST_READ_AT,
    by_day={"silver.billing_readings": "hour", "silver.billing": "hour"},
    subject=Subject.FLEET,
)
