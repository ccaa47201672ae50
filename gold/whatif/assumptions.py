"""What a replay took for granted, and where its inputs are too thin to lean on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gold.whatif.evaluation import HOURS_PER_MONTH, Scenario
from gold.whatif.measured import Pool
from gold.whatif.policies import Policy
from gold.whatif.timings import STOPPED_EDGES_S
from silver.providers import DEFAULT

ENOUGH_BOOTS = 10
# From here, 19 samples in 20 hold a boot beyond the true p95.
ENOUGH_FOR_THE_TAIL = 59
FROM_METRICS = (
    "The arrivals are the provider's hourly counts, spread at random within each hour. Real bursts queue "
    "for longer, and share more boots."
)
_FIRST_QUOTA = 5
_DAY_S = 86_400


def of_model(policy: Policy) -> list[str]:
    return [
        f"Queue: first come, first served, {policy.concurrency} at a time on a worker, with no pickup delay. "
        f"The first worker starts at once, another when a request has waited {policy.queue_delay_s:g} s.",
        "Billing: from container start to the end of the idle timeout, by the second, rounded up. Workers "
        "that are always on begin ready. Disk, spare workers and failed starts are left out.",
        f"A month is {HOURS_PER_MONTH} hours of such traffic.",
    ]


def of_inferred(inferred: Sequence[str]) -> list[str]:
    ways = {
        "idle_timeout_s": "its idle timeout from how long workers stayed up",
        "max_workers": "its max workers from the most that were busy at once",
        "min_workers": "its always-on workers from those that never stopped",
    }
    found = ", and ".join(ways[name] for name in inferred)
    return [f"Today's policy is inferred from the traffic: {found}."] * bool(found)


def of_quota(n_workers: int) -> list[str]:
    """For a policy with this maximum, where the account's quota is unknown."""
    text = (
        f"Check that the account's quota has room for {n_workers} workers: "
        f"a new account has {_FIRST_QUOTA} for all its endpoints."
    )
    return [text] * (n_workers > _FIRST_QUOTA)


def of_timings(scenario: Scenario, *, wants_flashboot: bool) -> str:
    timings = scenario.timings
    boots = f"boots of {timings.boot_s[0]:g} s, as given, all billed"
    if scenario.n_boots_measured:
        typical = f"median {np.median(timings.boot_s):.0f} s billed"
        if timings.placement_s.any():
            typical += f", after {np.median(timings.placement_s):.0f} s of placement"
        boots = f"{scenario.n_boots_measured:,} measured boots ({typical})"
    flashboot = "no FlashBoot"
    if timings.flashboot:
        spans = [*(f"to {edge:g} s" for edge in STOPPED_EDGES_S), "beyond"]
        # Pooled spans share their figures, and are named by the last.
        ends = dict(
            zip(zip(timings.flashboot.hit_rates, timings.flashboot.n_starts, strict=True), spans, strict=True)
        )
        rates = (f"{rate:.0%} of {n} {span}" for (rate, n), span in ends.items() if n)
        flashboot = f"FlashBoot hits by time since the worker stopped: {', '.join(rates)}"
    elif wants_flashboot:
        flashboot = "FlashBoot never hits, since no resume was measured"
    work = f"{timings.execution_s.mean():.3g} s of work a request"
    if timings.first_job_excess_s:
        work += f", and {timings.first_job_excess_s:.3g} s more in the first job after each boot"
    return f"${scenario.usd_per_hour:g}/h; {boots}; {work}; {flashboot}."


def of_shift(pool: Pool) -> list[str]:
    if not pool.shift:
        return []
    return [
        f"The median boot went from {pool.shift.earlier_median_s:.0f} s to {np.median(pool.boot_s):.0f} s at "
        f"about {pool.shift.at:%Y-%m-%d %H:%M} UTC, so only the boots since then are replayed."
    ]


def doubts_about_boots(scenario: Scenario, pool: Pool) -> list[str]:
    n = scenario.n_boots_measured
    foreign = f"{pool.provider}'s scaling and billing rules are unknown, so {DEFAULT.title}'s stand in."
    if not n:
        return [foreign] * (pool.provider != DEFAULT.provider)
    doubts = {
        foreign: pool.provider != DEFAULT.provider,
        f"too few boots were measured ({n}; {ENOUGH_BOOTS} give a first idea), so the slow ones that set "
        "the p95 are probably missing.": n < ENOUGH_BOOTS,
        f"no replayed boot is slower than the slowest of the {n} measured, so the p95 may lie above its "
        "range.": ENOUGH_BOOTS <= n < ENOUGH_FOR_THE_TAIL,
        f"{pool.n_unsplit} of {n} boots have no container start, so their placement counts as billed and "
        "the cost is an upper bound.": pool.n_unsplit,
        f"{pool.n_forced} of {n} boots were forced onto a new worker, which is slower than a start on a "
        "kept one.": pool.n_forced,
        f"{pool.n_from_logs} of {n} boots come from logs alone, which do not show the wait for a host.": (
            pool.n_from_logs
        ),
        "the provider's metrics time the boots, and leave out the wait for a host.": pool.n_from_metrics,
        f"waits that the sender gave up on ({pool.n_abandoned}) are left out, so the true tail is longer.": (
            pool.n_abandoned
        ),
    }
    return [doubt for doubt, holds in doubts.items() if holds]


def doubts_about_traffic(rows: Sequence[dict[str, Any]]) -> list[str]:
    period_s = rows[0]["period_s"]
    doubts = []
    if not period_s:
        doubts.append("the arrivals span no time, so there is no cost per month.")
    elif period_s < _DAY_S:
        doubts.append(f"the month is scaled up from only {period_s / 3600:.2g} h of traffic.")
    if full := list(dict.fromkeys(row["policy"] for row in rows if (row["load"] or 0) >= 1)):
        doubts.append(
            f"the workers cannot keep up under '{full[0]}'{f' and {len(full) - 1} more' * (len(full) > 1)}: "
            "waits grow for as long as the traffic lasts. Raise --max-workers or --concurrency."
        )
    return doubts
