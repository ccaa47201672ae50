"""A large table in slices: its text is split a block at a time, and its cells are held compressed."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import overload

import polars as pl

N_SLICE_ROWS = 25_000
BLOCK_CHARACTERS = 1 << 20

Cells = tuple[str, pl.Series]


def blocks_of(text: str) -> Iterator[slice]:
    """Runs of whole lines, without the line break between one and the next."""
    start = 0
    while (stop := text.find("\n", start + BLOCK_CHARACTERS, len(text) - 1)) >= 0:
        yield slice(start, stop)
        start = stop + 1
    yield slice(start, len(text))


class TextLines:
    """A text's lines by their index, for a reader who moves on in small steps."""

    def __init__(self, text: str, clean: Callable[[str], str]) -> None:
        """`clean` changes a block, and keeps its line breaks."""
        self._text, self._clean = text, clean
        self._blocks = list(blocks_of(text))
        self._starts = [0]
        for block in self._blocks:
            self._starts.append(self._starts[-1] + text.count("\n", block.start, block.stop) + 1)
        self._starts[-1] -= clean(text[self._blocks[-1]]).endswith("\n")
        self._first = 0
        self._lines: list[str] = []

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> str:
        if not 0 <= index - self._first < len(self._lines):
            # With the block before, which a reader who looked ahead comes back to.
            number = bisect_right(self._starts, index) - 1
            earlier = max(number - 1, 0)
            self._first = self._starts[earlier]
            both = self._text[self._blocks[earlier].start : self._blocks[number].stop]
            self._lines = self._clean(both).split("\n")
        return self._lines[index - self._first]


class Slices:
    """Gathers the slices of a table. Their columns are named by number, and any may be absent."""

    def __init__(self) -> None:
        self._packed: list[tuple[bytes, int, list[str]]] = []
        self._last = pl.DataFrame()
        self._n_last_rows = 0

    def add(self, cells: pl.DataFrame, n_rows: int) -> None:
        if self._n_last_rows:
            content = io.BytesIO()
            self._last.write_parquet(content, compression_level=1, statistics=False)
            self._packed.append((content.getvalue(), self._n_last_rows, self._last.columns))
        self._last, self._n_last_rows = cells, n_rows

    def column(self, number: int) -> pl.Series:
        name = str(number)
        parts = [
            pl.read_parquet(content, columns=[name]).to_series() if name in names else _nulls(n_rows)
            for content, n_rows, names in self._packed
        ]
        last = self._last[name] if name in self._last else _nulls(self._n_last_rows)
        return pl.concat([*parts, last], rechunk=True) if parts else last


def _nulls(n_rows: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(n_rows)


class PackedColumns(Sequence[Cells]):
    """Each column is unpacked when it is asked for, so ask for one at a time."""

    def __init__(self, names: Sequence[str], slices: Slices) -> None:
        self.names, self._slices = names, slices

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Cells: ...

    @overload
    def __getitem__(self, index: slice) -> list[Cells]: ...

    def __getitem__(self, index: int | slice) -> Cells | list[Cells]:
        number = range(len(self))[index]
        if isinstance(number, range):
            return [self[n] for n in number]
        return self.names[number], self._slices.column(number)
