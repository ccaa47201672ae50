"""Many patterns in one pass over bytes, at gigabytes a second and outside Python's lock."""

import threading
from collections.abc import Sequence

import hyperscan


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
        ends, _, has_once = self.matches(text)
        return sorted(ends), has_once

    def matches(self, text: bytes | memoryview) -> tuple[list[int], list[int], bool]:
        """Each match's end and its pattern's number, in no order, and whether any of `once` matched."""
        ends: list[int] = []
        numbers: list[int] = []
        others: list[int] = []

        def note(number: int, start: int, end: int, flags: int, context: object) -> None:
            if number < self._n_patterns:
                ends.append(end)
                numbers.append(number)
            else:
                others.append(number)

        if not hasattr(self._own, "scratch"):
            self._own.scratch = hyperscan.Scratch(self._database)
        self._database.scan(text, note, scratch=self._own.scratch)  # type: ignore[type-var]
        return ends, numbers, bool(others)
