"""Many patterns in one pass over bytes, at gigabytes a second and outside Python's lock."""

import threading
from collections.abc import Sequence

import hyperscan

# Where it ends, and its pattern's number.
Match = tuple[int, int]


class Search:
    """Patterns have no look-around or back-reference. Several threads may search at once."""

    def __init__(self, patterns: Sequence[str], *, once: Sequence[str] = ()) -> None:
        """Of each pattern in `once` only the first match is told, since every match costs a call."""
        self._n_patterns = len(patterns)
        self._database = hyperscan.Database()
        self._database.compile(
            expressions=[pattern.encode() for pattern in (*patterns, *once)],
            ids=list(range(len(patterns) + len(once))),
            flags=[0] * len(patterns) + [hyperscan.HS_FLAG_SINGLEMATCH] * len(once),
        )
        self._own = threading.local()

    def run(self, text: bytes) -> tuple[list[int], bool]:
        """The offsets at which matches of `patterns` end, in order, and whether any of `once` matched."""
        found = self.matches(text)
        ends = sorted(end for end, number in found if number < self._n_patterns)
        return ends, len(ends) < len(found)

    def matches(self, text: bytes | memoryview) -> list[Match]:
        """In no order. The patterns of `once` are numbered after the others."""
        try:
            scratch = self._own.scratch
        except AttributeError:
            scratch = self._own.scratch = hyperscan.Scratch(self._database)
        found: list[Match] = []
        self._database.scan(text, _note, 0, found, scratch)  # type: ignore[type-var, arg-type]
        return found


def _note(number: int, start: int, end: int, flags: int, found: list[Match]) -> None:
    found.append((end, number))
