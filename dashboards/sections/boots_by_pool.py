import polars as pl

from dashboards import wording as say
from dashboards.drawing.delays import median_mark
from dashboards.drawing.lanes import Lane, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import Measure
from dashboards.section import TIME, Data, Drawing, Section
from dashboards.theme import BLUE, ORANGE, Layout
from dashboards.wording import Row

_CONTAINER, _ENGINE = "from the container's start", "from the engine's start"


def draw(data: Data, layout: Layout) -> Drawing | None:
    n_timed = pl.max_horizontal("n_container_to_ready", "n_start_to_ready")
    timed = data.rows.filter(n_timed > 0)
    if timed.is_empty():
        return None
    # Logs from elsewhere name no pool, and would give a lane to each model.
    placed = timed.filter(pl.col("gpu_pool").is_not_null())
    rows, cut = largest(placed if len(placed) else timed, n_timed, "set-ups and data centres", most=24)
    n_unplaced = len(timed) - len(placed) if len(placed) else 0
    notes = [
        f"In the table only: {say.counted(n_unplaced, 'row')} with no known pool." if n_unplaced else None,
        cut,
    ]
    measure = Measure("Median time until ready (s)", is_log=True)
    lanes = [_lane(row) for row in rows.to_dicts()]
    return Drawing(dots(lanes, layout, measure, {_CONTAINER: BLUE, _ENGINE: ORANGE}), notes)


def _lane(row: Row) -> Lane:
    quantity, series = (
        ("container_to_ready", _CONTAINER) if row["n_container_to_ready"] else ("start_to_ready", _ENGINE)
    )
    n = row[f"n_{quantity}"]
    failed = row["n_failed"] and f"{row['n_failed']:,} failed"
    caught = say.joined(
        f"caught {row['n_caught']:,} of {say.counted(row['n_boots'], 'start')}", failed, by=", "
    )
    label = say.joined(say.setup(row), row["data_center"])
    mark = median_mark(row, quantity, n, series, caught)
    excess = say.change(*(row[f"first_job_excess{end}_s"] for end in ("", "_low", "_high")))
    first_job = (row["first_job_excess_s"] or 0) >= 1 and f"first job {excess}"
    return Lane(
        label, say.lines(say.median(row, quantity, n), first_job, caught), [mark], say.pool_and_model(row)
    )


SECTION = Section(
    position=120,
    chapter=TIME,
    question="How long do workers take to boot, by pool and data centre?",
    how_to_read=(
        "From logs alone, so it needs no test requests. A dot is the median time until the worker was ready, "
        "and its line the interval. Starts of spare workers count too."
    ),
    cannot_show=(
        "The wait for a host and the image pull, which callers also sit through. Log lines vanish with their "
        "container, so the medians are of the boots that were caught."
    ),
    query="from gold.boots_by_pool order by gpu_pool, gpu, model, image, variant, flashboot, data_center",
    columns=(
        "gpu_pool data_center image model flashboot n_boots n_failed caught_share n_container_to_ready "
        "container_to_ready_p50_s container_to_ready_p50_low_s container_to_ready_p50_high_s "
        "start_to_ready_p50_s first_job_excess_s"
    ),
    needs="workers' logs",
    command="coldstart poll --watch",
    draw=draw,
    is_watched=True,
)
