"""The report's content, before it is written as a page or as Markdown."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from dashboards.report import overview
from dashboards.report.overview import Overview
from dashboards.report.pictures import Picture as Picture
from dashboards.report.pictures import picture_of
from dashboards.report.pictures import printable as printable
from dashboards.section import Data, Section, sections
from dashboards.wording import IMAGE_LABEL, image_labels
from silver.contract import IS_SIMULATED

# The section whose finding is a campaign's verdict.
VERDICT = "coldstart_by_pool"
# The one whose finding stands above the endpoints' cards.
LEAD = "advice"
_ENDPOINT_NAMES = (
    "select endpoint_id, arg_max(endpoint_name, day) as endpoint_name from gold.endpoint_daily group by all"
)
_TABLES_OF_REQUESTS = {"gold.cold_starts", "gold.cost_per_job", "gold.cost_by_pool"}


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
    overview: Overview = field(default_factory=Overview)
    # What the report is narrowed to, in words.
    scope: str = ""

    @property
    def chapters(self) -> dict[str, list[Answer]]:
        """The answers that have something to show."""
        grouped: dict[str, list[Answer]] = {}
        for answer in self.answers:
            if not self._lacks(answer):
                grouped.setdefault(answer.section.chapter, []).append(answer)
        return grouped

    @property
    def undrawn(self) -> list[tuple[Answer, str, str]]:
        """The others, each with what it needs and the command for that."""
        return [(answer, *lacks) for answer in self.answers if (lacks := self._lacks(answer))]

    def _lacks(self, answer: Answer) -> tuple[str, str] | None:
        section = answer.section
        if not answer.picture and not answer.entries:
            return section.if_undrawn or (section.needs, section.command)
        if section.is_by_setup and len(self.overview.cards) > 1 and not _tells_setups_apart(answer.rows):
            return "an image or model for each endpoint, in [[labels]] of coldstart.toml", "coldstart build"
        return None

    @property
    def verdict(self) -> Answer | None:
        return next((answer for answer in self.findings if answer.name == VERDICT), None)

    @property
    def lead(self) -> Answer | None:
        """One card says as much itself."""
        leads = (answer for answer in self.findings if answer.name == LEAD and len(self.overview.cards) > 1)
        return next(leads, None)

    @property
    def unanswered(self) -> dict[str, Section]:
        answered = {answer.name for answer in self.answers}
        return {name: section for name, section in sections().items() if name not in answered}

    @property
    def findings(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.finding]


def _tells_setups_apart(rows: pl.DataFrame) -> bool:
    """Where nothing does, a chart by set-up would pool unlike endpoints into one figure."""
    return rows["gpu_pool"].n_unique() > 1 or any(
        rows[name].count() for name in ("image", "model", "variant")
    )


def gold_tables() -> tuple[str, ...]:
    return tuple(sorted({*overview.TABLES, *(name for s in sections().values() for name in s.tables)}))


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


def printable_data(found: Data) -> Data:
    """Images gain labels that tell them apart."""
    frames = [printable(frame) for frame in (found.rows, *found.more.values())]
    labels = image_labels(
        name for f in frames if "image" in f.columns for name in f["image"].unique().drop_nulls()
    )
    label = pl.col("image").replace_strict(labels, default=None, return_dtype=pl.String).alias(IMAGE_LABEL)
    rows, *more = (frame.with_columns(label) if "image" in frame.columns else frame for frame in frames)
    return Data(rows, dict(zip(found.more, more, strict=True)))


def _answer(name: str, found: Data, is_simulated: bool) -> Answer:
    section = sections()[name]
    data = printable_data(found)
    rows = found.rows.with_columns(pl.lit(is_simulated).alias(IS_SIMULATED.name))
    picture = picture_of(name, section.question, partial(section.draw, data), is_simulated)
    return Answer(name, section, rows, picture, section.finding(data), list(section.entries(data)))
