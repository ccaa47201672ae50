"""Telling the user how an import is going, and what became of each file."""

import os
import threading
from collections import Counter
from pathlib import Path
from typing import Self

import click

from pipelines.cli.progress import ProgressLine
from pipelines.cli.terminal import safe_text, say
from pipelines.importing.storing import Outcome, Verdict

REJECTIONS_SHOWN = 5


class Report:
    def __init__(self, total_bytes: int) -> None:
        self.total_bytes = total_bytes
        self.n_bytes = self.n_set_aside = 0
        self.counts: Counter[Verdict] = Counter()
        self._progress = ProgressLine()
        self._writing = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._progress.clear()

    def advance(self, n_bytes: int) -> None:
        """Called from any thread. Short work shows nothing."""
        with self._writing:
            self.n_bytes += n_bytes
            self._progress("importing", self.n_bytes, self.total_bytes)

    def add(self, outcome: Outcome) -> None:
        self.counts[outcome.verdict] += 1
        self.n_set_aside += len(outcome.rejections)
        with self._writing:
            self._progress.clear()
            for line in _describe(outcome):
                click.echo(safe_text(line).replace("\n", " "), err=outcome.verdict is Verdict.REFUSED)

    def conclude(self) -> bool:
        """Whether the import succeeded: nothing was refused, and not everything was skipped."""
        counts = [f"{verdict} {self.counts[verdict]}" for verdict in Verdict if self.counts[verdict]]
        aside = f"; {_counted(self.n_set_aside, 'row')} set aside" if self.n_set_aside else ""
        click.echo(f"Files: {', '.join(counts) or 'none found'}{aside}.")
        if self.counts[Verdict.TAKEN] or self.counts[Verdict.UPDATED]:
            say("Run `coldstart build` to bring the tables up to date.")
        return not self.counts[Verdict.REFUSED] and self.counts.total() > self.counts[Verdict.SKIPPED]


def _describe(outcome: Outcome) -> list[str]:
    facts = [outcome.observation.kind.replace("_", " ") if outcome.observation else outcome.reason]
    if outcome.n_rows is not None:
        facts.append(_counted(outcome.n_rows, "row"))
    details = [f"line {line}: {reason}" for line, reason in outcome.rejections[:REJECTIONS_SHOWN]]
    if outcome.rejections:
        facts.append(f"{len(outcome.rejections):,} set aside")
    if len(outcome.rejections) > REJECTIONS_SHOWN:
        details.append("after a build, `coldstart show rejected_rows` lists them all")
    details += [f"note: {note}" for note in outcome.notes]
    name = outcome.name.removeprefix(f"{Path.cwd()}{os.sep}")
    return [f"{outcome.verdict:<9} {name}: {', '.join(facts)}", *(f"{'':<11} {detail}" for detail in details)]


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
