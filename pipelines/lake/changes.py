"""Which part of a step's work the files that have come or gone since the last build can touch."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import polars as pl

from bronze.storage import Storage
from pipelines.lake import catalog
from pipelines.lake.manifest import Files, Manifest
from pipelines.lake.parquet import scan
from silver.contract import Derive, Sql


def differing(before: pl.LazyFrame, after: pl.LazyFrame, column: str) -> pl.LazyFrame:
    """That column of the rows that one side has more often than the other."""
    sides = (
        rows.select(column, _row=pl.struct(pl.all()).hash(), _side=side)
        for rows, side in ((before, -1), (after, 1))
    )
    counted = pl.concat(sides).group_by(column, "_row").agg(pl.sum("_side"))
    return counted.filter(pl.col("_side") != 0).select(column)


@dataclass(frozen=True)
class Changes:
    storage: Storage
    previous: Manifest
    # By input, the files with rows that only one of the two builds has.
    files: dict[str, list[str]]

    @classmethod
    def since(
        cls, previous: Manifest | None, storage: Storage, step: Derive | Sql, built: Mapping[str, Files]
    ) -> Self | None:
        """None unless the last build ran the same code, and still has all that the step read and wrote."""
        outputs = [table.name for table in catalog.steps()[step]]
        if not previous or not previous.tables.keys() >= {*outputs, *step.inputs}:
            return None
        for name in (outputs[0], *step.inputs):
            if previous.step_versions.get(name) != catalog.step_version(catalog.tables()[name].step):
                return None
        moved = {name: previous.tables[name].items() ^ built[name].items() for name in step.inputs}
        files = {name: sorted(key for key, n_rows in own if n_rows) for name, own in moved.items()}
        return cls(storage, previous, {name: keys for name, keys in files.items() if keys})

    def last_files(self, table: str) -> Files:
        return self.previous.tables[table]

    def n_rows(self, table: str, now: Files) -> int:
        return sum((self.previous.tables[table] | now)[key] for key in self.files[table])

    def without(self, tables: Collection[str]) -> Self:
        return replace(self, files={name: keys for name, keys in self.files.items() if name not in tables})

    def gained(self, table: str) -> pl.DataFrame | None:
        """The new rows of a table with a key. None if a row was changed or removed."""
        last = self.last_files(table)
        gone = [key for key in self.files[table] if key in last]
        if not (new := [key for key in self.files[table] if key not in last]):
            return None
        rows = scan(self.storage, new).collect()
        if not gone:
            return rows
        before = scan(self.storage, gone).collect().hash_rows()
        is_known = rows.hash_rows().is_in(before.implode())
        return rows.filter(~is_known) if is_known.sum() == len(before) else None

    def groups(self, by: str) -> pl.Series:
        return pl.concat([pl.Series(dtype=pl.String), *(self.groups_in(t, by) for t in self.files)]).unique()

    def groups_in(self, table: str, column: str) -> pl.Series:
        """The column's values in the rows that only one of the two builds has."""
        last = self.last_files(table)
        gone, new = ([key for key in self.files[table] if (key in last) == was] for was in (True, False))
        if gone and new:
            rows = differing(scan(self.storage, gone), scan(self.storage, new), column)
        else:
            rows = scan(self.storage, gone or new)
        return rows.select(pl.col(column).unique()).collect().to_series()

    def first_day(self, columns: Mapping[str, str]) -> datetime | None:
        """The start of the earliest UTC day with a changed row. None if one has no time, or there is none."""
        times = self._values(columns, pl.Datetime("us", "UTC"))
        first = times.dt.truncate("1d").min()
        return first if isinstance(first, datetime) and not times.has_nulls() else None

    def _values(self, columns: Mapping[str, str], kind: pl.DataType) -> pl.Series:
        own = (
            scan(self.storage, keys).select(value=pl.col(columns[name]).cast(kind))
            for name, keys in self.files.items()
        )
        return pl.concat([pl.LazyFrame(schema={"value": kind}), *own]).collect().to_series()
