"""Deduplicates request records: decides which of them are one request, and gives it an id."""

from collections.abc import Callable

import polars as pl

UNFINISHED = ("IN_QUEUE", "IN_PROGRESS", "RUNNING")
IS_UNFINISHED = pl.col("status").is_in(UNFINISHED).fill_null(False)

# Two senders' times for one request may differ by this much.
CLOCK_SLACK_S = 2
# A poll loop asks again within this time.
POLL_S = 60
# Under a random id, times this close differ by a time zone or by the moment of a poll.
DAY_S = 86_400

_ROUNDED_ID = r"^\d(?:[.,]\d+)?[Ee]\+\d+$"
_IS_RANDOM_ID = pl.col("job_id").str.contains(r"(?i)[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{24}")
_DURATION_UNITS_MS = (1000, 100, 10)
_FILE = ("source_sha256", "source_file")
_IS_SAME_FILE = pl.col("source_sha256") == pl.col("source_sha256").shift()
_SECOND = pl.col("submitted_at").dt.strftime("%Y%m%dT%H%M%S")
_TIMINGS = [(pl.col(name) * 1000).round().cast(pl.Int64, strict=False) for name in ("delay_s", "execution_s")]


def identified(records: pl.DataFrame) -> pl.DataFrame:
    """Adds `request_id` and `has_shared_id` to records that have been through `with_statements`."""
    records = records.with_columns(request_id="job_id", has_shared_id=False)
    ids = records["job_id"]
    is_doubtful = (ids.is_duplicated() | ids.str.contains(_ROUNDED_ID)) & ids.is_not_null()
    if is_doubtful.any():
        doubtful = _facts(records).with_row_index("row").filter(is_doubtful)
        shared = _named(_grouped(_comparable(doubtful)))
        records = records.with_columns(
            records["request_id"].clone().scatter(shared["row"], shared["request_id"]),
            records["has_shared_id"].clone().scatter(shared["row"], True),
        )
    if records["job_id"].has_nulls() or 0 < records["has_shared_id"].sum() < records.height:
        return _matched_by_likeness(records)
    return records


def may_be_related(some: pl.DataFrame, others: pl.LazyFrame) -> bool:
    """False where `identified` compares none of some records with any of the others."""
    # An id that was given here begins with the job's, and may come back in an export.
    stem = pl.col("job_id").str.splitn("/", 2).struct[0]
    likeness = [pl.col("submitted_at").dt.truncate("1s"), *_TIMINGS]
    links = [
        (others.select(stem).drop_nulls(), some.select(stem)),
        (others.select(likeness), some.select(likeness)),
        # A file's records together tell how it rounds.
        (others.select("source_sha256"), some.select("source_sha256").unique()),
    ]
    return any(
        theirs.join(own.lazy(), own.columns, "semi", nulls_equal=True).collect().height
        for theirs, own in links
    )


def _stated(records: pl.DataFrame, name: str) -> pl.Expr:
    return pl.coalesce(column for column in (f"stated_{name}", name) if column in records.columns)


def _facts(records: pl.DataFrame) -> pl.DataFrame:
    return records.select(
        *("job_id", "submitted_at", "status", "delay_s", "execution_s", "wall_s", "worker_id"),
        *("endpoint_id", "is_time_inferred", *_FILE, "record_index"),
        provider=_stated(records, "provider"),
        endpoint=_stated(records, "endpoint_id"),
    )


def _comparable(records: pl.DataFrame) -> pl.DataFrame:
    """What each record says for certain. A job that is still running may yet be retried elsewhere."""
    is_final, is_random = ~IS_UNFINISHED, pl.col("is_random")
    own_endpoint = pl.col("endpoint_id")
    return records.with_columns(is_random=_IS_RANDOM_ID, group=pl.col("job_id").rank("dense")).with_columns(
        is_final=is_final,
        # A label on one copy of a file does not set it apart from another copy.
        endpoint=pl.when(
            (own_endpoint.min().over("group") == own_endpoint.max().over("group"))
            & own_endpoint.is_not_null().all().over("group")
        )
        .then(own_endpoint)
        .otherwise("endpoint"),
        time=pl.col("submitted_at").dt.epoch("ms"),
        delay=pl.when(is_final).then(_TIMINGS[0]),
        execution=pl.when(is_final).then(_TIMINGS[1]),
        worker=pl.when(is_final).then("worker_id"),
        # A sender's timer and its giving up are no facts of the job, and count only for want of others.
        wall=pl.when(is_final, ~is_random, pl.col("delay_s").is_null()).then(
            (pl.col("wall_s") * 1000).round().cast(pl.Int64, strict=False)
        ),
        outcome=pl.when(is_final, ~is_random | pl.col("execution_s").is_not_null()).then("status"),
    )


