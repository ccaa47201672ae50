import polars as pl

from dashboards import wording as say
from dashboards.drawing.abandoned import CELL, abandoned_note
from dashboards.drawing.delays import DELAY_COLOUR, delay_tile
from dashboards.drawing.grid import heatmap, latest_columns
from dashboards.drawing.lanes import Lane
from dashboards.drawing.marks import largest
from dashboards.section import Data, Drawing, Section
from dashboards.theme import Layout


def draw(data: Data, layout: Layout) -> Drawing | None:
    rows, slots, fewer_slots = latest_columns(data.rows, "slot", layout, "slots")
    rows, cut = largest(rows, "n_boots", "cells", each=CELL, most=24)
    if not rows["n_boots"].sum():
        return None
    cells = [cell.to_dicts() for cell in rows.partition_by(CELL, maintain_order=True)]
    lanes = [Lane(say.setup(first), heading=say.pool_and_model(first)) for first, *_ in cells]
    tiles = [
        delay_tile(row, lane, slots.index(row["slot"]), f"six hours from {row['slot']:%Y-%m-%d %H:%M} UTC")
        for lane, cell in enumerate(cells)
        for row in cell
    ]
    names = [(f"{slot:%m-%d}", f"{slot:%H:%M}") for slot in slots]
    notes = ["Slots with no cold request are skipped.", abandoned_note(rows), fewer_slots, cut]
    return Drawing(heatmap(lanes, names, tiles, layout, DELAY_COLOUR), notes)


def finding(data: Data) -> str | None:
    medians = pl.col("delay_p50_s")
    cells = (
        data.rows.filter(pl.col("n_boots") >= 3, medians > 0)
        .group_by(CELL, maintain_order=True)
        .agg(low=medians.min(), high=medians.max())
        .filter(pl.col("high") >= 2 * pl.col("low"))
        .sort(pl.col("low") / pl.col("high"), maintain_order=True)
    )
    if cells.is_empty():
        return None
    row = cells.row(0, named=True)
    return (
        f"One run can mislead: on {say.cell(row)}, the median ranged from {say.seconds(row['low'])} to "
        f"{say.seconds(row['high'])} between six-hour slots of three boots or more."
    )


SECTION = Section(
    position=80,
    question="Does the wait depend on when you ask?",
    how_to_read=(
        "Each tile is a cell's median delay in one six-hour slot, by date and UTC hour. Darker is slower. A "
        "dark column points at the platform, and a dark row at the set-up."
    ),
    cannot_show=(
        "A daily rhythm, until several days are covered. A slot holds few boots, so one bad host can colour "
        "it."
    ),
    query=f"from gold.coldstart_by_slot order by {', '.join(CELL)}, slot",
    columns=(
        "gpu_pool image variant model flashboot slot n_boots delay_p50_s delay_p50_low_s delay_p50_high_s "
        "n_failed n_abandoned"
    ),
    needs="dated cold requests",
    command="coldstart campaign run FILE",
    draw=draw,
    finding=finding,
)
