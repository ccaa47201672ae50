"""What a lake's requests and logs say about one endpoint's traffic, boots and settings."""

import json
from dataclasses import dataclass
from typing import Any

import polars as pl

from gold.whatif.timings import FlashBoot, Seconds, fit_flashboot
from silver.contract import LazyFrames

INPUTS = ("silver.requests", "silver.starts", "silver.endpoint_configs", "silver.thresholds")
# What a worker runs. Boots of one workload on one pool are alike, whichever endpoint they were on.
WORKLOAD = ("image", "variant", "model")
# A cleaner subset of the boots is preferred once it has this many.
ENOUGH_TO_PREFER = 5
_MAX_SAMPLES = 5000
_WORKER_VLLM_CONCURRENCY = 30
# Jobs that follow each other seem to overlap by the error in the sender's clock.
_CLOCK_ERROR_S = 0.25

_SHARED = ("endpoint_id", *WORKLOAD, "gpu_pool", "flashboot", "usd_per_hour")


@dataclass(frozen=True, eq=False)
class Pool:
    """One workload on one GPU pool."""

    gpu_pool: str | None
    usd_per_hour: float | None
    placement_s: Seconds
    boot_s: Seconds
    execution_s: Seconds
    flashboot: FlashBoot | None
    n_forced: int
    # Boots whose container start is unknown, so that the whole wait is taken as billed.
    n_unsplit: int
    # Boots from logs with no request, which do not show the wait for a host.
    n_from_logs: int
    n_abandoned: int


@dataclass(frozen=True, eq=False)
class Endpoint:
    endpoint_id: str | None
    workload: dict[str, str | None]
    arrivals_s: Seconds
    is_probe_traffic: bool
    # The pool that it last ran on comes first.
    pools: list[Pool]
    has_flashboot: bool
    # Its settings, where known.
    idle_timeout_s: float | None
    min_workers: int | None
    max_workers: int | None
    scales_at_once: bool
    concurrency: int


def seconds_from_first(instants: pl.Series) -> Seconds:
    microseconds = instants.drop_nulls().sort().dt.epoch("us").to_numpy()
    seconds: Seconds = (microseconds - microseconds[:1]) / 1e6
    return seconds


class Measurements:
    def __init__(self, tables: LazyFrames) -> None:
        self._thresholds = tables["silver.thresholds"].collect().row(0, named=True)
        configs = tables["silver.endpoint_configs"].filter(pl.col("valid_to").is_null()).collect()
        self._configs = {row["endpoint_id"]: row for row in configs.iter_rows(named=True)}
        self._requests = (
            tables["silver.requests"]
            .select(
                *_SHARED,
                *("submitted_at", "status", "delay_s", "execution_s", "worker_id", "start_kind", "evidence"),
                *("intent", "cold_method", "idle_gap_s", "idle_timeout_s", "abandoned_after_s"),
                *("container_started_at", "before_container_s", "engine"),
                is_probe=pl.col("intent").is_not_null() | pl.col("probe_id").is_not_null(),
            )
            .sort("submitted_at", maintain_order=True)
            .collect()
        )
        self._boots = pl.concat([_boots_met(self._requests), _boots_logged(tables["silver.starts"])]).sort(
            "at", maintain_order=True
        )

    def endpoint_ids(self) -> list[str | None]:
        """The busiest first, and last those known only from logs."""
        counts = pl.concat(
            rows.group_by("endpoint_id").len().sort("len", "endpoint_id", descending=[True, False])
            for rows in (self._requests, self._boots)
        )
        return counts["endpoint_id"].unique(maintain_order=True).to_list()

    def name_of(self, endpoint_id: str | None) -> str | None:
        return self._configs.get(endpoint_id, {}).get("endpoint_name")

    def values_of(self, name: str) -> list[str]:
        return self._boots[name].drop_nulls().unique().sort().to_list()

    def endpoint(self, endpoint_id: str | None, **wanted: str) -> Endpoint:
        """`wanted` picks a workload other than its latest, from any endpoint's boots if it has none."""
        requests = _where(self._requests, endpoint_id=endpoint_id)
        boots = _where(self._boots, endpoint_id=endpoint_id, **wanted)
        if wanted and boots.is_empty():
            boots = _where(self._boots, **wanted)
        latest = _latest_measured(boots) or (requests.row(-1, named=True) if requests.height else {})
        workload = {name: latest.get(name) for name in WORKLOAD}
        # With no name for the workload, another endpoint's boots may be of anything.
        alike = workload if any(workload.values()) else {**workload, "endpoint_id": endpoint_id}
        boots, served = _where(self._boots, **alike), _where(self._requests, **alike)
        others = set(boots["gpu_pool"].drop_nulls()) - {latest.get("gpu_pool")}
        config = self._configs.get(endpoint_id, {})
        dated = requests.drop_nulls("submitted_at")
        real = dated.filter(~pl.col("is_probe"))
        is_probe_traffic = real.height < 2 and real.height < dated.height
        return Endpoint(
            endpoint_id,
            workload,
            seconds_from_first((dated if is_probe_traffic else real)["submitted_at"]),
            is_probe_traffic,
            [
                self._pool(pool, _where(boots, gpu_pool=pool), _where(served, gpu_pool=pool))
                for pool in [latest.get("gpu_pool"), *sorted(others)]
            ],
            has_flashboot=(config.get("flashboot") or _last(requests["flashboot"])) == "on",
            idle_timeout_s=config.get("idle_timeout_s") or _last(requests["idle_timeout_s"]),
            min_workers=config.get("min_workers"),
            max_workers=config.get("max_workers") or None,
            scales_at_once=config.get("scaling") == "request_count",
            concurrency=_set_concurrency(config, workload["image"], _last(served["engine"]))
            or _peak_overlap(dated),
        )

    def _pool(self, gpu_pool: str | None, boots: pl.DataFrame, requests: pl.DataFrame) -> Pool:
        price = _last(requests["usd_per_hour"]) or _last(boots["usd_per_hour"])
        for is_clean in (~pl.col("is_from_log"), ~pl.col("is_forced"), pl.col("is_split")):
            clean = boots.filter(is_clean)
            boots = clean if clean.height >= min(ENOUGH_TO_PREFER, boots.height) else boots
        boots = boots.tail(_MAX_SAMPLES)
        executions = requests.filter(pl.col("status").is_null() | (pl.col("status") == "COMPLETED"))
        return Pool(
            gpu_pool,
            price,
            boots["placement_s"].to_numpy(),
            boots["boot_s"].to_numpy(),
            executions["execution_s"].drop_nulls().tail(_MAX_SAMPLES).to_numpy(),
            self._flashboot(requests),
            n_forced=int(boots["is_forced"].sum()),
            n_unsplit=int((~boots["is_split"]).sum()),
            n_from_logs=int(boots["is_from_log"].sum()),
            n_abandoned=requests["abandoned_after_s"].count(),
        )

    def _flashboot(self, requests: pl.DataFrame) -> FlashBoot | None:
        """From requests that found the endpoint idle past its timeout, and were not forced cold."""
        kind, timeout_s = pl.col("start_kind"), self._thresholds["idle_timeout_s"]
        # Without logs, real traffic's resumes are filed as warm, and only their delay gives them away.
        is_resume = kind.is_in(["resume", "fast"]) | (
            (kind == "warm")
            & (pl.col("evidence") == "delay")
            & (pl.col("delay_s") > self._thresholds["warm_s"])
        )
        stopped_s = pl.col("idle_gap_s") - pl.col("idle_timeout_s").fill_null(timeout_s)
        starts = requests.filter(
            pl.col("flashboot") == "on",
            pl.col("cold_method").ne_missing("forced"),
            stopped_s > 0,
            is_resume | (kind == "boot"),
        ).select("delay_s", stopped_s=stopped_s, is_resume=is_resume)
        if not starts["is_resume"].any():
            return None
        resume_s = starts.filter("is_resume")["delay_s"].tail(_MAX_SAMPLES).to_numpy()
        return fit_flashboot(starts["stopped_s"].to_numpy(), starts["is_resume"].to_numpy(), resume_s)