def _rounding(value: pl.Expr, units: tuple[int, ...]) -> pl.Expr:
    """The coarsest unit that the value may have been rounded to."""
    return pl.coalesce(*(pl.when(value % unit == 0).then(unit) for unit in (*units, 1)))


def _coarser(unit: pl.Expr) -> pl.Expr:
    return pl.max_horizontal(unit, unit.shift())


def _other_text(value: pl.Expr) -> pl.Expr:
    return value != value.shift()


def _other_duration(ms: pl.Expr) -> pl.Expr:
    # One file may be several joined, so within it each value has a precision of its own.
    own, files = _rounding(ms, _DURATION_UNITS_MS), pl.col(f"{ms.meta.output_name()}_unit")
    return ms.diff() >= pl.when(_IS_SAME_FILE).then(_coarser(own)).otherwise(_coarser(files))


def _other_time(ms: pl.Expr) -> pl.Expr:
    unit = pl.when(_IS_SAME_FILE).then(_rounding(ms, (1000,))).otherwise(_rounding(ms, (60_000, 1000)))
    slack = pl.max_horizontal(_coarser(unit), pl.when(~_IS_SAME_FILE).then(CLOCK_SLACK_S * 1000))
    took_s = pl.coalesce(pl.col("delay_s") + pl.col("execution_s").fill_null(0), "wall_s", 0)
    return ms.diff() >= (
        # A retry is dated by its own arrival.
        pl.when(pl.col("is_random") | pl.col("is_time_inferred") | pl.col("is_time_inferred").shift())
        .then(DAY_S * 1000)
        # A poll loop may stamp each reading with its own moment.
        .when(~pl.col("is_final").shift())
        .then((took_s + POLL_S) * 1000 + 1000)
        .otherwise(slack)
    )


# With records sorted by a fact: whether each contradicts the one before.
_CONTRADICTIONS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "provider": _other_text,
    "endpoint": _other_text,
    "time": _other_time,
    "delay": _other_duration,
    "execution": _other_duration,
    "worker": _other_text,
    "outcome": _other_text,
    "wall": _other_duration,
}


def _grouped(records: pl.DataFrame) -> pl.DataFrame:
    """Splits each id's `group` until no records in one contradict each other."""
    # 41 s is no rounded figure where its file also has 42.6 s.
    records = records.with_columns(
        _rounding(pl.col(name), _DURATION_UNITS_MS).min().over("source_sha256").alias(f"{name}_unit")
        for name in ("delay", "execution", "wall")
    )
    # Facts that a whole group states go first, so that a record with gaps follows those it agrees with.
    for may_have_gaps in (False, True):
        for fact in _CONTRADICTIONS:
            records = _split(records, fact, may_have_gaps)
    return records


def _split(records: pl.DataFrame, fact: str, may_have_gaps: bool) -> pl.DataFrame:
    value, group = pl.col(fact), pl.col("group")
    if records[fact].min() == records[fact].max():
        return records
    code = value.rank("dense") if records.schema[fact] == pl.String else value
    spans = (
        records.select("group", code)
        .group_by("group")
        .agg(low=value.min(), high=value.max(), n_gaps=value.null_count())
    )
    opened = spans.filter(pl.col("low") != pl.col("high"), may_have_gaps | (pl.col("n_gaps") == 0))["group"]
    if opened.is_empty():
        return records
    is_in = records["group"].is_in(opened.implode())
    rows = records.filter(is_in).sort("group", fact, "is_final", *_FILE, "record_index", nulls_last=True)
    is_first = _other_text(group).fill_null(True)
    rows = rows.with_columns(is_cut=~is_first & _CONTRADICTIONS[fact](value).fill_null(False))
    # A record that could belong to either side belongs to neither.
    is_undecided = value.is_null() & value.shift().is_not_null() & pl.col("is_cut").any().over("group")
    numbers = (is_first | pl.col("is_cut") | is_undecided).cum_sum() + records["group"].max()
    return pl.concat([records.filter(~is_in), rows.with_columns(group=numbers).drop("is_cut")])


