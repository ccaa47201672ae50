from gold.columns import placement, taken_from
from gold.lineage import behind, same
from silver.billing.billable_time import BILLABLE_TIME
from silver.contract import BOOLEAN, INSTANT, NUMBER, TEXT, Check, Column, Subject, Table, sql_beside
from silver.requests.requests import REQUESTS

COSTS = (
    Column("wait_cost_usd", NUMBER, "Delay and execution at the hourly price. It compares; it is no bill."),
    Column("billable_cost_usd", NUMBER, "Container start, execution and idle time at that price: a model."),
    Column("billed_shared_usd", NUMBER, "A share of the endpoint's bill for the hour, which is no finer."),
)

REQUEST_COSTS = Table(
    name="gold.request_costs",
    grain="request that a worker took",
    key=("request_id",),
    subject=Subject.COSTS,
    worst_first="billable_cost_usd desc",
    partition_by="hour",
    step=sql_beside(
        __file__,
        needs="silver.requests",
        by_group={
            "silver.requests": "hour_of(picked_up_at)",
            "silver.billable_time": "hour_of(began_at)",
            **dict.fromkeys(
                ("gold.request_costs", "silver.billing", "silver.endpoint_metrics"), "hour_of(hour)"
            ),
        },
    ),
    columns=(
        Column("request_id", TEXT, "The request."),
        *placement("endpoint_id", "usd_per_hour"),
        Column("hour", INSTANT, "The hour in which a worker took it, whose bill it shares."),
        Column("billable_from", INSTANT, "When the worker's time begins to be charged to it."),
        Column("billable_s", NUMBER, "The time charged. Null without its worker, time or container start."),
        Column("idle_s", NUMBER, "The part of that after the job: the idle timeout, or until the next job."),
        *COSTS,
        *placement("provider", "gpu_pool", "gpu", "image", "variant", "model", "flashboot"),
        *taken_from(REQUESTS, "submitted_at", "is_probe", "start_kind", "outcome", "is_cold_start"),
        *taken_from(BILLABLE_TIME, "estimated_s"),
        Column("is_timed", BOOLEAN, "True where its worker and its execution time are known."),
    ),
    checks=(
        Check(
            "shares_stay_within_the_bill",
            "The shares of an hour's bill add up to no more than the bill.",
            """
            select endpoint_id, hour from gold.request_costs join silver.billing using (endpoint_id, hour)
            group by endpoint_id, hour, billed_usd having abs(sum(billed_shared_usd)) > abs(billed_usd) + 1e-6
            """,
        ),
    ),
    lineage=(
        behind("silver.requests", same("request_id")),
        behind("silver.billing", same("endpoint_id", "hour"), "answer.billed_shared_usd is not null"),
    ),
)
