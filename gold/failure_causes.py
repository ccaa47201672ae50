from gold.boot_failures import BOOT_FAILURES
from gold.columns import taken_from
from gold.lineage import behind, same
from silver.contract import INTEGER, NUMBER, Column, Subject, Table, sql_beside

FAILURE_CAUSES = Table(
    name="gold.failure_causes",
    grain="cause of failure, pooled over all endpoints and images",
    key=("cause",),
    subject=Subject.BOOTS,
    worst_first="n_failures desc",
    step=sql_beside(__file__),
    columns=(
        *taken_from(BOOT_FAILURES, "cause", "n_failures"),
        Column("n_all_failures", INTEGER, "The same of all causes together."),
        Column("all_lost_usd", NUMBER, "The modelled cost of all causes' failures that have one."),
    ),
    lineage=(behind("gold.failed_starts", same("cause")),),
)
