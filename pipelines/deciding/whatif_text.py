"""The policies as a table for people, and what follows from it."""

from typing import Any

import polars as pl

from gold.whatif.assumptions import of_quota
from gold.whatif.break_even import MIN_ARRIVALS_FOR_A_SHAPE
from gold.whatif.match import POOR
from gold.whatif.search import cost_of

Row = dict[str, Any]
# From this share of cold starts, slightly thinner traffic would put a boot into the p95.
_NEAR_THE_P95 = 0.04
_WORSE = 1.25


def _shown(policies: pl.DataFrame) -> list[Row]:
    """With an aim: today's policy, the cheapest few that meet it, and any pod that was asked about."""
    rows = policies.to_dicts()
    if not any(row.get("is_shortlisted") for row in rows):
        return rows
    kept = [row for row in rows if row["is_shortlisted"] or row["is_current"] or row["kind"] == "pod"]
    return sorted(kept, key=lambda row: (not row["is_current"], cost_of(row)))


def table(policies: pl.DataFrame) -> pl.DataFrame:
    rows = _shown(policies)
    has_loading = any(row.get("first_job_excess_s") for row in rows)
    columns = {
        "pool": [row["gpu_pool"] for row in rows],
        "policy": [row["policy"] + " (now)" * bool(row["is_current"]) for row in rows],
        "boots": [row["n_boots"] for row in rows],
        "boots range": [
            _range(row["n_boots_low"], row["n_boots_high"]) if policies["n_resumes"].sum() else None
            for row in rows
        ],
        "resumes": [row["n_resumes"] if policies["n_resumes"].sum() else None for row in rows],
        "cold": [f"{row['cold_start_share']:.1%}" for row in rows],
        "p50 wait": [_seconds(row["wait_p50_s"]) for row in rows],
        "p95 wait": [_seconds(row["wait_p95_s"]) for row in rows],
        "p95 range": [_range(row["wait_p95_low_s"], row["wait_p95_high_s"]) for row in rows],
        "p95 with loading": [
            _seconds(row["wait_with_loading_p95_s"]) if has_loading else None for row in rows
        ],
        "cost": [_usd(row["cost_usd"]) for row in rows],
        "per job": [_usd(row["cost_per_job_usd"]) for row in rows],
        "per month": [_usd(row["cost_per_month_usd"]) for row in rows],
        "month range": [
            _range(row["cost_per_month_low_usd"], row["cost_per_month_high_usd"]) for row in rows
        ],
    }
    shown = {name: cells for name, cells in columns.items() if any(cell is not None for cell in cells)}
    for name in shown.keys() - {"pool", "policy", "boots", "resumes"}:
        width = max(len(cell or "") for cell in [name, *shown[name]])
        shown[name] = [(cell or "").rjust(width) for cell in shown[name]]
    return pl.DataFrame(shown)


def conclusions(
    policies: pl.DataFrame, p95_under_s: float | None, cost_under_usd: float | None = None
) -> list[str]:
    rows = policies.to_dicts()
    lines = [] if p95_under_s is None else [_choice(rows, p95_under_s)]
    lines += [_within_budget(rows, cost_under_usd)] if cost_under_usd else []
    today = next((row for row in rows if row["is_current"]), None)
    for best in (row for row in rows if row["is_cheapest"] or row.get("is_recommended")):
        if p95_under_s is None and not cost_under_usd:
            lines.append(
                f"Recommended: {_name(best)}. --p95-under finds the cheapest for an aim of your own."
            )
        if today and best is not today and best["period_s"]:
            lines.append(_against_today(best, today))
        if best.get("most_workers") is None and best["max_workers"] > (today["max_workers"] if today else 0):
            lines += of_quota(best["max_workers"])
    lines += filter(None, [rows[0].get("replay_check")])
    scaled = next((row for row in rows if row["kind"] == "scale_to_zero"), None)
    if scaled and (standing := [row for row in _shown(policies) if row["break_even_requests_per_hour"]]):
        now = (
            f" This traffic is {_rate(scaled['n_requests'] * 3600 / scaled['period_s'])}."
            if scaled["period_s"]
            else ""
        )
        lines += [f"Break-even against '{scaled['policy']}'.{now}", *map(_break_even, standing)]
    return lines


def _none_named(aim: str) -> str:
    return (
        f"No policy is named for {aim}, since the replay gets today's wrong. "
        "Take the table as a hint: change one setting, and judge it with `coldstart compare`."
    )


