from gold.columns import CELL, median_with_interval, names, placement
from gold.lineage import IN_CELL, behind, same
from gold.promises import rates_are_within_0_and_1
from silver.contract import INTEGER, NUMBER, Column, Subject, Table, sql_beside
from silver.logs.steps import PHASES
from silver.pods.columns import PARTS

NAME = "gold.boots_by_pool"
GROUP = (*CELL, *placement("data_center"))

BOOTS_BY_POOL = Table(
    name=NAME,
    grain="cell and data centre, from logs alone",
    key=names(*GROUP),
    subject=Subject.BOOTS,
    worst_first="container_to_ready_p50_s desc",
    step=sql_beside(__file__, needs="silver.starts"),
    columns=(
        *GROUP,
        Column("n_boots", INTEGER, "Starts that logs show, those of spare workers included."),
        Column("n_ready", INTEGER, "Those that did not fail, and were seen to be ready or to take a job."),
        Column("n_failed", INTEGER, "Those that failed before they could serve."),
        Column("n_caught", INTEGER, "Those whose lines were caught from start to ready or failure."),
        Column("caught_share", NUMBER, "`n_caught` over `n_boots`. Lines vanish with their container."),
        Column(
            "n_container_to_ready", INTEGER, "Boots timed from `start container` until the worker was ready."
        ),
        *median_with_interval("container_to_ready", "those times, which leave out placement and pull"),
        Column("container_to_ready_p90_s", NUMBER, "Their 90th percentile."),
        Column("n_start_to_ready", INTEGER, "Boots timed from the engine's start until ready."),
        *median_with_interval("start_to_ready", "those times"),
        *(Column(f"{phase}_p50_s", NUMBER, f"Their median time in `{phase}`.") for phase in PHASES),
        Column("n_created_to_ready", INTEGER, "Kubernetes pods timed from their creation until ready."),
        *median_with_interval("created_to_ready", "those times"),
        *(Column(f"{part[:-2]}_p50_s", NUMBER, f"Their median `{part}` in silver.pods.") for part in PARTS),
        Column("billable_cost_usd_p50", NUMBER, "The median modelled cost of a start, until it could serve."),
        Column("first_job_excess_s", NUMBER, "What loading in the first job adds, where that is clear."),
        Column(
            "first_job_excess_low_s",
            NUMBER,
            "The low end of its 95 % interval; the lowest of its endpoints'.",
        ),
        Column("first_job_excess_high_s", NUMBER, "The high end, likewise."),
        Column("cold_start_cost_usd_p50", NUMBER, "The median cost of a start with that excess."),
    ),
    checks=(rates_are_within_0_and_1(NAME, "caught_share"),),
    lineage=(behind("silver.starts", IN_CELL, same("data_center")),),
)
