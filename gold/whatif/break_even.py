"""The traffic at which workers that are always on cost no more than scaling to zero."""

from dataclasses import replace
from math import sqrt

import numpy as np

from gold.whatif.evaluation import HOURS_PER_MONTH, Scenario, figures
from gold.whatif.policies import Policy

MIN_ARRIVALS_FOR_A_SHAPE = 50
_MAX_ARRIVALS = 4000
# At one price, scaling to zero can approach the cost of a standing worker without ever passing it.
_AS_GOOD_AS = 0.99
_BISECTIONS = 6


def for_lone_requests(scenario: Scenario, standing: Policy, scaled: Policy) -> float | None:
    """Requests an hour, if each pays for a full boot, a first job and the idle timeout."""
    timings = scenario.timings
    work_s = float(timings.execution_s.mean()) + timings.first_job_excess_s
    billed_s = float(timings.boot_s.mean()) + work_s + (scaled.idle_timeout_s or 0)
    usd_per_request = billed_s * scenario.usd_per_hour / 3600
    if not usd_per_request:
        return None
    return round(standing.min_workers * scenario.price(standing) / usd_per_request, 6)


def for_this_shape(scenario: Scenario, standing: Policy, scaled: Policy) -> float | None:
    """Requests an hour, with these arrivals sped up or slowed down. Null if the workers fill up first."""
    sample = replace(scenario.latest(_MAX_ARRIVALS), min_replayed=_MAX_ARRIVALS)
    n, period_s = len(sample.arrivals_s), sample.period_s
    lone = for_lone_requests(scenario, standing, scaled)
    if n < MIN_ARRIVALS_FOR_A_SHAPE or not period_s or not lone:
        return None
    floor_usd = standing.min_workers * scenario.price(standing) * HOURS_PER_MONTH

    def has_broken_even(per_hour: float) -> bool:
        factor = n * 3600 / per_hour / period_s
        paced = replace(sample, arrivals_s=sample.arrivals_s * factor, observed_s=sample.observed_s * factor)
        scaled_usd = figures(paced, [scaled])[0]["cost_per_month_usd"]
        if scaled_usd < _AS_GOOD_AS * floor_usd:
            return False
        return bool(scaled_usd >= _AS_GOOD_AS * figures(paced, [standing])[0]["cost_per_month_usd"])

    slots = standing.max_workers * standing.concurrency
    full_per_hour = slots * 3600 / max(float(np.mean(sample.timings.execution_s)), 0.001)
    # Sharing a start only saves, so the answer is not far below that for lone requests.
    low, high = lone / 2, min(lone, full_per_hour)
    while not has_broken_even(high):
        if high >= full_per_hour:
            return None
        low, high = high, min(2 * high, full_per_hour)
    low = min(low, high)
    for _ in range(_BISECTIONS):
        middle = sqrt(low * high)
        low, high = (low, middle) if has_broken_even(middle) else (middle, high)
    return float(f"{high:.3g}")
