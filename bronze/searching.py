"""Many patterns in one pass over bytes, at gigabytes a second and outside Python's lock."""

import threading
from collections.abc import Callable, Sequence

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
        ends: list[int] = []
        others: list[int] = []

        def note(number: int, start: int, end: int, flags: int, context: object) -> None:
            (ends if number < self._n_patterns else others).append(end)

        self._scan(text, note)
        return sorted(ends), bool(others)

    def matches(self, text: bytes | memoryview) -> tuple[list[int], list[int]]:
        """For each match, in no order, the offset at which it ends and its pattern's number."""
        ends: list[int] = []
        numbers: list[int] = []

        def note(number: int, start: int, end: int, flags: int, context: object) -> None:
            ends.append(end)
            numbers.append(number)

        self._scan(text, note)
        return ends, numbers

    def _scan(self, text: bytes | memoryview, note: Callable[[int, int, int, int, object], None]) -> None:
        if not hasattr(self._own, "scratch"):
            self._own.scratch = hyperscan.Scratch(self._database)
        self._database.scan(text, note, scratch=self._own.scratch)  # type: ignore[type-var]
