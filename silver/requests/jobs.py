"""The timed jobs that can be told to be a worker's first or a later one."""

from pathlib import Path

from silver.context.placing import PLACEMENT
from silver.contract import BOOLEAN, INSTANT, NUMBER, SOURCE_COLUMNS, TEXT, Column, Sql, Table, sql_beside

_PLACED = ("endpoint_id", "gpu_pool", "image", "variant", "usd_per_hour", "provider")

JOBS = Table(
    name="silver.timed_jobs",
    grain="timed job that is known to be its container's first, or to have begun after that one ended",
    key=("began_at", "request_id", "start_id", "source_line"),
    partition_by="began_at",
    step=sql_beside(
        __file__,
        by_group={
            "silver.requests": "day_of(picked_up_at)",
            **dict.fromkeys(("silver.timed_jobs", "silver.logged_jobs"), "day_of(began_at)"),
        },
    ),
    columns=(
        Column("request_id", TEXT, "The completed request. Null where only a log shows the job."),
        Column("start_id", TEXT, "The start whose container ran it, where logs show it."),
        *(column for column in PLACEMENT if column.name in _PLACED),
        Column("gpu", TEXT, "The card, only where it has no known pool."),
        Column("model", TEXT, "The model, by its canonical name."),
        Column("began_at", INSTANT, "When the worker took it."),
        Column("execution_s", NUMBER, "How long it ran. A log does not say whether it succeeded."),
        Column("is_first_job", BOOLEAN, "True for the first job after a full boot."),
        *SOURCE_COLUMNS,
    ),
)

# Apart, because any request of any day may turn out to be one of these jobs.
LOGGED_JOBS = Table(
    name="silver.logged_jobs",
    grain="timed job that only a log shows",
    key=("began_at", "start_id", "source_line"),
    step=Sql(Path(__file__).with_name("logged_jobs.sql"), needs="silver.boot_jobs"),
    columns=tuple(column for column in JOBS.columns if column.name != "request_id"),
)
