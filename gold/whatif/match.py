"""Checks the replay: today's policy, replayed, against what gold.endpoint_summary says happened."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

from gold.whatif.evaluation import SECONDS_PER_MONTH, Scenario, figures
from gold.whatif.measured import Endpoint
from gold.whatif.policies import Policy
from gold.whatif.timings import Seconds

GOOD, POOR, UNCHECKED = "good", "poor", "unchecked"
TOLERANCE = 0.25
MIN_REQUESTS = 20
# A change is dated only to the day, so a period may begin a little before it.
_SHARE_SINCE_THE_CHANGE = 0.9
_NEGLIGIBLE_S = 2
# Less may be all night or all peak.
_NEARLY_A_DAY_S = 0.9 * 86_400
_TOO_LITTLE = (
    f"The replay is unchecked: it takes a day of traffic under today's policy, with {MIN_REQUESTS} requests."
)
_PERIODS = {
    "all": "all the traffic",
    "30d": "the last 30 days",
    "7d": "the last 7 days",
    "24h": "the last 24 hours",
}


@dataclass(frozen=True)
class Match:
    verdict: str
    text: str


def match(endpoint: Endpoint, scenario: Scenario, policy: Policy, max_arrivals: int) -> Match:
    """`scenario` holds the endpoint's own arrivals and timings, and `policy` is today's."""
    periods = _periods_under_todays_policy(endpoint)
    if not periods:
        return Match(UNCHECKED, _TOO_LITTLE)
    happened, arrivals_s = next((p for p in periods if len(p[1]) <= max_arrivals), periods[-1])
    n_requests, n_replayed = len(arrivals_s), min(len(arrivals_s), max_arrivals)
    sample = replace(scenario, arrivals_s=arrivals_s, observed_s=0).latest(max_arrivals)
    [row] = figures(sample, [policy])
    scale = n_requests / n_replayed
    # Each figure's wording, its replayed and true values, and the difference that chance alone may make.
    wait = "p95" if happened["wait_p95_s"] is not None else "mean"
    pairs = [
        (
            f"{wait} wait {{:,.1f}} s against {{:,.1f}} s",
            row[f"wait_{wait}_s"],
            happened[f"wait_{wait}_s"],
            _NEGLIGIBLE_S,
        ),
        (
            "{:,.0f} boots against {:,.0f}",
            row["n_boots"] * scale,
            happened["n_boots"],
            2 * sqrt(happened["n_boots"] or 0) + 1,
        ),
    ]
    span_s = (happened["covered_to"] - happened["covered_from"]).total_seconds()
    # Only a bill has always-on workers in it.
    if span_s and (happened["cost_basis"] == "billed" or not policy.min_workers):
        standing_s = policy.min_workers * SECONDS_PER_MONTH
        scaled_s = max(0, row["billed_s"] - policy.min_workers * float(sample.arrivals_s[-1])) * scale
        usd = (standing_s + scaled_s * SECONDS_PER_MONTH / span_s) * scenario.usd_per_hour / 3600
        wording = f"${{:,.0f}} a month against ${{:,.0f}} ({happened['cost_basis']})"
        pairs.append((wording, usd, happened["cost_usd_per_month"], 1))
    pairs = [pair for pair in pairs if pair[2] is not None]
    if not pairs:
        return Match(
            UNCHECKED, "The replay is unchecked: the lake has no wait, boot or cost to compare it with."
        )
    is_poor = any(abs(replayed - true) > max(TOLERANCE * true, slack) for _, replayed, true, slack in pairs)
    if not is_poor and span_s < _NEARLY_A_DAY_S:
        return Match(UNCHECKED, _TOO_LITTLE)
    figures_text = ", ".join(wording.format(replayed, true) for wording, replayed, true, _ in pairs)
    return Match(
        POOR if is_poor else GOOD,
        f"Replaying today's policy over {_PERIODS[happened['period']]} matches what happened "
        f"{'poorly' if is_poor else 'well'}: {figures_text}.",
    )


def _periods_under_todays_policy(endpoint: Endpoint) -> list[tuple[dict[str, Any], Seconds]]:
    """The summary's rows with their arrivals, the longest first."""
    first_at, shift = endpoint.first_arrival_at, endpoint.pools[0].shift
    changes = [endpoint.today.since if endpoint.today else None, shift.at if shift else None]
    since = max(filter(None, changes), default=None)
    if first_at is None:
        return []
    changed_s = (since - first_at).total_seconds() if since else 0
    found = []
    for row in filter(None, map(endpoint.summary, _PERIODS)):
        arrivals_s = endpoint.arrivals_s[
            endpoint.arrivals_s >= (row["covered_from"] - first_at).total_seconds()
        ]
        if len(arrivals_s) >= MIN_REQUESTS and (arrivals_s >= changed_s).mean() >= _SHARE_SINCE_THE_CHANGE:
            found.append((row, arrivals_s - arrivals_s[0]))
    return found
