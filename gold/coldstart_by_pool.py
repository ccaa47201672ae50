from gold.columns import BOOT_DELAY, DELAY_P90, DELAY_RANGE, N_BOOTS, SCOPED_CELL, names
from gold.lineage import IN_SCOPED_CELL, behind
from gold.promises import gpus_add_up_to_their_pool
from silver.contract import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

NAME = "gold.coldstart_by_pool"
KEY = names(*SCOPED_CELL)

COLDSTART_BY_POOL = Table(
    name=NAME,
    grain="cell and scope",
    key=KEY,
    subject=Subject.COLD_STARTS,
    worst_first="delay_p50_s desc",
    step=sql_beside(__file__),
    columns=(
        *SCOPED_CELL,
        N_BOOTS,
        *BOOT_DELAY,
        DELAY_P90,
        *DELAY_RANGE,
        Column("n_failed", INTEGER, "Requests that were meant cold or met a boot and failed, or abandoned."),
        Column("n_abandoned", INTEGER, "Those of `n_failed` that were given up while waiting for a worker."),
        Column("n_abandoned_untimed", INTEGER, "Those of them with no recorded wait, ranked as the longest."),
        Column("delay_p50_censored_s", NUMBER, "The median with abandoned waits counted as 'longer than'."),
        Column("is_censored_lower_bound", BOOLEAN, "True where that median is only a lower bound."),
        Column("n_meant_warm", INTEGER, "Those of `n_boots` that their sender took for warm."),
        Column("n_joined", INTEGER, "Requests that waited on another's boot, and are not in `n_boots`."),
        Column("engine", TEXT, "The engines met in the cell, with commas between."),
        Column("weights", TEXT, "Where their weights came from, with commas between."),
        Column("n_endpoints", INTEGER, "The known endpoints whose requests the cell pools."),
    ),
    checks=(gpus_add_up_to_their_pool(NAME, KEY, "n_boots", "n_failed", "n_abandoned"),),
    lineage=(behind("silver.requests", IN_SCOPED_CELL, "source.is_cold_start"),),
)
