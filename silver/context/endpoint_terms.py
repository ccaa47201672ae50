"""The price and idle timeout of an endpoint in an hour for which only the provider's metrics are known."""

import polars as pl

from silver.context import placing
from silver.contract import INSTANT, POLARS_TYPES, Column, Derive, Frames, LazyFrames, Table
from silver.fleet.history import WORKERS

KEY = ("endpoint_id", "hour")
_KEPT = ("endpoint_id", "gpu_pool", "idle_timeout_s", "usd_per_hour")


def endpoint_terms(tables: LazyFrames) -> Frames:
    hours = tables["silver.endpoint_metrics"].select(KEY).collect()
    unknown = [column for column in placing.PLACEMENT if column.name not in KEY]
    hours = hours.with_columns(
        *(pl.lit(None, POLARS_TYPES[column.type]).alias(column.name) for column in unknown),
        ended_at=pl.col("hour") + pl.duration(hours=1, microseconds=-1),
    )
    # Metrics reach back before the first poll. What that poll saw stands for the rest of its release.
    configs = tables["silver.endpoint_configs"].with_columns(
        pl.col("gpu_pools", "idle_timeout_s")
        .backward_fill()
        .over("endpoint_id", "version", order_by="valid_from")
    )
    # An hour names no worker.
    filled = {**tables, "silver.endpoint_configs": configs, WORKERS.name: WORKERS.frame().lazy()}
    return {ENDPOINT_TERMS.name: placing.placed(hours, filled, "ended_at")}


ENDPOINT_TERMS = Table(
    name="silver.endpoint_terms",
    grain="endpoint and hour with metrics, as configured and priced at its end",
    key=KEY,
    partition_by="hour",
    step=Derive(
        ("silver.endpoint_metrics", *(name for name in placing.INPUTS if name != WORKERS.name)),
        endpoint_terms,
        by_group=dict.fromkeys(("silver.endpoint_terms", "silver.endpoint_metrics"), "hour"),
    ),
    columns=(
        *(column for column in placing.PLACEMENT if column.name in _KEPT),
        Column("hour", INSTANT, "The start of the hour."),
    ),
)
