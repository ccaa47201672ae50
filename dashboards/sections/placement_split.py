from dashboards import wording as say
from dashboards.drawing.abandoned import ABANDONED_CELLS, abandoned_note, marked_setup, with_abandoned
from dashboards.drawing.delays import median_mark
from dashboards.drawing.lanes import Lane, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import Measure
from dashboards.section import TIME, Data, Drawing, Section
from dashboards.theme import PHASE_COLOURS, Layout
from dashboards.wording import Row

_BEFORE, _ENGINE = "placement: waiting for a host and the image", say.phase("engine_boot")
_COLOURS = {_BEFORE: PHASE_COLOURS["placement"], _ENGINE: PHASE_COLOURS["engine_boot"]}


def draw(data: Data, layout: Layout) -> Drawing:
    cells, cut = largest(with_abandoned(data.rows, data.more["abandoned"]), "n_boots", "set-ups", most=30)
    lanes = [_lane(row) for row in cells.to_dicts()]
    chart = dots(lanes, layout, Measure("Median time (s)", is_log=True), _COLOURS)
    return Drawing(
        chart, ["n counts only the boots whose container start is known.", abandoned_note(cells), cut]
    )


def _lane(row: Row) -> Lane:
    share = f"{say.percent(row['before_container_share_p50'])} of the median request's delay"
    marks = [
        median_mark(row, "before_container", row["n_boots"], _BEFORE, share),
        median_mark(row, "engine_boot", row["n_engine_boot"], _ENGINE),
    ]
    note = say.lines(
        f"placement {say.median(row, 'before_container', row['n_boots'])}",
        f"engine {say.median(row, 'engine_boot', row['n_engine_boot'])}",
    )
    return Lane(marked_setup(row), note, marks, say.pool_and_model(row))


SECTION = Section(
    position=60,
    chapter=TIME,
    question="Is the wait the platform's or the engine's?",
    how_to_read=(
        "Placement runs from submission until the container starts: finding a host and pulling the image. "
        "The engine's boot follows it. Each dot is a median, and its line the interval. Tune whichever lies "
        "further right."
    ),
    cannot_show="Their sum: medians do not add up. Only boots whose container start is known are counted.",
    query="from gold.placement_split order by gpu_pool, gpu, model, image, variant, flashboot",
    more_queries=ABANDONED_CELLS,
    columns=(
        "gpu_pool image variant model flashboot n_boots before_container_p50_s before_container_p50_low_s "
        "before_container_p50_high_s n_engine_boot engine_boot_p50_s engine_boot_p50_low_s "
        "engine_boot_p50_high_s"
    ),
    needs="cold requests with their workers' logs",
    command="coldstart campaign run FILE",
    draw=draw,
)
