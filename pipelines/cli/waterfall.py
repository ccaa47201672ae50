"""A boot's account, laid out for a terminal."""

import math
import textwrap
from collections.abc import Iterator
from itertools import groupby

import click

from dashboards.explain.account import Account, PhaseRow, Section
from dashboards.explain.summary import Summary
from pipelines.cli.terminal import printable

_OUTCOME_COLOURS = {"ready": "green", "failed": "red", "incomplete": "yellow"}
_NAME_WIDTH = 23
_LABEL_WIDTH = 18


def lines_of(account: Account, heading: str, *, width: int, block: str, is_annotated: bool) -> Iterator[str]:
    yield click.style(printable(f"{heading}: {account.title}"), bold=True)
    yield click.style(printable(account.origin), dim=True)
    yield click.style(_wrapped("", account.verdict, width), fg=_OUTCOME_COLOURS[account.outcome], bold=True)
    if account.phases:
        yield ""
    for row in account.phases:
        yield from _phase(row, max(10, width - _NAME_WIDTH - 20), block)
    for section in account.sections:
        yield from _section(section, width)
    if is_annotated:
        yield from _annotations(account, width)


def summary_lines(summary: Summary, width: int) -> Iterator[str]:
    yield click.style(summary.headline, bold=True)
    for section in summary.sections:
        yield from _section(section, width)


def _phase(row: PhaseRow, n_cells: int, block: str) -> Iterator[str]:
    cover = [0.0] * n_cells
    for left, right in row.stretches:
        for cell in range(int(left * n_cells), min(n_cells, math.ceil(right * n_cells))):
            cover[cell] += min(right * n_cells, cell + 1) - max(left * n_cells, cell)
    # A phase too short to fill half a cell still shows where it was.
    least = min(0.5, max(cover))
    bar = "".join(block if share and share >= least else " " for share in cover).rstrip()
    figures = f"{row.seconds:>8,.1f} s {row.share:>4.0%}"
    yield f"  {row.phase:<{_NAME_WIDTH}}{figures}  {click.style(bar, fg='cyan')}"
    for step in row.steps:
        yield click.style(
            f"    {step.step:<{_NAME_WIDTH - 2}}{step.seconds:>8,.1f} s       {step.backing}", dim=True
        )


def _section(section: Section, width: int) -> Iterator[str]:
    yield ""
    yield click.style(section.title, bold=True)
    for label, text in section.entries:
        yield _wrapped(f"  {printable(label):<{_LABEL_WIDTH}} ", text, width)


def _annotations(account: Account, width: int) -> Iterator[str]:
    for phase, notes in groupby(account.annotations, key=lambda note: note.phase):
        yield ""
        yield click.style(f"Lines of {phase}", bold=True)
        for note in notes:
            when = "" if note.offset_s is None else f"{note.offset_s:,.1f} s"
            more = f" (and {note.n_more} more like it)" if note.n_more else ""
            setting = f" Governed by: {note.setting}" if note.setting else ""
            place = f"  {f'line {note.line}':<10}{when:>10}  "
            yield _wrapped(place, note.text + more, width)
            yield click.style(_wrapped(" " * len(place) + "# ", note.meaning + setting, width), fg="cyan")


def _wrapped(lead: str, text: str, width: int) -> str:
    return textwrap.fill(
        printable(text),
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        break_long_words=False,
    )
