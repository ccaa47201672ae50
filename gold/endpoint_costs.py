from gold.columns import names
from gold.endpoint_periods import ENDPOINT_PERIOD, HOURS, REAL_REQUESTS, SPAN
from gold.promises import rates_are_within_0_and_1
from silver.contract import NUMBER, TEXT, Column, Subject, Table, sql_beside

NAME = "gold.endpoint_costs"
COST = (
    Column("cost_usd_per_month", NUMBER, "The cost of 730 hours like these. Null from under an hour."),
    Column(
        "cost_basis",
        TEXT,
        "`billed`: the provider's settled bills. `billable`: the model of its rules. `estimated`: that model "
        "with the whole wait for a boot taken as billed, since no log shows when the container started.",
    ),
    Column("cost_per_job_usd", NUMBER, "`cost_usd` over the jobs of its span."),
    Column("work_share", NUMBER, "The share of the time paid for in which a job ran, loading apart."),
    Column("cost_usd", NUMBER, "The cost of the span that the basis covers."),
    Column("cost_span_s", NUMBER, "That span's length."),
)

ENDPOINT_COSTS = Table(
    name=NAME,
    grain="endpoint and period whose cost is known",
    key=names(*ENDPOINT_PERIOD),
    subject=Subject.COSTS,
    worst_first="cost_usd_per_month desc",
    step=sql_beside(__file__),
    columns=(*ENDPOINT_PERIOD, *COST, *SPAN),
    checks=(rates_are_within_0_and_1(NAME, "work_share"),),
    lineage=(REAL_REQUESTS, HOURS),
)
