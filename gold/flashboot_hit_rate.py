from gold.columns import COLD_METHOD, HIT_RATE, N_COLD, SCOPED_CELL, names, placement
from gold.lineage import FOUND_COLD, IN_SCOPED_CELL, behind, same
from gold.promises import gpus_add_up_to_their_pool, rates_are_within_0_and_1
from silver.contract import Subject, Table, sql_beside

NAME = "gold.flashboot_hit_rate"
GROUP = (*SCOPED_CELL, *placement("endpoint_id"), COLD_METHOD)

FLASHBOOT_HIT_RATE = Table(
    name=NAME,
    grain="cell, scope, endpoint and way of making it cold",
    key=names(*GROUP),
    subject=Subject.FLASHBOOT,
    worst_first="is_headline desc, hit_rate",
    step=sql_beside(__file__),
    columns=(*GROUP, N_COLD, *HIT_RATE),
    checks=(
        rates_are_within_0_and_1(NAME, "hit_rate_low", "hit_rate", "hit_rate_high"),
        gpus_add_up_to_their_pool(NAME, names(*GROUP), "n_cold", "n_fast", "n_failed"),
    ),
    lineage=(behind("silver.requests", IN_SCOPED_CELL, same("endpoint_id"), FOUND_COLD),),
)
