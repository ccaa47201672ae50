from gold.columns import taken_from
from gold.lineage import behind, same
from silver.context.benchmarks import LABELLED_BATCHES as BATCHES
from silver.contract import INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

KEY = ("backend", "model", "concurrency")

BATCH_COST = Table(
    name="gold.batch_cost",
    grain="backend, model and concurrency",
    key=KEY,
    subject=Subject.BENCHMARKS,
    worst_first="usd_per_1000_items desc",
    step=sql_beside(__file__),
    columns=(
        *taken_from(BATCHES, *KEY),
        Column("gpu", TEXT, "The cards that the batches ran on, with commas between."),
        Column(
            "variant",
            TEXT,
            "The named settings that the row pools, with commas between; `unnamed` for others.",
        ),
        Column("price_unit", TEXT, "`per_gpu_hour` or `per_m_tokens`. Null for an unpriced backend."),
        Column("n_batches", INTEGER, "Batches run."),
        Column("n_priced", INTEGER, "Those whose cost is known."),
        Column(
            "n_estimated", INTEGER, "Those of them that lack token counts, and take their file's estimate."
        ),
        *taken_from(BATCHES, "n_items", "n_ok", "n_parsed"),
        Column("item_s", NUMBER, "The batches' time over their items: a pace, not one item's latency."),
        Column("cost_usd", NUMBER, "Tokens at their price, or the whole time at the GPU's. It is no bill."),
        Column("usd_per_1000_items", NUMBER, "That cost for a thousand items sent."),
        Column("usd_per_1000_parsed_items", NUMBER, "That cost for a thousand usable answers."),
    ),
    lineage=(behind(BATCHES.name, same(*KEY)),),
)
