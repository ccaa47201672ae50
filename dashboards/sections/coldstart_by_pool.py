from dataclasses import replace

import polars as pl

from dashboards import ties
from dashboards import wording as say
from dashboards.drawing.delays import DELAY_COLOUR, delay_tile
from dashboards.drawing.grid import Tile, heatmap
from dashboards.drawing.lanes import Lane
from dashboards.drawing.marks import largest
from dashboards.section import SETUPS, Data, Drawing, Section
from dashboards.theme import Layout
from dashboards.wording import Row
from gold.fastest_setups import FIRST, SLOWER

MOST_POOLS, MOST_ROWS = 6, 30
_IS_MIXED = pl.col("image").is_null() & (pl.col("n_endpoints") > 1)
_POOL = ("provider", "gpu_pool", "gpu")
_SETUP = ("model", "image", "variant", "flashboot")
_RANKED = (*_POOL, "model", "image", "variant")


def draw(data: Data, layout: Layout) -> Drawing | None:
    ranks = data.more["ranks"]
    cells = data.rows.filter(pl.col("n_boots") + pl.col("n_abandoned") > 0, scope="pool").join(
        ranks.select(*_RANKED, "standing"), _RANKED, "left", nulls_equal=True, maintain_order="left"
    )
    # What the finding names outweighs any number of boots.
    named = ties.named(ranks).select(*_RANKED, is_named=True)
    cells = cells.join(named, _RANKED, "left", nulls_equal=True, maintain_order="left")
    weight = pl.col("n_boots") + 1e12 * pl.col("is_named").fill_null(False)
    cells, fewer_pools = largest(cells, weight, "GPU pools", each=_POOL, most=MOST_POOLS)
    cells, fewer_rows = largest(cells, weight, "rows", each=_SETUP, most=MOST_ROWS)
    if not cells["n_boots"].sum():
        return None
    pools = sorted({say.pool(row) for row in cells.to_dicts()})
    setups = [rows.to_dicts() for rows in cells.partition_by(_SETUP, maintain_order=True)]
    lanes = [Lane(say.setup(first), heading=first["model"] or "model unknown") for first, *_ in setups]
    tiles = [_tile(row, lane, pools.index(say.pool(row))) for lane, rows in enumerate(setups) for row in rows]
    room_px = (330 if layout.is_narrow else 600) / len(pools)
    names = [_column_name(name, room_px) for name in pools]
    n_warm = cells["n_meant_warm"].sum()
    notes = [
        "Outlined: tied for first, with FlashBoot off and on taken together."
        if any(tile.is_outlined for tile in tiles)
        else None,
        f"Counted here too: {n_warm:,} boots met by requests that were meant to be warm." if n_warm else None,
        "Endpoints that name no image are pooled." if len(cells.filter(_IS_MIXED)) else None,
        say.ABANDONED_NOTE if cells["n_abandoned"].sum() else None,
        *(note and note.replace("largest", "fastest or largest") for note in (fewer_pools, fewer_rows)),
    ]
    return Drawing(heatmap(lanes, names, tiles, layout, DELAY_COLOUR), notes)


def _tile(row: Row, lane: int, column: int) -> Tile:
    tile = delay_tile(row, lane, column, say.pool(row))
    standing = {FIRST: "tied for first", SLOWER: "shown to be slower than another"}.get(row["standing"])
    return replace(tile, tip=say.lines(tile.tip, standing), is_outlined=row["standing"] == FIRST)


def _column_name(name: str, room_px: float) -> list[str]:
    pool, _, cards = name.partition(" (")
    pool = pool if len(pool) * 6 < room_px else pool.replace("_", " ")
    return [*say.wrapped(pool, room_px), *say.wrapped(cards.removesuffix(")"), room_px)]


def finding(data: Data) -> str | None:
    if verdict := ties.verdict(data.more["ranks"]):
        return verdict
    cells = data.rows.filter(pl.col("n_boots") > 0, scope="pool")
    if len(cells) != 1 or len(cells.filter(_IS_MIXED)):
        return None
    row = cells.row(0, named=True)
    lost = row["n_abandoned"] and f", leaving out {say.counted(row['n_abandoned'], 'abandoned wait')}"
    wait = say.median(row, "delay", row["n_boots"])
    return f"A full boot keeps a caller waiting a median of {wait}, on {say.cell(row)}{lost or ''}."


SECTION = Section(
    position=28,
    chapter=SETUPS,
    question="Which GPU pool and image start soonest?",
    how_to_read=(
        "Each tile is a set-up's median wait for a full boot, above its n and, where there is room, its "
        "interval. Darker is slower. Outlined tiles are tied for first among those of their model: no rival "
        "is shown to be faster, allowing for the number of comparisons. The tooltip has the spread, and the "
        "median with abandoned waits counted."
    ),
    cannot_show=(
        "Fast starts, which are left out, and other days: a pool's free capacity changes by the hour. A tie "
        "is not equality: it means that these starts are too few to tell."
    ),
    query="from gold.coldstart_by_pool order by scope desc, model, image, variant, flashboot, gpu_pool, gpu",
    more_queries={"ranks": "from gold.fastest_setups order by delay_p50_s, image, variant, gpu_pool, gpu"},
    columns=(
        "scope gpu_pool gpu image variant model flashboot n_boots delay_p50_s delay_p50_low_s "
        "delay_p50_high_s delay_p90_s n_failed n_abandoned delay_p50_censored_s is_censored_lower_bound"
    ),
    needs="requests that met a boot",
    command="coldstart campaign run FILE",
    draw=draw,
    is_by_setup=True,
    finding=finding,
)
