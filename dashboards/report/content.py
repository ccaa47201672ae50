"""The report's content, before it is written as a page or as Markdown."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
import polars.selectors as cs
from altair.utils.schemapi import debug_mode

from dashboards.export import to_svg, with_heading
from dashboards.section import Data, Section, sections
from dashboards.theme import NARROW, WIDE
from silver.contract import IS_SIMULATED

LONGEST_TEXT = 400
# Control characters, those that turn text round, and those that XML cannot hold.
_UNPRINTABLE = r"[\p{Cc}\u2028-\u202e\u2066-\u2069\ufffe\uffff]"
_ENDPOINT_NAMES = (
    "select endpoint_id, arg_max(endpoint_name, day) as endpoint_name from gold.endpoint_daily group by all"
)
_TABLES_OF_REQUESTS = {"gold.cold_starts", "gold.cost_per_job", "gold.cost_by_pool"}


@dataclass(frozen=True)
class Picture:
    # For the page, at its two widths.
    wide: str = field(repr=False)
    narrow: str = field(repr=False)
    # For a file of its own.
    svg: str = field(repr=False)


@dataclass(frozen=True)
class Answer:
    name: str
    section: Section
    rows: pl.DataFrame
    picture: Picture | None
    finding: str | None
    entries: Sequence[tuple[str, Mapping[str, str]]]

    def file(self, suffix: str) -> str:
        return f"{'tables' if suffix == 'csv' else 'charts'}/{self.name}.{suffix}"


@dataclass(frozen=True)
class Content:
    answers: Sequence[Answer]
    is_simulated: bool
    built_at: str
    # What is amiss with the lake, such as rows that were set aside.
    cautions: Sequence[str] = ()

    @property
    def unanswered(self) -> dict[str, Section]:
        answered = {answer.name for answer in self.answers}
        return {name: section for name, section in sections().items() if name not in answered}

    @property
    def findings(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.finding]


def gold_tables() -> tuple[str, ...]:
    return tuple(sorted({name for section in sections().values() for name in section.tables}))


def read_sections(query: Callable[[str], pl.DataFrame], only: Collection[str] = ()) -> dict[str, Data]:
    """Of every section, or `only` of some. Rows with an endpoint's id gain its latest name."""
    names = query(_ENDPOINT_NAMES)

    def named(text: str) -> pl.DataFrame:
        rows = query(text)
        if "endpoint_id" not in rows.columns or "endpoint_name" in rows.columns:
            return rows
        return rows.join(names, "endpoint_id", "left", maintain_order="left")

    return {
        name: Data(named(section.query), {key: named(text) for key, text in section.more_queries.items()})
        for name, section in sections().items()
        if not only or name in only
    }


def answers_to(data: Mapping[str, Data], *, is_simulated: bool) -> Iterator[Answer]:
    """One for each section with rows, drawn as it is asked for."""
    names = [name for name, found in data.items() if len(found.rows)]
    if not any(_TABLES_OF_REQUESTS & set(sections()[name].drawn_tables) for name in names):
        names.sort(key=lambda name: not sections()[name].is_watched)
    return (_answer(name, data[name], is_simulated) for name in names)


def printable(frame: pl.DataFrame) -> pl.DataFrame:
    """Text on one line and of a length that a page can hold; numbers finite or unknown."""
    words = cs.string().str.replace_all(r"[\t\r\n]+", " ").str.replace_all(_UNPRINTABLE, "\ufffd")
    cut = pl.when(cs.string().str.len_chars() > LONGEST_TEXT).then(cs.string().str.head(LONGEST_TEXT) + "…")
    return (
        frame.with_columns(cs.by_dtype(pl.List(pl.String)).list.join(" "))
        .with_columns(cut.otherwise(cs.string()), pl.when(cs.float().is_finite()).then(cs.float()))
        .with_columns(words)
    )


def printable_data(found: Data) -> Data:
    return Data(printable(found.rows), {key: printable(frame) for key, frame in found.more.items()})


def _answer(name: str, found: Data, is_simulated: bool) -> Answer:
    section = sections()[name]
    data = printable_data(found)
    rows = found.rows.with_columns(pl.lit(is_simulated).alias(IS_SIMULATED.name))
    picture = _picture(name, section, data, is_simulated)
    return Answer(name, section, rows, picture, section.finding(data), list(section.entries(data)))


def _picture(name: str, section: Section, data: Data, is_simulated: bool) -> Picture | None:
    drawn = []
    for layout in (WIDE, NARROW):
        # Altair checks each object as it is made, which takes longer than drawing it.
        with debug_mode(False):
            drawing = section.draw(data, layout)
        if drawing is None:
            return None
        drawn.append(to_svg(drawing, layout, name=f"{name}-{layout.width}", is_simulated=is_simulated))
    wide, narrow = drawn
    return Picture(wide, narrow, with_heading(wide, section.question))
