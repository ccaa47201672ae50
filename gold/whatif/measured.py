"""Measures one endpoint's traffic, boots and settings from a lake's requests and logs."""

import json
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from gold.endpoint_hourly import ENDPOINT_HOURLY
from gold.endpoint_summary import ENDPOINT_SUMMARY
from gold.request_causes import REQUEST_CAUSES
from gold.whatif import watched
from gold.whatif.endpoint import Endpoint as Endpoint
from gold.whatif.endpoint import Pool as Pool
from gold.whatif.shift import since_last_shift
from gold.whatif.timings import FlashBoot, Seconds, fit_flashboot
from gold.whatif.today import CLOCK_ERROR_S, today_of
from silver.contract import LazyFrames
from silver.fleet.history import ENDPOINT_METRICS
from silver.fleet.readings import ACCOUNT_LIMITS, GPU_CATALOG
from silver.providers import DEFAULT, PROVIDERS

INPUTS = (
    "silver.requests",
    "silver.starts",
    "silver.endpoint_configs",
    "silver.thresholds",
    "silver.billable_time",
    "silver.endpoint_metrics",
    "silver.account_limits",
    "silver.gpu_catalog",
    "gold.endpoint_hourly",
    "gold.endpoint_summary",
    "gold.request_causes",
)
PER_REQUEST = ("silver.requests", "silver.billable_time", "gold.request_causes")
# Released callers pass only the first five.
_OPTIONAL = (ENDPOINT_METRICS, ACCOUNT_LIMITS, GPU_CATALOG, ENDPOINT_HOURLY, ENDPOINT_SUMMARY, REQUEST_CAUSES)
# What a worker runs. Boots of one workload on one pool are alike, whichever endpoint they were on.
WORKLOAD = ("image", "variant", "model")
# A cleaner subset of the boots is preferred once it has this many.
ENOUGH_TO_PREFER = 5
_MAX_SAMPLES = 5000

# These have few values, and as categories take a quarter of the memory.
_NAMES = ("provider", "endpoint_id", *WORKLOAD, "gpu_pool", "flashboot")
_KINDS = ("outcome", "start_kind", "evidence", "cold_method", "cold_reason", "engine")
_SHARED = (*_NAMES, "usd_per_hour")


def seconds_from_first(instants: pl.Series) -> Seconds:
    microseconds = instants.drop_nulls().sort().dt.epoch("us").to_numpy()
    seconds: Seconds = (microseconds - microseconds[:1]) / 1e6
    return seconds