def _named(records: pl.DataFrame) -> pl.DataFrame:
    """The `row` and `request_id` of each record whose id does not tell its request."""
    job_id = pl.col("job_id")
    is_rounded = job_id.str.contains(_ROUNDED_ID)
    # Coarse times in a second file can chain together requests that the first file tells apart.
    ended = pl.when("is_final", ~pl.col("is_random"), ~pl.col("is_time_inferred")).then("time")
    spans = (
        records.select("group", *_FILE, ended)
        .drop_nulls()
        .group_by("group", *_FILE)
        .agg(first=pl.min("time"), last=pl.max("time"))
    )
    chained = spans.filter(pl.col("last") - pl.col("first") >= 1000)["group"]
    records = records.with_columns(is_chained=pl.col("group").is_in(chained.implode()))
    is_split = pl.col("group").min().over("job_id") != pl.col("group").max().over("job_id")
    records = records.filter(is_rounded | is_split | pl.col("is_chained"))
    records = records.sort("time", "delay", "execution", *_FILE, "record_index")
    # Under a name, the finished rows of one file are different requests however alike, as with no id.
    is_name = is_rounded | pl.col("is_chained") | ~(pl.col("is_random") | job_id.str.contains(r"\d$"))
    place = pl.int_range(pl.len()).over("group", "is_final", *_FILE)
    records = records.with_columns(repeat=pl.when(is_name, "is_final").then(place).otherwise(0))
    requests = records.group_by("group", "repeat", maintain_order=True).agg(
        pl.col("job_id", "provider", "endpoint", "worker", "outcome", "wall").min(),
        pl.col("submitted_at", "delay_s", "execution_s").min(),
    )
    requests = requests.with_columns(
        name=_joined(job_id, _SECOND, pl.coalesce("worker", "endpoint"), *_TIMINGS)
    ).sort("provider", "endpoint", "outcome", "wall", "submitted_at", "repeat", maintain_order=True)
    requests = requests.with_columns(request_id=_joined(pl.col("name"), pl.int_range(pl.len()).over("name")))
    return records.join(requests, on=["group", "repeat"]).select("row", "request_id")


def _joined(*parts: pl.Expr) -> pl.Expr:
    return pl.concat_str((part.cast(pl.String).fill_null("") for part in parts), separator="/")


def _matched_by_likeness(records: pl.DataFrame) -> pl.DataFrame:
    """A record with no id, or a shared one, is matched by what two files would both say of a request."""
    is_telling = _SECOND.is_not_null() | (pl.col("worker_id").is_not_null() & _TIMINGS[0].is_not_null())
    # With neither a time nor a worker, equal timings in two files are chance.
    place = pl.when(is_telling).then(_place(records)).otherwise("source_file")
    likeness, provider = pl.col("likeness"), _stated(records, "provider")
    records = records.with_columns(likeness=_joined(_SECOND, place, *_TIMINGS))
    if records.select(provider.drop_nulls().n_unique()).item() > 1:
        is_mixed = provider.drop_nulls().n_unique().over("likeness") > 1
        records = records.with_columns(
            likeness=pl.when(is_mixed).then(_joined(likeness, provider)).otherwise(likeness)
        )
    # Rows of one file that look alike are different requests.
    repeat = pl.int_range(pl.len()).over("likeness", *_FILE, order_by="record_index")
    records = records.with_columns(likeness=_joined(likeness, repeat))
    request_id, is_shared = pl.col("request_id"), pl.col("has_shared_id")
    if records["has_shared_id"].any():
        records = records.with_columns(sound_id=pl.when(~is_shared).then("job_id").min().over("likeness"))
        twin = pl.when(is_shared).then(pl.col("sound_id").min().over("request_id"))
        records = records.with_columns(
            request_id=pl.coalesce(twin, request_id),
            job_id=pl.coalesce(twin, "job_id"),
            has_shared_id=is_shared & twin.is_null(),
        ).drop("sound_id")
    return records.with_columns(
        request_id=pl.coalesce(request_id, request_id.min().over("likeness"), likeness)
    ).drop("likeness")


def _place(records: pl.DataFrame) -> pl.Expr:
    """A record's worker or endpoint. One that lacks them takes those of its twins in time, if they agree."""
    own = pl.coalesce("worker_id", "endpoint_id")
    if not records["worker_id"].has_nulls():
        return own
    twins = [_SECOND, *_TIMINGS]
    are_timed = pl.all_horizontal(part.is_not_null() for part in twins)
    agree = [pl.col(name).drop_nulls().n_unique().over(twins) <= 1 for name in ("worker_id", "endpoint_id")]
    theirs = pl.coalesce(pl.col(name).min().over(twins) for name in ("worker_id", "endpoint_id"))
    return pl.when(are_timed, *agree).then(theirs).otherwise(own)
