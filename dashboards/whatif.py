"""What does each scaling policy cost, and how long do callers wait under it?"""

from collections.abc import Iterator
from math import dist, sqrt
from typing import Any

import altair as alt
import polars as pl

from dashboards.drawing.marks import PLACED_TEXT, TIP, chart_of
from dashboards.section import Drawing
from dashboards.theme import INK, Layout
from dashboards.wording import endpoint, lines, percent, pool, seconds, shortened, usd, wrapped
from gold.whatif.match import POOR

HEIGHT, AXIS_PX = 280, 70
MAX_PANELS = 3
_KINDS = {"scale_to_zero": "scale to zero", "always_on": "always on", "pod": "pod"}
_TICKS = [digit * 10**power for power in range(-2, 8) for digit in (1, 2, 5)]
_CHARACTER_PX, _LINE_PX, _DOT_PX, _RING_PX = 6.2, 13, 6, 10
_X_TICK_GAP_PX, _Y_TICK_GAP_PX = 44, 24
# The policies that are ringed and named, by the column that marks each.
_ROLES = {"is_current": "Today", "is_recommended": "Recommended", "is_cheapest": "Cheapest for the aim"}
# Where a label may stand: to the right or left of its dot, and so many lines above it.
_PLACES = [(side, rise) for rise in (0, 1, -1) for side in ("left", "right")]
_FAR_PLACES = [(side, rise) for rise in (2, -2, 3, -3, 4, -4) for side in ("left", "right")]

Box = tuple[float, float, float, float]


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
        pool=pl.Series([shortened(pool(row), 32) for row in policies.to_dicts()]),
        kind=pl.col("kind").replace(_KINDS),
        wait="wait_p95_s",
        wait_low=pl.coalesce("wait_p95_low_s", "wait_p95_s"),
        wait_high=pl.coalesce("wait_p95_high_s", "wait_p95_s"),
        cost="cost_per_month_usd",
        cost_low=pl.coalesce("cost_per_month_low_usd", "cost_per_month_usd"),
        cost_high=pl.coalesce("cost_per_month_high_usd", "cost_per_month_usd"),
        label=_label(policies),
        role=pl.coalesce(pl.when(name).then(pl.lit(role)) for name, role in _roles(policies).items()),
    ).to_dicts()
    most_wait = 1.35 * max(1, *(point["wait_high"] for point in points))
    most_cost = 1.2 * max(0.01, *(point["cost_high"] for point in points))
    labels = _placed_labels(points, most_wait, most_cost, width)
    for point in points:
        point["tip"] = _tip(point)

    x = alt.X(
        "wait:Q",
        title="p95 of the wait (s), square-root scale",
        scale=alt.Scale(type="sqrt", domain=[0, most_wait], nice=False),
        axis=alt.Axis(format=",.2~f", values=_ticks(most_wait, width, _X_TICK_GAP_PX)),
    )
    y = alt.Y(
        "cost:Q",
        title="Cost per month (USD), square-root scale",
        scale=alt.Scale(type="sqrt", domain=[0, most_cost], nice=False),
        axis=alt.Axis(format="$,.2~f", values=_ticks(most_cost, HEIGHT, _Y_TICK_GAP_PX)),
    )
    has_pools = policies["gpu_pool"].count() > 0
    color = alt.Color(
        "pool:N",
        title="GPU pool",
        legend=alt.Legend(columns=1 if layout.is_narrow else 3) if has_pools else None,
    )
    base = chart_of(points).encode(x=x, y=y, color=color)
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
        chart_of([point for point in points if point["role"]])
        .mark_point(aria=False, size=(2 * _RING_PX - 2) ** 2, color=INK, strokeWidth=1.5, opacity=1)
        .encode(x=x, y=y),
        *_label_layers(labels),
    )
    return layers.properties(width=width, height=HEIGHT, title=_heading(policies, width))


def _label_layers(labels: list[dict[str, Any]]) -> list[alt.Chart]:
    """In pixels. A line leads to a label that could not stand beside its dot."""
    base = chart_of(labels).encode(x=alt.X("x:Q", scale=None), y=alt.Y("y:Q", scale=None))
    align, weight = alt.ExprRef("datum.align"), alt.ExprRef("datum.role ? 'bold' : 'normal'")
    return [
        base.transform_filter("datum.is_far")
        .mark_rule(aria=False, color=INK, strokeWidth=0.5)
        .encode(x2="dot_x:Q", y2="dot_y:Q"),
        base.mark_text(
            style=PLACED_TEXT, align=align, baseline="middle", fontSize=11, fontWeight=weight
        ).encode(text="text:N"),
    ]


def _roles(policies: pl.DataFrame) -> dict[str, str]:
    return {name: role for name, role in _ROLES.items() if name in policies}


