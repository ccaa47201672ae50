"""Charts with a lane for each thing compared: its name, its marks, and its figures in words.

On a wide page the three stand side by side. On a phone the words go above the marks.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from dashboards.drawing.marks import TIP, chart_of, colour_by_series, faint, fixed, pixel, text, text_layer
from dashboards.drawing.scales import Measure, Ruler, ruler
from dashboards.theme import BLUE, CHARACTER_PX, FAINT, INK, LINE_PX, Layout
from dashboards.wording import Row, lines, shortened, wrapped

LABEL_PX, NOTE_PX, GAP_PX = 280, 230, 14
# Above this height the axis is out of sight at a chart's foot, so its labels are repeated there.
TALL_PX = 420
ONE_SERIES = {"": BLUE}


@dataclass(frozen=True)
class Mark:
    value: float | None
    tip: str
    low: float | None = None
    high: float | None = None
    series: str = ""
    is_hollow: bool = False


@dataclass(frozen=True)
class Lane:
    label: str
    note: str = ""
    marks: Sequence[Mark] = ()
    # Written once above each run of lanes that share it.
    heading: str = ""
    # True for a part of the lane above it.
    is_part: bool = False


class Lanes:
    """Lays the lanes out in pixels. `centres` holds the height of each one's marks."""

    def __init__(self, lanes: Sequence[Lane], layout: Layout, marks_px: int = 14, top_px: int = 0) -> None:
        self.layout = layout
        label_px = min(LABEL_PX, 24 + CHARACTER_PX * _longest_line(lane.label for lane in lanes))
        note_px = min(NOTE_PX, CHARACTER_PX * _longest_line(lane.note for lane in lanes))
        self.left = 8 if layout.is_narrow else label_px + GAP_PX
        self.right = layout.width - (8 if layout.is_narrow else note_px + GAP_PX)
        self.height: float = top_px
        self.centres: list[float] = []
        self.texts: list[Row] = []
        self._stripes: list[Row] = []
        self._rule: Ruler | None = None
        heading, is_striped = "", False
        for lane in lanes:
            if lane.heading != heading:
                heading, is_striped = lane.heading, False
                self._add_heading(heading)
            is_striped = is_striped if lane.is_part else not is_striped
            top = self.height
            (self._add_stacked if layout.is_narrow else self._add_side_by_side)(lane, marks_px)
            if is_striped:
                self._stripes.append({"y": top, "y2": self.height})

    def _add_heading(self, heading: str) -> None:
        self.height += 8
        for line in wrapped(heading, 0.9 * self.layout.width, 2):
            self.texts.append(text(line, 0, self.height + LINE_PX / 2, weight="bold"))
            self.height += LINE_PX
        self.height += 3

    def _add_side_by_side(self, lane: Lane, marks_px: int) -> None:
        indent = 18 if lane.is_part else 4
        label, note = wrapped(lane.label, LABEL_PX - indent), wrapped(lane.note, 1.12 * NOTE_PX, 4)
        height = max(marks_px, LINE_PX * len(label), LINE_PX * len(note)) + 8
        centre = self.height + height / 2
        for write, words, x in (
            (faint if lane.is_part else text, label, indent),
            (faint, note, self.right + GAP_PX),
        ):
            first = centre - LINE_PX * (len(words) - 1) / 2
            self.texts += [write(line, x, first + LINE_PX * i) for i, line in enumerate(words)]
        self.centres.append(centre)
        self.height += height

    def _add_stacked(self, lane: Lane, marks_px: int) -> None:
        indent = 18 if lane.is_part else 4
        room = self.layout.width - indent
        self.height += 4
        for write, words in ((text, wrapped(lane.label, room)), (faint, wrapped(lane.note, 1.12 * room, 4))):
            for line in words:
                self.texts.append(write(line, indent, self.height + LINE_PX / 2))
                self.height += LINE_PX
        self.centres.append(self.height + 2 + marks_px / 2)
        self.height += marks_px + 6

    def x(self, rule: Ruler, field: str) -> alt.X:
        self._rule = rule
        axis = rule.axis(
            orient="top", gridOpacity=0.45 if self.layout.is_narrow else 1, labelFlush=self.layout.is_narrow
        )
        return alt.X(f"{field}:Q", scale=rule.scale(range=[self.left, self.right]), axis=axis)

    def chart(self, *layers: alt.Chart) -> alt.LayerChart:
        # Translucent, so that the grid shows through.
        stripes = chart_of(self._stripes).mark_rect(aria=False, fill=INK, fillOpacity=0.04)
        edges = {"x": fixed(0), "x2": fixed(self.layout.width), "y": pixel("y"), "y2": pixel("y2")}
        foot = [self._foot(self._rule)] if self._rule and self.height > TALL_PX else []
        return alt.LayerChart(
            layer=[stripes.encode(**edges), *layers, *foot, text_layer(self.texts)],
            width=self.layout.width,
            height=self.height + 2,
        )

    def _foot(self, rule: Ruler) -> alt.Chart:
        ticks = chart_of([{"value": tick} for tick in rule.ticks or ()])
        labels: alt.Chart = ticks.mark_text(aria=False, color=FAINT, fontSize=11, baseline="top")
        words = alt.Text("value:Q", format=rule.measure.format)
        return labels.encode(x=self.x(rule, "value"), y=fixed(self.height + 6), text=words)


