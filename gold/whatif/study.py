"""A question about policies, answered on each pool: the one path of both the command and the gold table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gold.whatif import break_even, search
from gold.whatif.evaluation import Scenario, evaluate
from gold.whatif.match import Match, match
from gold.whatif.measured import Endpoint, Pool
from gold.whatif.policies import IDLE_TIMEOUTS_S, MAX_WORKERS, QUEUE_DELAY_S, Policy, policies
from gold.whatif.timings import Seconds, Timings


@dataclass(frozen=True)
class Question:
    """Whatever is left out comes from the endpoint, or else from the defaults."""

    idle_timeouts_s: Sequence[float] = ()
    max_workers: Sequence[int] = ()
    min_workers: Sequence[int] = ()
    pod_prices: Sequence[float] = ()
    concurrency: int | None = None
    queue_delay_s: float | None = None
    boot_s: float | None = None
    execution_s: float | None = None
    usd_per_hour: float | None = None
    has_flashboot: bool | None = None
    seed: int = 0
    # The account's, for all its endpoints together.
    quota: int | None = None
    # Asks for the shortest wait at this cost a month.
    cost_under_usd: float | None = None

    def policies(self, endpoint: Endpoint | None) -> list[Policy]:
        base = self._base(endpoint)
        return policies(
            self.idle_timeouts_s or sorted({*IDLE_TIMEOUTS_S, base.idle_timeout_s or IDLE_TIMEOUTS_S[0]}),
            self.max_workers
            or [max([min(base.max_workers, self.room(endpoint) or base.max_workers), *self.min_workers])],
            self.min_workers,
            self.pod_prices,
            concurrency=base.concurrency,
            queue_delay_s=base.queue_delay_s,
        )

    def _base(self, endpoint: Endpoint | None) -> Policy:
        own = endpoint and (endpoint.today or endpoint)
        usual_delay_s = 0.0 if endpoint and endpoint.scales_at_once else QUEUE_DELAY_S
        return Policy(
            own.idle_timeout_s if own else None,
            (own.min_workers or 0) if own else 0,
            (own.max_workers if own else None) or MAX_WORKERS,
            self.concurrency or (endpoint.concurrency if endpoint else 1),
            usual_delay_s if self.queue_delay_s is None else self.queue_delay_s,
        )

    def today(self, endpoint: Endpoint | None) -> Policy | None:
        if not (endpoint and endpoint.today):
            return None
        base = self._base(endpoint)
        return replace(base, idle_timeout_s=None) if base.min_workers == base.max_workers else base

    def room(self, endpoint: Endpoint | None) -> int | None:
        """The most workers that the quota leaves this endpoint. Null where the quota is unknown."""
        quota = self.quota or (endpoint.quota if endpoint else None)
        return quota and max(1, quota - (endpoint.n_others_workers if endpoint else 0))

    def space(self, endpoint: Endpoint | None) -> search.Space:
        """What to search: the values given for a setting, or else all that it can have."""
        base = self._base(endpoint)
        most = self.room(endpoint) or max([search.MOST_WORKERS, base.max_workers, *self.min_workers])
        counts = {*search.worker_counts(most), min(most, base.max_workers)}
        timeouts_s = {*search.IDLE_TIMEOUTS_S, base.idle_timeout_s or IDLE_TIMEOUTS_S[0]}
        return search.Space(
            base,
            sorted(self.idle_timeouts_s or timeouts_s),
            sorted(self.min_workers or {0, *counts}),
            sorted(self.max_workers or {*counts, *(n for n in self.min_workers if 0 < n <= most)}),
        )

    def match(self, endpoint: Endpoint, max_arrivals: int) -> Match | None:
        """Of the measurements, so what the question only supposes is left out."""
        pool = endpoint.pools[0]
        needed = {name: getattr(self, name) for name in Question().missing(pool)}
        measured = Question(
            concurrency=self.concurrency, queue_delay_s=self.queue_delay_s, seed=self.seed, **needed
        )
        if not (today := measured.today(endpoint)) or endpoint.is_probe_traffic or measured.missing(pool):
            return None
        scenario = replace(measured.scenario(endpoint.arrivals_s, endpoint, pool), min_replayed=2000)
        return match(endpoint, scenario, today, max_arrivals)

    def context(self, endpoint: Endpoint | None, fit: Match | None) -> dict[str, Any]:
        """The columns that all of an answer's rows share."""
        return {
            "most_workers": self.room(endpoint),
            "inferred_settings": list(endpoint.today.inferred) if endpoint and endpoint.today else None,
            "replay_match": fit and fit.verdict,
            "replay_check": fit and fit.text,
        }

    def missing(self, pool: Pool | None) -> list[str]:
        """The fields that neither the question nor the pool's measurements fill."""
        is_known = {
            "boot_s": pool and len(pool.boot_s),
            "execution_s": pool and len(pool.execution_s),
            "usd_per_hour": pool and pool.usd_per_hour,
        }
        return [name for name, known in is_known.items() if not known and getattr(self, name) is None]

    def uses_flashboot(self, endpoint: Endpoint | None) -> bool:
        return bool(endpoint and endpoint.has_flashboot) if self.has_flashboot is None else self.has_flashboot

    def scenario(self, arrivals_s: Seconds, endpoint: Endpoint | None, pool: Pool | None) -> Scenario:
        """Nothing may be `missing`."""
        timings = Timings(np.zeros(1), np.full(1, self.boot_s or 0.0), np.full(1, self.execution_s or 0.0))
        n_measured = None
        if pool and self.boot_s is None:
            timings = replace(timings, placement_s=pool.placement_s, boot_s=pool.boot_s)
            n_measured = len(pool.boot_s)
        if pool and self.execution_s is None:
            timings = replace(timings, execution_s=pool.execution_s)
        if pool and None in (self.boot_s, self.execution_s):
            timings = replace(timings, first_job_excess_s=pool.first_job_excess_s)
        if pool and self.uses_flashboot(endpoint):
            timings = replace(timings, flashboot=pool.flashboot)
        price = self.usd_per_hour or (pool and pool.usd_per_hour) or 0.0
        observed_s = endpoint.observed_s if endpoint and arrivals_s is endpoint.arrivals_s else 0.0
        return Scenario(arrivals_s, timings, price, n_measured, self.seed, observed_s=observed_s)


