from gold.columns import names, taken_from
from gold.cost_per_job import COST_PER_JOB
from gold.endpoint_costs import ENDPOINT_COSTS
from gold.lineage import behind, same
from silver.contract import NUMBER, TEXT, Column, Subject, Table, sql_beside

POOL = taken_from(COST_PER_JOB, "gpu_pool", "gpu", "provider")
_WITHHELD = "Null if a cell's boots, or cells with a tenth of the jobs, have none."

COST_BY_POOL = Table(
    name="gold.cost_by_pool",
    grain="GPU pool and kind of start, pooled over images, models and FlashBoot settings",
    key=(*names(*POOL), "start_kind"),
    subject=Subject.COSTS,
    worst_first="wait_cost_usd_mean desc",
    step=sql_beside(__file__),
    columns=(
        *POOL,
        Column("start_kind", TEXT, "As in silver.requests, or `all` for the row that pools the kinds."),
        *taken_from(COST_PER_JOB, "n_jobs", "n_priced", "wait_cost_usd_mean", "n_billable"),
        Column("billable_cost_usd_mean", NUMBER, f"The mean modelled cost. {_WITHHELD}"),
        COST_PER_JOB.column("n_billed"),
        Column("billed_shared_usd_mean", NUMBER, f"The mean share of a bill. {_WITHHELD}"),
        Column(
            "cost_usd_mean", NUMBER, "The one figure to budget with: the mean on the best basis there is."
        ),
        ENDPOINT_COSTS.column("cost_basis"),
        Column("cost_usd_mean_low", NUMBER, "For an estimate, the mean if jobs with no model cost nothing."),
    ),
    lineage=(
        behind(
            COST_PER_JOB.name,
            "source.scope = 'pool'",
            same(*names(*POOL)),
            "answer.start_kind in ('all', source.start_kind)",
        ),
    ),
)
