"""What a replay knows of an endpoint: its arrivals, its settings, and its timings on each GPU pool."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from gold.endpoint_periods import PERIODS
from gold.whatif.shift import Shift
from gold.whatif.timings import FlashBoot, Seconds
from gold.whatif.today import Today
from silver.providers import DEFAULT


@dataclass(frozen=True, eq=False)
class Pool:
    """One workload on one GPU pool."""

    gpu_pool: str | None
    usd_per_hour: float | None
    placement_s: Seconds
    boot_s: Seconds
    execution_s: Seconds
    flashboot: FlashBoot | None
    n_forced: int
    # Boots whose container start is unknown, so that the whole wait is taken as billed.
    n_unsplit: int
    # Boots from logs with no request, which do not show the wait for a host.
    n_from_logs: int
    n_abandoned: int
    provider: str = DEFAULT.provider
    # Taken out of `execution_s`.
    first_job_excess_s: float = 0.0
    # Boots timed by the provider's metrics, which leave out placement.
    n_from_metrics: int = 0
    # Where boots changed in length. Earlier ones are left out.
    shift: Shift | None = None


@dataclass(frozen=True, eq=False)
class Endpoint:
    endpoint_id: str | None
    workload: dict[str, str | None]
    arrivals_s: Seconds
    is_probe_traffic: bool
    # The pool that it last ran on comes first.
    pools: list[Pool]
    has_flashboot: bool
    # Its settings, where known.
    idle_timeout_s: float | None
    min_workers: int | None
    max_workers: int | None
    scales_at_once: bool
    concurrency: int
    today: Today | None = None
    first_arrival_at: datetime | None = None
    # True where the arrivals are hourly counts, spread at random.
    is_from_metrics: bool = False
    # Its rows of gold.endpoint_summary.
    summaries: list[dict[str, Any]] = field(default_factory=list)
    # The account's quota of workers, where known, and how much of it other endpoints take.
    quota: int | None = None
    n_others_workers: int = 0

    def summary(self, period: str) -> dict[str, Any] | None:
        """The period's row of gold.endpoint_summary, if it is of the same traffic as the arrivals."""
        evidence = "metrics" if self.is_from_metrics else "requests"
        rows = (row for row in self.summaries if (row["period"], row["evidence"]) == (period, evidence))
        return next((row for row in rows if row["covered_from"] and not row["is_partial"]), None)

    @property
    def observed_s(self) -> float:
        rows = filter(None, map(self.summary, PERIODS))
        return max(((row["covered_to"] - row["covered_from"]).total_seconds() for row in rows), default=0.0)

    def within(self, period: str) -> "Endpoint | None":
        """With only the arrivals of a period of gold.endpoint_summary. None if it has none."""
        if not (row := self.summary(period)) or not self.first_arrival_at:
            return None
        from_s = (row["covered_from"] - self.first_arrival_at).total_seconds()
        if not len(kept_s := self.arrivals_s[self.arrivals_s >= from_s]):
            return None
        return replace(
            self,
            arrivals_s=kept_s - kept_s[0],
            first_arrival_at=self.first_arrival_at + timedelta(seconds=kept_s[0]),
            summaries=[
                one for one in self.summaries if PERIODS.index(one["period"]) <= PERIODS.index(period)
            ],
        )
