from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark, bars
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import DOLLARS, Measure
from dashboards.section import COSTS, Data, Drawing, Section
from dashboards.theme import COST_COLOURS, Layout
from dashboards.wording import Row

_QUERY = """
select
    endpoint_id, n_compared_hours as n_hours, n_estimated_hours, billable_cost_usd,
    compared_billed_usd as billed_usd, billing_gap_usd, billing_gap_share
from gold.endpoint_bills where n_compared_hours > 0 order by compared_billed_usd desc, endpoint_id
"""


def draw(data: Data, layout: Layout) -> Drawing:
    rows, cut = largest(data.rows, "billed_usd", "endpoints", most=24)
    lanes = [_lane(row) for row in rows.to_dicts()]
    measure = Measure("Cost of the settled hours (USD)", DOLLARS)
    return Drawing(bars(lanes, layout, measure, COST_COLOURS, is_stacked=False), [cut])


def _lane(row: Row) -> Lane:
    estimated = row["n_estimated_hours"] and f"{row['n_estimated_hours']:,} estimated"
    hours = say.joined(say.counted(row["n_hours"], "hour"), estimated, by=", ")
    marks = [
        Mark(row[column], say.lines(f"{name}: {say.usd(row[column])}", hours), series=name)
        for name, column in (("billable (modelled)", "billable_cost_usd"), ("billed", "billed_usd"))
    ]
    share = row["billing_gap_share"] is not None and f"{say.percent(row['billing_gap_share'])} of the bill"
    gap = say.joined(f"gap {say.usd(row['billing_gap_usd'])}", share, by=", ")
    return Lane(say.endpoint(row), say.lines(gap, hours), marks)


SECTION = Section(
    position=124,
    chapter=COSTS,
    question="Does the modelled cost match the bill?",
    how_to_read=(
        "The model of Runpod's rules against what Runpod billed, over the settled hours that have both. The "
        "gap is billed less modelled: where it is small, the other billable costs here can be trusted. An "
        "hour is estimated where its jobs or starts are known only from Runpod's totals."
    ),
    cannot_show=(
        "What the gap is made of: disk, rounding, always-on workers and boots whose logs were missed all "
        "fall into it. Hours that err in opposite directions cancel. Hours with no model, such as those of "
        "bursts that only Runpod's totals show, are left out."
    ),
    query=_QUERY,
    columns=(
        "endpoint_id n_hours n_estimated_hours billable_cost_usd billed_usd billing_gap_usd billing_gap_share"
    ),
    needs="bills read two hours or more after their hour",
    command="coldstart poll",
    draw=draw,
    is_watched=True,
)
