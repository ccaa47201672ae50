from gold.columns import names, taken_from
from gold.cost_per_job import COST_PER_JOB
from gold.lineage import behind, same
from silver.contract import TEXT, Column, Subject, Table, sql_beside

POOL = taken_from(COST_PER_JOB, "gpu_pool", "gpu", "provider")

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
        *taken_from(COST_PER_JOB, "billable_cost_usd_mean", "n_billed", "billed_shared_usd_mean"),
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
