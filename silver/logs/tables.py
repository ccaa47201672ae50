"""The log tables: boots, containers, pulls and pods, each once, however many exports and polls show it."""

import polars as pl

from silver.contract import INTEGER, NUMBER, TEXT, Check, Column, Derive, Frames, LazyFrames, Subject, Table
from silver.logs import columns, stream_tables
from silver.logs.boot import digest
from silver.logs.sightings import MERGED_FIELDS, Sighting, merge, united_labels
from silver.logs.steps import PHASES
from silver.logs.stream_tables import SIGHTING, with_their_boot
from silver.pods import rows as pod_rows
from silver.pods.columns import OF_A_START, POD, frame_of
from silver.pods.matching import PREFIX
from silver.pods.objects import POD_OBJECTS
from silver.pods.starts import Joined


def _merge(inputs: LazyFrames) -> Frames:
    seen = _matched(inputs[stream_tables.BOOTS.name].sort(SIGHTING).collect())
    best = seen.filter("is_best")
    pods = pod_rows.joined_to(inputs[POD_OBJECTS.name], best)

    def of_the_best(table: Table) -> pl.DataFrame:
        parts = inputs[table.name].drop(column.name for column in columns.OF_THE_BOOT)
        return parts.join(best.lazy().select(*SIGHTING, "boot_id"), on=SIGHTING).collect()

    steps = of_the_best(stream_tables.STEPS)
    phases = (
        steps.group_by("boot_id", "phase")
        .agg(pl.col("seconds").sum().round(3))
        .with_columns(position=pl.col("phase").cast(pl.Enum(PHASES)).to_physical().cast(pl.Int64))
    )
    containers = inputs[stream_tables.CONTAINERS.name].join(
        seen.lazy().select(*SIGHTING, "boot_id", boot_worker_id="worker_id"), on=SIGHTING, how="left"
    )
    parts = {
        BOOT_STEPS: steps,
        BOOT_PHASES: phases,
        BOOT_SILENCES: of_the_best(stream_tables.SILENCES),
        BOOT_ITEMS: of_the_best(stream_tables.ITEMS),
        BOOT_JOBS: of_the_best(stream_tables.JOBS),
    }
    frames = {
        BOOTS: best,
        CONTAINERS: _containers(containers),
        IMAGE_PULLS: _pulls(inputs[stream_tables.PULLS.name]),
        WORKER_LOGS: _worker_logs(inputs[stream_tables.SPANS.name]),
    }
    frames[CONTAINERS] = pl.concat([CONTAINERS.frame(), frames[CONTAINERS]], how="diagonal")
    if pods.pods or pods.boots:
        frames |= _with_pods(frames, pods)
    frames |= {table: with_their_boot(rows, frames[BOOTS], ["boot_id"]) for table, rows in parts.items()}
    return {table.name: frame.select(table.schema.names()) for table, frame in frames.items()}


def _are_alone(changed: LazyFrames, nameless: LazyFrames) -> bool:
    """Only a pod, or an export that names no worker, can tie one worker's boots to another's."""
    own, others = (
        tables[stream_tables.BOOTS.name].select("stream_id", "fingerprints").explode("fingerprints").collect()
        for tables in (changed, nameless)
    )
    return not (
        changed[POD_OBJECTS.name].select(pl.len()).collect().item()
        or pl.concat([own, others])["stream_id"].str.contains(PREFIX, literal=True).any()
        or own.join(others, on="fingerprints").height
    )


def _with_pods(frames: dict[Table, pl.DataFrame], joined: Joined) -> dict[Table, pl.DataFrame]:
    """A pod's status tells of its containers better than their logs do."""
    boots = frames[BOOTS].select(BOOTS.schema.names())
    is_a_pods = pl.col("boot_id").is_in(list(joined.boots))
    corrected = [boot | joined.boots[boot["boot_id"]] for boot in boots.filter(is_a_pods).to_dicts()]
    counted = [pod for pod in joined.pods if pod["is_counted"]]
    is_theirs = pl.col("worker_id").is_in([pod[name] for pod in counted for name in ("pod", "worker_id")])

    def replaced(table: Table, is_dropped: pl.Expr, rows: list[pod_rows.Row]) -> pl.DataFrame:
        kept = frames[table].select(table.schema.names()).filter(~is_dropped.fill_null(False))
        return pl.concat([kept, frame_of(rows, table.columns)])

    spans = replaced(WORKER_LOGS, is_theirs, [pod_rows.span_row(pod) for pod in counted])
    return {
        PODS: frame_of([pod.fields for pod in joined.pods], PODS.columns),
        BOOTS: replaced(BOOTS, is_a_pods, corrected),
        CONTAINERS: replaced(
            CONTAINERS, is_a_pods | is_theirs, [*map(pod_rows.container_row, joined.starts)]
        ),
        IMAGE_PULLS: replaced(
            IMAGE_PULLS, pl.lit(False), [r for p in counted for r in pod_rows.pull_rows(p)]
        ),
        WORKER_LOGS: _worker_logs(spans.lazy()),
    }


