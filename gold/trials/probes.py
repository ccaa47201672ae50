"""A campaign's probes as a trial's samples: one row each, with its timings, its boot and its settings."""

import polars as pl
from polars import col

from gold.trials.applied import BOOT_COLUMNS, has_downloaded
from silver.contract import LazyFrames

INPUTS = ("silver.boots", "silver.endpoint_configs", "silver.probes", "silver.requests", "silver.variants")
LATEST_BOOTS = 5


def variants_in_force(tables: LazyFrames) -> pl.DataFrame:
    latest = col("source_sha256").sort_by("recorded_at", "source_sha256").last().over("campaign")
    return (
        tables["silver.variants"].filter(col("source_sha256") == latest).sort("campaign", "variant").collect()
    )


def probes_of(tables: LazyFrames, campaigns: pl.Series) -> pl.DataFrame:
    """In order of time. `setup` is the cell without its variant: probes are compared only within one."""
    is_wanted = col("campaign").is_in(campaigns.implode())
    requests = tables["silver.requests"].filter(is_wanted)
    first = requests.filter(cold_method="forced", intent="cold").select(
        *("probe_id", "boot_id", "submitted_at", "gpu", "gpu_pool", "image", "model", "data_center"),
        *("flashboot", "usd_per_hour", "endpoint_id", "is_completed_boot"),
        # To the first answer, so that work which moves into the first job is no saving.
        whole_s=col("delay_s") + col("execution_s").fill_null(0),
        container_s=col("delay_s") + col("execution_s").fill_null(0) - col("before_container_s"),
    )
    is_after_gap = col("probe_id").str.contains(r"\.\d+$")
    later = (
        requests.filter(outcome="completed")
        .group_by(col("probe_id").str.replace(r"\.\d+$", ""))
        .agg(
            warm_s=col("execution_s")
            .filter((col("intent") == "warm") & (col("start_kind") != "boot"))
            .median(),
            ladder_s=col("delay_s").filter(is_after_gap).mean(),
        )
    )
    settings = (
        tables["silver.endpoint_configs"]
        .select(
            "endpoint_id",
            "valid_from",
            "env",
            n_volumes=pl.max_horizontal(col("network_volumes", "global_volumes").list.len()),
        )
        .sort("valid_from")
    )
    cell = col("cell").str.extract_groups(r"^(?<setup>.*), (?<variant>[^,]+)$")
    return (
        tables["silver.probes"]
        .filter(is_wanted)
        .select(
            "campaign", "probe_id", "cause", "failure", "reckoned_usd", "recorded_at", cell.struct.unnest()
        )
        .join(first, on="probe_id", how="left")
        .join(later, on="probe_id", how="left")
        .join(tables["silver.boots"].select("boot_id", *BOOT_COLUMNS), on="boot_id", how="left")
        .with_columns(pl.coalesce("submitted_at", "recorded_at"))
        .sort("submitted_at", "probe_id")
        .join_asof(
            settings, left_on="submitted_at", right_on="valid_from", by="endpoint_id", check_sortedness=False
        )
        .collect()
    )


def finds_its_weights(tables: LazyFrames, endpoint_id: str | None) -> bool:
    """Whether the endpoint's own latest boots, of those whose logs time a read, all downloaded nothing."""
    boots = (
        tables["silver.boots"]
        .filter(col("endpoint_id") == pl.lit(endpoint_id, pl.String), col("weights_load_s").is_not_null())
        .filter(~col("is_start_missing"))
        .sort("started_at", "boot_id")
        .select("weights_download_s")
        .tail(LATEST_BOOTS)
        .collect()
        .to_dicts()
    )
    return bool(boots) and not any(map(has_downloaded, boots))