def answer(
    scenario: Scenario,
    compared: Sequence[Policy],
    endpoint: Endpoint | None,
    pool: Pool | None,
    max_for_ranges: int = 25_000,
) -> list[dict[str, Any]]:
    rows = evaluate(scenario, compared, max_for_ranges)
    scaled = baseline(compared)
    for row, policy in zip(rows, compared, strict=True):
        row["is_cost_upper_bound"] = bool(scenario.n_boots_measured and pool and pool.n_unsplit)
        row["first_job_excess_s"] = scenario.timings.first_job_excess_s
        if scaled and policy.min_workers:
            row["break_even_requests_per_hour"] = break_even.for_lone_requests(scenario, policy, scaled)
        if endpoint and pool:
            row |= endpoint.workload | {
                "endpoint_id": endpoint.endpoint_id,
                "provider": pool.provider,
                "gpu_pool": pool.gpu_pool,
                "is_from_metrics": endpoint.is_from_metrics,
                "is_current": pool is endpoint.pools[0] and _is_current(policy, endpoint),
            }
    return rows


def baseline(compared: Sequence[Policy]) -> Policy | None:
    """The way of scaling to zero that standing workers have to beat."""
    return next((policy for policy in compared if not policy.min_workers), None)


def cheapest(rows: Sequence[dict[str, Any]], p95_under_s: float) -> dict[str, Any] | None:
    meeting = [row for row in rows if row["wait_p95_s"] < p95_under_s]
    return min(
        meeting,
        key=lambda row: (row["cost_per_month_usd"] or 0, row["cost_usd"], row["wait_p95_s"]),
        default=None,
    )


def _is_current(policy: Policy, endpoint: Endpoint) -> bool:
    own = endpoint.today or endpoint
    return (
        policy.kind != "pod"
        and (policy.min_workers, policy.max_workers) == (own.min_workers, own.max_workers)
        and policy.idle_timeout_s in (None, own.idle_timeout_s)
    )
