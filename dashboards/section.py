"""A section of the report: a question, the rows that answer it, and their chart.

Any module of `dashboards.sections` that binds `SECTION` is one, under the module's name.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import altair as alt
import polars as pl

import dashboards.sections
from dashboards.theme import Layout
from silver.contract import tables_named_in

Chart = alt.Chart | alt.LayerChart | alt.VConcatChart | alt.FacetChart

# The chapters.
CHANGES, TIME, SETUPS, FLASHBOOT, COSTS = (
    "What to change",
    "Where time goes",
    "GPUs and images",
    "FlashBoot",
    "Costs",
)


@dataclass(frozen=True)
class Data:
    rows: pl.DataFrame
    # The results of the section's `more_queries`, by name.
    more: Mapping[str, pl.DataFrame]


@dataclass(frozen=True)
class Drawing:
    chart: Chart
    # What a reader of the picture alone must know: what was pooled, aggregated or left out.
    notes: Sequence[str | None] = ()


@dataclass(frozen=True)
class Section:
    position: int
    question: str
    how_to_read: str
    cannot_show: str
    # Its table, in the order in which it is shown. With no rows the section shrinks to a line.
    query: str
    # Those that the page shows, with spaces between. The CSV has them all.
    columns: str
    # Completes "Needs …".
    needs: str
    command: str
    # None where the rows hold nothing to draw.
    draw: Callable[[Data, Layout], Drawing | None]
    more_queries: Mapping[str, str] = field(default_factory=dict)
    # A sentence for the top of the report, if the rows bear one out.
    finding: Callable[[Data], str | None] = lambda data: None
    # Text that stands under the chart: a heading and labelled paragraphs for each entry.
    entries: Callable[[Data], Iterable[tuple[str, Mapping[str, str]]]] = lambda data: ()
    # True where polling alone fills it. Such sections lead in a lake with no requests.
    is_watched: bool = False
    chapter: str = "More"
    # In place of `needs` and `command`, where it has rows and nothing to draw.
    if_undrawn: tuple[str, str] | None = None
    # True where it pools the endpoints that share a set-up.
    is_by_setup: bool = False

    @property
    def drawn_tables(self) -> tuple[str, ...]:
        return tables_named_in(self.query)

    @property
    def tables(self) -> tuple[str, ...]:
        """Those that it draws, then those that only annotate it."""
        queries = (self.query, *self.more_queries.values())
        return tuple(dict.fromkeys(name for query in queries for name in tables_named_in(query)))


@cache
def sections() -> dict[str, Section]:
    found = {
        module.name: importlib.import_module(f"dashboards.sections.{module.name}").SECTION
        for module in pkgutil.iter_modules(dashboards.sections.__path__)
    }
    return dict(sorted(found.items(), key=lambda item: item[1].position))