def _matched(seen: pl.DataFrame) -> pl.DataFrame:
    """Every sighting, with the id and the shared fields of the boot that it shows."""
    seen = seen.with_row_index("place")
    places = (
        seen.select("place", "fingerprints")
        .explode("fingerprints")
        .filter(pl.col("fingerprints").is_duplicated())["place"]
        .unique()
        .sort()
    )
    # The rest match nothing, and stay as they are.
    shared = seen[places].select(*dict.fromkeys((*Sighting._fields, *MERGED_FIELDS)))
    schema = {name: seen.schema[name] for name in MERGED_FIELDS} | {"is_best": pl.Boolean}
    merged = pl.DataFrame(merge(shared.to_dicts()), schema=schema).with_columns(place=places)
    return seen.with_columns(is_best=True).update(merged, on="place")


def _with_all_labels(rows: pl.DataFrame, group: str) -> pl.DataFrame:
    """Each group's rows take the labels of all. Where they differ, the earlier row wins."""
    mixed = (
        rows.group_by(group)
        .agg(pl.col("labels").unique(maintain_order=True))
        .filter(pl.col("labels").list.len() > 1)
    )
    united = [united_labels(texts) for texts in mixed["labels"].to_list()]
    return rows.update(mixed.with_columns(labels=pl.Series(united, dtype=pl.String)), on=group)


def _containers(seen: pl.LazyFrame) -> pl.DataFrame:
    """Two rows are one container if they began together on a worker, or hold the same boot."""
    began = pl.coalesce("started_at", "created_at").dt.epoch("s")
    sdk_began = pl.col("sdk_started_at").dt.epoch("s")
    rows = (
        seen.with_columns(worker_id=pl.coalesce("worker_id", "boot_worker_id"))
        # An export that was taken before the start shows only the creation.
        .with_columns(
            pl.coalesce(
                "started_at",
                pl.when(pl.col("created_at").is_not_null()).then(
                    pl.col("started_at").max().over("worker_id", "image", "created_at")
                ),
            )
        )
        .with_columns(began=began)
        .with_columns(
            began=pl.coalesce(
                "began", pl.when(pl.col("boot_id").is_not_null()).then(pl.col("began").max().over("boot_id"))
            )
        )
        .with_columns(
            identity=pl.concat_str(
                "worker_id",
                pl.when(pl.col("worker_id").is_null() & pl.col("began").is_not_null()).then(
                    pl.concat_str("image", "boot_id", ignore_nulls=True)
                ),
                pl.coalesce(
                    pl.col("began").cast(pl.String),
                    "boot_id",
                    sdk_began.cast(pl.String),
                    pl.format("{}:{}", "stream_id", "source_line"),
                ),
                separator="/",
                ignore_nulls=True,
            )
        )
        .sort(
            pl.col("created_at").is_null(),
            "created_at",
            pl.col("started_at").is_null(),
            "stream_id",
            "source_line",
            "position",
        )
        .collect()
    )
    told = [column.name for column in (columns.BOOT_ID, *columns.CONTAINER) if column.name != "is_crash_loop"]
    merged = (
        _with_all_labels(rows, "identity")
        .group_by("identity")
        .agg(pl.col(told).drop_nulls().first(), pl.col("is_crash_loop").any())
    )
    return merged.with_columns(
        container_id=pl.Series([digest(identity) for identity in merged["identity"]], dtype=pl.String)
    )


def _pulls(seen: pl.LazyFrame) -> pl.DataFrame:
    whose = pl.coalesce("worker_id", "image").alias("whose")
    when = pl.coalesce(
        pl.col("started_at").dt.epoch("s").cast(pl.String), pl.format("{}:{}", "stream_id", "source_line")
    ).alias("when")
    ordered = seen.with_columns(whose, when).sort(
        pl.col("ended_at").is_null(), "stream_id", "source_line", "position"
    )
    return ordered.unique(["whose", "when", "method"], keep="first", maintain_order=True).collect()


def _worker_logs(seen: pl.LazyFrame) -> pl.DataFrame:
    spans = seen.group_by("worker_id").agg(
        pl.col("endpoint_id").max(),
        pl.col("first_line_at").min(),
        pl.col("last_line_at").max(),
        pl.col("has_system_lines").any(),
    )
    return spans.collect()


