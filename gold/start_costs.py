from gold.columns import taken_from
from gold.lineage import behind, same
from silver.contract import INSTANT, NUMBER, Column, Subject, Table, sql_beside
from silver.requests.starts import STARTS

START_COSTS = Table(
    name="gold.start_costs",
    grain="start that a log shows",
    key=("start_id",),
    subject=Subject.COSTS,
    worst_first="billable_cost_usd desc",
    partition_by="began_at",
    step=sql_beside(
        __file__,
        needs="silver.starts",
        by_group=dict.fromkeys(
            ("gold.start_costs", "silver.starts", "silver.billable_time"), "hour_of(began_at)"
        ),
    ),
    columns=(
        *taken_from(STARTS, "start_id", "endpoint_id", "began_at"),
        *taken_from(STARTS, "has_failed", "usd_per_hour"),
        Column("billable_from", INSTANT, "The container's start, or the engine's where the log lacks that."),
        STARTS.column("ended_at"),
        Column("billable_s", NUMBER, "The time between the two. 0 for a container that never ran."),
        Column("billable_cost_usd", NUMBER, "That time, priced. It is part of its request's cost, if any."),
        STARTS.column("provider"),
    ),
    lineage=(behind("silver.starts", same("start_id")),),
)
