from gold.columns import taken_from
from gold.failed_starts import FAILED_STARTS
from gold.lineage import behind, same
from silver.contract import INSTANT, INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

KEY = ("endpoint_id", "image", "cause", "provider")

BOOT_FAILURES = Table(
    name="gold.boot_failures",
    grain="endpoint, image and cause of failure",
    key=KEY,
    subject=Subject.BOOTS,
    worst_first="n_failures desc",
    step=sql_beside(__file__),
    columns=(
        *taken_from(FAILED_STARTS, *KEY),
        Column("n_failures", INTEGER, "Starts that failed before they could serve."),
        Column("n_crash_loops", INTEGER, "Runs of three or more failures on a worker that began so."),
        Column("n_in_crash_loops", INTEGER, "The failures that were part of such a run."),
        Column("n_workers", INTEGER, "Known workers on which they failed."),
        Column("n_timed", INTEGER, "Failures whose length is known."),
        Column("lost_s", NUMBER, "Their summed length."),
        Column("n_priced", INTEGER, "Failures whose cost is known."),
        Column("lost_usd", NUMBER, "Their summed modelled cost."),
        Column("first_at", INSTANT, "When the first began."),
        Column("last_at", INSTANT, "When the last began."),
        Column("message", TEXT, "The latest line that gives the cause."),
    ),
    lineage=(behind(FAILED_STARTS.name, same(*KEY)),),
)
