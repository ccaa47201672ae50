"""Heatmaps: a lane for each row, and a tile in each column that has a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log
from typing import Any

import altair as alt
import polars as pl

from dashboards.drawing.lanes import TALL_PX, Lane, Lanes, tip_of
from dashboards.drawing.marks import TIP, chart_of, faint, pixel, text
from dashboards.drawing.scales import Measure, Ruler, ruler
from dashboards.theme import RULE, VERMILION, Layout

TILE_PX, WIDEST_TILE_PX = 32, 170
# A tile's text is smaller than a label's.
_CHARACTER_PX = 5.9
_PALE_TO_DARK = ["#ffffd9", "#c7e9b4", "#41b6c4", "#225ea8", "#081d58"]
# The place on that scale where white and black both have a contrast of 4.5.
_WHITE_TEXT_FROM = 0.665


@dataclass(frozen=True)
class Tile:
    lane: int
    column: int
    value: float | None
    tip: str
    # Each line's wordings, the fullest first. The first that fits is written.
    first_line: Sequence[str]
    second_line: Sequence[str]
    is_outlined: bool = False


def heatmap(
    lanes: Sequence[Lane],
    columns: Sequence[Sequence[str]],
    tiles: Sequence[Tile],
    layout: Layout,
    measure: Measure,
) -> alt.LayerChart:
    """Each column is named by its lines of text."""
    frame = Lanes(lanes, layout, marks_px=TILE_PX - 6, top_px=13 * max(map(len, columns)) + 4)
    width = min((frame.right - frame.left) / len(columns), WIDEST_TILE_PX)
    _name_columns(frame, columns, width, 0)
    if frame.height > TALL_PX:
        _name_columns(frame, columns, width, frame.height + 2)
        frame.height += 13 * max(map(len, columns)) + 4
    rule = ruler(measure, (tile.value for tile in tiles), most_ticks=5)
    points = []
    for tile in tiles:
        lane, x, y = lanes[tile.lane], frame.left + width * tile.column, frame.centres[tile.lane]
        tip = tip_of(lane, tile.tip)
        points.append(
            {"x": x + 1, "x2": x + width - 1, "y": y - TILE_PX / 2 + 1, "value": tile.value, "tip": tip}
        )
        ink = "white" if _darkness(rule, tile.value) > _WHITE_TEXT_FROM else "black"
        for wordings, dy, size in ((tile.first_line, -6, 11), (tile.second_line, 7, 10)):
            fitting = (words for words in wordings if len(words) * _CHARACTER_PX * size / 11 <= width - 2)
            if words := next(fitting, None):
                frame.texts.append(text(words, x + width / 2, y + dy, align="center", colour=ink, size=size))
    edges = {"x": pixel("x"), "x2": pixel("x2"), "y": pixel("y"), "y2": pixel(f"y + {TILE_PX - 2}")}
    legend = alt.Legend(
        title=rule.axis()["title"],
        titleLimit=layout.width,
        format=measure.format,
        values=rule.ticks or alt.Undefined,
        gradientLength=300,
        gradientThickness=10,
    )
    colour = alt.Color("value:Q", scale=rule.scale(range=_PALE_TO_DARK, interpolate="lab"), legend=legend)
    valued = chart_of([point for point in points if point["value"] is not None])
    blank = chart_of([point for point in points if point["value"] is None])
    outlined = chart_of([point for point, tile in zip(points, tiles, strict=True) if tile.is_outlined])
    return frame.chart(
        valued.mark_rect().encode(color=colour, **edges, **TIP),
        blank.mark_rect(fill=RULE).encode(**edges, **TIP),
        outlined.mark_rect(aria=False, filled=False, stroke=VERMILION, strokeWidth=2.5).encode(**edges),
    )


def _name_columns(frame: Lanes, columns: Sequence[Sequence[str]], width: float, top: float) -> None:
    """Where the names would touch, only every so many are written."""
    longest_px = _CHARACTER_PX * max(len(line) for column in columns for line in column)
    for i in range(0, len(columns), ceil((longest_px + 2) / width)):
        x = frame.left + width * (i + 0.5)
        frame.texts += [faint(line, x, top + 8 + 13 * n, align="center") for n, line in enumerate(columns[i])]


def _darkness(rule: Ruler, value: float | None) -> float:
    if value is None or value <= rule.low:
        return 0
    if rule.measure.is_log:
        return log(value / rule.low) / log(rule.high / rule.low)
    return (value - rule.low) / (rule.high - rule.low)


def latest_columns(
    rows: pl.DataFrame, period: str, layout: Layout, noun: str
) -> tuple[pl.DataFrame, list[Any], str | None]:
    """The rows of as many periods as the layout has room for, those periods, and a note if there are more."""
    periods = rows[period].drop_nulls().unique().sort()
    latest = periods.tail(8 if layout.is_narrow else 14)
    note = (
        f"Drawn: the latest {len(latest)} of {len(periods):,} {noun}." if len(latest) < len(periods) else None
    )
    return rows.filter(pl.col(period).is_in(latest.implode())), latest.to_list(), note