def _within_budget(rows: list[Row], most_usd: float) -> str:
    budget = f"{_usd(most_usd)} a month"
    if rows[0].get("replay_match") == POOR:
        return _none_named(budget)
    if not (best := next((row for row in rows if row["is_recommended"]), None)):
        return f"No policy serves this traffic for {budget}."
    if best["is_current"]:
        return f"Keep today's policy: nothing for up to {budget} takes 5 % off its p95 wait."
    if not best["period_s"]:
        return f"The shortest p95 wait is under {_name(best)}."
    cost = _usd(best["cost_per_month_usd"])
    return f"Shortest p95 wait, to within 5 %, for up to {budget}: {_name(best)}, at {cost}."


def _choice(rows: list[Row], limit_s: float) -> str:
    best = next((row for row in rows if row["is_cheapest"]), None)
    if rows[0].get("replay_match") == POOR:
        return _none_named(f"a p95 wait under {limit_s:g} s")
    if best is None:
        nearest = min(rows, key=lambda row: (row["wait_p95_s"], cost_of(row)))
        within = " within the quota" * bool(nearest.get("most_workers"))
        return (
            f"No policy{within} keeps the p95 wait under {limit_s:g} s. "
            f"The nearest is {_name(nearest)}, at {_seconds(nearest['wait_p95_s'])}."
        )
    cost = f"{_usd(best['cost_per_month_usd'])} a month" if best["period_s"] else _usd(best["cost_usd"])
    line = f"Cheapest with a p95 wait under {limit_s:g} s: {_name(best)}, at {cost}."
    if (best["wait_p95_high_s"] or 0) >= limit_s:
        line += f" It may miss: the measured boots allow a p95 of {_seconds(best['wait_p95_high_s'])}."
    if _NEAR_THE_P95 <= best["cold_start_share"] <= 0.05:
        line += f" It is near the edge: {best['cold_start_share']:.1%} of requests still meet a boot."
    if (best.get("wait_with_loading_p95_s") or 0) >= limit_s:
        line += f" With the loading in first jobs, the p95 is {_seconds(best['wait_with_loading_p95_s'])}."
    return line


def _against_today(best: Row, today: Row) -> str:
    more_usd = best["cost_per_month_usd"] - today["cost_per_month_usd"]
    plain, loaded = (
        f"from {_seconds(today.get(p95) or 0)} to {_seconds(best.get(p95) or 0)}"
        for p95 in ("wait_p95_s", "wait_with_loading_p95_s")
    )
    change = (
        f"{plain} (with the loading in first jobs, {loaded})" if best.get("first_job_excess_s") else plain
    )
    before_s, after_s = today["wait_p50_s"], best["wait_p50_s"]
    # A p95 can fall while most callers lose a warm worker.
    is_worse = bool(after_s > max(_WORSE * before_s, before_s + 1))
    return (
        f"Against today's policy, the p95 wait goes {change}, for {_usd(abs(more_usd))} a month "
        f"{'more' if more_usd > 0 else 'less'}."
    ) + f" But the median wait rises from {_seconds(before_s)} to {_seconds(after_s)}." * is_worse


def _break_even(row: Row) -> str:
    line = f"  {_name(row)}: {_rate(row['break_even_requests_per_hour'])} if each has its own boot"
    if shaped := row["break_even_replayed_requests_per_hour"]:
        return f"{line}; about {_rate(shaped)} when they bunch as these do."
    if row["n_requests"] >= MIN_ARRIVALS_FOR_A_SHAPE and row["period_s"]:
        return f"{line}; not before the workers are full when they bunch as these do."
    return f"{line}."


def _name(row: Row) -> str:
    return f"'{row['policy']}'" + (f" on {row['gpu_pool']}" if row["gpu_pool"] else "")


def _rate(per_hour: float) -> str:
    return f"{per_hour:,.0f} requests an hour" if per_hour >= 10 else f"{per_hour:.2g} requests an hour"


def _seconds(seconds: float) -> str:
    return f"{seconds:,.1f} s"


def _usd(usd: float | None) -> str | None:
    if usd is None:
        return None
    return f"${usd:,.{0 if usd >= 100 else 2 if usd >= 1 else 3 if usd >= 0.1 else 5}f}"


def _range(low: float | None, high: float | None) -> str | None:
    return None if low is None else f"{low:,.0f} to {high:,.0f}"
