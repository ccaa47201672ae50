import polars as pl

from dashboards import wording as say
from dashboards.drawing.abandoned import CELL, abandoned_note
from dashboards.drawing.delays import DELAY_COLOUR, delay_tile
from dashboards.drawing.grid import heatmap, latest_columns
from dashboards.drawing.lanes import Lane
from dashboards.drawing.marks import largest
from dashboards.section import SETUPS, Data, Drawing, Section
from dashboards.theme import NARROW, WIDE, Layout

MOST_ROWS = 24


def draw(data: Data, layout: Layout) -> Drawing | None:
    rows, slots, fewer_slots = latest_columns(_with_boots(data), "slot", layout, "slots")
    rows, cut = largest(rows, "n_boots", "set-ups", each=CELL, most=MOST_ROWS)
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
    mixed = "Endpoints that name no image are pooled." if rows["image"].null_count() else None
    notes = ["Slots with no cold request are skipped.", mixed, abandoned_note(rows), fewer_slots, cut]
    return Drawing(heatmap(lanes, names, tiles, layout, DELAY_COLOUR), notes)


def _with_boots(data: Data) -> pl.DataFrame:
    return data.rows.filter(pl.col("n_boots") + pl.col("n_abandoned") > 0)


def finding(data: Data) -> str | None:
    """Only of slots that both layouts draw, and whose intervals do not meet."""
    rows = _with_boots(data)
    drawn = [
        largest(latest_columns(rows, "slot", layout, "")[0], "n_boots", "", each=CELL, most=MOST_ROWS)[0]
        for layout in (NARROW, WIDE)
    ]
    medians = pl.col("delay_p50_s")
    cells = (
        drawn[0]
        .join(drawn[1], CELL, "semi", nulls_equal=True)
        # With no image named, the slots may hold different endpoints.
        .drop_nulls(["image", "delay_p50_low_s"])
        .group_by(CELL, maintain_order=True)
        .agg(
            low=medians.min(),
            high=medians.max(),
            is_clear=pl.col("delay_p50_low_s").max() > pl.col("delay_p50_high_s").min(),
        )
        .filter("is_clear", pl.col("high") >= 2 * pl.col("low"))
        .sort(pl.col("low") / pl.col("high"), maintain_order=True)
    )
    if cells.is_empty():
        return None
    row = cells.row(0, named=True)
    return (
        f"One run can mislead: on {say.cell(row)}, the median ranged from {say.seconds(row['low'])} to "
        f"{say.seconds(row['high'])} between six-hour slots."
    )


SECTION = Section(
    position=80,
    chapter=SETUPS,
    question="Does the wait depend on when you ask?",
    how_to_read=(
        "Each tile is a set-up's median delay in one six-hour slot, by date and UTC hour. Darker is "
        "slower. A dark column points at the platform, and a dark row at the set-up."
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
    is_by_setup=True,
    finding=finding,
)
