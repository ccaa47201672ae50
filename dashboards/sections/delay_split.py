from collections.abc import Sequence

import polars as pl

from dashboards import wording as say
from dashboards.drawing.abandoned import ABANDONED_CELLS, CELL, abandoned_note, marked_setup, with_abandoned
from dashboards.drawing.lanes import Lane, Mark, bars
from dashboards.drawing.marks import largest
from dashboards.drawing.phases import SERIES_COLOURS, series_of
from dashboards.drawing.scales import Measure
from dashboards.section import TIME, Data, Drawing, Section
from dashboards.theme import Layout
from dashboards.wording import Row

_CELL = (*CELL, "evidence")
_LEAST_DRAWN_S = 1


def draw(data: Data, layout: Layout) -> Drawing:
    rows = with_abandoned(data.rows, data.more["abandoned"])
    cells, cut = largest(rows, pl.col("n_boots") / pl.len(), "set-ups", each=_CELL, most=30)
    cells = cells.with_columns(is_told=pl.col("evidence").n_unique().over(CELL) > 1)
    lanes = [_lane(parts.to_dicts()) for parts in cells.partition_by(_CELL, maintain_order=True)]
    return Drawing(
        bars(lanes, layout, Measure("Mean time in a full boot's delay (s)"), SERIES_COLOURS),
        ["n counts only the boots whose wait could be split.", abandoned_note(cells), cut],
    )


def _lane(parts: Sequence[Row]) -> Lane:
    marks = [_mark(part) for part in parts if part["phase_mean_s"]]
    cell = parts[0]
    source = "by logs" if cell["evidence"] == "logs" else "no logs"
    note = f"mean {say.seconds(cell['delay_mean_s'])}, n={cell['n_boots']:,}, {source}"
    if (excess_s := cell["first_job_excess_mean_s"] or 0) >= _LEAST_DRAWN_S:
        tip = f"{say.phase('first_job')}: mean {say.seconds(excess_s)} after the delay"
        marks.append(Mark(excess_s, tip, series=series_of("first_job")))
        note = say.lines(note, f"then {say.seconds(excess_s)} loading in the first job")
    return Lane(
        say.joined(marked_setup(cell), cell["is_told"] and f"boot known from {cell['evidence']}"),
        note,
        marks,
        say.pool_and_model(cell),
    )


def _mark(part: Row) -> Mark:
    tip = say.lines(
        f"{say.phase(part['phase'])}: mean {say.seconds(part['phase_mean_s'])}, "
        f"{say.percent(part['share'])} of it",
        f"median {say.median(part, 'phase', part['n_boots'])}",
    )
    return Mark(part["phase_mean_s"], tip, series=series_of(part["phase"]))


def finding(data: Data) -> str | None:
    if data.more["shares"].is_empty():
        return None
    row = data.more["shares"].row(0, named=True)
    return (
        f"{say.percent(row['share'])} of the time spent waiting for full boots passed before the container "
        f"started, waiting for a host and the image (pooled over the {say.counted(row['n_boots'], 'boot')} "
        "whose wait could be split)."
    )


SECTION = Section(
    position=15,
    chapter=TIME,
    question="Where does the whole wait go?",
    how_to_read=(
        "Each bar is a set-up's mean delay for a full boot, split from submission to pickup. These are means "
        "because means add up; each part's median is in its tooltip. Without logs, the host and the image "
        "are one part, and the engine's boot another. Loading in the first job follows the "
        "delay: it is what a worker's first job takes more than its later ones."
    ),
    cannot_show=(
        "The typical request: one long wait for a host can fill a mean. Boots whose delay could not be "
        "split, and abandoned waits, are left out."
    ),
    query=f"from gold.delay_split order by {', '.join(_CELL)}, position",
    more_queries=ABANDONED_CELLS
    | {"shares": "from gold.phase_shares where phase = 'before_container' and share > 0"},
    columns=(
        "gpu_pool image variant flashboot evidence phase n_boots phase_mean_s share phase_p50_s "
        "phase_p50_low_s phase_p50_high_s"
    ),
    needs="cold requests with their workers' logs",
    command="coldstart campaign run FILE",
    draw=draw,
    finding=finding,
)
