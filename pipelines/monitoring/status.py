"""`coldstart status`: each endpoint's wait, main cause, cost and first remedy."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from bronze.errors import MisuseError
from bronze.lake import Lake
from dashboards.breaches import sentence
from dashboards.endpoints import summaries_query
from gold.breaches import BREACHES
from gold.endpoint_periods import PERIODS
from pipelines.lake.browsing import state_notes
from pipelines.lake.build_result import build_and_summarise
from pipelines.lake.reader import Snapshot, read_consistently
from pipelines.monitoring.freshness import Builder, bring_up_to_date
from pipelines.safe_text import safe_text
from pipelines.settings import Settings
from silver.export import to_json


@dataclass(frozen=True)
class Status:
    period: str
    # The period's end. None where no record has a time.
    as_of: datetime | None
    # Rows of gold.endpoint_summary with their first remedy, the longest wait first.
    endpoints: pl.DataFrame
    # A sentence for each row of gold.breaches.
    breaches: list[str]
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return {
            "period": self.period,
            "as_of": self.as_of and self.as_of.isoformat(),
            "endpoints": json.loads(to_json(self.endpoints)),
            "breaches": self.breaches,
            "notes": self.notes,
        }


def status(lake: Lake, settings: Settings, period: str, build: Builder = build_and_summarise) -> Status:
    if period not in PERIODS:
        raise MisuseError(f"the period must be one of {', '.join(PERIODS)}")
    bring_up_to_date(lake, settings, build)

    def read(snapshot: Snapshot) -> Status:
        endpoints = snapshot.query(summaries_query(period))
        breaches = snapshot.table(BREACHES.name).sort("state", maintain_order=True).to_dicts()
        as_of = endpoints["period_to"][0] if endpoints.height else None
        return Status(period, as_of, endpoints, [safe_text(sentence(b)) for b in breaches], state_notes(lake))

    return read_consistently(lake, read)
