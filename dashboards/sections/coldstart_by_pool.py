import polars as pl

from dashboards import wording as say
from dashboards.drawing.delays import DELAY_COLOUR, delay_tile
from dashboards.drawing.grid import heatmap
from dashboards.drawing.lanes import Lane
from dashboards.drawing.marks import largest
from dashboards.section import Data, Drawing, Section
from dashboards.theme import Layout

MOST_POOLS = 6
# The fewest boots that give a median an interval.
ENOUGH = 6
_SETUP = ("model", "image", "variant", "flashboot")


def draw(data: Data, layout: Layout) -> Drawing | None:
    cells = data.rows.filter(scope="pool")
    cells, fewer_pools = largest(
        cells, "n_boots", "GPU pools", each=("provider", "gpu_pool", "gpu"), most=MOST_POOLS
    )
    cells, fewer_rows = largest(cells, "n_boots", "set-ups", each=_SETUP, most=30)
    if not cells["n_boots"].sum():
        return None
    pools = sorted({say.pool(row) for row in cells.to_dicts()})
    setups = [rows.to_dicts() for rows in cells.partition_by(_SETUP, maintain_order=True)]
    lanes = [Lane(say.setup(first), heading=first["model"] or "model unknown") for first, *_ in setups]
    tiles = [
        delay_tile(row, lane, pools.index(say.pool(row)), say.pool(row))
        for lane, rows in enumerate(setups)
        for row in rows
    ]
    room_px = (320 if layout.is_narrow else 600) / len(pools)
    names = [
        say.wrapped(name if len(name) * 6 < room_px else name.replace("_", " "), room_px) for name in pools
    ]
    notes = [say.ABANDONED_NOTE if cells["n_abandoned"].sum() else None, fewer_pools, fewer_rows]
    return Drawing(heatmap(lanes, names, tiles, layout, DELAY_COLOUR), notes)


def finding(data: Data) -> str | None:
    cells = data.rows.filter(pl.col("n_boots") > 0, scope="pool")
    enough = cells.filter(pl.col("n_boots") >= ENOUGH)
    rows = (enough if len(enough) else cells).sort("delay_p50_s", maintain_order=True).to_dicts()
    if not rows:
        return None
    quickest, slowest = (
        f"{say.median(row, 'delay', row['n_boots'])}, on {say.cell(row)}"
        + (
            f" (leaving out {say.counted(row['n_abandoned'], 'abandoned wait')})"
            if row["n_abandoned"]
            else ""
        )
        for row in (rows[0], rows[-1])
    )
    if len(rows) == 1:
        return f"A full boot keeps a caller waiting a median of {quickest}."
    among = f"Among cells with {ENOUGH} boots or more, the" if 0 < len(enough) < len(cells) else "The"
    return f"{among} median wait for a full boot runs from {quickest}, to {slowest}."


SECTION = Section(
    position=50,
    question="Which GPU pool and image start soonest?",
    how_to_read=(
        "Each tile is a cell's median delay over its completed full boots, above its n and, where there "
        "is room, its interval. Darker is slower. The tooltip has the interval, the spread, and the median "
        "with abandoned waits counted."
    ),
    cannot_show=(
        "Fast starts, which are left out, and other days: a pool's free capacity changes by the hour."
    ),
    query="from gold.coldstart_by_pool order by scope desc, model, image, variant, flashboot, gpu_pool, gpu",
    columns=(
        "scope gpu_pool gpu image variant model flashboot n_boots delay_p50_s delay_p50_low_s "
        "delay_p50_high_s delay_p90_s n_failed n_abandoned delay_p50_censored_s is_censored_lower_bound"
    ),
    needs="requests that met a boot",
    command="coldstart campaign run FILE",
    draw=draw,
    finding=finding,
)
