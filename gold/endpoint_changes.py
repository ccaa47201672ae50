"""Before and after: did each endpoint's last change help its callers, or else how did its last week go?"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import polars as pl
from polars import col

from gold.columns import placement
from gold.comparison import traffic
from gold.comparison.traffic_cautions import traffic_cautions
from gold.comparison.verdicts import TOO_FEW
from gold.endpoint_periods import OF_ENDPOINT
from gold.lineage import behind
from silver.contract import (
    INSTANT,
    INTEGER,
    NUMBER,
    TEXT,
    TEXT_LIST,
    Column,
    Derive,
    Frames,
    LazyFrames,
    Subject,
    Table,
)

WEEK = timedelta(days=7)
_ENDPOINT = ("provider", "endpoint_id")
_INPUTS = ("gold.endpoint_periods", "gold.endpoint_trend", "silver.billable_time", "silver.requests")


def endpoint_changes(tables: LazyFrames) -> Frames:
    spans = _spans(tables)
    requests = _requests(tables, spans).partition_by(_ENDPOINT, as_dict=True) if len(spans) else {}
    rows = [
        span | {name: value for name, value in verdict.items() if name in ENDPOINT_CHANGES.schema}
        for span in spans.to_dicts()
        if (own := requests.get((span["provider"], span["endpoint_id"]))) is not None
        for verdict in _verdicts(own, span)
    ]
    return {ENDPOINT_CHANGES.name: ENDPOINT_CHANGES.frame(rows)}


def _spans(tables: LazyFrames) -> pl.DataFrame:
    changes = (
        tables["gold.endpoint_trend"]
        .drop_nulls("released_at")
        .sort("released_at")
        .with_columns(previous_at=col("released_at").shift().over(_ENDPOINT))
        .unique(_ENDPOINT, keep="last")
    )
    periods = tables["gold.endpoint_periods"].filter(period="7d").drop_nulls("period_to")
    is_recent = col("released_at") > col("period_to") - 2 * WEEK
    # The changes of one step of the trend are judged together.
    began_at = pl.when(col("n_releases") > 1).then("from_at").otherwise("released_at")
    before_to = pl.when(is_recent).then(began_at).otherwise("period_from")
    return (
        periods.join(changes, _ENDPOINT, "left", nulls_equal=True)
        .select(
            *_ENDPOINT,
            changed_at=pl.when(is_recent).then("released_at"),
            changed_fields=pl.when(is_recent).then("changed_fields"),
            before_from=pl.max_horizontal(before_to - WEEK, "previous_at"),
            before_to=before_to,
            after_from=pl.when(is_recent).then("released_at").otherwise("period_from"),
            after_to="period_to",
        )
        .sort(_ENDPOINT)
        .collect()
    )


def _requests(tables: LazyFrames, spans: pl.DataFrame) -> pl.DataFrame:
    """With the columns that `traffic.compare` reads. An hour's bill may span the change, so none is used."""
    usd_per_s, since = col("usd_per_hour") / 3600, spans["before_from"].min()
    return (
        tables["silver.requests"]
        .filter(~col("is_probe"), col("submitted_at") >= since)
        .join(
            tables["silver.billable_time"]
            .filter(col("began_at") >= since)
            .select("request_id", "billable_s", "estimated_s"),
            "request_id",
            "left",
        )
        .select(
            *_ENDPOINT,
            "wait_s",
            "min_workers",
            sample_id="request_id",
            at="submitted_at",
            is_cold=pl.when(col("wait_s").is_not_null()).then(
                col("start_kind").is_in(["boot", "joined_boot"]).fill_null(False)
            ),
            has_failed=col("outcome") != "completed",
            later_job_s=pl.when(~col("is_first_job")).then("execution_s"),
            first_job_s=pl.when("is_first_job").then("execution_s"),
            has_run=col("picked_up_at").is_not_null(),
            hour=0,
            n_in_hour=0,
            billed_usd=pl.lit(None, pl.Float64),
            billable_usd=col("billable_s") * usd_per_s,
            estimated_usd=col("estimated_s") * usd_per_s,
        )
        .sort("at", "sample_id")
        .collect()
    )


def _verdicts(requests: pl.DataFrame, span: dict[str, Any]) -> Iterator[dict[str, Any]]:
    before = requests.filter(col("at").is_between(span["before_from"], span["before_to"]))
    after = requests.filter(col("at") > span["after_from"])
    if min(before.height, after.height) >= traffic.FEWEST_REQUESTS:
        cautions = " ".join(traffic_cautions(before, after)) or None
        yield from (row | {"cautions": cautions} for row in traffic.compare(before, after, traffic.USUAL))
    elif span["changed_at"] and before.height + after.height:
        yield {"measure": traffic.WAIT, "verdict": TOO_FEW, "n_a": before.height, "n_b": after.height}


ENDPOINT_CHANGES = Table(
    name="gold.endpoint_changes",
    grain="endpoint and measure of its real requests, before and after its last change or a week ago",
    key=("endpoint_id", "provider", "measure"),
    subject=Subject.ENDPOINTS,
    worst_first="verdict = 'slower' desc, change_percent desc",
    step=Derive(_INPUTS, endpoint_changes, unordered=("silver.billable_time", "silver.requests")),
    columns=(
        *placement("endpoint_id", "provider"),
        Column("measure", TEXT, "wait (its median), wait_p95, cold_share, failed_share, or cost of a job."),
        Column(
            "verdict",
            TEXT,
            "As in `coldstart compare`: slower (higher), faster (lower), unchanged or too_few_samples.",
        ),
        Column("unit", TEXT, "Of the values: s, share or USD."),
        Column("a_value", NUMBER, "The measure before."),
        Column("b_value", NUMBER, "The measure after."),
        Column("change_percent", NUMBER, "After less before, over before. Null where that is 0."),
        Column("change_low", NUMBER, "The low end of after less before, at 95 % for all its measures."),
        Column("change_high", NUMBER, "The high end."),
        Column("n_a", INTEGER, "Requests before."),
        Column("n_b", INTEGER, "Requests after."),
        Column("cost_basis", TEXT, "For the cost, billable or estimated. Always-on workers leave it out."),
        Column(
            "changed_at",
            INSTANT,
            "The last release or change of scaling. Null with none in 14 days: the last 7 days are then "
            "compared with the 7 before.",
        ),
        Column("changed_fields", TEXT_LIST, "The settings that it changed."),
        Column("before_from", INSTANT, "A week before `before_to`, or the previous change if that is later."),
        Column("before_to", INSTANT, "The end of the time before."),
        Column("after_from", INSTANT, "The start of the time after."),
        Column("after_to", INSTANT, "The lake's latest record."),
        Column("cautions", TEXT, "What else differs between the sides."),
    ),
    lineage=(
        behind(
            "silver.requests",
            OF_ENDPOINT,
            "not source.is_probe",
            "source.submitted_at between answer.before_from and answer.before_to "
            "or source.submitted_at > answer.after_from",
        ),
    ),
)
