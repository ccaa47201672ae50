"""Rows made safe to print, and a chart drawn at both of the page's widths."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl
import polars.selectors as cs
from altair.utils.schemapi import debug_mode

from dashboards.export import to_svg, with_heading
from dashboards.section import Drawing
from dashboards.theme import NARROW, WIDE, Layout

LONGEST_TEXT = 400
# Control characters, those that turn text round, and those that XML cannot hold.
_UNPRINTABLE = r"[\p{Cc}\u2028-\u202e\u2066-\u2069\ufffe\uffff]"


@dataclass(frozen=True)
class Picture:
    # For the page, at its two widths.
    wide: str = field(repr=False)
    narrow: str = field(repr=False)
    # For a file of its own.
    svg: str = field(repr=False)


def printable(frame: pl.DataFrame) -> pl.DataFrame:
    """Text on one line and of a length that a page can hold; numbers finite or unknown."""
    words = cs.string().str.replace_all(r"[\t\r\n]+", " ").str.replace_all(_UNPRINTABLE, "\ufffd")
    cut = pl.when(cs.string().str.len_chars() > LONGEST_TEXT).then(cs.string().str.head(LONGEST_TEXT) + "…")
    return (
        frame.with_columns(cs.by_dtype(pl.List(pl.String)).list.join(" "))
        .with_columns(cut.otherwise(cs.string()), pl.when(cs.float().is_finite()).then(cs.float()))
        .with_columns(words)
    )


def picture_of(
    name: str, heading: str, draw: Callable[[Layout], Drawing | None], is_simulated: bool
) -> Picture | None:
    drawn = []
    for layout in (WIDE, NARROW):
        # Altair checks each object as it is made, which takes longer than drawing it.
        with debug_mode(False):
            drawing = draw(layout)
        if drawing is None:
            return None
        drawn.append(to_svg(drawing, layout, name=f"{name}-{layout.width}", is_simulated=is_simulated))
    wide, narrow = drawn
    return Picture(wide, narrow, with_heading(wide, heading))
