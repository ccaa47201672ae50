from gold.lineage import behind
from gold.promises import rates_are_within_0_and_1
from silver.contract import INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

NAME = "gold.phase_shares"

PHASE_SHARES = Table(
    name=NAME,
    grain="measure and phase, pooled over all cells",
    key=("measure", "phase"),
    subject=Subject.COLD_STARTS,
    worst_first="share desc",
    step=sql_beside(__file__),
    columns=(
        Column("measure", TEXT, "boot (start to ready, from logs) or delay (a wait for a full boot)."),
        Column("phase", TEXT, "A boot's phase; for a delay, before_container or in_container."),
        Column("n_boots", INTEGER, "Whole boots, or completed boots whose delay could be split."),
        Column("share", NUMBER, "Its mean share of a boot, or its share of all the time waited."),
    ),
    checks=(rates_are_within_0_and_1(NAME, "round(share, 3)"),),
    lineage=(
        behind("gold.boot_anatomy", "answer.measure = 'boot'", "source.start_to_ready_s > 0"),
        behind("gold.delay_split", "answer.measure = 'delay'"),
    ),
)
