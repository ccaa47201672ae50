"""A line index over raw bytes. A line is cut out and decoded only when it is asked for.

A place is a line's number, from 0. A span is a range of places, which may run backwards.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from bronze.searching import Search

# A search that may stop early reads so many lines at a time.
N_BLOCK_LINES = 512
# So much stays in the processor's cache.
_SLICE_BYTES = 256 << 10


class Lines:
    def __init__(self, text: bytes) -> None:
        self._text = text if text.endswith(b"\n") else text + b"\n"
        self._view = memoryview(self._text)
        codes = np.frombuffer(self._text, np.uint8)
        ends = (
            (codes[start : start + _SLICE_BYTES] == ord("\n")).nonzero()[0] + (start + 1)
            for start in range(0, len(codes), _SLICE_BYTES)
        )
        starts = np.concatenate([[0], *ends])
        # A view gives plain numbers, several times faster than the array would.
        self._starts, self._ends = starts.data, starts[1:]
        self.span = range(len(self._ends))
        # For a pattern that was surveyed, the first place in each block from which lines may hold it.
        self._surveyed: dict[str, list[int]] = {}

    def __getitem__(self, place: int) -> str:
        return self._text[self._starts[place] : self._starts[place + 1] - 1].decode().removesuffix("\r")

    def raw(self, place: int) -> bytes:
        """With its line end."""
        return self._text[self._starts[place] : self._starts[place + 1]]

    def texts(self, span: range) -> list[str]:
        """Of a span that is not empty. A carriage return at a line's end stays."""
        start, stop = self._offsets(span)
        return self._text[start : stop - 1].decode().split("\n")[:: span.step]

    def survey(self, search: Search, n_patterns: int, later: Sequence[str]) -> list[tuple[int, int]]:
        """Searches all lines, for the place and the pattern's number of each match.

        The search's `once` must find all that the patterns `later` would. `blocks` then skips the rest.
        """
        ends, numbers = [], []
        for start, stop in pairwise([*self._starts[:-1:N_BLOCK_LINES], len(self._text)]):
            for end, number in search.matches(self._view[start:stop]):
                ends.append(start + end)
                numbers.append(number)
        found = list(zip(self._places_of(ends), numbers, strict=True))
        for wanted, pattern in enumerate(later, n_patterns):
            self._surveyed[pattern] = [place for place, number in found if number == wanted]
        return [match for match in found if match[1] < n_patterns]

    def blocks(self, span: range, pattern: str) -> Iterator[range]:
        """The parts of the span, nearest first, outside which no line holds the pattern."""
        if not span:
            return
        low, last = sorted((span[0], span[-1]))
        firsts = self._surveyed.get(pattern, self.span[::N_BLOCK_LINES])
        near = firsts[bisect_left(firsts, low - low % N_BLOCK_LINES) : bisect_right(firsts, last)]
        for first in near[:: span.step]:
            stop = first - first % N_BLOCK_LINES + N_BLOCK_LINES
            yield range(max(low, first), min(last + 1, stop))[:: span.step]

    def holding(self, span: range, *patterns: str) -> set[int]:
        """The places in the span where Hyperscan finds any of the patterns."""
        start, stop = self._offsets(span)
        found = _search_for(patterns).matches(self._view[start:stop])
        return set(self._places_of([start + end for end, _ in found]) if found else ())

    def finding(self, span: range, text: bytes) -> Iterator[int]:
        """The places in the span that hold the text, nearest first. For a few that lie close by."""
        find = self._text.find if span.step > 0 else self._text.rfind
        while span and (offset := find(text, *self._offsets(span))) >= 0:
            yield (place := bisect_right(self._starts, offset) - 1)
            span = span[span.index(place) + 1 :]

    def _offsets(self, span: range) -> tuple[int, int]:
        low, high = (span.start, span.stop) if span.step > 0 else (span.stop + 1, span.start + 1)
        return self._starts[low], self._starts[high]

    def _places_of(self, ends: list[int]) -> list[int]:
        places: list[int] = self._ends.searchsorted(ends).tolist()
        return places


@lru_cache(maxsize=32)
def _search_for(patterns: tuple[str, ...]) -> Search:
    return Search([f"(?m){pattern}" for pattern in patterns])
