"""Freshness: brings a lake's tables up to date, and reads when its data was last observed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bronze.kubernetes.capture import WATCH
from bronze.kubernetes.objects import PRESENT
from bronze.lake import Lake
from pipelines.lake.build_result import build_and_summarise
from pipelines.lake.catalog import code_version
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import Snapshot
from pipelines.lake.refresh import land_settings
from pipelines.settings import Settings

Builder = Callable[[Lake, Settings], object]

# A poll's readings carry the name of the command that made them as their file.
_OBSERVED = f"""
    select
        max(observed_at) filter (source_file = 'watch') as watched_at,
        max(observed_at) filter (source_file in ('watch', 'poll')) as polled_at,
        (select max(observed_at) from silver.pod_objects where kind = '{PRESENT}' and source_file = '{WATCH}')
            as cluster_watched_at,
        (select max(observed_at) from silver.pod_objects) as cluster_polled_at,
        greatest(
            (select max(observed_at) from silver.pod_objects),
            max(observed_at),
            (select max(submitted_at) from silver.requests),
            (select max(began_at) from silver.starts),
            (select max(period_to) from gold.endpoint_periods)
        ) as latest_at
    from silver.endpoint_snapshots
"""


@dataclass(frozen=True)
class Observed:
    watched_at: datetime | None
    polled_at: datetime | None
    latest_at: datetime | None
    cluster_watched_at: datetime | None = None
    cluster_polled_at: datetime | None = None


def bring_up_to_date(lake: Lake, settings: Settings, build: Builder = build_and_summarise) -> None:
    """Writes nothing where the tables are current, and makes no lake where there is none."""
    if lake.exists():
        land_settings(lake, settings)
        built = read_manifest(lake.storage)
        if not built or (built.ledger_length, built.code_version) != (len(lake.ledger), code_version()):
            build(lake, settings)


def last_observed(snapshot: Snapshot) -> Observed:
    return Observed(**snapshot.query(_OBSERVED).row(0, named=True))
