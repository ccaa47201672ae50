"""Marking the cells that have abandoned waits, for tables that do not count them."""

import polars as pl

from dashboards import wording as say
from dashboards.wording import Row

CELL = ("provider", "gpu_pool", "gpu", "model", "image", "variant", "flashboot")
ABANDONED_CELLS = {
    "abandoned": f"select {', '.join(CELL)}, n_abandoned from gold.coldstart_by_pool "
    "where scope = 'pool' and n_abandoned > 0"
}


def with_abandoned(rows: pl.DataFrame, abandoned: pl.DataFrame) -> pl.DataFrame:
    """Adds `n_abandoned`, by as much of the cell as the rows have."""
    key = [name for name in CELL if name in rows.columns]
    counts = abandoned.group_by(key).agg(pl.col("n_abandoned").sum())
    return rows.join(counts, key, "left", nulls_equal=True, maintain_order="left")


def marked_setup(row: Row) -> str:
    return say.joined(say.setup(row), row["n_abandoned"] and say.ABANDONED, by=" ")


def abandoned_note(rows: pl.DataFrame) -> str | None:
    return say.ABANDONED_NOTE if rows["n_abandoned"].sum() else None
