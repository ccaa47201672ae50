"""The status as a table and sentences for people."""

from datetime import datetime

import polars as pl

from dashboards import endpoints, wording
from dashboards.breaches import instant, span
from dashboards.wording import Row, joined, percent, seconds, usd
from pipelines.deciding.compare_text import right_aligned
from pipelines.monitoring.status import Status
from silver.providers import kubernetes

NONE = "–"
NO_ENDPOINTS = "No endpoint has real traffic yet: import its requests, or run `coldstart poll`."
NO_COST = (
    "A cost needs bills, or an hour of jobs that nearly all have a worker id and a price. A [[labels]] rule "
    "can state their gpu and usd_per_hour. Workers that are set to be always on need bills."
)
NO_PODS_COST = (
    "A cost on Kubernetes needs the pods behind its requests, their GPU, and [[prices]] "
    'with provider = "kubernetes".'
)
PODS_COST = "On Kubernetes the cost is a lower bound: it is the pods' time, and the node is what is billed."


def heading(status: Status, now: datetime) -> str:
    if status.as_of is None:
        return "No record has a time" + ("." if status.period == "all" else ": pass --period all.")
    age_s = (now - status.as_of).total_seconds()
    period = "All time" if status.period == "all" else f"The last {status.period},"
    return f"{period} up to {instant(status.as_of)}" + (f", {span(age_s)} ago" if age_s > 3600 else "")


def table(rows: list[Row]) -> pl.DataFrame:
    figures = {
        "requests": [NONE if row["n_requests"] is None else f"{row['n_requests']:,}" for row in rows],
        "p95 wait": [*map(_wait, rows)],
    }
    return pl.DataFrame(
        {
            "endpoint": [*map(wording.endpoint, rows)],
            **right_aligned(figures),
            "main cause": [*map(_cause, rows)],
            "cost a month": [*map(_cost, rows)],
        }
    )


def footnotes(rows: list[Row]) -> list[str]:
    watched = any(row["evidence"] == "metrics" for row in rows)
    notes = ["The provider's hourly totals give a mean, and no p95 or cause."] * watched
    pods = [row for row in rows if row["provider"] == kubernetes.PROVIDER]
    others = [row for row in rows if row["provider"] != kubernetes.PROVIDER]
    notes += [NO_COST] * any(row["cost_usd_per_month"] is None and row["n_requests"] for row in others)
    unpriced = [row for row in pods if row["cost_usd_per_month"] is None]
    notes += [NO_PODS_COST] * any(row["n_requests"] or unpriced == pods for row in unpriced)
    notes += [PODS_COST] * (unpriced != pods)
    return notes + [
        f"{wording.endpoint(row)}: the lake has {row['n_requests']:,} of its {row['n_provider_jobs']:,} jobs."
        for row in rows
        if row["is_partial"]
    ]


def remedy(row: Row) -> str:
    return f"{wording.endpoint(row)}: {endpoints.first_remedy(row)}"


def _wait(row: Row) -> str:
    if row["wait_p95_s"] is not None:
        return seconds(row["wait_p95_s"])
    return NONE if row["wait_mean_s"] is None else f"mean {seconds(row['wait_mean_s'])}"


def _cause(row: Row) -> str:
    return f"{row['main_cause']} ({percent(row['main_cause_share'])})" if row["main_cause"] else NONE


def _cost(row: Row) -> str:
    cost = row["cost_usd_per_month"]
    return NONE if cost is None else joined(usd(cost), row["cost_basis"], by=" ")
