import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import DOLLARS, Measure
from dashboards.section import Data, Drawing, Section
from dashboards.theme import INK, Layout
from dashboards.wording import Row

# An hour with a bill and no job still has to be paid for.
_TOTALS = """
with totals as (
    select
        endpoint_id, count(*) as n_hours, exact_sum(billed_usd) as billed_usd, sum(n_jobs)::bigint as n_jobs,
        sum(n_cold_starts)::bigint as n_cold_starts, how_many(is_bill_settled is not true) as n_unsettled,
        min(billed_per_job_usd) filter (billed_usd > 0) as low, max(billed_per_job_usd) as high
    from gold.endpoint_hourly where billed_usd is not null group by endpoint_id
)
select *, totals.billed_usd / n_jobs as per_job from totals
where n_jobs > 0 and billed_usd > 0 order by billed_usd desc, endpoint_id
"""


def draw(data: Data, layout: Layout) -> Drawing | None:
    rows, cut = largest(data.more["totals"], "billed_usd", "endpoints", most=24)
    if rows.is_empty():
        return None
    has_unsettled = rows.select((pl.col("n_unsettled") > 0).any()).item()
    notes = [
        "Line: from the cheapest hour to the dearest.",
        "Hollow: some hours' bills may still rise." if has_unsettled else None,
        cut,
    ]
    measure = Measure("Billed per job (USD)", DOLLARS, is_log=True)
    return Drawing(dots([_lane(row) for row in rows.to_dicts()], layout, measure, {"": INK}), notes)


def _lane(row: Row) -> Lane:
    note = say.lines(
        f"{say.usd(row['per_job'])} a job, n={row['n_jobs']:,}",
        f"{say.usd(row['billed_usd'])} in {say.counted(row['n_hours'], 'billed hour')}",
        row["n_cold_starts"] and say.counted(row["n_cold_starts"], "cold start"),
    )
    tip = say.lines(note, f"hours ran from {say.usd(row['low'])} to {say.usd(row['high'])} a job")
    mark = Mark(row["per_job"], tip, row["low"], row["high"], is_hollow=row["n_unsettled"] > 0)
    return Lane(say.endpoint(row), note, [mark])


def finding(data: Data) -> str | None:
    if data.more["totals"].is_empty():
        return None
    row = data.more["totals"].row(0, named=True)
    starts = row["n_cold_starts"] and f"and {say.counted(row['n_cold_starts'], 'cold start')}"
    work = say.joined(say.counted(row["n_jobs"], "job"), starts, by=" ")
    return (
        f"The largest bill is that of {say.endpoint(row)}: {say.usd(row['billed_usd'])} for {work}, "
        f"or {say.usd(row['per_job'])} a job."
    )


SECTION = Section(
    position=122,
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
