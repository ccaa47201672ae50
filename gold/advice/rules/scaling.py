"""Scaling advice: the policy that gold.whatif_policies recommends, against today's."""

from collections import defaultdict
from typing import Any

import polars as pl

from gold.whatif import assumptions
from gold.whatif.evaluation import SECONDS_PER_MONTH
from gold.whatif.match import GOOD
from silver.contract import LazyFrames

Row = dict[str, Any]

REMEDY, REPLAYED = "scaling_policy", "replayed"
INPUTS = ("gold.whatif_policies",)
# What an hour less of waiting may cost, in hours of a worker.
MOST_WORKER_HOURS = 20
_SETTINGS = {
    "max_workers": "max workers",
    "min_workers": "always-on workers",
    "idle_timeout_s": "the idle timeout",
}


def with_scaling(advice: list[Row], tables: LazyFrames) -> list[Row]:
    """Adds the rows of this remedy to ranked advice, whose order among itself stays."""
    policies = tables[INPUTS[0]].filter(replay_match=GOOD).collect()
    by_subject = defaultdict(list)
    for given in advice:
        by_subject[given["subject"]].append(given)
    for best in policies.filter("is_recommended", pl.col("endpoint_id").is_not_null()).to_dicts():
        today = policies.filter("is_current", endpoint_id=best["endpoint_id"]).row(0, named=True)
        if row := _advice(today, best):
            others = by_subject[row["subject"]]
            # Buying GPU time comes last where it would more than double the bill.
            is_dear = best["cost_per_month_usd"] > 2 * today["cost_per_month_usd"]
            ahead = [is_dear or (other["expected_total_s"] or 0) > row["saving_total_s"] for other in others]
            place = max((n for n, is_ahead in enumerate(ahead, 1) if is_ahead), default=0)
            # With fewer boots, every quicker boot saves less.
            row["overlaps"] = [other["remedy"] for other in others]
            others[:] = [other | {"overlaps": [*other["overlaps"], REMEDY]} for other in others]
            others.insert(place, row)
    return [
        row | {"rank": rank} for _, rows in sorted(by_subject.items()) for rank, row in enumerate(rows, 1)
    ]


def _advice(today: Row, best: Row) -> Row | None:
    waited_s = today["wait_with_loading_mean_s"]
    each_s = waited_s - best["wait_with_loading_mean_s"]
    monthly_s = each_s * today["n_requests"] * SECONDS_PER_MONTH / today["period_s"]
    monthly_usd = today["cost_per_month_usd"] - best["cost_per_month_usd"]
    if -monthly_usd > MOST_WORKER_HOURS * today["usd_per_hour"] * max(0, monthly_s) / 3600:
        return None
    total_s = max(0, each_s) * today["n_requests"]
    saving_s = round(total_s / today["n_boots"], 3) if today["n_boots"] else None
    changes = {name: best[name] for name in _SETTINGS if best[name] not in (None, today[name])}
    settings = [
        f"{_SETTINGS[name]} to {value:g}{' s' * name.endswith('_s')}" for name, value in changes.items()
    ]
    return {
        "subject": today["endpoint_id"],
        **{name: today[name] for name in ("endpoint_id", "provider", "model", "n_boots")},
        "remedy": REMEDY,
        "title": _title(today, best),
        "basis": REPLAYED,
        "saving_s": saving_s,
        "saving_total_s": round(total_s, 3),
        "expected_s": saving_s,
        "expected_total_s": round(total_s, 3),
        "spent_total_s": round(waited_s * today["n_requests"], 3),
        "saving_usd": round(today["cost_usd"] - best["cost_usd"], 6) if monthly_usd > 0 else None,
        "saving_s_per_month": round(monthly_s, 3),
        "saving_usd_per_month": round(monthly_usd, 6),
        "evidence": f"Today's policy is '{today['policy']}'. {today['replay_check']}",
        "saving": _saving(today, best, monthly_s, monthly_usd),
        "setting": f"Set {' and '.join(settings)}",
        "is_serving_slower": False,
        "caveats": _caveats(today, best),
        "alternatives": [],
    }


def _title(today: Row, best: Row) -> str:
    if best["cost_per_month_usd"] < today["cost_per_month_usd"]:
        return "Change the scaling to pay less"
    if best["min_workers"] > today["min_workers"]:
        return "Keep a worker always on" if best["min_workers"] == 1 else "Keep more workers always on"
    return (
        "Allow more workers" if best["max_workers"] > today["max_workers"] else "Keep idle workers for longer"
    )


def _saving(today: Row, best: Row, monthly_s: float, monthly_usd: float) -> str:
    before, after = (row["wait_with_loading_p95_s"] for row in (today, best))
    wait = "p95 wait, with the loading in first jobs," if today["first_job_excess_s"] else "p95 wait"
    time = f"{monthly_s / 3600:,.0f} h" if monthly_s >= 7200 else f"{monthly_s:,.0f} s"
    less = f", which is {time} less waiting a month" if monthly_s >= 1 else ""
    return (
        f"The {wait} would go from {before:,.0f} s to {after:,.0f} s{less}. It would cost "
        f"${abs(monthly_usd):,.2f} a month {'less' if monthly_usd > 0 else 'more'}. This is from a replay of "
        f"{today['n_requests']:,} requests over {today['period_s'] / 3600:,.0f} h."
    )


def _caveats(today: Row, best: Row) -> list[str]:
    needs_room = best["most_workers"] is None and best["max_workers"] > today["max_workers"]
    return [
        *(assumptions.of_quota(best["max_workers"]) if needs_room else []),
        *assumptions.of_inferred(today["inferred_settings"]),
        *[assumptions.FROM_METRICS] * today["is_from_metrics"],
        *(doubt[0].upper() + doubt[1:] for doubt in assumptions.doubts_about_traffic([best])),
        "`coldstart whatif --p95-under SECONDS` finds the cheapest policy for an aim of your own.",
    ]
