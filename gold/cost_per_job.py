from gold.columns import SCOPED_CELL, names
from gold.lineage import IN_SCOPED_CELL, behind, same
from gold.promises import gpus_add_up_to_their_pool
from silver.contract import INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

NAME = "gold.cost_per_job"
GROUP = (*SCOPED_CELL, Column("start_kind", TEXT, "boot, joined_boot, queued, resume, fast or warm."))


def _cost(name: str, of: str) -> tuple[Column, ...]:
    return (
        Column(f"{name}_p50", NUMBER, f"The median price of {of}."),
        Column(f"{name}_p50_low", NUMBER, "The low end of its 95 % interval. Null under six jobs."),
        Column(f"{name}_p50_high", NUMBER, "The high end of that interval."),
        Column(f"{name}_mean", NUMBER, "The mean, which is what a budget adds up."),
    )


COST_PER_JOB = Table(
    name=NAME,
    grain="cell, scope and kind of start",
    key=names(*GROUP),
    subject=Subject.COSTS,
    worst_first="wait_cost_usd_mean desc",
    step=sql_beside(__file__),
    columns=(
        *GROUP,
        Column("n_jobs", INTEGER, "Requests that a worker took."),
        Column("n_failed", INTEGER, "Those that then did not complete. They cost as the others do."),
        Column("usd_per_hour", NUMBER, "The mean price of their workers."),
        Column("n_priced", INTEGER, "Jobs with a wait cost."),
        *_cost("wait_cost_usd", "delay and execution. It compares cells; it is no bill"),
        Column("n_billable", INTEGER, "Jobs with a billable cost."),
        *_cost("billable_cost_usd", "container start, execution and idle time: a model of the bill"),
        Column("n_billed", INTEGER, "Jobs with a share of a bill."),
        Column("billed_shared_usd_p50", NUMBER, "The median share of the endpoint's bill for the hour."),
        Column("billed_shared_usd_mean", NUMBER, "The mean share."),
        Column("n_estimated", INTEGER, "Jobs with a billable cost, or else an estimate of it."),
        Column(
            "estimated_cost_usd_mean",
            NUMBER,
            "Their mean. The estimate takes the whole wait for a boot as billed, and so runs high.",
        ),
    ),
    checks=(gpus_add_up_to_their_pool(NAME, names(*GROUP), "n_jobs", "n_priced", "n_billable"),),
    lineage=(behind("silver.requests", IN_SCOPED_CELL, same("start_kind")),),
)
