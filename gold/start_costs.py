from gold.columns import taken_from
from gold.lineage import behind, same
from silver.contract import BOOLEAN, INSTANT, NUMBER, Column, Table, sql_beside
from silver.requests.starts import STARTS

START_COSTS = Table(
    name="gold.start_costs",
    grain="start that a log shows",
    key=("start_id",),
    step=sql_beside(__file__),
    columns=(
        *taken_from(STARTS, "start_id", "endpoint_id", "began_at"),
        Column("has_failed", BOOLEAN, "True where it failed, or never served and a caller gave up on it."),
        *taken_from(STARTS, "usd_per_hour"),
        Column("billable_from", INSTANT, "The container's start, or the engine's where the log lacks that."),
        Column("ended_at", INSTANT, "When it could take a job, or when a failed start was over."),
        Column("billable_s", NUMBER, "The time between the two. 0 for a container that never ran."),
        Column("billable_cost_usd", NUMBER, "That time, priced. It is part of its request's cost, if any."),
    ),
    lineage=(behind("silver.starts", same("start_id")),),
)
