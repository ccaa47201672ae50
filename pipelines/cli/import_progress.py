"""Prints an import's progress, and what became of each file."""

import threading
from collections import Counter
from typing import Self

import click

from pipelines.cli.progress import ProgressLine
from pipelines.cli.terminal import say
from pipelines.importing.outcomes import Outcome, Verdict
from pipelines.importing.summary import describe_outcome, describe_totals, has_succeeded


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
            click.echo("\n".join(describe_outcome(outcome)), err=outcome.verdict is Verdict.REFUSED)

    def conclude(self) -> bool:
        """Whether the import succeeded."""
        click.echo(describe_totals(self.counts, self.n_set_aside))
        if self.counts[Verdict.TAKEN] or self.counts[Verdict.UPDATED]:
            say("Run `coldstart build` to bring the tables up to date.")
        return has_succeeded(self.counts)
