from silver.context.placing import PLACEMENT
from silver.contract import BOOLEAN, INSTANT, NUMBER, TEXT, Column, Table, sql_beside
from silver.requests.waits import by_worker

BILLABLE_TIME = Table(
    name="silver.billable_time",
    grain="request that a worker took, and one per start. A boot's seconds are in both, so never add the two",
    key=("request_id", "start_id"),
    partition_by="began_at",
    step=sql_beside(
        __file__,
        by_group=by_worker("billable_time", "requests", "starts"),
        look_ups={
            "silver.starts": "select worker_id from silver.requests semi join changed using (start_id)"
        },
    ),
    columns=(
        Column("request_id", TEXT, "The request. Null in a start's row."),
        Column("start_id", TEXT, "The start. Null in a request's row."),
        *(column for column in PLACEMENT if column.name in ("provider", "endpoint_id", "usd_per_hour")),
        Column("billable_from", INSTANT, "When the worker's time begins to be charged to it."),
        Column(
            "billable_s",
            NUMBER,
            "A request's boot, job and idle time; a start's time until it could serve or was over. Null "
            "where a part is unknown, or the provider's billing rules are.",
        ),
        Column(
            "idle_s", NUMBER, "The part of a request's after its job: the idle timeout, or to the next job."
        ),
        Column(
            "unbilled_wait_s",
            NUMBER,
            "From a request's submission until its worker ran for it. Negative if its boot was under way.",
        ),
        Column("serving_from", INSTANT, "`billable_from`, leaving out the request's boot."),
        Column("serving_s", NUMBER, "`billable_s` without the boot, which is known even where that is not."),
        Column(
            "estimated_s",
            NUMBER,
            "`billable_s`, or with no container start, as if the whole wait were billed.",
        ),
        Column("busy_s", NUMBER, "The part of a request's in which its job ran."),
        Column("spare_idle_s", NUMBER, "For a start that no request waited for, the idle time after it."),
        Column("worker_id", TEXT, "The worker."),
        Column("began_at", INSTANT, "When a worker took the request, or when the start began."),
        Column("held_s", NUMBER, "For a pod's start, all the time that it held its GPU, in service too."),
        Column(
            "is_always_on",
            BOOLEAN,
            "True where a request's worker stayed up for a day of gaps past the idle timeout. Else null.",
        ),
    ),
)
