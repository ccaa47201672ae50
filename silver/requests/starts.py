"""Each start with its cell and price, so that logs alone can be pooled and costed."""

import polars as pl

from silver.context import placing
from silver.context.labelling import ORIGINAL_VALUES, apply_statements, with_statements
from silver.contract import SOURCE_COLUMNS, TEXT, Column, Derive, Frames, LazyFrames, Table
from silver.requests.start_times import START_TIMES

# A spare worker serves no request, but runs what the campaign had just set on its endpoint.
_SET_BY_A_CAMPAIGN = ("image", "variant", "engine", "model", "weights", "flashboot")
_LONGEST_PROBE = "1h"


def starts(tables: LazyFrames) -> Frames:
    rows = tables[START_TIMES.name].drop("is_simulated").collect()
    rows = rows.with_columns(
        pl.lit(None, kind).alias(name)
        for name, kind in STARTS.schema.items()
        if name in placing.FACTS and name not in rows.columns
    )
    rows = with_statements(rows, tables["silver.label_rules"].collect(), placing.FACTS, "began_at")
    rows = _like_their_requests(rows, tables["silver.requests"])
    return {STARTS.name: placing.placed(apply_statements(rows, placing.FACTS), tables, "began_at")}


def _like_their_requests(rows: pl.DataFrame, requests: pl.LazyFrame) -> pl.DataFrame:
    """A request's facts come before the log's, so that a boot and its request share one cell."""
    owners = requests.filter(pl.col("start_kind") == "boot").select(
        "start_id", *placing.FACTS, "host_state", owner_request_id="request_id"
    )
    probes = requests.drop_nulls(["probe_id", "endpoint_id", "submitted_at"]).sort(
        "submitted_at", "request_id"
    )
    spares = (
        rows.drop_nulls(["endpoint_id", "began_at"])
        .select("start_id", "endpoint_id", "began_at")
        .sort("began_at")
    )
    nearby = spares.join_asof(
        probes.select("endpoint_id", "submitted_at", *_SET_BY_A_CAMPAIGN).collect(),
        left_on="began_at",
        right_on="submitted_at",
        by="endpoint_id",
        tolerance=_LONGEST_PROBE,
        check_sortedness=False,
    )
    rows = rows.join(owners.collect(), on="start_id", how="left", suffix="_owner")
    rows = rows.join(
        nearby.select("start_id", *_SET_BY_A_CAMPAIGN), on="start_id", how="left", suffix="_probe"
    )
    return rows.with_columns(
        pl.coalesce(f"{fact}_owner", f"{fact}_probe" if fact in _SET_BY_A_CAMPAIGN else None, fact).alias(
            fact
        )
        for fact in placing.FACTS
    )


STARTS = Table(
    name="silver.starts",
    grain="start that a log shows, with its cell and price",
    key=("start_id",),
    step=Derive((START_TIMES.name, "silver.requests", "silver.label_rules", *placing.INPUTS), starts),
    columns=(
        *(
            column
            for column in START_TIMES.columns
            if column.name not in (*placing.FACTS, "labels") and column not in SOURCE_COLUMNS
        ),
        *placing.PLACEMENT,
        placing.RELEASE,
        Column("owner_request_id", TEXT, "The earliest request that waited for it, if any is known."),
        Column("host_state", TEXT, "The host's state, as that request met it."),
        ORIGINAL_VALUES,
        *SOURCE_COLUMNS,
    ),
)
