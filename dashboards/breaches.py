"""Objectives and breaches in words: a sentence for a row of gold.objectives or gold.breaches."""

from datetime import datetime

from dashboards import wording
from dashboards.wording import Row, counted, joined
from gold.breaches import CRASH_LOOP, IDLE_WORKER
from silver.context.objectives import is_share

_UNKNOWN_BECAUSE = {
    "no_such_endpoint": "the lake has no real traffic of such an endpoint. `coldstart status` lists them",
    "no_records": "the lake has no request of it in that period",
    "only_metrics": "the provider's hourly totals do not give it, and the lake has no single requests",
    "no_cost": "the lake has no bill for it, and too few of its jobs have a price and a worker id",
    "no_figure": "the period's records do not give it",
    "partial": "the lake has under nine in ten of the jobs that the provider counted",
}


def sentence(row: Row) -> str:
    if row.get("kind") == CRASH_LOOP:
        return _crash_loop(row)
    return _idle_worker(row) if row.get("kind") == IDLE_WORKER else _objective(row)


def instant(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"


def span(seconds: float) -> str:
    units = ((86_400, "day"), (3600, "hour"), (60, "minute"))
    length, unit = next((each for each in units if seconds >= 2 * each[0]), (1, "second"))
    return counted(round(seconds / length), unit)


def _objective(row: Row) -> str:
    is_found = row["reason"] != "no_such_endpoint"
    endpoint = wording.endpoint(row) if is_found else row["endpoint"] or "every endpoint"
    subject = f"{endpoint}: {row['measure']} over {'all time' if row['period'] == 'all' else row['period']}"
    if row["reason"]:
        return f"{subject} is unknown, as {_UNKNOWN_BECAUSE[row['reason']]}."
    value, limit = (_figure(row["measure"], row[name]) for name in ("value", "limit_value"))
    if row["state"] == "met":
        return f"{subject} is {value}, within its limit of {limit}."
    if value == limit:
        value, limit = f"{row['value']:.9g}", f"{row['limit_value']:.9g}"
    is_wait = row["measure"].startswith("wait_")
    return joined(
        f"{subject} is {value}, {'below' if row['is_floor'] else 'above'} its limit of {limit}",
        row["n_requests"] and f" ({counted(row['n_requests'], 'request')})",
        ".",
        is_wait and row["main_cause"] and f" The main cause of waiting is {row['main_cause']}.",
        row["measure"].startswith("cost") and f" The cost is {row['cost_basis']}.",
        by="",
    )


def _figure(measure: str, value: float) -> str:
    if is_share(measure):
        return f"{100 * value:.3g}%"
    if measure.startswith("n_"):
        return f"{value:,.0f}"
    return wording.usd(value) if "usd" in measure else wording.seconds(value)


def _crash_loop(row: Row) -> str:
    if row["reason"] != "unhealthy" and row["n_failed_starts"] is None:
        stuck = f"{counted(row['n_workers'], 'pod')} unable to start for {span(row['duration_s'])}"
        return f"{wording.endpoint(row)}: {stuck}, with {row['reason']}. Last seen {instant(row['last_at'])}."
    if row["reason"] == "unhealthy":
        found = f"{counted(row['n_workers'], 'worker')} unhealthy for {span(row['duration_s'])}"
    else:
        found = f"at least {counted(row['n_failed_starts'], 'failed start')}, the last with {row['reason']}"
    return f"{wording.endpoint(row)}: crash loop, {found}. Last seen {instant(row['last_at'])}."


def _idle_worker(row: Row) -> str:
    if row["reason"] == "no_health":
        return (
            f"{wording.endpoint(row)}: its job counters have not been read for an hour, so a worker could "
            "bill with no work unseen. `coldstart doctor` checks the key."
        )
    workers = counted(row["n_workers"], "always-on worker" if row["reason"] == "always_on" else "worker")
    waiting = ", while jobs wait" * (row["reason"] == "jobs_waiting")
    return (
        f"{wording.endpoint(row)}: {workers} billed with no work for {span(row['duration_s'])}{waiting}. "
        f"Last seen {instant(row['last_at'])}."
    )
