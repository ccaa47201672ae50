"""A line index over raw bytes. A line is cut out and decoded only when it is asked for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import polars as pl

from bronze.searching import Search

# Lines' numbers, from 0.
Places = npt.NDArray[np.int64]

TEXT = pl.col("text")
# A lazy search reads whole blocks. They are small, since every match costs a call.
N_BLOCK_LINES = 32
# A search of everything notes, for each so many blocks, whether a lazy search could find anything there.
_N_SURVEYED_BLOCKS = 16
# So much stays in the processor's cache.
_SLICE_BYTES = 256 << 10
_UNSEARCHED = re.compile(b"\0+")


class Window(NamedTuple):
    # Nearest first.
    places: Places
    n_wanted: int


class Lines:
    """The lines of several texts, numbered straight through."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        ended = [text if text.endswith(b"\n") else text + b"\n" for text in texts]
        self._text = memoryview(b"".join(ended))
        codes = np.frombuffer(self._text, np.uint8)
        ends = (
            np.flatnonzero(codes[start : start + _SLICE_BYTES] == ord("\n")) + (start + 1)
            for start in range(0, len(codes), _SLICE_BYTES)
        )
        self._starts = np.concatenate([[0], *ends])
        # The places at which the texts begin and end.
        self.bounds: list[int] = self._starts.searchsorted([0, *accumulate(map(len, ended))]).tolist()
        # By pattern, the blocks that have been searched for it and the lines that hold it.
        n_lines = len(self)
        self._searched: dict[str, tuple[bytearray, npt.NDArray[np.bool_]]] = defaultdict(
            lambda: (bytearray(n_lines // N_BLOCK_LINES + 1), np.zeros(n_lines, np.bool_))
        )

    def __len__(self) -> int:
        return self.bounds[-1]

    def __getitem__(self, place: int) -> str:
        return str(self._text[self._starts[place] : self._starts[place + 1] - 1], "utf-8").removesuffix("\r")

    def frame(self, places: Places) -> pl.DataFrame:
        """The `place` and `text` of each, in the order given."""
        if not len(places):
            return pl.DataFrame(schema={"place": pl.Int64, "text": pl.String})
        wanted = np.zeros(len(self) + 2, np.bool_)
        wanted[places + 1] = True
        # Neighbours are cut out together.
        cuts = self._starts[np.flatnonzero(wanted[1:] != wanted[:-1])].reshape(-1, 2).tolist()
        joined = pl.Series([b"".join([self._text[start:stop] for start, stop in cuts])]).cast(pl.String)
        texts = joined.str.split("\n").explode().gather(np.flatnonzero(wanted).searchsorted(places + 1))
        return pl.DataFrame({"place": places, "text": texts.str.strip_suffix("\r")})

    def matches(self, search: Search, later: str) -> tuple[Places, Places]:
        """For each match, its line and its pattern's number.

        The search's `once` must find all that the pattern `later` would. `holding` then skips the rest.
        """
        cuts = [*self._starts[: -1 : _N_SURVEYED_BLOCKS * N_BLOCK_LINES].tolist(), len(self._text)]
        is_searched = np.frombuffer(self._searched[later][0], np.bool_)
        ends: list[int] = []
        numbers: list[int] = []
        for part, (start, stop) in enumerate(pairwise(cuts)):
            its_ends, its_numbers, may_hold = search.matches(self._text[start:stop])
            ends += [start + end for end in its_ends]
            numbers += its_numbers
            if not may_hold:
                is_searched[part * _N_SURVEYED_BLOCKS : (part + 1) * _N_SURVEYED_BLOCKS] = True
        return self._starts.searchsorted(ends) - 1, np.array(numbers, np.int64)

    def holding(self, pattern: str, places: Places) -> Places:
        """Those of the places, which rise or fall, where Hyperscan finds the pattern."""
        is_searched, holds = self._searched[pattern]
        low, high = sorted((places[0] // N_BLOCK_LINES, places[-1] // N_BLOCK_LINES))
        for first, last in [run.span() for run in _UNSEARCHED.finditer(is_searched, low, high + 1)]:
            starts = self._starts[first * N_BLOCK_LINES : last * N_BLOCK_LINES + 1]
            if ends := _search_for(pattern).matches(self._text[starts[0] : starts[-1]])[0]:
                holds[(starts - starts[0]).searchsorted(ends) + (first * N_BLOCK_LINES - 1)] = True
            is_searched[first:last] = b"\1" * (last - first)
        return places[holds[places]]

    def nearest(
        self, windows: Sequence[Window], fits: pl.Expr, pattern: str | None = None
    ) -> list[list[int]]:
        """The first lines of each window that fit. All such lines hold the pattern, if there is one.

        A window is read no further than it must be, and all share the cost of calling Polars.
        """
        found: list[list[int]] = [[] for _ in windows]
        unread = {number: window.places for number, window in enumerate(windows) if len(window.places)}
        growth = 1
        while unread:
            tried = {}
            for number, places in unread.items():
                tried[number], unread[number] = self._next(places, growth * windows[number].n_wanted, pattern)
            is_fit = np.zeros(len(self), np.bool_)
            if len(places := np.concatenate(list(tried.values()))):
                is_fit[self.frame(places).filter(fits)["place"].to_numpy()] = True
            for number, places in tried.items():
                n_missing = windows[number].n_wanted - len(found[number])
                found[number] += places[is_fit[places]][:n_missing].tolist()
                if not len(unread[number]) or len(found[number]) == windows[number].n_wanted:
                    del unread[number]
            growth *= 16
        return found

    def _next(self, places: Places, n_wanted: int, pattern: str | None) -> tuple[Places, Places]:
        """So many that may fit, and the rest."""
        if pattern is None:
            return places[:n_wanted], places[n_wanted:]
        size = max(n_wanted, N_BLOCK_LINES)
        while len(held := self.holding(pattern, places[:size])) < n_wanted and size < len(places):
            size *= 4
        return held[:n_wanted], np.concatenate([held[n_wanted:], places[size:]])


@lru_cache(maxsize=16)
def _search_for(pattern: str) -> Search:
    return Search([f"(?m){pattern}"])


def between(places: Places, low: int | None, high: int | None) -> Places:
    """Of rising places, those from `low` on and before `high`."""
    return places[places.searchsorted(low or 0) : None if high is None else places.searchsorted(high)]