class Measurements:
    def __init__(self, tables: LazyFrames) -> None:
        tables = {table.name: table.frame().lazy() for table in _OPTIONAL} | dict(tables)
        self._summaries = tables[ENDPOINT_SUMMARY.name].collect()
        self._hours = watched.hours_of(tables[ENDPOINT_METRICS.name], tables[ENDPOINT_HOURLY.name])
        self._quota = _last(tables[ACCOUNT_LIMITS.name].sort("observed_at").collect()["worker_quota"])
        listed = tables[GPU_CATALOG.name].drop_nulls(["gpu_pool", "usd_per_hour"]).group_by("gpu_pool")
        latest = listed.agg(pl.col("usd_per_hour").sort_by("observed_at", "usd_per_hour").last())
        self._listed_prices: dict[str | None, float] = dict(latest.collect().iter_rows())
        self._history = tables["silver.endpoint_configs"].sort("valid_from").collect()
        self._thresholds = tables["silver.thresholds"].collect().row(0, named=True)
        configs = self._history.filter(pl.col("valid_to").is_null())
        self._configs = {row["endpoint_id"]: row for row in configs.iter_rows(named=True)}
        # Joins on a million ids are slow, so only the requests that need a column are joined to it.
        billable, self._causes = tables["silver.billable_time"], tables[REQUEST_CAUSES.name]
        always_on = billable.filter("is_always_on").select("request_id").collect().to_series()
        self._requests = (
            tables["silver.requests"]
            .with_columns(model="canonical_model")
            .select(
                pl.col(*_NAMES, *_KINDS).cast(pl.Categorical),
                *("request_id", "submitted_at", "delay_s", "execution_s", "usd_per_hour", "is_probe"),
                *(
                    "idle_gap_s",
                    "idle_timeout_s",
                    "effective_idle_timeout_s",
                    "min_workers",
                    "is_completed_boot",
                ),
                worker_id=pl.when(pl.col("worker_id").is_not_null()).then(pl.col("worker_id").hash()),
                is_always_on=pl.col("request_id").is_in(always_on.implode()),
            )
            .collect()
            # Requests of one instant come in the order of their ids.
            .sort("submitted_at", maintain_order=True)
        )
        boots = [_boots_met(self._requests, billable), _boots_logged(tables["silver.starts"])]
        self._boots = pl.concat(boots).sort("at", maintain_order=True)

    @cached_property
    def _excesses(self) -> pl.DataFrame:
        return (
            self._causes.select("request_id", excess_s="first_job_excess_s")
            .filter(pl.col("excess_s") > 0)
            .collect()
        )

    @cached_property
    def _queued(self) -> pl.DataFrame:
        queued = self._causes.filter(~pl.col("is_probe"), pl.col("queue_s") > DEFAULT.queue_delay_s)
        return queued.select("provider", "endpoint_id", "submitted_at", "queue_s").collect()

    def _excesses_of(self, requests: pl.DataFrame) -> pl.Series:
        joined = requests.select("request_id").join(
            self._excesses, "request_id", "left", maintain_order="left"
        )
        return joined["excess_s"].fill_null(0)

    def endpoint_ids(self) -> list[str | None]:
        """The busiest first, and last those known only from logs."""
        known = self._requests.lazy().group_by("endpoint_id").agg(n=pl.len().cast(pl.Int64)).collect()
        counted = self._hours.group_by(pl.col("endpoint_id").cast(pl.Categorical)).agg(
            n=pl.col("n_requests").sum()
        )
        logged = self._boots.group_by("endpoint_id").agg(n=pl.len().cast(pl.Int64))
        counts = pl.concat(
            rows.sort("n", "endpoint_id", descending=[True, False])
            for rows in (pl.concat([known, counted]), logged)
        )
        return counts["endpoint_id"].unique(maintain_order=True).to_list()

    def name_of(self, endpoint_id: str | None) -> str | None:
        return self._configs.get(endpoint_id, {}).get("endpoint_name")

    def values_of(self, name: str) -> list[str]:
        return self._boots[name].drop_nulls().unique().sort().to_list()

    def providers_of(self, endpoint_id: str | None) -> list[str]:
        """The busiest first. Endpoints with no id, or with a common name, can be on several."""
        both = (_where(rows, endpoint_id=endpoint_id)["provider"] for rows in (self._requests, self._boots))
        counts = pl.concat(both).value_counts().sort("count", "provider", descending=[True, False])
        return counts["provider"].to_list() or [DEFAULT.provider]

    def endpoint(self, endpoint_id: str | None, **wanted: str) -> Endpoint:
        """`wanted` picks a provider, or another workload than its latest, from any endpoint if need be."""
        provider = wanted.pop("provider", None) or self.providers_of(endpoint_id)[0]
        requests = _where(self._requests, provider=provider, endpoint_id=endpoint_id)
        boots = _where(self._boots, provider=provider, endpoint_id=endpoint_id, **wanted)
        if wanted and boots.is_empty():
            boots = _where(self._boots, provider=provider, **wanted)
        latest = _latest_measured(boots) or (requests.row(-1, named=True) if requests.height else {})
        workload = {name: latest.get(name) for name in WORKLOAD}
        # With no name for the workload, another endpoint's boots may be of anything.
        alike = workload if any(workload.values()) else {**workload, "endpoint_id": endpoint_id}
        boots, served = (_where(rows, provider=provider, **alike) for rows in (self._boots, self._requests))
        others = set(boots["gpu_pool"].unique().drop_nulls()) - {latest.get("gpu_pool")}
        config = self._configs.get(endpoint_id, {}) if provider == DEFAULT.provider else {}
        dated = requests.drop_nulls("submitted_at")
        real = dated.filter(~pl.col("is_probe"))
        is_probe_traffic = real.height < 2 and real.height < dated.height
        summaries = _where(self._summaries, provider=provider, endpoint_id=endpoint_id)
        history = _where(self._history, endpoint_id=endpoint_id) if config else self._history.clear()
        found = Endpoint(
            endpoint_id,
            workload,
            seconds_from_first((dated if is_probe_traffic else real)["submitted_at"]),
            is_probe_traffic,
            [
                self._pool(provider, pool, _where(boots, gpu_pool=pool), _where(served, gpu_pool=pool))
                for pool in [latest.get("gpu_pool"), *sorted(others)]
            ],
            has_flashboot=(config.get("flashboot") or _last(requests["flashboot"])) == "on",
            idle_timeout_s=config.get("idle_timeout_s") or _last(requests["idle_timeout_s"]),
            min_workers=config.get("min_workers"),
            max_workers=config.get("max_workers") or None,
            scales_at_once=config.get("scaling") == "request_count",
            concurrency=_set_concurrency(provider, config, workload["image"], _last(served["engine"]))
            or _peak_overlap(dated),
            today=today_of(
                history,
                real.clear() if is_probe_traffic else real,
                lambda: _where(self._queued, provider=provider, endpoint_id=endpoint_id),
            ),
            first_arrival_at=real["submitted_at"].first(),  # type: ignore[arg-type]
            summaries=summaries.to_dicts(),
            quota=self._quota if config else None,
            n_others_workers=sum(
                other["max_workers"] or 0 for other in self._configs.values() if other is not config
            ),
        )
        # Requests that are only a part of what the provider counted would understate the traffic.
        has_requests = summaries.filter(~pl.col("is_partial"), evidence="requests").height
        hours = _where(self._hours, endpoint_id=endpoint_id)
        if provider == DEFAULT.provider and summaries.height and not has_requests and hours.height:
            return _with_metrics(found, self._listed(found.pools[0], config), hours)
        return found

    def _listed(self, pool: Pool, config: dict[str, Any]) -> Pool:
        """Metrics reach back before the first poll, and those hours have no price of their own."""
        allowed = config.get("gpu_pools") or []
        name = pool.gpu_pool or (allowed[0] if len(allowed) == 1 else None)
        return replace(pool, gpu_pool=name, usd_per_hour=pool.usd_per_hour or self._listed_prices.get(name))

    def _pool(self, provider: str, gpu_pool: str | None, boots: pl.DataFrame, requests: pl.DataFrame) -> Pool:
        price = _last(requests["usd_per_hour"]) or _last(boots["usd_per_hour"])
        for is_clean in (
            ~pl.col("is_from_log"),
            ~pl.col("is_forced"),
            pl.col("is_split"),
            pl.col("is_alone"),
        ):
            clean = boots.filter(is_clean)
            boots = clean if clean.height >= min(ENOUGH_TO_PREFER, boots.height) else boots
        boots, shift = since_last_shift(boots.tail(_MAX_SAMPLES))
        jobs = (
            requests.select("request_id", "outcome", "execution_s")
            .filter(outcome="completed")
            .drop_nulls("execution_s")
            .tail(_MAX_SAMPLES)
        )
        first_jobs = requests.select("request_id").filter(requests["is_completed_boot"]).tail(_MAX_SAMPLES)
        return Pool(
            gpu_pool,
            price,
            boots["placement_s"].to_numpy(),
            boots["boot_s"].to_numpy(),
            (jobs["execution_s"] - self._excesses_of(jobs)).to_numpy(),
            self._flashboot(requests),
            n_forced=int(boots["is_forced"].sum()),
            n_unsplit=int((~boots["is_split"]).sum()),
            n_from_logs=int(boots["is_from_log"].sum()),
            n_abandoned=int((requests["outcome"] == "abandoned").sum()),
            provider=provider,
            first_job_excess_s=fmean(self._excesses_of(first_jobs).to_list() or [0]),
            shift=shift,
        )

    def _flashboot(self, requests: pl.DataFrame) -> FlashBoot | None:
        kind = pl.col("start_kind")
        # Without logs, real traffic's resumes are filed as warm, and only their delay gives them away.
        is_resume = kind.is_in(["resume", "fast"]) | (
            (kind == "warm")
            & (pl.col("evidence") == "delay")
            & (pl.col("delay_s") > self._thresholds["warm_s"])
        )
        stopped_s = pl.col("idle_gap_s") - pl.col("effective_idle_timeout_s")
        starts = requests.filter(
            pl.col("flashboot") == "on",
            pl.col("cold_reason") == "idled",
            pl.col("outcome") == "completed",
            stopped_s > 0,
            is_resume | (kind == "boot"),
        ).select("delay_s", stopped_s=stopped_s, is_resume=is_resume)
        if not starts["is_resume"].any():
            return None
        resume_s = starts.filter("is_resume")["delay_s"].tail(_MAX_SAMPLES).to_numpy()
        return fit_flashboot(starts["stopped_s"].to_numpy(), starts["is_resume"].to_numpy(), resume_s)


