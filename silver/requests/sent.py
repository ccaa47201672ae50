"""Each request once, however many files hold it, with its labels and what it ran on."""

import polars as pl

from silver.context import placing
from silver.context.labelling import ORIGINAL_VALUES, apply_statements, with_statements
from silver.contract import SOURCE_COLUMNS, TEXT, Column, Derive, Frames, LazyFrames, Table
from silver.imports.columns import REQUEST_FIELDS

FACTS = (*placing.FACTS, "intent", "cold_method", "host_state")
SOURCE = [column.name for column in SOURCE_COLUMNS]
NAMES = ("image", "variant", "engine", "model", "weights")
UNFINISHED = ("IN_QUEUE", "IN_PROGRESS", "RUNNING")


def sent_requests(tables: LazyFrames) -> Frames:
    records = _identified(tables["silver.request_records"].drop("is_simulated").collect())
    stated = with_statements(records, tables["silver.label_rules"].collect(), FACTS, "submitted_at")
    requests = apply_statements(_merged(stated), FACTS)
    return {SENT_REQUESTS.name: placing.placed(requests, tables, "submitted_at")}


def _identified(records: pl.DataFrame) -> pl.DataFrame:
    """Adds `request_id`: the job's id, or else one made of what two files would both say of a request."""
    if not records["job_id"].has_nulls():
        return records.with_columns(request_id="job_id")
    second = pl.col("submitted_at").dt.strftime("%Y%m%dT%H%M%S")
    timings = [
        (pl.col(name) * 1000).round().cast(pl.Int64, strict=False) for name in ("delay_s", "execution_s")
    ]
    is_telling = second.is_not_null() | (pl.col("worker_id").is_not_null() & timings[0].is_not_null())
    # With neither a time nor a worker, equal timings in two files are chance.
    place = pl.when(is_telling).then(_place(records, second, timings)).otherwise("source_file")
    parts = [part.cast(pl.String).fill_null("") for part in (second, place, *timings)]
    records = records.with_columns(likeness=pl.concat_str(parts, separator="/"))
    # Rows of one file that look alike are different requests.
    repeat = pl.int_range(pl.len()).over("likeness", "source_sha256", "source_file", order_by="record_index")
    records = records.with_columns(likeness=pl.concat_str("likeness", repeat, separator="/"))
    return records.with_columns(
        request_id=pl.coalesce("job_id", pl.col("job_id").min().over("likeness"), "likeness")
    ).drop("likeness")


def _place(records: pl.DataFrame, second: pl.Expr, timings: list[pl.Expr]) -> pl.Expr:
    """A record's worker or endpoint. One that lacks them takes those of its twins in time, if they agree."""
    own = pl.coalesce("worker_id", "endpoint_id")
    if not (records["job_id"].has_nulls() and records["worker_id"].has_nulls()):
        return own
    twins = [second, *timings]
    are_timed = pl.all_horizontal(part.is_not_null() for part in twins)
    agree = [pl.col(name).drop_nulls().n_unique().over(twins) <= 1 for name in ("worker_id", "endpoint_id")]
    theirs = pl.coalesce(pl.col(name).min().over(twins) for name in ("worker_id", "endpoint_id"))
    return pl.when(are_timed, *agree).then(theirs).otherwise(own)


def _merged(records: pl.DataFrame) -> pl.DataFrame:
    """The fullest record of a finished request speaks first, and the others fill its gaps."""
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
    merged = repeated.group_by("request_id").agg(
        pl.col(whole).first(),
        names.first(ignore_nulls=True),
        pl.exclude(*whole, *NAMES).first(ignore_nulls=True),
    )
    return pl.concat([records.filter(~is_repeated), merged.select(records.columns)])


SENT_REQUESTS = Table(
    name="silver.sent_requests",
    grain="request, before it is joined to logs",
    key=("request_id",),
    step=Derive(("silver.request_records", "silver.label_rules", *placing.INPUTS), sent_requests),
    columns=(
        Column("request_id", TEXT, "The job's id, or where it has none, its time, worker and timings."),
        *(column for column in REQUEST_FIELDS if column.name not in placing.FACTS),
        *placing.PLACEMENT,
        placing.IS_PROVIDER_ASSUMED,
        placing.RELEASE,
        ORIGINAL_VALUES,
        *SOURCE_COLUMNS,
    ),
)
