"""The starts table: each start with its cell, price and outcome, so that logs alone can be costed."""

import polars as pl

from silver.context import placing
from silver.context.labelling import ORIGINAL_VALUES, apply_statements, with_statements
from silver.context.models import CANONICAL_MODEL
from silver.contract import (
    BOOLEAN,
    INSTANT,
    NUMBER,
    SOURCE_COLUMNS,
    TEXT,
    Column,
    Derive,
    Frames,
    LazyFrames,
    Subject,
    Table,
    sql_beside,
)
from silver.providers.kubernetes import REAL_WAIT_S
from silver.requests.start_times import START_TIMES

# A spare worker serves no request, but runs what the campaign had just set on its endpoint.
_SET_BY_A_CAMPAIGN = ("image", "variant", "engine", "model", "weights", "flashboot")
_LONGEST_PROBE = "1h"


def starts(tables: LazyFrames) -> Frames:
    rows = tables[START_TIMES.name].drop("is_simulated").with_columns(logged_worker_id="worker_id").collect()
    rows = rows.with_columns(
        pl.lit(None, kind).alias(name)
        for name, kind in PLACED_STARTS.schema.items()
        if name in placing.FACTS and name not in rows.columns
    )
    rows = with_statements(rows, tables["silver.label_rules"].collect(), placing.FACTS, "began_at")
    rows = _like_their_requests(rows, tables["silver.requests"])
    # A pod's events tell this with no request.
    has_pulled = pl.col("pull_wait_s") >= REAL_WAIT_S
    of_pod = has_pulled.replace_strict({True: "image_pulled", False: "new_worker"}, default=None)
    rows = rows.with_columns(host_state=pl.coalesce(of_pod, "host_state"))
    return {PLACED_STARTS.name: placing.placed(apply_statements(rows, placing.FACTS), tables, "began_at")}


def _like_their_requests(rows: pl.DataFrame, requests: pl.LazyFrame) -> pl.DataFrame:
    """A request's facts come before the log's, so that a boot and its request share one cell."""
    requests = requests.with_columns(provider=pl.when(~pl.col("is_provider_assumed")).then("provider"))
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


PLACED_STARTS = Table(
    name="silver.placed_starts",
    grain="start that a log shows, with its cell and price",
    key=("start_id",),
    partition_by="began_at",
    step=Derive(
        (START_TIMES.name, "silver.requests", "silver.label_rules", *placing.INPUTS),
        starts,
        unordered=("silver.requests", START_TIMES.name, "silver.workers"),
        by_group={START_TIMES.name: "worker_id", "silver.placed_starts": "logged_worker_id"},
        look_ups={"silver.workers": "worker_id"},
    ),
    columns=(
        *(
            column
            for column in START_TIMES.columns
            if column.name not in (*placing.FACTS, "labels") and column not in SOURCE_COLUMNS
        ),
        *placing.PLACEMENT,
        placing.IS_PROVIDER_ASSUMED,
        placing.RELEASE,
        Column("owner_request_id", TEXT, "The earliest request that waited for it, if any is known."),
        Column("host_state", TEXT, "The host's state, as that request met it, or by a pod's events."),
        ORIGINAL_VALUES,
        *SOURCE_COLUMNS,
        Column("logged_worker_id", TEXT, "The worker by its log alone, whatever a rule says."),
    ),
)

_HAS_FAILED = "True where it failed before it could serve, or never served and a caller gave up on it."

STARTS = Table(
    name="silver.starts",
    grain="start that a log shows, with its cell, price and outcome",
    key=("start_id",),
    subject=Subject.BOOTS,
    partition_by="began_at",
    step=sql_beside(
        __file__,
        needs=PLACED_STARTS.name,
        by_group={
            "silver.boots": "worker_id",
            **dict.fromkeys((PLACED_STARTS.name, "silver.starts"), "logged_worker_id"),
        },
    ),
    columns=(
        *(
            column.described(_HAS_FAILED) if column.name == "has_failed" else column
            for column in PLACED_STARTS.columns
        ),
        CANONICAL_MODEL,
        Column("is_ready", BOOLEAN, "True where it did not fail, and was seen to be ready or to take a job."),
        Column("container_to_ready_s", NUMBER, "For a ready start, `start container` to `worker_ready_at`."),
        Column("running_from", INSTANT, "The container's start, or the engine's where the log lacks that."),
        Column("ended_at", INSTANT, "When it could take a job, or when a failed start was over."),
        Column("has_hung", BOOLEAN, "True for a failure that no line shows: its caller gave up on it."),
        Column("has_never_run", BOOLEAN, "True for a container that never ran, as when its pull failed."),
        Column("is_last_attempt", BOOLEAN, "True for a boot's last start, which gives the boot its cell."),
    ),
)
