"""The report as Markdown, which links to the charts and tables beside it."""

import re
from collections.abc import Iterable, Iterator

from dashboards.export import SIMULATED
from dashboards.report.content import Answer, Content
from dashboards.report.overview import Overview
from dashboards.report.tables import shown_table

# Markup, with what GitHub would take for mathematics, a link or a mention, and the start of a list.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")


def markdown_of(content: Content) -> str:
    return "\n\n".join(_blocks(content)) + "\n"


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text.strip()))


def _blocks(content: Content) -> Iterator[str]:
    yield "# Cold starts"
    if content.is_simulated:
        yield f"**{SIMULATED}.**"
    yield f"From tables built at {content.built_at}. Brackets hold 95% intervals. Times are UTC."
    if content.scope:
        yield f"Narrowed to {_escaped(content.scope)}."
    yield from (f"> {_escaped(caution)}" for caution in (*content.cautions, *content.overview.breaches))
    yield from _overview(content.overview)
    if content.findings:
        yield "## Findings"
        yield "\n".join(f"- {_escaped(answer.finding or '')}" for answer in content.findings)
    for answers in content.chapters.values():
        for answer in answers:
            yield from _section(answer, content.is_simulated)
    lacking = [(one.question, one.needs, one.command, "") for one in content.unanswered.values()]
    lacking += [
        (a.section.question, needs, run, f" ([CSV]({a.file('csv')}))") for a, needs, run in content.undrawn
    ]
    if lacking:
        yield "## Not measured yet"
        yield "\n".join(
            f"- {asks} Needs {_escaped(needs)}: `{run}`{csv}" for asks, needs, run, csv in lacking
        )


def _overview(overview: Overview) -> Iterator[str]:
    if overview.cards:
        yield "## Endpoints"
        yield _escaped(f"Over {overview.period}. {overview.left_out}")
    for card in overview.cards:
        figures = "; ".join(f"{figure.value} {figure.label}" for figure in card.figures)
        points = [
            card.basis,
            figures,
            f"Main cause: {card.cause}",
            f"First change: {card.change}",
            *[f"Lately: {card.history}"] * bool(card.history),
            *card.breaches,
        ]
        yield f"### {_escaped(card.name)}"
        yield "\n".join(f"- {_escaped(point)}" for point in points)
    if overview.trials:
        yield "## Trials"
        yield "\n".join(f"- {_escaped(trial)}" for trial in overview.trials)


def _section(answer: Answer, is_simulated: bool) -> Iterator[str]:
    section, table = answer.section, shown_table(answer)
    yield f"## {section.question}"
    if answer.picture:
        yield _escaped(section.how_to_read)
        yield f"![{section.question}]({answer.file('png')})"
    for heading, paragraphs in answer.entries:
        yield f"### {_escaped(heading)}"
        yield "\n".join(f"- {label}: {_escaped(text)}" for label, text in paragraphs.items())
    yield f"**What it cannot show.** {_escaped(section.cannot_show)}"
    sources = ", ".join(f"`{name}`" for name in section.tables)
    caption = "SIMULATED table" if is_simulated else "Table"
    yield f"{caption}: {table.extent} ([CSV]({answer.file('csv')})). From {sources}."
    rule = ("--:" if is_numeric else "---" for is_numeric in table.is_numeric)
    yield "\n".join([_row(table.columns), _row(rule), *(_row(map(_escaped, row)) for row in table.rows)])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
