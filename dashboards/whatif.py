"""What does each scaling policy cost, and how long do callers wait under it?"""

from math import sqrt
from typing import Any

import altair as alt
import polars as pl

from dashboards.drawing.marks import TIP
from dashboards.section import Drawing
from dashboards.theme import Layout
from dashboards.wording import lines, percent, seconds, usd, wrapped

HEIGHT, AXIS_PX = 280, 70
MAX_PANELS = 3
_KINDS = {"scale_to_zero": "scale to zero", "always_on": "always on", "pod": "pod"}
_TICKS = [digit * 10**power for power in range(-2, 8) for digit in (1, 2, 5)]
_CHARACTER_PX, _LINE_PX, _LABEL_GAP_PX = 6, 12, 8


def cost_against_wait(policies: pl.DataFrame, layout: Layout) -> Drawing:
    """From rows of gold.whatif_policies: a panel for each of the busiest endpoints. Lower left is better."""
    dated = policies.drop_nulls("cost_per_month_usd").sort("n_requests", descending=True, maintain_order=True)
    endpoints = dated.partition_by("endpoint_id", maintain_order=True)
    panels = [_panel(rows, layout) for rows in endpoints[:MAX_PANELS]]
    notes = ["Replayed, not measured. Whiskers: how far the measured boots leave each figure open."]
    if len(endpoints) > MAX_PANELS:
        notes.append(f"The busiest {MAX_PANELS} of {len(endpoints)} endpoints.")
    return Drawing(alt.vconcat(*panels), notes)


def _panel(policies: pl.DataFrame, layout: Layout) -> alt.LayerChart | alt.FacetChart:
    width = layout.width - AXIS_PX
    points = policies.select(
        "policy",
        "max_workers",
        "min_workers",
        "idle_timeout_s",
        "cold_start_share",
        "n_boots_measured",
        pool=pl.col("gpu_pool").fill_null("GPU not named").str.head(20),
        kind=pl.col("kind").replace(_KINDS),
        wait="wait_p95_s",
        wait_low=pl.coalesce("wait_p95_low_s", "wait_p95_s"),
        wait_high=pl.coalesce("wait_p95_high_s", "wait_p95_s"),
        cost="cost_per_month_usd",
        cost_low=pl.coalesce("cost_per_month_low_usd", "cost_per_month_usd"),
        cost_high=pl.coalesce("cost_per_month_high_usd", "cost_per_month_usd"),
        label=_label(policies),
    ).to_dicts()
    most_wait = 1.35 * max(1, *(point["wait_high"] for point in points))
    most_cost = 1.1 * max(0.01, *(point["cost_high"] for point in points))
    _place_labels(points, most_wait, most_cost, width)
    for point in points:
        point["tip"] = _tip(point)

    x = alt.X(
        "wait:Q",
        title="p95 of the wait (s), square-root scale",
        scale=alt.Scale(type="sqrt", domain=[0, most_wait], nice=False),
        axis=alt.Axis(
            values=_ticks(most_wait),
            format=",~f",
            labelOverlap="greedy",
        ),
    )
    y = alt.Y(
        "cost:Q",
        title="Cost per month (USD), square-root scale",
        scale=alt.Scale(type="sqrt", domain=[0, most_cost], nice=False),
        axis=alt.Axis(format="$,~f", values=_ticks(most_cost), labelOverlap="greedy"),
    )
    has_pools = policies["gpu_pool"].count() > 0
    color = alt.Color(
        "pool:N",
        title="GPU pool",
        legend=alt.Legend(columns=2 if layout.is_narrow else 6) if has_pools else None,
    )
    base = alt.Chart({"values": points}).encode(x=x, y=y, color=color)
    shape = alt.Shape("kind:N", title="Policy", sort=list(_KINDS.values()))
    layers = alt.layer(
        base.mark_rule(aria=False, opacity=0.3).encode(
            x=alt.X("wait_low:Q", title=x["title"]), x2="wait_high:Q"
        ),
        base.mark_rule(aria=False, opacity=0.3).encode(
            y=alt.Y("cost_low:Q", title=y["title"]), y2="cost_high:Q"
        ),
        base.mark_line(aria=False, strokeWidth=1).encode(
            detail=["max_workers:N", "min_workers:N"], order="idle_timeout_s:Q"
        ),
        base.mark_point(filled=True, size=80, opacity=1).encode(shape=shape, **TIP),
        base.mark_text(aria=False, align="left", dx=_LABEL_GAP_PX, dy=-7, fontSize=11).encode(text="label:N"),
    )
    return layers.properties(width=width, height=HEIGHT, title=_heading(policies, width))


def _ticks(most: float) -> list[float]:
    return [0, *(tick for tick in _TICKS if most / 100 < tick <= most)]


def _tip(point: dict[str, Any]) -> str:
    return lines(
        f"{point['policy']} on {point['pool']}",
        f"{usd(point['cost'])} a month, p95 wait {seconds(point['wait'])}",
        f"{percent(point['cold_start_share'])} meet a cold start",
        f"boots measured: {point['n_boots_measured']}",
    )


def _label(policies: pl.DataFrame) -> pl.Expr:
    label = pl.col("policy").str.replace(r"(always on), idle [^,]*", "$1")
    if policies.filter(pl.col("kind") != "pod")["max_workers"].n_unique() == 1:
        label = label.str.replace(r", max \d+$", "")
    return pl.when("is_current").then(label + " (now)").otherwise(label)


def _place_labels(points: list[dict[str, Any]], most_wait: float, most_cost: float, width: int) -> None:
    """Drops each label that would cover another, or pass the edge. Its point keeps a tooltip."""
    taken: list[tuple[float, float, float]] = []
    for point in sorted(points, key=lambda point: not point["label"].endswith("(now)")):
        left = width * sqrt(point["wait"] / most_wait)
        right = left + _LABEL_GAP_PX + _CHARACTER_PX * len(point["label"])
        level = HEIGHT * sqrt(point["cost"] / most_cost)
        if right > width or any(
            left < end and start < right and abs(level - other) < _LINE_PX for start, end, other in taken
        ):
            point["label"] = ""
        else:
            taken.append((left, right, level))


def _heading(policies: pl.DataFrame, width: int) -> alt.Title:
    row = policies.row(0, named=True)
    what = "test probes, not real traffic," if row["is_probe_traffic"] else "requests"
    in_all = row["n_requests_in_lake"] or 0
    count = f"The latest {row['n_requests']:,} of {in_all:,}" if in_all > row["n_requests"] else None
    traffic = f"{count or format(row['n_requests'], ',')} {what} over {row['period_s'] / 3600:,.1f} h"
    text = f"Endpoint {row['endpoint_id']}: {traffic}" if row["endpoint_id"] else traffic
    caution = "Costs are upper bounds: where no log shows the container's start, placement counts as billed."
    subtitle = wrapped(caution, width) if policies["is_cost_upper_bound"].any() else alt.Undefined
    return alt.Title(wrapped(text, width), subtitle=subtitle, frame="group")
