"""The first-job estimates that count. Any new job moves an estimate, but only these have old rows redone."""

from gold.columns import taken_from
from gold.first_job_excess import FIRST_JOB_EXCESS
from gold.lineage import behind
from silver.contract import INTEGER, Column, Subject, Table, sql_beside

CLEAR_EXCESSES = Table(
    name="gold.clear_excesses",
    grain="endpoint and cell whose first jobs are clearly longer",
    key=("workload",),
    subject=Subject.INTERMEDIATE,
    step=sql_beside(__file__),
    columns=(
        Column("workload", INTEGER, "A hash of the endpoint and cell."),
        *taken_from(FIRST_JOB_EXCESS, "excess_s", "later_job_p10_s"),
    ),
    lineage=(behind(FIRST_JOB_EXCESS.name, "answer.workload = workload_number(source)"),),
)
