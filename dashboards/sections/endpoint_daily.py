import polars as pl

from dashboards import wording as say
from dashboards.drawing.grid import Tile, heatmap, latest_columns
from dashboards.drawing.lanes import Lane
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import DOLLARS, Measure
from dashboards.section import COSTS, Data, Drawing, Section
from dashboards.theme import Layout
from dashboards.wording import Row

_ENDPOINT = ("provider", "endpoint_id")


def draw(data: Data, layout: Layout) -> Drawing | None:
    if not data.rows["billed_usd"].count() and not data.rows["n_polls"].sum():
        return None
    rows, days, fewer_days = latest_columns(
        data.rows.sort("provider", "endpoint_id", "day"), "day", layout, "days"
    )
    rows, cut = largest(rows, pl.col("billed_usd").fill_null(0), "endpoints", each=_ENDPOINT, most=20)
    endpoints = [endpoint.to_dicts() for endpoint in rows.partition_by(_ENDPOINT, maintain_order=True)]
    lanes = [Lane(say.endpoint(endpoint[-1])) for endpoint in endpoints]
    tiles = [
        _tile(row, lane, days.index(row["day"]))
        for lane, endpoint in enumerate(endpoints)
        for row in endpoint
    ]
    names = [(f"{day:%Y}", f"{day:%m-%d}") for day in days]
    notes = ["Under each bill: the jobs that ended. Grey: no bill was read.", fewer_days, cut]
    return Drawing(heatmap(lanes, names, tiles, layout, Measure("Billed in the day (USD)", DOLLARS)), notes)


def _tile(row: Row, lane: int, column: int) -> Tile:
    billed, n_jobs = row["billed_usd"], row["n_jobs"]
    jobs = [] if n_jobs is None else [say.counted(n_jobs, "job"), f"{n_jobs:,}"]
    workers = f"{say.counted(row['n_workers_seen'] or 0, 'worker')} seen"
    tip = say.lines(
        say.joined(row["day"], f"billed {say.usd(billed)}", *jobs[:1], row["n_failed"] and say.failures(row)),
        row["n_polls"] and f"{workers} in {say.counted(row['n_polls'], 'poll')}",
        row["max_active_workers"] and f"at most {row['max_active_workers']:,} running at once",
        row["image"] and say.setup({**row, "variant": row["version"] and f"release {row['version']}"}),
    )
    amounts = ["–"] if billed is None else [say.usd(billed), f"${billed:,.2f}", f"${billed:,.0f}"]
    return Tile(lane, column, billed, tip, amounts, jobs)


SECTION = Section(
    position=126,
    chapter=COSTS,
    question="What did each endpoint do, day by day?",
    how_to_read=(
        "A tile for each endpoint and UTC day, darker for a larger bill. Its tooltip has the workers seen "
        "and the day's last configuration."
    ),
    cannot_show=(
        "What happened between polls. Where Runpod's metrics were not read, jobs are those in the lake, "
        "or how far its counter moved between polls, and may be too few."
    ),
    query="from gold.endpoint_daily order by day desc, endpoint_id",
    columns=(
        "day endpoint_id endpoint_name version image flashboot n_polls n_workers_seen max_active_workers "
        "n_appearances n_jobs n_failed billed_usd"
    ),
    needs="polls of an account",
    command="coldstart poll --watch",
    draw=draw,
    is_watched=True,
)
