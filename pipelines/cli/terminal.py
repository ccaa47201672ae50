"""Prints messages to a terminal: without secrets, and unable to act as escape codes or markup."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from pipelines.safe_text import printable, safe_text

if TYPE_CHECKING:
    from rich.console import Console

__all__ = ["console", "printable", "safe_text", "say", "say_all"]


def say(message: str) -> None:
    """Progress and messages go to standard error; results go to standard output."""
    click.echo(safe_text(message), err=True)


def say_all(messages: Iterable[str]) -> None:
    for message in messages:
        say(message)


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