def _with_metrics(endpoint: Endpoint, pool: Pool, hours: pl.DataFrame) -> Endpoint:
    """The provider's hourly figures stand in for the arrivals, and for whatever else was not measured."""
    pool = replace(pool, usd_per_hour=_last(hours["usd_per_hour"]) or pool.usd_per_hour)
    if len(pool.execution_s) < ENOUGH_TO_PREFER and len(execution_s := watched.execution_s(hours)):
        pool = replace(pool, execution_s=execution_s, first_job_excess_s=0.0)
    if len(pool.boot_s) < ENOUGH_TO_PREFER and len(boot_s := watched.boot_s(hours)) > len(pool.boot_s):
        pool = replace(pool, boot_s=boot_s, placement_s=np.zeros(len(boot_s)), n_from_metrics=len(boot_s))
        pool = replace(pool, n_forced=0, n_unsplit=0, n_from_logs=0)
    first_at, arrivals_s = watched.arrivals(hours)
    return replace(
        endpoint,
        arrivals_s=arrivals_s,
        first_arrival_at=first_at,
        is_probe_traffic=False,
        is_from_metrics=True,
        pools=[pool, *endpoint.pools[1:]],
    )


def _between(start: str, end: str) -> pl.Expr:
    return (pl.col(end) - pl.col(start)).dt.total_microseconds() / 1e6


