"""How long work is going, with its rate and the time left. Short work shows nothing."""

import sys
import time
from typing import Self

import click

from pipelines.cli.terminal import say


class ProgressLine:
    """Called with a stage, the work done and the total. The stage `tables` counts tables; others, bytes."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._started_at = self._shown_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if now - self._shown_at < (0.5 if self._is_terminal else 5):
            return
        self._shown_at = now
        line = describe_progress(stage, done, total, now - self._started_at)
        if self._is_terminal:
            click.echo(f"\r\x1b[K{line}", err=True, nl=False)
        else:
            say(line)

    def clear(self) -> None:
        if self._is_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)


def describe_progress(stage: str, done: int, total: int, elapsed_s: float) -> str:
    if stage == "tables":
        return f"Tables: {done} of {total}"
    rate = done / elapsed_s
    if not 0 < done <= total:
        return f"{stage.capitalize()}: {done / 1e6:,.0f} MB, {rate / 1e6:,.0f} MB/s"
    amount = f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
    return f"{stage.capitalize()}: {amount}, {rate / 1e6:,.0f} MB/s, {(total - done) / rate:,.0f} s left"
