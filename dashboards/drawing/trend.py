"""An endpoint's waits over time, from rows of gold.endpoint_trend: as a chart, and as a sparkline."""

from typing import NamedTuple

import altair as alt
import polars as pl

from dashboards import wording as say
from dashboards.breaches import instant, span
from dashboards.drawing.marks import TIP, chart_of, colour_by_series
from dashboards.drawing.scales import Measure, ruler
from dashboards.section import Drawing
from dashboards.theme import BLUE, INK, ORANGE, Layout
from dashboards.wording import Row

LEAST_POINTS, MOST_POINTS, MOST_RELEASES, HEIGHT_PX = 2, 64, 30, 150
_COLOURS = {"p95": ORANGE, "typical (median)": BLUE, "longest": ORANGE, "mean": BLUE}


class Spark(NamedTuple):
    # For an SVG polyline, in a box of 100 by 20.
    points: str
    caption: str


def _timed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop_nulls("wait_mean_s").tail(MOST_POINTS)


def spark(rows: pl.DataFrame) -> Spark | None:
    name, column = ("p95", "wait_p95_s") if rows["wait_p95_s"].count() else ("mean", "wait_mean_s")
    timed = _timed(rows).select("from_at", column).drop_nulls().rows()
    if len(timed) <= LEAST_POINTS or (first := timed[0][0]) == (last := timed[-1][0]):
        return None
    top_s = max(wait_s for _, wait_s in timed)
    points = (
        f"{100 * (at - first) / (last - first):.1f},{19 - 18 * s / (top_s or 1):.1f}" for at, s in timed
    )
    return Spark(" ".join(points), f"{name} wait since {first.day} {first:%b}, at most {say.seconds(top_s)}")


def waits_over_time(rows: pl.DataFrame, layout: Layout) -> Drawing | None:
    timed = _timed(rows)
    if len(timed) < LEAST_POINTS:
        return None
    has_requests = bool(timed["wait_p95_s"].count())
    columns = (
        {"p95": "wait_p95_s", "typical (median)": "wait_p50_s"}
        if has_requests
        else {"longest": "wait_max_s", "mean": "wait_mean_s"}
    )
    points = [_point(row, name, row[column]) for name, column in columns.items() for row in timed.to_dicts()]
    releases = [*map(_release, rows.drop_nulls("released_at").tail(MOST_RELEASES).to_dicts())]
    rule = ruler(Measure("Wait for a worker (s)"), (point["value"] for point in points), most_ticks=6)
    is_hourly = (timed["from_at"][-1] - timed["from_at"][0]).days < 4
    axis = alt.Axis(
        title=None,
        format="%-d %b" + " %H:%M" * is_hourly,
        tickCount=3 if layout.is_narrow else 7,
        labelOverlap=True,
        labelSeparation=8,
    )
    x = alt.X("at:T", scale=alt.Scale(type="utc", padding=8), axis=axis)
    waits = chart_of(points).encode(
        x=x,
        y=alt.Y("value:Q", scale=rule.scale(), axis=rule.axis()),
        color=colour_by_series(_COLOURS, points, layout),
    )
    chart = alt.layer(
        waits.mark_line(aria=False, strokeWidth=1.5),
        waits.mark_circle(size=30, opacity=1).encode(**TIP),
        chart_of(releases).mark_rule(color=INK, strokeWidth=1.5, strokeDash=[4, 3]).encode(x=x, **TIP),
    )
    step = "hour" if timed["step_s"][0] == 3600 else span(timed["step_s"][0])
    notes = [
        say.joined(
            f"A point for each {step} with requests.",
            releases and "Dashed: a release or a new setting.",
            by=" ",
        )
    ]
    return Drawing(chart.properties(width=layout.width - 60, height=HEIGHT_PX), notes)


def _point(row: Row, name: str, wait_s: float | None) -> Row:
    tip = say.lines(
        f"{name}: {say.seconds(wait_s)}, n={row['n_requests']:,}", f"from {instant(row['from_at'])}"
    )
    # In the middle of its step, so that a release falls on the right side of it.
    at_ms = 1000 * (row["from_at"].timestamp() + row["step_s"] / 2)
    return {"at": at_ms, "value": wait_s, "series": name, "tip": tip}


def _release(row: Row) -> Row:
    what = "A change" if row["n_releases"] == 1 else f"The last of {row['n_releases']:,} changes"
    tip = say.lines(f"{what}, {instant(row['released_at'])}", f"changed: {row['changed_fields']}")
    return {"at": 1000 * row["released_at"].timestamp(), "tip": tip}
