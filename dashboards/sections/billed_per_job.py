import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import DOLLARS, Measure
from dashboards.section import COSTS, Data, Drawing, Section
from dashboards.theme import INK, Layout
from dashboards.wording import Row

_TOTALS = "from gold.endpoint_bills where n_jobs > 0 and billed_usd > 0 order by billed_usd desc, endpoint_id"


def draw(data: Data, layout: Layout) -> Drawing | None:
    rows, cut = largest(data.more["totals"], "billed_usd", "endpoints", most=24)
    if rows.is_empty():
        return None
    has_unsettled = rows.select((pl.col("n_unsettled_hours") > 0).any()).item()
    notes = [
        "Line: from the cheapest hour to the dearest.",
        "Hollow: some hours' bills may still rise." if has_unsettled else None,
        cut,
    ]
    measure = Measure("Billed per job (USD)", DOLLARS, is_log=True)
    return Drawing(dots([_lane(row) for row in rows.to_dicts()], layout, measure, {"": INK}), notes)


def _lane(row: Row) -> Lane:
    note = say.lines(
        f"{say.usd(row['billed_per_job_usd'])} a job, n={row['n_jobs']:,}",
        f"{say.usd(row['billed_usd'])} in {say.counted(row['n_hours'], 'billed hour')}",
        row["n_cold_starts"] and say.counted(row["n_cold_starts"], "cold start"),
    )
    low, high = row["billed_per_job_min_usd"], row["billed_per_job_max_usd"]
    tip = say.lines(note, f"hours ran from {say.usd(low)} to {say.usd(high)} a job")
    mark = Mark(row["billed_per_job_usd"], tip, low, high, is_hollow=row["n_unsettled_hours"] > 0)
    return Lane(say.endpoint(row), note, [mark])


def finding(data: Data) -> str | None:
    if data.more["totals"].is_empty():
        return None
    row = data.more["totals"].row(0, named=True)
    starts = row["n_cold_starts"] and f"and {say.counted(row['n_cold_starts'], 'cold start')}"
    work = say.joined(say.counted(row["n_jobs"], "job"), starts, by=" ")
    return (
        f"The largest bill is that of {say.endpoint(row)}: {say.usd(row['billed_usd'])} for {work}, "
        f"or {say.usd(row['billed_per_job_usd'])} a job."
    )


SECTION = Section(
    position=122,
    chapter=COSTS,
    question="What is each endpoint billed per job?",
    how_to_read=(
        "Runpod's bill over its count of jobs, pooled over the endpoint's billed hours, the largest bill "
        "first. A long line means that quiet hours, with a boot for each few jobs, cost far more per job "
        "than busy ones."
    ),
    cannot_show=(
        "Which jobs were dear: the bill is known only by endpoint and hour, and lags by up to two hours. "
        "Cold starts are by Runpod's count, spare workers included."
    ),
    query=(
        "from gold.endpoint_hourly where billed_usd is not null or jobs_basis != 'requests' order by hour "
        "desc, endpoint_id"
    ),
    more_queries={"totals": _TOTALS},
    columns=(
        "endpoint_id hour n_jobs n_cold_starts delay_mean_s billed_usd is_bill_settled billed_per_job_usd"
    ),
    needs="an endpoint's bills",
    command="coldstart poll",
    draw=draw,
    finding=finding,
    is_watched=True,
)