def _ticks(most: float, length_px: int, gap_px: int) -> list[float]:
    """Round values that stand at least `gap_px` apart on a square-root scale."""
    ticks = [0.0]
    for tick in _TICKS:
        if tick <= most and length_px * (sqrt(tick / most) - sqrt(ticks[-1] / most)) >= gap_px:
            ticks.append(tick)
    return ticks


def _tip(point: dict[str, Any]) -> str:
    return lines(
        f"{point['policy']}, on {point['pool']}",
        f"{usd(point['cost'])} a month, p95 wait {seconds(point['wait'])}",
        f"{percent(point['cold_start_share'])} meet a cold start",
        f"boots measured: {point['n_boots_measured']}",
    )


def _label(policies: pl.DataFrame) -> pl.Expr:
    label = pl.col("policy").str.replace(r"(always on), idle [^,]*", "$1")
    if policies.filter(pl.col("kind") != "pod")["max_workers"].n_unique() == 1:
        label = label.str.replace(r", max \d+$", "")
    return label


def _placed_labels(
    points: list[dict[str, Any]], most_wait: float, most_cost: float, width: int
) -> list[dict[str, Any]]:
    """Each goes where it covers no dot, line or label. With no such place, its point keeps only a tooltip."""
    points = sorted(points, key=lambda point: not point["role"])
    dots = [
        (
            width * sqrt(point["wait"] / most_wait),
            HEIGHT * (1 - sqrt(point["cost"] / most_cost)),
            _RING_PX if point["role"] else _DOT_PX,
        )
        for point in points
    ]
    taken: list[Box] = [(x - radius, y - radius, x + radius, y + radius) for x, y, radius in dots]
    taken += _lines(points, dots)
    labels = []
    for point, (dot_x, dot_y, radius) in zip(points, dots, strict=True):
        text = point["role"] or point["label"]
        length = _CHARACTER_PX * len(text) * (1.15 if point["role"] else 1)
        for align, rise in _PLACES + _FAR_PLACES * bool(point["role"]):
            x, y = dot_x + (radius + 2) * (1 if align == "left" else -1), dot_y - rise * _LINE_PX
            left = x if align == "left" else x - length
            box = (left, y - _LINE_PX / 2, left + length, y + _LINE_PX / 2)
            is_inside = box[0] >= 0 and box[1] >= 0 and box[2] <= width and box[3] <= HEIGHT
            # Beside dots that touch, a plain label could be of either.
            reach = dist((x, y), (dot_x, dot_y)) + 2
            is_clear = point["role"] or sum(dist((x, y), dot[:2]) < reach for dot in dots) == 1
            if is_inside and is_clear and not any(_overlap(box, other) for other in taken):
                taken.append(box)
                place = {"x": x, "y": y, "dot_x": dot_x, "dot_y": dot_y, "is_far": abs(rise) > 1}
                labels.append(place | {"text": text, "align": align, "role": point["role"]})
                break
    return labels


def _lines(points: list[dict[str, Any]], dots: list[tuple[float, float, int]]) -> Iterator[Box]:
    """Spots along the lines that join policies which differ only in their timeout."""
    last: dict[tuple[Any, ...], tuple[float, float]] = {}
    for point, (x, y, _) in sorted(zip(points, dots, strict=True), key=lambda p: p[0]["idle_timeout_s"] or 0):
        line = point["pool"], point["min_workers"], point["max_workers"]
        from_x, from_y = last.get(line, (x, y))
        last[line] = x, y
        n_spots = int(dist((x, y), (from_x, from_y)) / _DOT_PX)
        for spot in range(1, n_spots):
            yield (x + (from_x - x) * spot / n_spots, y + (from_y - y) * spot / n_spots) * 2


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _heading(policies: pl.DataFrame, width: int) -> alt.Title:
    row = policies.row(0, named=True)
    what = "test probes, not real traffic," if row["is_probe_traffic"] else "requests"
    in_all = row["n_requests_in_lake"] or 0
    count = f"The latest {row['n_requests']:,} of {in_all:,}" if in_all > row["n_requests"] else None
    traffic = f"{count or format(row['n_requests'], ',')} {what} over {row['period_s'] / 3600:,.1f} h"
    text = f"Endpoint {endpoint(row)}: {traffic}" if row["endpoint_id"] else traffic
    caution = "Costs are upper bounds: where no log shows the container's start, placement counts as billed."
    notes = [
        f"{role}: {own['policy']} ({usd(own['cost_per_month_usd'])} a month, "
        f"p95 {seconds(own['wait_p95_s'])})."
        for name, role in _roles(policies).items()
        for own in policies.filter(name).to_dicts()
    ]
    notes += ["The replay of today's policy matches what happened poorly."] * (
        row.get("replay_match") == POOR
    )
    notes += [caution] * policies["is_cost_upper_bound"].any()
    subtitle = [line for note in notes for line in wrapped(note, width)]
    return alt.Title(wrapped(text, width), subtitle=subtitle or alt.Undefined, frame="group")
