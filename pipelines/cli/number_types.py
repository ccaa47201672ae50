"""Options that take finite numbers, lists of them, a length of time, or a rate."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from bronze.errors import MisuseError
from pipelines.option_values import SECONDS_IN, rate_per_second

Command = TypeVar("Command", bound=Callable[..., Any])


class Amount(click.ParamType[float]):
    """Click's own range lets `nan` through, and prints its bounds in the help."""

    def __init__(self, name: str, most: float, *, is_zero_allowed: bool = True) -> None:
        self.name = name
        self._range = click.FloatRange(0, most, min_open=not is_zero_allowed)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return float(self._range.convert(number, param, ctx))


def listed(*names: str, each: click.ParamType[Any], metavar: str, help: str) -> Callable[[Command], Command]:
    """An option that may be repeated, or given as a list with commas."""

    def flatten(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[Any]:
        return [each.convert(item.strip(), param, ctx) for items in given for item in items.split(",")]

    return click.option(*names, multiple=True, callback=flatten, metavar=f"{metavar},...", help=help)


def duration(ctx: click.Context, param: click.Parameter, given: str | None) -> float | None:
    """In seconds."""
    if given is None:
        return None
    time = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]*)", given.strip().lower())
    if not time or (unit := time[2] or "s") not in SECONDS_IN:
        raise click.BadParameter("give a number of seconds, or a time such as 90s, 30m or 12h")
    return float(time[1]) * SECONDS_IN[unit]


def per_second(ctx: click.Context, param: click.Parameter, given: str | None) -> float | None:
    if given is None:
        return None
    try:
        return rate_per_second(given)
    except MisuseError as error:
        raise click.BadParameter(str(error)) from None