def _longest_line(texts: Iterable[str]) -> int:
    return max(len(line) for words in texts for line in words.split("\n"))


def tip_of(lane: Lane, words: str) -> str:
    return lines(shortened(lane.heading, 56), shortened(lane.label, 90), words)


def _point(lane: Lane, mark: Mark, y: float) -> dict[str, Any]:
    return vars(mark) | {"y": y, "tip": tip_of(lane, mark.tip)}


def dots(
    lanes: Sequence[Lane],
    layout: Layout,
    measure: Measure,
    colours: Mapping[str, str] = ONE_SERIES,
    *,
    is_joined: bool = False,
) -> alt.LayerChart:
    """A dot for each mark, on a line from its low to its high. A lane's marks lie one beneath another."""
    step_px = 9
    frame = Lanes(lanes, layout, marks_px=5 + step_px * max(len(lane.marks) for lane in lanes))
    points = [
        _point(lane, mark, centre + step_px * (i - (len(lane.marks) - 1) / 2)) | {"lane": centre}
        for lane, centre in zip(lanes, frame.centres, strict=True)
        for i, mark in enumerate(lane.marks)
        if mark.value is not None
    ]
    rule = ruler(measure, (point[end] for point in points for end in ("value", "low", "high")))
    colour = colour_by_series(colours, points, layout)
    at = {"x": frame.x(rule, "value"), "y": pixel("y")}
    spans = chart_of([point for point in points if None not in (point["low"], point["high"])])
    layers = [
        spans.mark_rule(aria=False, strokeWidth=2, opacity=0.55).encode(
            x=frame.x(rule, "low"), x2="high:Q", y=pixel("y"), color=colour
        ),
        chart_of(points).mark_circle(size=85, opacity=1).encode(color=colour, **at, **TIP),
    ]
    if hollow := [point for point in points if point["is_hollow"]]:
        layers.append(
            chart_of(hollow).mark_circle(aria=False, size=36, opacity=1, color="white").encode(**at)
        )
    if is_joined:
        joins = chart_of(points).mark_line(aria=False, color=INK, strokeWidth=1, orient="vertical")
        layers.insert(0, joins.encode(detail="lane:N", **at))
    if rule.low < 0:
        zero = chart_of([{"value": 0}]).mark_rule(aria=False, color=FAINT, strokeDash=[2, 3])
        layers.insert(0, zero.encode(x=frame.x(rule, "value")))
    return frame.chart(*layers)


def bars(
    lanes: Sequence[Lane],
    layout: Layout,
    measure: Measure,
    colours: Mapping[str, str] = ONE_SERIES,
    *,
    is_stacked: bool = True,
) -> alt.LayerChart:
    """A bar for each mark: end to end, or one beneath another."""
    bar_px = 16 if is_stacked else 10
    frame = Lanes(
        lanes, layout, marks_px=bar_px * (1 if is_stacked else max(len(lane.marks) for lane in lanes))
    )
    points = []
    for lane, centre in zip(lanes, frame.centres, strict=True):
        start = 0.0
        for i, mark in enumerate(lane.marks):
            if mark.value is not None:
                top = centre + bar_px * (-0.5 if is_stacked else i - len(lane.marks) / 2)
                points.append(_point(lane, mark, top) | {"low": start, "high": start + mark.value})
                start += mark.value if is_stacked else 0
    rule = ruler(measure, (point["high"] for point in points))
    return frame.chart(
        chart_of(points)
        .mark_rect()
        .encode(
            x=frame.x(rule, "low"),
            x2="high:Q",
            y=pixel("y"),
            y2=pixel(f"y + {bar_px - 1}"),
            color=colour_by_series(colours, points, layout, "square"),
            **TIP,
        )
    )
