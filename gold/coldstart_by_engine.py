from gold.cold_starts import COLD_STARTS
from gold.columns import BOOT_DELAY, N_BOOTS
from gold.lineage import behind, same
from silver.contract import INTEGER, Column, Subject, Table, sql_beside

COLDSTART_BY_ENGINE = Table(
    name="gold.coldstart_by_engine",
    grain="engine and source of weights, pooled over GPUs, models and FlashBoot settings",
    key=("engine_group",),
    subject=Subject.COLD_STARTS,
    worst_first="delay_p50_s desc",
    step=sql_beside(__file__),
    columns=(
        COLD_STARTS.column("engine_group").described("The engine, or else the image, and the weights."),
        Column("n_requests", INTEGER, "Its rows in gold.cold_starts."),
        N_BOOTS,
        *BOOT_DELAY,
        Column("n_fast", INTEGER, "Completed requests whose delay was within the threshold."),
        Column("n_failed", INTEGER, "Requests that did not complete."),
        Column("n_abandoned", INTEGER, "Those of them that were given up while waiting for a worker."),
    ),
    lineage=(behind(COLD_STARTS.name, same("engine_group")),),
)
