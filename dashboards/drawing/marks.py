"""What every kind of chart shares: data, tooltips, legends and a limit on rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from dashboards.theme import CHARACTER_PX, FAINT, INK, Layout
from dashboards.wording import Row

MOST_LANES = 40
# The style of text that has its place within the chart already.
PLACED_TEXT = "placed"
TIP: dict[str, Any] = {"tooltip": alt.Tooltip("tip:N"), "description": alt.Description("tip:N")}


def chart_of(points: Sequence[Row]) -> alt.Chart:
    chart = alt.Chart()
    # Assigned afterwards and as a tuple, since Altair would check each row, and copy a list at every step.
    chart.data = {"values": tuple(points)}
    return chart


def fixed(value: object) -> Any:
    # Any channel's class writes the same. For a plain dict, Altair hashes all its schemas to find one.
    return alt.XValue(value)  # type: ignore[no-untyped-call]


def pixel(field: str) -> Any:
    """A channel taken as it stands in the data, with no scale."""
    return fixed({"expr": f"datum.{field}"})


def text(words: str, x: float, y: float, **style: Any) -> Row:
    plain = {"align": "left", "colour": INK, "weight": "normal", "size": 12}
    return {"text": words, "x": x, "y": y} | plain | style


def faint(words: str, x: float, y: float, **style: Any) -> Row:
    return text(words, x, y, colour=FAINT, size=11, **style)


def text_layer(texts: Sequence[Row]) -> alt.Chart:
    styles = {"align": "align", "fill": "colour", "fontWeight": "weight", "fontSize": "size"}
    style: dict[str, Any] = {name: {"expr": f"datum.{field}"} for name, field in styles.items()}
    marks: alt.Chart = chart_of(texts).mark_text(style=PLACED_TEXT, baseline="middle", **style)
    return marks.encode(x=pixel("x"), y=pixel("y"), text=alt.Text("text:N"))


def colour_by_series(
    colours: Mapping[str, str], points: Iterable[Row], layout: Layout, symbol: str = "circle"
) -> alt.Color:
    """The legend names only the series that are drawn."""
    drawn = {point["series"] for point in points}
    shown = {name: colour for name, colour in colours.items() if name in drawn}
    entry_px = 30 + CHARACTER_PX * max(map(len, shown), default=0)
    legend = alt.Legend(
        title=None, columns=max(1, int(layout.width / entry_px)), symbolType=symbol, symbolStrokeWidth=0
    )
    scale = alt.Scale(domain=list(shown), range=list(shown.values()))
    return alt.Color("series:N", scale=scale, legend=legend if any(shown) else None)


def largest(
    rows: pl.DataFrame, by: str | pl.Expr, noun: str, *, each: Sequence[str] = (), most: int = MOST_LANES
) -> tuple[pl.DataFrame, str | None]:
    """The rows, or groups of rows alike in `each`, with most of `by`, in their order. And what went."""
    weight = pl.col(by) if isinstance(by, str) else by
    indexed = rows.with_row_index("_group")
    if each:
        indexed = indexed.with_columns(pl.col("_group").min().over(each))
    groups = indexed.group_by("_group").agg(_weight=weight.sum())
    if len(groups) <= most:
        return rows, None
    kept = groups.sort("_weight", "_group", descending=[True, False])["_group"].head(most)
    note = f"Drawn: the {most} largest of {len(groups):,} {noun}. The CSV has them all."
    return indexed.filter(pl.col("_group").is_in(kept.implode())).drop("_group"), note
