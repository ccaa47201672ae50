"""Hit rates as lanes."""

import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark
from dashboards.drawing.scales import SHARE, Measure
from dashboards.wording import Row

HIT_RATE = Measure("Cold requests that were fast", SHARE)
METHOD_UNKNOWN_NOTE = (
    "Hollow: these may have been forced cold, which defeats FlashBoot. A low rate then means nothing."
)


def could_have_flashboot(rows: pl.DataFrame) -> bool:
    """With the setting unknown and no fast start, a rate says nothing of FlashBoot."""
    return bool(rows["flashboot"].count() or rows["n_fast"].sum())


def rate_lane(row: Row, label: str, heading: str) -> Lane:
    proof = f"proved by logs: {row['n_resumed']:,} resumed, {row['n_still_warm']:,} still warm"
    mark = Mark(
        row["hit_rate"],
        say.lines(f"{say.hit_rate(row)}: {say.hits(row)}", row["n_fast"] and proof),
        row["hit_rate_low"],
        row["hit_rate_high"],
        series=say.flashboot(row),
        is_hollow=row["is_method_unknown"],
    )
    label = say.joined(label, row["is_method_unknown"] and "maybe forced")
    return Lane(label, f"{say.hit_rate(row)}: {say.hits(row)}", [mark], heading)
