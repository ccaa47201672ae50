from silver.contract import BOOLEAN, INSTANT, SOURCE_COLUMNS, TEXT, Column, Table, sql_beside
from silver.pods.columns import OF_A_START
from silver.requests.waits import by_worker

START_TIMES = Table(
    name="silver.start_times",
    grain="start that a log shows: a container, its engine's boot, or both",
    key=("start_id",),
    partition_by="began_at",
    step=sql_beside(__file__, by_group=by_worker("start_times", "boots", "containers")),
    columns=(
        Column("start_id", TEXT, "The container's id, or the boot's where the log shows no container."),
        Column("container_id", TEXT, "Its row in silver.containers."),
        Column("boot_id", TEXT, "Its row in silver.boots. Null where no engine's lines were caught."),
        Column("worker_id", TEXT, "The worker."),
        Column("endpoint_id", TEXT, "The endpoint."),
        Column("image", TEXT, "The container image."),
        Column("engine", TEXT, "The engine, or its wrapper where it has one."),
        Column("engine_version", TEXT, "The engine's version."),
        Column("model", TEXT, "The model served."),
        Column("began_at", INSTANT, "The first that is known: container start, engine start, create."),
        Column("container_created_at", INSTANT, "The first `create container`."),
        Column("container_started_at", INSTANT, "The `start container` line."),
        Column("engine_started_at", INSTANT, "The boot's first dated line."),
        Column("ready_at", INSTANT, "When the engine could serve."),
        Column("checks_passed_at", INSTANT, "When the SDK's fitness checks had passed."),
        Column(
            "worker_ready_at",
            INSTANT,
            "When it was ready: the SDK's checks, else its start, else the later of engine and probe.",
        ),
        Column("first_job_at", INSTANT, "When it took its first job."),
        Column(
            "usable_at",
            INSTANT,
            "Its first job if that came at once, else `worker_ready_at`. Earlier requests waited for it.",
        ),
        Column("stopped_at", INSTANT, "When it was stopped or removed."),
        Column("next_began_at", INSTANT, "When the same worker's next start began."),
        Column("has_failed", BOOLEAN, "True where the container or its engine failed before it could serve."),
        Column("is_crash_loop", BOOLEAN, "True for each of three or more failed attempts in a row."),
        *OF_A_START,
        Column("labels", TEXT, "The labels of the landed file, as a JSON object."),
        *SOURCE_COLUMNS,
    ),
)
