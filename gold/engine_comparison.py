from gold.columns import BOOT_DELAY, DELAY_RANGE, N_BOOTS, names, placement
from gold.lineage import behind, same
from silver.contract import BOOLEAN, INTEGER, NUMBER, TEXT, Check, Column, Subject, Table, sql_beside

NAME = "gold.engine_comparison"
GROUP = placement("gpu_pool", "gpu", "model", "engine", "weights", "provider")
IMAGE = Column("image", TEXT, "The image, only where no engine is named: such images are never pooled.")
_GROUP = ", ".join(names(*GROUP, IMAGE))

ENGINE_COMPARISON = Table(
    name=NAME,
    grain="GPU, model, engine, source of weights and cohort, the pooled row first",
    key=(*names(*GROUP, IMAGE), "position"),
    subject=Subject.COLD_STARTS,
    worst_first="is_pooled desc, delay_p50_s desc",
    step=sql_beside(__file__),
    columns=(
        *GROUP,
        Column("position", INTEGER, "0 for the pooled row, and from 1 for the cohorts beneath it."),
        Column("cohort", TEXT, "`pooled`, or the cohort's host state, engine version and period."),
        Column("is_pooled", BOOLEAN, "True for the row that pools the cohorts."),
        Column("host_state", TEXT, "The cohort's host state: image_pulled, new_worker or known_worker."),
        Column("engine_version", TEXT, "The cohort's engine version."),
        Column("period", TEXT, "The cohort's UTC month, as 2026-10."),
        N_BOOTS,
        *BOOT_DELAY,
        *DELAY_RANGE,
        Column("n_engine_boot", INTEGER, "Those of `n_boots` whose engine's own boot was timed."),
        Column("engine_boot_p50_s", NUMBER, "The median of that, which leaves placement out."),
        Column("n_failed", INTEGER, "Cold requests that did not complete."),
        Column("n_abandoned", INTEGER, "Those of them that were given up while waiting for a worker."),
        IMAGE,
    ),
    checks=(
        Check(
            "cohorts_add_up_to_the_pooled_n",
            "The cohorts' boots and failures add up to those of their pooled row.",
            f"""
            select {_GROUP} from {NAME} group by {_GROUP}
            having sum(if(is_pooled, n_boots, -n_boots)) != 0 or sum(if(is_pooled, n_failed, -n_failed)) != 0
            """,
        ),
    ),
    lineage=(
        behind(
            "gold.cold_starts",
            same(*names(*GROUP), image="case when source.engine is null then source.image end"),
            "source.is_completed_boot or source.outcome != 'completed'",
            "answer.is_pooled or "
            + same("host_state", "engine_version", period="month_of(source.submitted_at)"),
        ),
    ),
)
