"""Each policy's cost and waits, with the range that the measurements leave open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import ceil
from typing import Any

import numpy as np

from gold.whatif.policies import Policy
from gold.whatif.replay import Outcome, replay
from gold.whatif.timings import Draws, Seconds, Timings, draw
from silver.providers import DEFAULT

HOURS_PER_MONTH = 730
SECONDS_PER_MONTH = HOURS_PER_MONTH * 3600
# Under this many boots there is no telling how far off they are.
MIN_BOOTS_FOR_A_RANGE = 3
_MAX_TURNS = 200
_RANGED = {
    "cost_per_month_usd": "cost_per_month_{}_usd",
    "wait_p95_s": "wait_p95_{}_s",
    "n_boots": "n_boots_{}",
}


@dataclass(frozen=True, eq=False)
class Scenario:
    # Ascending, from 0.
    arrivals_s: Seconds
    timings: Timings
    usd_per_hour: float
    # Null where the boot time was given.
    n_boots_measured: int | None = None
    seed: int = 0
    # Few arrivals are replayed in turns, with new draws, until this many have been, so that luck evens out.
    min_replayed: int = 20_000
    # How long the traffic was observed, quiet ends included, where that is known.
    observed_s: float = 0.0

    @property
    def period_s(self) -> float:
        """With a mean gap after the last arrival, so that three requests an hour apart are one an hour."""
        n = len(self.arrivals_s)
        return max(self.observed_s, float(self.arrivals_s[-1]) * n / max(1, n - 1))

    @cached_property
    def turns(self) -> list[Draws]:
        n = len(self.arrivals_s)
        n_turns = min(_MAX_TURNS, ceil(self.min_replayed / n)) if self.timings.is_random else 1
        return [draw(self.timings, n, self.seed, turn) for turn in range(max(1, n_turns))]

    def latest(self, n_arrivals: int) -> "Scenario":
        kept = self.arrivals_s[-n_arrivals:]
        is_whole = len(kept) == len(self.arrivals_s)
        return replace(self, arrivals_s=kept - kept[0], observed_s=self.observed_s * is_whole)

    def price(self, policy: Policy) -> float:
        return self.usd_per_hour if policy.pod_usd_per_hour is None else policy.pod_usd_per_hour


def n_in_last_day(arrivals_s: Seconds) -> int:
    """Less than a day may be all night or all peak, and is no ground for choosing a policy."""
    return min(len(arrivals_s), 1 + int((arrivals_s > arrivals_s[-1] - 86_400).sum()))


def evaluate(
    scenario: Scenario, policies: Sequence[Policy], max_for_ranges: int = 25_000
) -> list[dict[str, Any]]:
    """A row per policy. Ranges take four more replays, so long traffic lends only its latest arrivals."""
    rows = figures(scenario, policies)
    if (scenario.n_boots_measured or 0) < MIN_BOOTS_FOR_A_RANGE:
        return rows
    sample = scenario.latest(max_for_ranges)
    middles = rows if len(scenario.arrivals_s) <= max_for_ranges else figures(sample, policies)
    # Slow placement saves money, since more requests share each boot, so it moves apart from the rest.
    corners = (sample.timings.at_bound(*signs) for signs in product((-1, 1), repeat=2))
    ends = [figures(replace(sample, timings=timings), policies) for timings in corners]
    for row, middle, *bounds in zip(rows, middles, *ends, strict=True):
        for name, pattern in _RANGED.items():
            if middle[name] is not None:
                shifts = [0, *(bound[name] - middle[name] for bound in bounds)]
                row[pattern.format("low")] = round(max(0, row[name] + min(shifts)), 6)
                row[pattern.format("high")] = round(row[name] + max(shifts), 6)
    return rows


def figures(scenario: Scenario, policies: Sequence[Policy]) -> list[dict[str, Any]]:
    arrivals_s = scenario.arrivals_s.tolist()
    return [
        _row(scenario, policy, [replay(arrivals_s, draws, policy) for draws in scenario.turns])
        for policy in policies
    ]


def _row(scenario: Scenario, policy: Policy, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    n_requests, period_s = len(scenario.arrivals_s), scenario.period_s
    usd_per_s = scenario.price(policy) / 3600
    n_boots, n_resumes, n_cold, scaled_s, ended_s = np.mean(
        [
            (o.n_boots, o.n_resumes, o.n_cold, o.scaled_billed_s, DEFAULT.billed_s(o.ended_s))
            for o in outcomes
        ],
        axis=0,
    ).tolist()
    billed_s = scaled_s + policy.min_workers * ended_s
    waits_s = with_loading_s = np.array([outcome.waits_s for outcome in outcomes])
    p50_s, p95_s = np.quantile(waits_s, [0.5, 0.95]).tolist()
    loaded_p95_s = p95_s
    if scenario.timings.first_job_excess_s:
        with_loading_s = waits_s.copy()
        for turn_s, outcome in zip(with_loading_s, outcomes, strict=True):
            turn_s[list(outcome.loading_s)] += list(outcome.loading_s.values())
        loaded_p95_s = float(np.quantile(with_loading_s, 0.95))
    monthly_usd = load = None
    if period_s > 0:
        # Workers that outlive a short period would otherwise add up to more than the maximum.
        n_workers = min(policy.max_workers, policy.min_workers + scaled_s / period_s)
        monthly_usd = n_workers * SECONDS_PER_MONTH * usd_per_s
        work_s = n_requests * float(scenario.timings.execution_s.mean())
        load = work_s / (period_s * policy.max_workers * policy.concurrency)
    row = {
        "policy": policy.name,
        "kind": policy.kind,
        "idle_timeout_s": policy.idle_timeout_s,
        "min_workers": policy.min_workers,
        "max_workers": policy.max_workers,
        "concurrency": policy.concurrency,
        "usd_per_hour": scenario.price(policy),
        "n_requests": n_requests,
        "period_s": period_s,
        "n_boots": round(n_boots),
        "n_resumes": round(n_resumes),
        "cold_start_share": n_cold / n_requests,
        "wait_p50_s": p50_s,
        "wait_p95_s": p95_s,
        "wait_mean_s": float(waits_s.mean()),
        "wait_with_loading_p95_s": loaded_p95_s,
        "wait_with_loading_mean_s": float(with_loading_s.mean()),
        "billed_s": billed_s,
        "cost_usd": billed_s * usd_per_s,
        "cost_per_job_usd": billed_s * usd_per_s / n_requests,
        "cost_per_month_usd": monthly_usd,
        "load": load,
        "n_boots_measured": scenario.n_boots_measured,
    }
    # Ten digits drop the noise of binary fractions and nothing else.
    return {
        name: float(f"{value:.10g}") if isinstance(value, float) else value for name, value in row.items()
    }
