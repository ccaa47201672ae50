"""Filters a build to one endpoint or a span of time, by working out gold again from those rows of silver."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from tempfile import TemporaryDirectory

import polars as pl
from polars import col

from bronze.errors import MisuseError
from bronze.lake import Lake
from gold.comparison.selection import period_ends
from pipelines.lake import catalog
from pipelines.lake.derive import Deriver
from pipelines.lake.manifest import Files
from pipelines.lake.parquet import file_key, write_frame
from pipelines.lake.reader import Snapshot
from silver.contract import Extract

# The column that dates each row of a silver table that gold reads.
DATED_BY = {
    "silver.billing": "hour",
    "silver.boots": "started_at",
    "silver.containers": "created_at",
    "silver.counter_sightings": "observed_at",
    "silver.endpoint_metrics": "hour",
    "silver.health_snapshots": "observed_at",
    "silver.job_counts": "observed_at",
    "silver.labelled_batches": "recorded_at",
    "silver.labelled_sweep_runs": "ran_at",
    "silver.listing_days": "last_poll_at",
    "silver.pod_objects": "observed_at",
    "silver.pods": "last_seen_at",
    "silver.probes": "recorded_at",
    "silver.requests": "submitted_at",
    "silver.starts": "began_at",
    "silver.timed_jobs": "began_at",
    "silver.worker_appearances": "first_seen_at",
    "silver.worker_day_runs": "first_seen_at",
}
# These stay in force after their time, so only the later ones go.
IN_FORCE_FROM = {"silver.endpoint_configs": "valid_from", "silver.releases": "released_at"}
_OF_REQUESTS = ("silver.billable_time", "silver.request_phases")
_OF_NO_ENDPOINT = ("silver.labelled_batches", "silver.labelled_startup_benchmarks")
_ENDPOINTS = """
    select endpoint_id, arg_max(endpoint_name, valid_from) as endpoint_name
    from (
        select endpoint_id, endpoint_name, valid_from from silver.endpoint_configs
        union all by name select distinct endpoint_id from silver.requests
        union all by name select distinct endpoint_id from silver.starts
        union all by name select distinct endpoint_id from silver.billing
    )
    where endpoint_id is not null group by endpoint_id order by endpoint_id
"""
_MOST_LISTED = 12


@dataclass(frozen=True)
class Narrowing:
    # An id or a name.
    endpoint: str | None = None
    since: datetime | None = None
    # The first instant that is left out.
    until: datetime | None = None

    def __bool__(self) -> bool:
        return bool(self.endpoint or self.since or self.until)

    def __str__(self) -> str:
        ends = (("from", self.since), ("up to", self.until))
        times = " ".join(f"{word} {at:%Y-%m-%d %H:%M} UTC" for word, at in ends if at)
        return ", ".join(filter(None, [self.endpoint and f"endpoint {self.endpoint}", times]))


def narrowing_of(endpoint: str | None, since: str | None, until: str | None) -> Narrowing:
    start, end = period_ends(since, until)
    if start and end and start >= end:
        raise MisuseError(f"--since {since} is not before --until {until}")
    return Narrowing(endpoint, start, end)


@contextmanager
def narrowed(snapshot: Snapshot, wanted: Narrowing, names: Collection[str]) -> Iterator[Snapshot]:
    """A snapshot with these gold tables, in a temporary folder. The lake is left as it is."""
    endpoint_id = wanted.endpoint and _endpoint_id(snapshot, wanted.endpoint)
    with TemporaryDirectory() as folder:
        lake, built = Lake.at(folder), dict[str, Files]()
        deriver = Deriver(lake.storage, snapshot.manifest.is_simulated, previous=None)

        def ensure(name: str) -> None:
            table = catalog.tables()[name]
            if name in built:
                return
            if table.layer == "silver" or isinstance(table.step, Extract):
                key, rows = file_key(table, "narrowed"), _rows(snapshot, name, endpoint_id, wanted)
                built[name] = {key: write_frame(lake.storage, key, rows.collect())}
                return
            for source in table.inputs:
                ensure(source)
            built.update(deriver.run(table.step, built))

        for name in names:
            ensure(name)
        yield Snapshot(lake, replace(snapshot.manifest, tables=built, checksums={}))


def _endpoint_id(snapshot: Snapshot, given: str) -> str:
    names = dict(snapshot.query(_ENDPOINTS).rows())
    meant = [given] if given in names else [id_ for id_, name in names.items() if name == given]
    if len(meant) != 1:
        known = [
            f"{id_} ({name})" if name else id_ for id_, name in names.items() if not meant or id_ in meant
        ]
        listed = ", ".join(known[:_MOST_LISTED] + ["…"] * (len(known) > _MOST_LISTED)) or "none"
        fault = "several endpoints named" if meant else "no endpoint"
        raise MisuseError(f"the lake has {fault} '{given}'; it has {listed}")
    return str(meant[0])


def _rows(snapshot: Snapshot, name: str, endpoint_id: str | None, wanted: Narrowing) -> pl.LazyFrame:
    rows = snapshot.scan(name)
    columns = rows.collect_schema()
    if name in _OF_REQUESTS:
        return rows.join(_rows(snapshot, "silver.requests", endpoint_id, wanted), "request_id", "semi")
    if endpoint_id and name in _OF_NO_ENDPOINT:
        return rows.clear()
    if endpoint_id and "endpoint_id" in columns:
        rows = rows.filter(endpoint_id=endpoint_id)
    if wanted.since and name in DATED_BY:
        rows = rows.filter(col(DATED_BY[name]) >= wanted.since)
    if wanted.until and (column := (DATED_BY | IN_FORCE_FROM).get(name)):
        rows = rows.filter(col(column) < wanted.until)
        # A bill that was read later must not stretch the span over which its cost is spread.
        if "observed_at" in columns:
            rows = rows.with_columns(col("observed_at").clip(upper_bound=wanted.until))
    return rows
