from silver.contract import INTEGER, NUMBER, TEXT, Check, Column, Subject, Table, sql_beside
from silver.requests.waits import REQUEST_WAITS, by_worker

REQUEST_PHASES = Table(
    name="silver.request_phases",
    grain="request that waited for a boot, and part of its delay",
    key=("request_id", "position"),
    subject=Subject.COLD_STARTS,
    partition_by="submitted_at",
    step=sql_beside(
        __file__,
        needs="silver.requests",
        by_group=by_worker("request_phases", "requests", "start_times", "image_pulls", "pods"),
        look_ups=dict.fromkeys(
            ("silver.boots", "silver.boot_steps"),
            "select worker_id from silver.requests semi join changed using (boot_id)",
        ),
    ),
    columns=(
        Column("request_id", TEXT, "The request."),
        Column("position", INTEGER, "The part's place in a wait."),
        Column(
            "phase",
            TEXT,
            "waiting_for_host, image_pull, init_containers, failed_starts, container_start, a phase of "
            "silver.boot_phases, sdk_checks, readiness_lag, pickup or unattributed. Without logs, placement "
            "stands for all that comes before the container and engine_boot for the engine's phases.",
        ),
        Column("seconds", NUMBER, "The time in this part. A request's parts add up to its delay."),
        *map(REQUEST_WAITS.column, ("worker_id", "submitted_at")),
    ),
    checks=(
        Check(
            "parts_add_up_to_the_delay",
            "A request's parts add up to its delay, and none is negative.",
            """
            select request_id from silver.request_phases join silver.requests using (request_id)
            group by request_id, delay_s having abs(sum(seconds) - delay_s) > 0.02 or min(seconds) < 0
            """,
        ),
    ),
)
