"""Time partitions: a large table is several files, each with a span of hours and named by its content.

So a partition whose rows stay the same keeps its name, and a change is found by comparing names.
"""

import io
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import polars as pl

from bronze.errors import ColdstartError
from bronze.storage import Storage
from pipelines.lake.checksums import Checker
from pipelines.lake.group_index import GroupIndex
from pipelines.lake.manifest import Files, Manifest, TimeRanges
from pipelines.lake.parquet import checksum, encoded, file_key, in_key_order, put, scan
from silver import sql
from silver.contract import Table

# Late data rewrites a partition, and every query opens them all: this balances the two.
PARTITION_ROWS = 65_536
# Nearly every build rewrites the newest, so it is kept small, and merged with its neighbours as it ages.
NEWEST_ROWS = 4096
HOUR_US = 3_600_000_000


def hour_number(column: str) -> str:
    """SQL for the hours since 1970. A row with no time counts as the earliest."""
    return f'greatest(0, epoch_us("{column}") // {HOUR_US})'


def _hour_numbers(instants: pl.Series) -> pl.Series:
    return (instants.dt.epoch("us") // HOUR_US).fill_null(0).clip(0)


def spans(n_rows: Mapping[int, int], *, has_newest: bool = True) -> Iterator[tuple[int, int]]:
    """Each partition's first and last hour. Cuts fall on powers of two, so a late row moves no other's."""
    hours = sorted(n_rows) or [0]
    first, last = hours[0], hours[-1]
    most = min(NEWEST_ROWS, PARTITION_ROWS) if has_newest else PARTITION_ROWS
    if first == last or sum(n_rows.values()) <= most:
        yield first, last
        return
    bit = (first ^ last).bit_length() - 1
    cut = bisect_left(hours, last >> bit << bit)
    yield from spans({hour: n_rows[hour] for hour in hours[:cut]}, has_newest=False)
    yield from spans({hour: n_rows[hour] for hour in hours[cut:]}, has_newest=has_newest)


@contextmanager
def _writing(table: Table) -> Iterator[None]:
    try:
        yield
    except duckdb.IOException as error:
        raise ColdstartError(f"cannot build {table.name}: {error}") from None


def copy_to(cursor: duckdb.DuckDBPyConnection, table: Table, rows: str, path: Path) -> int:
    with _writing(table):
        [(n_rows,)] = cursor.execute(
            f"copy ({rows}) to {sql.literal(str(path))} (format parquet, compression zstd)"
        ).fetchall()
    return int(n_rows)


@dataclass
class Partitions:
    """Writes one build's partitions, and knows which hours each file holds."""

    storage: Storage
    previous: Manifest | None
    checker: Checker | None
    _ranges: TimeRanges = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.groups = GroupIndex(self.storage, self.previous, self.checker)
        if self.previous:
            self._ranges = {column: dict(known) for column, known in self.previous.time_ranges.items()}

    def check(self, keys: Iterable[str]) -> None:
        if self.checker:
            self.checker.require(keys)

    def paths(self, keys: Iterable[str]) -> Sequence[Path]:
        self.check(wanted := list(keys))
        return self.storage.local_paths(wanted)

    def scan(self, table: Table, files: Files, *, is_ordered: bool = True) -> pl.LazyFrame:
        self.check(files)
        rows = scan(self.storage, files)
        return in_key_order(rows, table, files) if is_ordered else rows

    def by_file(
        self, cursor: duckdb.DuckDBPyConnection, files: Iterable[str], figures: str, condition: str = "true"
    ) -> dict[str, list[int]]:
        """Aggregates of the rows that meet the condition, for each file that has some."""
        keys = list(files)
        rows = f"from {sql.parquet(self.paths(keys))} where {condition}"
        found = cursor.execute(f"select file_index, {figures} {rows} group by file_index").fetchall()
        return {keys[index]: values for index, *values in found}

    def ranges(self, cursor: duckdb.DuckDBPyConnection, files: Files, column: str) -> dict[str, list[int]]:
        """The first and last hour of each file that has rows. A file is opened for this only once."""
        known, hour = self._ranges.setdefault(column, {}), hour_number(column)
        if new := [key for key, n_rows in files.items() if n_rows and key not in known]:
            known.update(self.by_file(cursor, new, f"min({hour}), max({hour})"))
        return {key: known[key] for key, n_rows in files.items() if n_rows}

    def ranges_to_keep(self, tables: Mapping[str, Files]) -> TimeRanges:
        current = {key for files in tables.values() for key in files}
        return {
            column: {key: known[key] for key in sorted(known.keys() & current)}
            for column, known in sorted(self._ranges.items())
        }

    def write_query(
        self, cursor: duckdb.DuckDBPyConnection, table: Table, rows: str, beside: Files | None = None
    ) -> Files:
        with _writing(table):
            frame = pl.DataFrame(cursor.sql(rows))
        return self.write_frame(table, frame, beside)

    def write_frame(self, table: Table, frame: pl.DataFrame, beside: Files | None = None) -> Files:
        """The partitions of these rows and those `beside` them, which stay unless they gain rows or merge."""
        assert table.partition_by
        if not beside and frame.height <= min(NEWEST_ROWS, PARTITION_ROWS):
            return self._write(table, frame)
        beside, hours = beside or {}, _hour_numbers(frame[table.partition_by])
        ranges = self._own_ranges(table, beside)
        if gaining := [key for key, span in ranges.items() if hours.is_between(*span).any()]:
            others = {key: beside[key] for key in ranges if key not in gaining}
            return self.write_frame(table, pl.concat([*self._read(gaining), frame]), others)
        n_rows = dict(hours.value_counts().iter_rows()) | {ranges[key][0]: beside[key] for key in ranges}
        files: Files = {}
        for first, last in spans(n_rows):
            rows = frame.filter(hours.is_between(first, last))
            keys = [key for key, span in ranges.items() if first <= span[0] <= last]
            if len(keys) == 1 and rows.is_empty():
                files[keys[0]] = beside[keys[0]]
            else:
                files |= self._write(table, pl.concat([*self._read(keys), rows]))
        return files

    def replace(
        self, table: Table, last: Files, is_stale: pl.Expr, fresh: pl.DataFrame, changed: pl.DataFrame
    ) -> Files:
        """`fresh` takes the place of the stale rows. Only partitions with a `changed` row are written."""
        assert table.partition_by
        changed_hours = _hour_numbers(changed[table.partition_by]).unique()
        time, kept = table.partition_by, {}
        for key, span in self._own_ranges(table, last).items():
            if not changed_hours.is_between(*span).any():
                kept[key] = last[key]
                fresh = fresh.filter(~_hour_numbers(fresh[time]).is_between(*span))
        others = (rows.filter(~is_stale) for rows in self._read(last.keys() - kept.keys()))
        return self.write_frame(table, pl.concat([*others, fresh]), kept)

    def starts(self, cursor: duckdb.DuckDBPyConnection, table: Table, files: Files) -> list[int]:
        """The hour from which each partition takes rows, in order. It takes all up to the next one's."""
        assert table.partition_by
        ranges = self.ranges(cursor, files, table.partition_by)
        return [0, *(ranges[key][0] for key in sorted(files)[1:])]

    def extend(self, table: Table, last: Files, rows: pl.DataFrame) -> Files:
        """Only the partitions that gain a row are written again."""
        return self.write_frame(table, rows, last)

    def _own_ranges(self, table: Table, files: Files) -> dict[str, tuple[int, int]]:
        known = self._ranges.get(str(table.partition_by), {})
        return {key: (known[key][0], known[key][1]) for key, n_rows in files.items() if n_rows}

    def _read(self, keys: Collection[str]) -> list[pl.DataFrame]:
        self.check(keys)
        return [scan(self.storage, [key]).collect() for key in sorted(keys)]

    def _write(self, table: Table, rows: pl.DataFrame) -> Files:
        """By Polars, which encodes three times as fast as DuckDB."""
        hours = _hour_numbers(rows[str(table.partition_by)]).to_numpy()
        span = [int(hours.min()), int(hours.max())] if len(hours) else [0, 0]
        content = encoded(rows.sort(table.key, nulls_last=True, maintain_order=True).rechunk())
        key = file_key(table, f"{span[0]:08d}-{checksum(io.BytesIO(content))}")
        if not (self.previous and key in self.previous.tables.get(table.name, ())):
            put(self.storage, key, content)
        self._ranges.setdefault(str(table.partition_by), {})[key] = span
        return {key: rows.height}
