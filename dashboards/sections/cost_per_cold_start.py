import polars as pl

from dashboards import wording as say
from dashboards.drawing.abandoned import ABANDONED_CELLS, abandoned_note, marked_setup, with_abandoned
from dashboards.drawing.costs import NO_PRICE, THREE_COSTS, three_costs
from dashboards.drawing.lanes import Lane, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import DOLLARS, Measure
from dashboards.section import COSTS, Data, Drawing, Section
from dashboards.theme import COST_COLOURS, Layout


def draw(data: Data, layout: Layout) -> Drawing | None:
    priced = data.rows.filter(pl.col("n_priced") + pl.col("n_billed") > 0, scope="pool")
    if priced.is_empty():
        return None
    cells, cut = largest(with_abandoned(priced, data.more["abandoned"]), "n_jobs", "priced set-ups", most=30)
    lanes = [
        Lane(marked_setup(row), *three_costs(row, "p50"), say.pool_and_model(row)) for row in cells.to_dicts()
    ]
    measure = Measure("Median cost of a cold start and its job (USD)", DOLLARS, is_log=True)
    notes = [THREE_COSTS, None if cells["n_billed"].sum() else say.NO_BILL_NOTE, abandoned_note(cells), cut]
    return Drawing(dots(lanes, layout, measure, COST_COLOURS), notes)


SECTION = Section(
    position=100,
    chapter=COSTS,
    question="What does a cold start cost on each pool?",
    how_to_read=(
        "Three costs of a request that met a full boot, never to be added: each dot is a median, and its "
        "line the interval. Budget with the billed one, or else the billable. Runpod does not bill the wait "
        "for a host and the image, so the priced wait can be far the largest. A pod has only that one."
    ),
    cannot_show=(
        "What one request was really billed: Runpod bills an endpoint by the hour. The billable cost needs "
        "the worker's log, and the billed share needs polling."
    ),
    query=(
        "from gold.cost_per_job where start_kind = 'boot' order by scope desc, gpu_pool, gpu, model, image, "
        "variant, flashboot"
    ),
    more_queries=ABANDONED_CELLS,
    columns=(
        "scope gpu_pool gpu image variant model flashboot n_jobs usd_per_hour wait_cost_usd_p50 n_billable "
        "billable_cost_usd_p50 n_billed billed_shared_usd_p50"
    ),
    needs="requests that met a boot on a GPU with a known price",
    command="coldstart campaign run FILE",
    draw=draw,
    is_by_setup=True,
    if_undrawn=NO_PRICE,
)