_STREAMS = tuple(table.name for table in stream_tables.ASSEMBLED)
_PARTS = (
    *(table.name for table in stream_tables.PARTS),
    *(f"silver.boot_{name}" for name in ("steps", "phases", "silences", "items", "jobs")),
)
_WHOLES = (f"silver.{name}" for name in ("boots", "containers", "pods", "image_pulls", "worker_logs"))
_MERGE = Derive(
    (*_STREAMS, POD_OBJECTS.name),
    _merge,
    by_group=dict.fromkeys((*_STREAMS, *_WHOLES), "worker_id") | dict.fromkeys(_PARTS, "boot_worker_id"),
    are_alone=_are_alone,
    # Only the sum of a boot's steps depends on the order that they come in.
    unordered=tuple(name for name in _STREAMS if name != stream_tables.STEPS.name),
)


def _time_checks(table: str) -> tuple[Check, ...]:
    adding_up = f"""
        select boot_id from silver.boots left join {table} using (boot_id)
        group by boot_id, observed_s having abs(observed_s - coalesce(sum(seconds), 0)) > 0.01
    """
    return (
        Check("seconds_add_up", "A boot's seconds add up to its observed_s.", adding_up),
        Check(
            "none_is_negative", "No duration is negative.", f"select boot_id from {table} where seconds < 0"
        ),
    )


BOOTS = Table(
    "silver.boots",
    "start of an engine or a handler, or of a container that failed before either spoke",
    key=("boot_id",),
    subject=Subject.BOOTS,
    worst_first="start_to_ready_s desc",
    partition_by="started_at",
    step=_MERGE,
    columns=columns.BOOT,
    checks=(
        Check(
            "only_whole_boots_are_timed",
            "start_to_ready_s is given only for a ready boot with its start, and equals observed_s.",
            """
            select boot_id from silver.boots
            where start_to_ready_s is not null
                and (outcome <> 'ready' or is_start_missing or abs(start_to_ready_s - observed_s) > 0.01)
            """,
        ),
    ),
)
BOOT_STEPS = Table(
    "silver.boot_steps",
    "step of a boot",
    ("boot_id", "position"),
    _MERGE,
    (columns.BOOT_ID, *columns.STEP, *columns.OF_THE_BOOT),
    _time_checks("silver.boot_steps"),
    partition_by="boot_started_at",
    subject=Subject.BOOTS,
    worst_first="seconds desc",
)
BOOT_PHASES = Table(
    "silver.boot_phases",
    "boot and phase that it spent time in",
    key=("boot_id", "phase"),
    subject=Subject.BOOTS,
    worst_first="seconds desc",
    step=_MERGE,
    columns=(
        columns.BOOT_ID,
        columns.PHASE,
        Column("position", INTEGER, "The phase's place among all phases, from 0."),
        Column("seconds", NUMBER, "The boot's time in this phase."),
        *columns.OF_THE_BOOT,
    ),
    partition_by="boot_started_at",
    checks=_time_checks("silver.boot_phases"),
)
BOOT_SILENCES = Table(
    "silver.boot_silences",
    "one of a boot's five longest silences",
    ("boot_id", "position"),
    _MERGE,
    (columns.BOOT_ID, *columns.SILENCE, *columns.OF_THE_BOOT),
    partition_by="boot_started_at",
)
BOOT_ITEMS = Table(
    "silver.boot_items",
    "named piece of work in a boot or its first job",
    ("boot_id", "position"),
    _MERGE,
    (columns.BOOT_ID, *columns.ITEM, *columns.OF_THE_BOOT),
    partition_by="boot_started_at",
)
BOOT_JOBS = Table(
    "silver.boot_jobs",
    "one of the first five jobs after a boot",
    ("boot_id", "position"),
    _MERGE,
    (columns.BOOT_ID, *columns.JOB, *columns.OF_THE_BOOT),
    partition_by="boot_started_at",
)
CONTAINERS = Table(
    "silver.containers",
    "container start or attempt",
    key=("container_id",),
    partition_by="started_at",
    step=_MERGE,
    columns=(
        Column("container_id", TEXT, "Names the start. It is derived from the worker and the time."),
        columns.BOOT_ID.described("The container's boot. Null if its lines were not caught."),
        *columns.CONTAINER,
        Column("failure_cause", TEXT, "Why a pod's start failed, by its status, its events and its log."),
        Column("lost_s", NUMBER, "A pod's failed run, with the back-off after it."),
        *OF_A_START,
    ),
)
PODS = Table(
    "silver.pods",
    "Kubernetes pod",
    ("uid",),
    _MERGE,
    POD,
    subject=Subject.BOOTS,
    worst_first="created_to_ready_s desc",
)
IMAGE_PULLS = Table(
    "silver.image_pulls", "image fetched or loaded", (), _MERGE, columns.IMAGE_PULL, partition_by="started_at"
)
WORKER_LOGS = Table(
    "silver.worker_logs",
    "worker with a log",
    ("worker_id",),
    _MERGE,
    columns.WORKER_LOG,
    partition_by="first_line_at",
)
