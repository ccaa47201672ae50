"""Hit rates as lanes."""

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark
from dashboards.drawing.scales import SHARE, Measure
from dashboards.wording import Row

HIT_RATE = Measure("Cold requests that were fast", SHARE)
METHOD_UNKNOWN_NOTE = (
    "Hollow: how these were made cold is unknown. If they were forced, a low rate means nothing."
)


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
    return Lane(label, f"{say.hit_rate(row)}: {say.hits(row)}", [mark], heading)