def _between(start: str | pl.Expr, end: str | pl.Expr) -> pl.Expr:
    return (pl.coalesce(end) - pl.coalesce(start)).dt.total_microseconds() / 1e6


def _boots_met(requests: pl.DataFrame) -> pl.DataFrame:
    # Negative where the request came upon a boot under way: the boot is longer than its wait.
    lead_s = pl.coalesce(_between("submitted_at", "container_started_at"), "before_container_s")
    return requests.filter(start_kind="boot").select(
        *_SHARED,
        at="submitted_at",
        placement_s=lead_s.fill_null(0).clip(0, pl.col("delay_s")),
        boot_s=(pl.col("delay_s") - lead_s.fill_null(0)).clip(0),
        is_split=lead_s.is_not_null(),
        is_forced=pl.col("cold_method").eq_missing("forced"),
        is_from_log=False,
    )


def _boots_logged(starts: pl.LazyFrame) -> pl.DataFrame:
    began_at = pl.coalesce("container_started_at", "engine_started_at")
    return (
        starts.filter(pl.col("owner_request_id").is_null(), ~pl.col("has_failed"))
        .select(
            *_SHARED,
            at=began_at,
            placement_s=_between("container_created_at", "container_started_at").fill_null(0).clip(0),
            boot_s=_between(began_at, pl.coalesce("checks_passed_at", "ready_at")),
            is_split=True,
            is_forced=False,
            is_from_log=True,
        )
        .filter(pl.col("boot_s") > 0)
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


def _set_concurrency(config: dict[str, Any], image: str | None, engine: str | None) -> int | None:
    env = json.loads(config.get("env") or "{}")
    setting = str(env.get("MAX_CONCURRENCY")) if isinstance(env, dict) else ""
    if setting.isdecimal() and 0 < int(setting) <= 10_000:
        return int(setting)
    return _WORKER_VLLM_CONCURRENCY if engine == "worker-vllm" or "worker-v1-vllm" in (image or "") else None


def _peak_overlap(requests: pl.DataFrame) -> int:
    """The most jobs that one worker was seen to run at once."""
    begins = pl.col("submitted_at").dt.epoch("us") / 1e6 + pl.col("delay_s")
    jobs = requests.tail(_MAX_SAMPLES).drop_nulls(["worker_id", "delay_s"])
    jobs = jobs.filter(pl.col("execution_s") > _CLOCK_ERROR_S)
    edges = pl.concat(
        [
            jobs.select("worker_id", at=begins + _CLOCK_ERROR_S, step=1),
            jobs.select("worker_id", at=begins + pl.col("execution_s"), step=-1),
        ]
    )
    return int(edges.sort("worker_id", "at", "step").select(pl.col("step").cum_sum().max()).item() or 1)
