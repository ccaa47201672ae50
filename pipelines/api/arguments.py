"""Validates a Python caller's arguments, and gives failures the product's types."""

import glob
import inspect
import os
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Annotated, ParamSpec, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, validate_call

from bronze.errors import ColdstartError, MisuseError, describe_error
from bronze.redaction import redact_text
from pipelines import option_values as limits

Params = ParamSpec("Params")
T = TypeVar("T")


def _no_frame(given: object) -> object:
    if hasattr(given, "columns"):
        raise ValueError("it takes paths, and no data frame: write the frame to a CSV file first")
    return given


AnyPath = str | os.PathLike[str]
Paths = Annotated[AnyPath | Iterable[AnyPath], BeforeValidator(_no_frame)]
LogYear = Annotated[int, Field(ge=limits.LOG_YEARS[0], le=limits.LOG_YEARS[1])]
ImportYear = Annotated[int, Field(ge=limits.IMPORT_YEARS[0], le=limits.IMPORT_YEARS[1])]
Percent = Annotated[float, Field(ge=0, le=limits.MOST_PERCENT)]
Seconds = Annotated[float, Field(ge=0, le=limits.MOST_SECONDS)]
Usd = Annotated[float, Field(gt=0, le=limits.MOST_USD)]
Days = Annotated[float, Field(gt=0, le=limits.MOST_DAYS)]
MaxWorkers = Annotated[int, Field(ge=1, le=limits.MOST_WORKERS)]
MinWorkers = Annotated[int, Field(ge=0, le=limits.MOST_WORKERS)]
Concurrency = Annotated[int, Field(ge=1, le=limits.MOST_CONCURRENCY)]


def checked(function: Callable[Params, T]) -> Callable[Params, T]:
    """Holds arguments to their annotations. Any failure that a user can act on is a `ColdstartError`."""
    validated = validate_call(config=ConfigDict(defer_build=True))(function)

    @wraps(function)
    def call(*args: Params.args, **kwargs: Params.kwargs) -> T:
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            raise MisuseError(_describe(error, function)) from None
        except ColdstartError as error:
            error.args = (redact_text(str(error)),)
            raise
        except OSError as error:
            raise ColdstartError(redact_text(describe_error(error))) from error

    return call


def _describe(error: ValidationError, function: Callable[..., object]) -> str:
    """Without the value, which may be a secret. Of a union's faults, that of the type it came nearest."""
    fault = min(error.errors(), key=lambda fault: fault["type"].endswith("_type"))
    names = dict(enumerate(inspect.signature(function).parameters))
    where = [names.get(part, "arguments") if isinstance(part, int) else part for part in fault["loc"][:1]]
    # The items of an iterable are checked as they are read, when its name is no longer known.
    is_item = error.title == "ValidatorIterator"
    what = fault["msg"].removeprefix("Value error, ")
    return f"{function.__qualname__}: {'an item of a list' if is_item else ''.join(where)}: {what}"


def listed(given: T | Iterable[T]) -> list[T]:
    """One value, or several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def path_text(path: AnyPath) -> str:
    return os.path.expanduser(path)  # noqa: PTH111


def path_texts(paths: Paths) -> list[str]:
    return [*map(path_text, [paths] if isinstance(paths, str | os.PathLike) else paths)]


def expanded(paths: Paths) -> list[str]:
    """With `~` and patterns expanded, as a shell does for a command."""
    found = []
    for path in path_texts(paths):
        matches = [] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
        found += matches or [path]
    if not found:
        raise MisuseError("no file was given")
    return found