def _boots_met(requests: pl.DataFrame, billable: pl.LazyFrame) -> pl.DataFrame:
    # Negative where the request came upon a boot under way: the boot is longer than its wait.
    lead_s = pl.col("unbilled_wait_s")
    leads = billable.select("request_id", lead_s).drop_nulls()
    boots = (
        requests.lazy().filter("is_completed_boot").join(leads, "request_id", "left", maintain_order="left")
    )
    return boots.select(
        *_SHARED,
        at="submitted_at",
        placement_s=lead_s.fill_null(0).clip(0, pl.col("delay_s")),
        boot_s=(pl.col("delay_s") - lead_s.fill_null(0)).clip(0),
        is_split=lead_s.is_not_null(),
        is_forced=pl.col("cold_method").eq_missing("forced"),
        is_from_log=False,
        # One that a queue called for may have gone to a request that had already waited.
        is_alone=pl.col("cold_reason").is_not_null(),
    ).collect()


def _boots_logged(starts: pl.LazyFrame) -> pl.DataFrame:
    return (
        starts.filter(pl.col("owner_request_id").is_null(), "is_ready")
        .with_columns(model="canonical_model")
        .select(
            *_SHARED,
            at="running_from",
            placement_s=_between("container_created_at", "container_started_at").fill_null(0).clip(0),
            boot_s=_between("running_from", "worker_ready_at"),
            is_split=True,
            is_forced=False,
            is_from_log=True,
            is_alone=True,
        )
        .filter(pl.col("boot_s") > 0)
        .with_columns(pl.col(_NAMES).cast(pl.Categorical))
        .collect()
    )


def _where(rows: pl.DataFrame, **values: str | None) -> pl.DataFrame:
    return rows.filter(pl.col(name).eq_missing(value) for name, value in values.items())


def _last(values: pl.Series) -> Any:
    return values.drop_nulls().last()


def _latest_measured(boots: pl.DataFrame) -> dict[str, Any]:
    """The latest boot of a workload and pool with enough boots, or with the most if none has enough."""
    n_alike = pl.len().over(*WORKLOAD, "gpu_pool").clip(upper_bound=ENOUGH_TO_PREFER)
    return boots.filter(n_alike == n_alike.max()).row(-1, named=True) if boots.height else {}


def _set_concurrency(
    provider: str, config: dict[str, Any], image: str | None, engine: str | None
) -> int | None:
    if not (terms := PROVIDERS.get(provider)):
        return None
    env = json.loads(config.get("env") or "{}")
    setting = str(env.get(terms.concurrency_setting)) if isinstance(env, dict) else ""
    if setting.isdecimal() and 0 < int(setting) <= 10_000:
        return int(setting)
    stock = terms.stock_concurrency.items()
    return next((n for name, n in stock if name == engine or name in (image or "")), None)


def _peak_overlap(requests: pl.DataFrame) -> int:
    """The most jobs that one worker was seen to run at once."""
    begins = pl.col("submitted_at").dt.epoch("us") / 1e6 + pl.col("delay_s")
    jobs = requests.tail(_MAX_SAMPLES).drop_nulls(["worker_id", "delay_s"])
    jobs = jobs.filter(pl.col("execution_s") > CLOCK_ERROR_S)
    edges = pl.concat(
        [
            jobs.select("worker_id", at=begins + CLOCK_ERROR_S, step=1),
            jobs.select("worker_id", at=begins + pl.col("execution_s"), step=-1),
        ]
    )
    return int(edges.sort("worker_id", "at", "step").select(pl.col("step").cum_sum().max()).item() or 1)
