import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import DOLLARS, Measure
from dashboards.section import COSTS, Data, Drawing, Section
from dashboards.theme import BLUE, ORANGE, Layout
from dashboards.wording import Row

_COLOURS = {"per 1,000 sent": BLUE, "per 1,000 usable answers": ORANGE}


def draw(data: Data, layout: Layout) -> Drawing | None:
    rows, cut = largest(data.rows, "n_items", "backends and models", most=30)
    if not rows["usd_per_1000_items"].count():
        return None
    lanes = [_lane(row) for row in rows.to_dicts()]
    has_estimates = rows.select((pl.col("n_estimated") > 0).any()).item()
    notes = ["Hollow: the file's own estimate, for want of token counts." if has_estimates else None, cut]
    return Drawing(
        dots(lanes, layout, Measure("Cost of 1,000 items (USD)", DOLLARS, is_log=True), _COLOURS), notes
    )


def _lane(row: Row) -> Lane:
    costs = (row["usd_per_1000_items"], row["usd_per_1000_parsed_items"])
    marks = [
        Mark(cost, f"{say.usd(cost)} {name}", series=name, is_hollow=bool(row["n_estimated"]))
        for name, cost in zip(_COLOURS, costs, strict=True)
    ]
    label = say.joined(row["backend"], row["model"], row["concurrency"] and f"{row['concurrency']:,} at once")
    cost = "no price" if costs[0] is None else say.usd(costs[0])
    pace = row["item_s"] and f"{say.seconds(row['item_s'])} an item"
    return Lane(label, say.joined(cost, pace, row["n_items"] and f"n={row['n_items']:,}", by=", "), marks)


SECTION = Section(
    position=104,
    chapter=COSTS,
    question="What do 1,000 items cost on each backend?",
    how_to_read=(
        "Batches priced by their tokens, or by their whole time on a GPU, the cheapest first. Where the two "
        "dots part, some answers could not be used."
    ),
    cannot_show=(
        "How good the answers were, or the bill: cold starts and idle time outside the batch are not in it. "
        "A backend with no price is not free."
    ),
    query="from gold.batch_cost order by usd_per_1000_items, backend, model, concurrency",
    columns=(
        "backend model concurrency gpu price_unit n_items n_parsed item_s usd_per_1000_items "
        "usd_per_1000_parsed_items n_estimated"
    ),
    needs="a table of batches",
    command="coldstart import FILE",
    draw=draw,
)
