from silver.contract import INSTANT, NUMBER, TEXT, Check, Column, Table, sql_beside

WAIT = (
    Column("start_kind", TEXT, "boot, joined_boot, queued, resume, fast or warm. Null if it never ran."),
    Column("evidence", TEXT, "What tells the kind: logs, timeline (the handler's marks) or delay."),
    Column("picked_up_at", INSTANT, "Submission plus delay."),
    Column("start_id", TEXT, "The start in silver.starts that it waited for."),
    Column("boot_id", TEXT, "The boot in silver.boots that it waited for."),
    Column("owner_request_id", TEXT, "The request that its boot is counted and charged to."),
    Column("worker_idle_s", NUMBER, "From its worker's previous known job to its submission."),
)


def by_worker(*names: str) -> dict[str, str]:
    return {f"silver.{name}": "worker_id" for name in names}


REQUEST_WAITS = Table(
    name="silver.request_waits",
    grain="request that ran and has a delay",
    key=("request_id",),
    partition_by="submitted_at",
    step=sql_beside(
        __file__,
        needs="silver.sent_requests",
        by_group=by_worker("request_waits", "sent_requests", "start_times", "worker_logs"),
    ),
    columns=(
        Column("request_id", TEXT, "The request."),
        Column("served_by_start_id", TEXT, "The start whose container ran it, where logs show it."),
        *WAIT,
        Column("worker_id", TEXT, "The worker that took it."),
        Column("submitted_at", INSTANT, "When it was sent."),
    ),
    checks=(
        Check(
            "a_boot_has_one_owner",
            "Of the requests that waited for a boot, exactly one is its `boot`.",
            """
            select owner_request_id from silver.request_waits where owner_request_id is not null
            group by owner_request_id having count_if(start_kind = 'boot') != 1
            """,
        ),
    ),
)
