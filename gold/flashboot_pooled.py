from gold.columns import placement, taken_from
from gold.flashboot_hit_rate import FLASHBOOT_HIT_RATE
from gold.lineage import behind, same
from silver.contract import INTEGER, Column, Subject, Table, sql_beside

FLASHBOOT_POOLED = Table(
    name="gold.flashboot_pooled",
    grain="FlashBoot setting, pooled over all cells, with forced cold starts left out of the rate",
    key=("flashboot",),
    subject=Subject.FLASHBOOT,
    step=sql_beside(__file__),
    columns=(
        *placement("flashboot"),
        *taken_from(FLASHBOOT_HIT_RATE, "n_cold", "n_fast", "hit_rate", "hit_rate_low", "hit_rate_high"),
        FLASHBOOT_HIT_RATE.column("n_failed"),
        Column("n_method_unknown", INTEGER, "Those of `n_cold` that may have been forced."),
        Column("n_forced", INTEGER, "Completed requests that were forced cold."),
    ),
    lineage=(behind(FLASHBOOT_HIT_RATE.name, same("flashboot"), "source.scope = 'pool'"),),
)
