import polars as pl

from dashboards import wording as say
from dashboards.drawing.costs import THREE_COSTS, three_costs
from dashboards.drawing.lanes import Lane, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import DOLLARS, Measure
from dashboards.section import Data, Drawing, Section
from dashboards.theme import COST_COLOURS, Layout

_KINDS = {
    "all": "every job, pooled",
    "boot": "met a full boot",
    "joined_boot": "joined another's boot",
    "queued": "queued behind other jobs",
    "resume": "FlashBoot resume",
    "fast": "fast, cause unknown",
}


def draw(data: Data, layout: Layout) -> Drawing | None:
    priced = data.rows.filter(pl.col("n_priced") + pl.col("n_billed") > 0)
    if priced.is_empty():
        return None
    rows, cut = largest(priced, "n_jobs", "GPU pools", each=("provider", "gpu_pool", "gpu"), most=6)
    lanes = [
        Lane(
            _KINDS.get(row["start_kind"], row["start_kind"]),
            *three_costs(row, "mean"),
            heading=say.pool(row),
            is_part=row["start_kind"] != "all",
        )
        for row in rows.to_dicts()
    ]
    measure = Measure("Mean cost of a job (USD)", DOLLARS, is_log=True)
    notes = [THREE_COSTS, "Pooled over images, models and FlashBoot settings.", cut]
    return Drawing(dots(lanes, layout, measure, COST_COLOURS), notes)


SECTION = Section(
    position=102,
    question="What does a job cost on each pool?",
    how_to_read=(
        "The three costs again, as means, which are what a budget adds up. Beneath each pool's jobs they are "
        "split by how the job started."
    ),
    cannot_show=(
        "Your own mix: a campaign sends far more cold requests than real traffic does. Each cost is over the "
        "jobs for which it is known, so compare their n."
    ),
    query="from gold.cost_by_pool order by provider, gpu_pool, gpu, start_kind",
    columns=(
        "gpu_pool gpu start_kind n_jobs n_priced wait_cost_usd_mean n_billable billable_cost_usd_mean "
        "n_billed billed_shared_usd_mean"
    ),
    needs="requests on a GPU with a known price",
    command="coldstart campaign run FILE",
    draw=draw,
)
