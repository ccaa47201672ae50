"""Text on its way to a terminal: without secrets, and unable to act as escape codes or markup."""

import re
from typing import TYPE_CHECKING

import click

from bronze.redaction import redact_text

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0]).strip("'"), text)


def safe_text(text: str) -> str:
    return printable(redact_text(text))


def say(message: str) -> None:
    """Progress and messages go to standard error; results go to standard output."""
    click.echo(safe_text(message), err=True)


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
