from gold.columns import BOOT_DELAY, CELL, DELAY_RANGE, N_BOOTS, names
from gold.lineage import IN_CELL, behind, same
from silver.contract import INSTANT, INTEGER, Column, Subject, Table, sql_beside

COLDSTART_BY_SLOT = Table(
    name="gold.coldstart_by_slot",
    grain="cell and six-hour UTC slot",
    key=(*names(*CELL), "slot"),
    subject=Subject.COLD_STARTS,
    worst_first="delay_p50_s desc",
    step=sql_beside(__file__),
    columns=(
        *CELL,
        Column("slot", INSTANT, "The slot's start."),
        Column("slot_hour", INTEGER, "Its UTC hour: 0, 6, 12 or 18."),
        N_BOOTS,
        *BOOT_DELAY,
        *DELAY_RANGE,
        Column("n_failed", INTEGER, "Cold requests that did not complete."),
        Column("n_abandoned", INTEGER, "Those of them that were given up while waiting for a worker."),
    ),
    lineage=(
        behind(
            "gold.cold_starts",
            IN_CELL,
            same(slot="slot_of(source.submitted_at)"),
            "source.is_completed_boot or source.outcome != 'completed'",
        ),
    ),
)
