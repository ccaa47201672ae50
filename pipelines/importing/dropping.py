"""`import --drop`: the columns to leave out of a table, and notes on those that are stored but not read."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from bronze.files.limits import UnreadableFileError
from bronze.observation import Kind, Observation
from silver.imports.cells.layout import plain_name

# Landed among a file's options, so that the next import of its path drops the same.
PREFIX = "drop."
NAMES_SHOWN = 30


class Dropping:
    """For one table. `earlier` are the imports from its path, oldest first."""

    def __init__(self, asked: Sequence[str], earlier: Sequence[Observation]) -> None:
        self._asked = {_compared(name): name for name in asked}
        before = [key for seen in earlier[-1:] if Path(seen.origin).is_absolute() for key in seen.options]
        self._names = {*self._asked, *(key.removeprefix(PREFIX) for key in before if key.startswith(PREFIX))}
        self._found: dict[str, str] = {}

    def is_dropped(self, column: str) -> bool:
        if is_dropped := bool(self._names) and _compared(column) in self._names:
            self._found[_compared(column)] = column
        return is_dropped

    def options(self) -> dict[str, str]:
        return {PREFIX + name: "yes" for name in sorted(self._found)}

    def refuse_typos(self, file: str, unread: Sequence[str]) -> None:
        """What is stored cannot be taken back, so a near miss is not let through with a note."""
        stored = {_compared(column): column for column in unread}
        for name in sorted(self._asked.keys() - self._found.keys()):
            if close := get_close_matches(name, stored, n=1, cutoff=0.8):
                raise UnreadableFileError(
                    file,
                    f"--drop {self._asked[name]}: it has no such column; did you mean {stored[close[0]]}?",
                )

    def notes(self) -> list[str]:
        missing = [asked for name, asked in self._asked.items() if name not in self._found]
        dropped = [f"dropped before storing: {', '.join(self._found.values())}"] if self._found else []
        return [*dropped, *(f"it has no column {name}, so --drop {name} did nothing" for name in missing)]


def unread_notes(kind: Kind, unread: Sequence[str]) -> list[str]:
    """Other kinds are a tool's own results, with no columns of the user's."""
    if kind not in (Kind.REQUESTS, Kind.BATCHES) or not unread:
        return []
    names = ", ".join(name[:60] or "(unnamed)" for name in unread[:NAMES_SHOWN])
    more = f" and {len(unread) - NAMES_SHOWN:,} more" if len(unread) > NAMES_SHOWN else ""
    return [f"stored but not read: {names}{more}. --map reads a column, and --drop leaves one out"]


def _compared(name: str) -> str:
    return plain_name(name) or name
