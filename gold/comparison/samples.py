"""Starts to compare, in one shape whether they come from a lake or straight from logs."""

from collections.abc import Sequence

import polars as pl

from gold.comparison.verdicts import OVERALL, Timings
from silver.contract import LazyFrames
from silver.logs.boot import Boot
from silver.logs.steps import PHASES

INPUTS = ("silver.boots", "silver.boot_phases", "silver.starts", "silver.requests")

BOOT, DELAY = "boot", "delay"
PHASES_OF = {BOOT: PHASES, DELAY: ("placement", "engine_boot", "other")}
MEANINGS = {BOOT: "engine start to ready", DELAY: "a cold request's wait, from submission to pickup"}

_FROM_LOG = ("endpoint_id", "image", "engine", "engine_version", "model")
_FROM_PLATFORM = ("gpu", "gpu_pool", "data_center", "variant", "weights", "flashboot", "host_state")
_NUMBERS = ("gpu_count", "release_version")
FACTS = (*_FROM_LOG, *_FROM_PLATFORM, *_NUMBERS)


def from_lake(tables: LazyFrames, measure: str) -> pl.DataFrame:
    """One row per start: `sample_id`, `at`, the facts, and seconds. OVERALL is null if it was not timed."""
    rows = _boots(tables) if measure == BOOT else _delays(tables)
    return (
        rows.select("sample_id", "at", *FACTS, OVERALL, *PHASES_OF[measure]).sort("at", "sample_id").collect()
    )


def _boots(tables: LazyFrames) -> pl.LazyFrame:
    phases = (
        tables["silver.boot_phases"]
        .group_by("boot_id")
        .agg(pl.col("seconds").filter(pl.col("phase") == phase).sum().alias(phase) for phase in PHASES)
    )
    starts = (
        tables["silver.starts"].sort("start_id").unique("boot_id", keep="first").select("boot_id", *FACTS)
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
    is_boot = pl.col("start_kind") == "boot"
    has_failed = pl.col("start_kind").is_null() & (pl.col("intent") == "cold")
    return (
        tables["silver.requests"]
        .filter(is_boot | has_failed | pl.col("abandoned_after_s").is_not_null())
        .with_columns(
            pl.when(is_boot).then("delay_s").alias(OVERALL),
            sample_id="request_id",
            at="submitted_at",
            placement="before_container_s",
            engine_boot="engine_boot_s",
            other=(pl.col("delay_s") - pl.col("before_container_s") - pl.col("engine_boot_s"))
            .clip(0)
            .round(3),
        )
    )


def from_boots(boots: Sequence[Boot]) -> pl.DataFrame:
    schema = {
        "sample_id": pl.String(),
        "at": pl.Datetime("us", "UTC"),
        **dict.fromkeys((*_FROM_LOG, *_FROM_PLATFORM), pl.String()),
        **dict.fromkeys(_NUMBERS, pl.Int64()),
        **dict.fromkeys((OVERALL, *PHASES), pl.Float64()),
    }
    rows = [
        {"sample_id": boot["boot_id"], "at": boot["started_at"], OVERALL: boot["start_to_ready_s"]}
        | {fact: boot[fact] for fact in _FROM_LOG}
        | dict.fromkeys(PHASES, 0.0)
        | boot.phases
        for boot in boots
    ]
    return pl.DataFrame(rows, schema=schema)


def timed(samples: pl.DataFrame) -> pl.DataFrame:
    return samples.drop_nulls(OVERALL)


def timings(samples: pl.DataFrame, measure: str) -> Timings:
    whole = timed(samples)
    return {name: whole[name].drop_nulls().to_numpy() for name in (OVERALL, *PHASES_OF[measure])}
