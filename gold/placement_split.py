from gold.columns import CELL, median_with_interval, names
from gold.lineage import IN_CELL, IS_COMPLETED_BOOT, behind
from gold.promises import rates_are_within_0_and_1
from silver.contract import INTEGER, NUMBER, Column, Subject, Table, sql_beside

NAME = "gold.placement_split"

PLACEMENT_SPLIT = Table(
    name=NAME,
    grain="cell with a boot whose container start is known",
    key=names(*CELL),
    subject=Subject.COLD_STARTS,
    worst_first="before_container_p50_s desc",
    step=sql_beside(__file__),
    columns=(
        *CELL,
        Column("n_boots", INTEGER, "Completed requests that own a boot whose container start is known."),
        Column("delay_p50_s", NUMBER, "The median of their delays."),
        *median_with_interval("before_container", "their waits for a container: scheduling, pull and create"),
        Column("n_engine_boot", INTEGER, "Those of `n_boots` whose engine's boot was timed."),
        *median_with_interval("engine_boot", "those boots"),
        Column("before_container_share_p50", NUMBER, "The median part of a delay before the container."),
    ),
    checks=(rates_are_within_0_and_1(NAME, "before_container_share_p50"),),
    lineage=(behind("silver.requests", IN_CELL, IS_COMPLETED_BOOT, "source.before_container_s is not null"),),
)
