"""Merges the records of each request into one row, with its labels."""

import polars as pl

from silver.context import placing
from silver.context.labelling import ORIGINAL_VALUES, apply_statements, with_statements
from silver.contract import BOOLEAN, INTEGER, SOURCE_COLUMNS, TEXT, Column, Derive, Frames, LazyFrames, Table
from silver.imports.columns import REQUEST_FIELDS
from silver.imports.identity import UNFINISHED, identified, may_be_related
from silver.imports.kept_labels import KEPT_LABELS, merged_labels

FACTS = (*placing.FACTS, "intent", "cold_method", "host_state")
SOURCE = [column.name for column in SOURCE_COLUMNS]
NAMES = ("image", "variant", "engine", "model", "weights")


def merged_requests(tables: LazyFrames) -> Frames:
    records = tables["silver.request_records"].drop("is_simulated").collect()
    records = records.with_columns(pl.col("is_time_inferred").fill_null(False))
    stated = with_statements(records, tables["silver.label_rules"].collect(), FACTS, "submitted_at")
    return {MERGED_REQUESTS.name: apply_statements(_merged(identified(stated)), FACTS)}


def _are_apart(new: pl.DataFrame, earlier: pl.LazyFrame) -> bool:
    """No record of one is merged with the other's, and the files of each keep their order of size."""
    parts = [rows.group_by("source_file").len().collect() for rows in (new.lazy(), earlier)]
    in_all = pl.concat(parts).group_by("source_file").agg(n_in_all=pl.col("len").sum())
    keeps_order = (pl.col("len").rank("dense") == pl.col("n_in_all").rank("dense")).all()
    if not all(part.join(in_all, "source_file").select(keeps_order).item() for part in parts):
        return False
    return not may_be_related(new, earlier)


def _merged(records: pl.DataFrame) -> pl.DataFrame:
    """The fullest record of a finished request speaks first, and the others fill its gaps."""
    records = records.with_columns(n_records=pl.lit(1, pl.Int64))
    is_repeated = records["request_id"].is_duplicated()
    if not is_repeated.any():
        return records
    sized = records.with_columns(n_in_file=pl.len().over("source_file"))
    repeated = sized.filter(is_repeated).sort(
        pl.col("status").is_in(UNFINISHED).fill_null(True),
        pl.sum_horizontal(pl.col(column.name).is_null() for column in REQUEST_FIELDS),
        *SOURCE,
        "record_index",
    )
    # How long the sender waited in vain is no fact about a job that another record saw finish.
    whole = [*SOURCE, "abandoned_after_s"]
    # Files name one thing differently. The largest file's names keep the request in its neighbours' cell.
    names = pl.col(NAMES).sort_by("n_in_file", descending=True, maintain_order=True)
    # A stated time beats an inferred one. Of those, the earliest is the least delayed by retries.
    times = ["submitted_at", "is_time_inferred"]
    inferred_at = pl.when("is_time_inferred").then("submitted_at")
    by_trust = pl.col(times).sort_by(
        pl.col("submitted_at").is_null(), "is_time_inferred", inferred_at, maintain_order=True
    )
    merged = repeated.group_by("request_id").agg(
        pl.col(whole).first(),
        names.first(ignore_nulls=True),
        by_trust.first(),
        merged_labels(repeated),
        pl.col("n_records").sum(),
        pl.col("has_shared_id").any(),
        pl.exclude(*whole, *NAMES, *times, KEPT_LABELS, "n_records", "has_shared_id").first(
            ignore_nulls=True
        ),
    )
    return pl.concat([records.filter(~is_repeated), merged.select(records.columns)])


MERGED_REQUESTS = Table(
    name="silver.merged_requests",
    grain="request as its records and labels give it, before polls tell what it ran on",
    key=("request_id",),
    partition_by="submitted_at",
    step=Derive(("silver.request_records", "silver.label_rules"), merged_requests, are_apart=_are_apart),
    columns=(
        Column("request_id", TEXT, "The job's id. With none, or a shared one, its time, worker and timings."),
        *(column for column in REQUEST_FIELDS if column.name not in placing.FACTS),
        *placing.PLACEMENT,
        ORIGINAL_VALUES,
        Column("n_records", INTEGER, "How many records, in all files, were merged into it."),
        Column("has_shared_id", BOOLEAN, "Whether its `job_id` is also another request's, or was rounded."),
        *SOURCE_COLUMNS,
    ),
)
