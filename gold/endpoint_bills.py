from gold.columns import names, placement, taken_from
from gold.endpoint_hourly import ENDPOINT_HOURLY
from gold.lineage import behind, same
from silver.contract import INTEGER, NUMBER, Column, Subject, Table, sql_beside

GROUP = placement("endpoint_id", "provider")

ENDPOINT_BILLS = Table(
    name="gold.endpoint_bills",
    grain="endpoint with a bill, over all its billed hours",
    key=names(*GROUP),
    subject=Subject.COSTS,
    worst_first="billed_usd desc",
    step=sql_beside(__file__),
    columns=(
        *GROUP,
        Column("n_hours", INTEGER, "Hours with a bill."),
        Column("n_unsettled_hours", INTEGER, "Those whose bill may still rise."),
        Column("billed_usd", NUMBER, "Their bills, summed."),
        *taken_from(ENDPOINT_HOURLY, "n_jobs", "n_cold_starts", "billed_per_job_usd"),
        Column("billed_per_job_min_usd", NUMBER, "The same in the cheapest hour."),
        Column("billed_per_job_max_usd", NUMBER, "The same in the dearest hour."),
        Column("n_compared_hours", INTEGER, "Settled hours that have a modelled cost too."),
        Column("n_estimated_hours", INTEGER, "Those whose model rests on the provider's totals."),
        Column("compared_billed_usd", NUMBER, "The bills of the compared hours."),
        Column("billable_cost_usd", NUMBER, "Their modelled cost."),
        *taken_from(ENDPOINT_HOURLY, "billing_gap_usd", "billing_gap_share"),
    ),
    lineage=(behind(ENDPOINT_HOURLY.name, same(*names(*GROUP)), "source.billed_usd is not null"),),
)
