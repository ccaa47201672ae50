import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import dots
from dashboards.drawing.marks import largest
from dashboards.drawing.rates import HIT_RATE, METHOD_UNKNOWN_NOTE, could_have_flashboot, rate_lane
from dashboards.section import FLASHBOOT, Data, Drawing, Section
from dashboards.theme import FLASHBOOT_COLOURS, Layout

MOST_ENDPOINTS = 6
_LADDER = ("provider", "endpoint_id", "flashboot", "cold_method")


def draw(data: Data, layout: Layout) -> Drawing | None:
    telling = data.rows.filter(
        "is_headline",
        pl.col("flashboot").ne_missing("off"),
        pl.col("idle_gap_from_s").is_not_null(),
        pl.col("n_cold") > 0,
    )
    rows, cut = largest(telling, "n_cold", "endpoints", each=_LADDER, most=MOST_ENDPOINTS)
    if not could_have_flashboot(rows):
        return None
    lanes = [rate_lane(row, f"idle {row['idle_gap']}", say.endpoint(row)) for row in rows.to_dicts()]
    notes = [
        METHOD_UNKNOWN_NOTE if rows["is_method_unknown"].any() else None,
        "In the table only: forced cold starts, unknown gaps and FlashBoot off."
        if len(telling) < len(data.rows)
        else None,
        cut,
    ]
    return Drawing(dots(lanes, layout, HIT_RATE, FLASHBOOT_COLOURS), notes)


SECTION = Section(
    position=90,
    chapter=FLASHBOOT,
    question="How long can an endpoint idle before FlashBoot forgets it?",
    how_to_read=(
        "The share of cold requests that were fast, and its interval, by the time since the endpoint's "
        "previous request. Read down an endpoint for the gap at which the rate falls away."
    ),
    cannot_show=(
        "A promise: what a host keeps depends on its other tenants. An endpoint's rates are pooled over the "
        "GPUs and images that it ran."
    ),
    query=(
        "from gold.flashboot_by_idle_gap order by is_headline desc, endpoint_id, flashboot, cold_method, "
        "idle_gap_from_s"
    ),
    columns=(
        "endpoint_id flashboot cold_method idle_gap n_fast n_cold hit_rate hit_rate_low hit_rate_high "
        "n_failed n_resumed"
    ),
    needs="requests after idling, with FlashBoot on",
    command="coldstart campaign run FILE",
    draw=draw,
)
