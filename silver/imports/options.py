"""How to read a file where its content leaves that open. Options are landed beside the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

MAP_PREFIX = "map."
KEEP_PREFIX = "keep."


class UnclearTableError(ValueError):
    """No row can be trusted until the user settles something. The message names the option."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


@dataclass(frozen=True)
class ReadOptions:
    # "s" or "ms", for durations that name no unit.
    unit: str | None = None
    # "point" or "comma".
    decimal: str | None = None
    # "dmy" or "mdy".
    date_order: str | None = None
    timezone: str | None = None
    year: str | None = None
    # "start" or "end": which moment of a request its time marks.
    times: str | None = None
    # A field of ours, with its unit if it has one, to the file's name for it.
    mapping: Mapping[str, str] = field(default_factory=dict)
    # A label to keep, to the file's column for it.
    keep: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_landed(cls, options: Mapping[str, str]) -> Self:
        if not options:
            return cls()
        mapping, keep = (
            {name.removeprefix(prefix): value for name, value in options.items() if name.startswith(prefix)}
            for prefix in (MAP_PREFIX, KEEP_PREFIX)
        )
        names = ("unit", "decimal", "date_order", "timezone", "year", "times")
        return cls(**{name: options.get(name) for name in names}, mapping=mapping, keep=keep)
