"""What a trial's saving comes to in a month, at the traffic of the endpoint that it was run for."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from polars import col

from gold.trials.judging import CONTAINER
from gold.trials.stopping import UNCLEAR
from gold.whatif.evaluation import SECONDS_PER_MONTH
from silver.contract import LazyFrames
from silver.providers import DEFAULT

INPUTS = (
    *("gold.endpoint_hourly", "gold.endpoint_summary"),
    *("silver.endpoint_metrics", "silver.requests", "silver.starts"),
)
PERIOD = "30d"
LEAST_SPAN_S = 3600


def monthly(tables: LazyFrames, trial: Mapping[str, Any]) -> dict[str, Any]:
    """Empty without traffic. Only time from a container's start is billed, so no other measure is priced."""
    if not trial["endpoint_id"] or trial["measure"] != CONTAINER:
        return {}
    if not (traffic := _traffic(tables, trial["endpoint_id"])):
        return {}
    pool_share = _share_on_pool(tables, trial, traffic)
    n_boots = traffic["n_boots"] * pool_share * SECONDS_PER_MONTH / traffic["span_s"]
    found = {"boots_per_month": round(n_boots, 1), "traffic_span_s": traffic["span_s"]}
    if trial["saving_low_s"] is None or trial["usd_per_hour"] is None:
        return found
    # Warm jobs that cannot be told apart are taken to be unchanged.
    is_warm_clear = trial.get("warm_verdict", UNCLEAR) != UNCLEAR
    work_usd = _work_usd(traffic, trial["usd_per_hour"]) if is_warm_clear else 0
    if work_usd is None:
        return found
    for end, warm_end in (("", ""), ("_low", "_high"), ("_high", "_low")):
        boots_usd = n_boots * trial[f"saving{end}_s"] * trial["usd_per_hour"] / 3600
        warm_percent = trial[f"warm_change{warm_end}_percent"] if is_warm_clear else 0
        found[f"saving{end}_usd_per_month"] = round(boots_usd - work_usd * pool_share * warm_percent / 100, 2)
    return found


def _traffic(tables: LazyFrames, endpoint_id: str) -> dict[str, Any] | None:
    """The endpoint's row of `gold.endpoint_summary`, with `span_s` and its jobs' `execution_total_s`."""
    of_endpoint = {"provider": DEFAULT.provider, "endpoint_id": endpoint_id}
    summary = tables["gold.endpoint_summary"].filter(
        col("n_boots").is_not_null(), period=PERIOD, **of_endpoint
    )
    if not (rows := summary.collect().to_dicts()):
        return None
    traffic = rows[0]
    # The trial's own hours lengthen the period, though nobody watched the endpoint in them.
    sightings = [
        tables["silver.endpoint_metrics"].filter(endpoint_id=endpoint_id).select(at="observed_at"),
        tables["silver.requests"].filter(~col("is_probe"), **of_endpoint).select(at="submitted_at"),
    ]
    seen_at = pl.concat(sightings).max().collect().item() or traffic["covered_to"]
    traffic["span_s"] = (min(seen_at, traffic["covered_to"]) - traffic["covered_from"]).total_seconds()
    hours = tables["gold.endpoint_hourly"].filter(col("hour") >= traffic["covered_from"], **of_endpoint)
    n_counted, traffic["execution_total_s"] = (
        hours.select(col("n_cold_starts", "execution_total_s").sum()).collect().row(0)
    )
    if traffic["is_partial"]:
        # The lake has only some of the requests, and the provider counted every boot.
        traffic["n_boots"] = max(traffic["n_boots"], n_counted)
    return traffic if traffic["span_s"] >= LEAST_SPAN_S else None


def _work_usd(traffic: Mapping[str, Any], usd_per_hour: float) -> float | None:
    """What a month's jobs cost to run, boots and idle time apart."""
    cost_usd = traffic["cost_usd_per_month"]
    if cost_usd is not None and traffic["work_share"] is not None:
        return float(cost_usd * traffic["work_share"])
    if not traffic["execution_total_s"]:
        return None
    # The provider's metrics do not show which jobs shared a worker.
    apart_usd = traffic["execution_total_s"] * SECONDS_PER_MONTH / traffic["span_s"] * usd_per_hour / 3600
    return float(min(apart_usd, cost_usd or apart_usd))


def _share_on_pool(tables: LazyFrames, trial: Mapping[str, Any], traffic: Mapping[str, Any]) -> float:
    """A gain on one pool is not claimed for the endpoint's others."""
    share = (
        tables["silver.starts"]
        .filter(col("variant").is_null(), provider=DEFAULT.provider, endpoint_id=trial["endpoint_id"])
        .filter(col("began_at") >= traffic["covered_from"])
        .select((col("gpu_pool") == pl.lit(trial["gpu_pool"], pl.String)).mean())
        .collect()
        .item()
    )
    return 1.0 if share is None else float(share)
