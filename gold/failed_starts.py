from gold.columns import taken_from
from gold.lineage import behind, same
from silver.contract import BOOLEAN, NUMBER, TEXT, Column, Subject, Table, sql_beside
from silver.requests.starts import STARTS

FAILED_STARTS = Table(
    name="gold.failed_starts",
    grain="start that failed before it could serve",
    key=("start_id",),
    subject=Subject.BOOTS,
    step=sql_beside(__file__),
    columns=(
        *taken_from(STARTS, "start_id", "endpoint_id", "worker_id", "image", "began_at", "is_crash_loop"),
        Column("is_first_of_loop", BOOLEAN, "True for the first attempt of a crash loop."),
        Column(
            "cause", TEXT, "The boot's cause of failure; else crash_loop, container_error or never_ready."
        ),
        Column("message", TEXT, "The line that gives the cause."),
        Column("lost_s", NUMBER, "From its first line until it was over."),
        Column("lost_usd", NUMBER, "Its modelled cost."),
        STARTS.column("provider"),
    ),
    lineage=(behind("silver.starts", same("start_id")),),
)
