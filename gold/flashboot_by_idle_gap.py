from gold.columns import COLD_METHOD, HIT_RATE, N_COLD, names, placement
from gold.lineage import FOUND_COLD, behind, same
from gold.promises import rates_are_within_0_and_1
from silver.contract import NUMBER, TEXT, Column, Subject, Table, sql_beside

NAME = "gold.flashboot_by_idle_gap"
GROUP = (*placement("endpoint_id", "flashboot", "provider"), COLD_METHOD)

FLASHBOOT_BY_IDLE_GAP = Table(
    name=NAME,
    grain="endpoint, FlashBoot setting, way of making it cold, and bucket of time since its previous request",
    key=(*names(*GROUP), "idle_gap_from_s"),
    subject=Subject.FLASHBOOT,
    worst_first="is_headline desc, hit_rate",
    step=sql_beside(__file__),
    columns=(
        *GROUP,
        Column("idle_gap", TEXT, "The bucket in words, such as `1 to 5 min` or `unknown`."),
        Column("idle_gap_from_s", NUMBER, "The shortest gap in the bucket. Null for unknown gaps."),
        Column("idle_gap_to_s", NUMBER, "The shortest gap beyond it. Null for the last."),
        N_COLD,
        *HIT_RATE,
        Column("delay_p50_s", NUMBER, "The median delay of `n_cold`, fast or not."),
    ),
    checks=(rates_are_within_0_and_1(NAME, "hit_rate_low", "hit_rate", "hit_rate_high"),),
    lineage=(
        behind(
            "silver.requests",
            same("endpoint_id", "flashboot", "provider", idle_gap="idle_gap_bucket(source.idle_gap_s).name"),
            FOUND_COLD,
        ),
    ),
)
