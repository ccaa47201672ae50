"""Starts to compare, in one shape whether they come from a lake or straight from logs."""

from collections.abc import Sequence

import polars as pl

from gold.comparison.verdicts import OVERALL, Timings
from silver.context.models import canonical_names
from silver.contract import LazyFrames
from silver.logs.boot import Boot
from silver.logs.steps import PHASES
from silver.pods.columns import PARTS
from silver.providers import DEFAULT

INPUTS = ("silver.boots", "silver.boot_phases", "silver.starts", "silver.requests")

BOOT, DELAY, START = "boot", "delay", "start"
PHASES_OF = {
    BOOT: PHASES,
    DELAY: ("placement", "engine_boot", "other"),
    START: (*(part.removesuffix("_s") for part in PARTS), "engine_boot"),
}
MEANINGS = {
    BOOT: "engine start to ready",
    DELAY: "a cold request's wait, from submission to pickup",
    START: "a Kubernetes pod's creation to ready",
}

_FROM_LOG = ("endpoint_id", "image", "engine", "engine_version", "model")
_FROM_PLATFORM = (
    "gpu",
    "gpu_pool",
    "data_center",
    "variant",
    "weights",
    "flashboot",
    "host_state",
    "provider",
)
_NUMBERS = ("gpu_count", "release_version")
FACTS = (*_FROM_LOG, *_FROM_PLATFORM, *_NUMBERS)


def from_lake(tables: LazyFrames, measure: str) -> pl.DataFrame:
    """A row per start: `sample_id`, `at`, `has_failed`, facts and seconds. OVERALL is null if untimed."""
    return scanned(tables, measure).sort("at", "sample_id").collect()


def scanned(tables: LazyFrames, measure: str) -> pl.LazyFrame:
    rows = {BOOT: _boots, DELAY: _delays, START: _pod_starts}[measure](tables)
    return rows.select("sample_id", "at", "has_failed", *FACTS, OVERALL, *PHASES_OF[measure])


def _boots(tables: LazyFrames) -> pl.LazyFrame:
    phases = (
        tables["silver.boot_phases"]
        .group_by("boot_id")
        .agg(pl.col("seconds").filter(pl.col("phase") == phase).sum().alias(phase) for phase in PHASES)
    )
    starts = (
        tables["silver.starts"]
        .filter("is_last_attempt")
        .with_columns(model="canonical_model")
        .select("boot_id", "has_failed", *FACTS)
    )
    return (
        tables["silver.boots"]
        .select("boot_id", *_FROM_LOG, pl.col("start_to_ready_s").alias(OVERALL), at="started_at")
        .join(starts, on="boot_id", how="left", suffix="_placed")
        .join(phases, on="boot_id", how="left")
        .with_columns(
            *(pl.coalesce(f"{fact}_placed", fact).alias(fact) for fact in _FROM_LOG), sample_id="boot_id"
        )
    )


def _delays(tables: LazyFrames) -> pl.LazyFrame:
    has_failed = (pl.col("outcome") != "completed").fill_null(False)
    return (
        tables["silver.requests"]
        .filter(pl.col("is_completed_boot") | (pl.col("is_cold_start") & has_failed))
        .with_columns(
            pl.when("is_completed_boot").then("delay_s").alias(OVERALL),
            has_failed=has_failed,
            model="canonical_model",
            sample_id="request_id",
            at="submitted_at",
            placement="before_container_s",
            engine_boot="engine_boot_s",
            other=(pl.col("delay_s") - pl.col("before_container_s") - pl.col("engine_boot_s"))
            .clip(0)
            .round(3),
        )
    )


def _pod_starts(tables: LazyFrames) -> pl.LazyFrame:
    return (
        tables["silver.starts"]
        .filter(pl.col("held_until").is_not_null())
        .join(tables["silver.boots"].select("boot_id", engine_boot="start_to_ready_s"), "boot_id", "left")
        .with_columns(
            *(pl.col(part).alias(part.removesuffix("_s")) for part in PARTS),
            pl.col("created_to_ready_s").alias(OVERALL),
            model="canonical_model",
            sample_id="start_id",
            at="began_at",
        )
    )


def from_boots(boots: Sequence[Boot]) -> pl.DataFrame:
    schema = {
        "sample_id": pl.String(),
        "at": pl.Datetime("us", "UTC"),
        "has_failed": pl.Boolean(),
        **dict.fromkeys((*_FROM_LOG, *_FROM_PLATFORM), pl.String()),
        **dict.fromkeys(_NUMBERS, pl.Int64()),
        **dict.fromkeys((OVERALL, *PHASES), pl.Float64()),
    }
    models = canonical_names(boot["model"] for boot in boots if boot["model"])
    rows = [
        {"sample_id": boot["boot_id"], "at": boot["started_at"], OVERALL: boot["start_to_ready_s"]}
        | {fact: boot[fact] for fact in _FROM_LOG}
        | {
            "model": models.get(boot["model"]),
            "has_failed": boot["outcome"] == "failed",
            "provider": DEFAULT.provider,
        }
        | dict.fromkeys(PHASES, 0.0)
        | boot.phases
        for boot in boots
    ]
    return pl.DataFrame(rows, schema=schema)


def timed(samples: pl.DataFrame) -> pl.DataFrame:
    return samples.drop_nulls(OVERALL)


def n_failed(samples: pl.DataFrame) -> int:
    """Starts that failed or were given up, which have no time."""
    return int(samples.get_column("has_failed", default=pl.Series([False])).sum())


def timings(samples: pl.DataFrame, measure: str) -> Timings:
    whole = timed(samples)
    return {name: whole[name].drop_nulls().to_numpy() for name in (OVERALL, *PHASES_OF[measure])}
