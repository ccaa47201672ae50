"""Incremental queries: only the days or groups that changed are made again, and their partitions patched."""

import re
import threading
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field

import duckdb
import polars as pl

from pipelines.lake.changes import Changes
from pipelines.lake.manifest import Files, with_rows
from pipelines.lake.partitions import Partitions, hour_number
from silver import sql
from silver.contract import Sql, Table

# Past this share of a table's rows, finding and patching what changed costs more than starting again.
MOST_REDONE = 0.5
_TIME_GROUP = re.compile(r"(?P<unit>day|hour)_of\((?P<column>\w+)\)")


@dataclass(frozen=True)
class Selection:
    """Some of a table's rows: an SQL condition that is never null, and the files that hold them."""

    condition: str
    files: list[str]


@dataclass
class Increments:
    """Its methods may be called from several threads, each with its own cursor."""

    partitions: Partitions
    is_simulated: bool
    _compared: set[str] = field(default_factory=set, init=False)
    _comparing: threading.Lock = field(default_factory=threading.Lock, init=False)

    def from_first_day(
        self, cursor: duckdb.DuckDBPyConnection, step: Sql, files: Mapping[str, Files], changes: Changes
    ) -> dict[str, Selection] | None:
        """By table, the rows from the first day that changed. `files` has the last build's of the output."""
        self.partitions.check(key for keys in changes.files.values() for key in keys)
        if not (day := changes.first_day(step.by_day)):
            return None
        start, hour = f"{sql.literal(day.isoformat())}::timestamptz", day.timestamp() // 3600
        selections = {}
        for name, column in step.by_day.items():
            ranges = self.partitions.ranges(cursor, files[name], column)
            recent = [key for key, (_, last) in ranges.items() if last >= hour]
            selections[name] = Selection(f'("{column}" is not null and "{column}" >= {start})', recent)
        return selections

    def of_changed_groups(
        self,
        cursor: duckdb.DuckDBPyConnection,
        table: Table,
        step: Sql,
        files: Mapping[str, Files],
        changes: Changes,
    ) -> dict[str, Selection] | None:
        """By table, the rows of each group that a changed row is in, or is looked up by."""
        if changes.files.keys() - step.by_group.keys() - step.look_ups.keys():
            return None
        # Each changed file counts twice: as it was, and as it is.
        most = 2 * MOST_REDONE * max(sum(files[name].values()) for name in step.inputs)
        if any(changes.n_rows(name, files[name]) > most for name in changes.files.keys() - self._compared):
            return None
        queries = [f"select {step.by_group[table.name]} from {self._columns(files[table.name])} limit 0"]
        for name in changes.files:
            changed = self._changed_rows(cursor, name, files[name], changes)
            if name in step.by_group:
                queries.append(f"select {step.by_group[name]} from {changed}")
            if name in step.look_ups:
                queries.append(f"with changed as (from {changed}) {step.look_ups[name]}")
        groups = " union all ".join(f"({query})" for query in queries)
        cursor.execute(f"create temp table changed_groups as select distinct #1 as _group from ({groups})")
        selections = {}
        for name in (table.name, *(step.by_group.keys() - step.look_ups.keys() - {table.name})):
            group = step.by_group[name]
            condition = f"exists (from changed_groups where _group is not distinct from {group})"
            keys = self._near_changed_times(cursor, files[name], group)
            counts = self.partitions.by_file(cursor, keys, "count(*)", condition) if keys else {}
            if name == table.name and sum(n for [n] in counts.values()) > MOST_REDONE * sum(
                files[name].values()
            ):
                return None
            selections[name] = Selection(condition, sorted(counts))
        for name, condition in step.look_back.items():
            selections[name] = Selection(f"coalesce({condition}, false)", list(with_rows(files[name])))
        return selections

    def _near_changed_times(self, cursor: duckdb.DuckDBPyConnection, files: Files, group: str) -> list[str]:
        """The files that may hold a changed group. For a column or its hour or day, the manifest tells."""
        if len(files) > 1 and group.isidentifier():
            groups = pl.DataFrame(cursor.sql("from changed_groups")).to_series()
            return list(self.partitions.groups.holding(files, group, groups))
        if len(files) == 1 or not (time := _TIME_GROUP.fullmatch(group)):
            return list(with_rows(files))
        firsts = cursor.execute(f"select {hour_number('_group')} from changed_groups").fetchall()
        n_hours = 24 if time["unit"] == "day" else 1
        return [
            key
            for key, (first, last) in self.partitions.ranges(cursor, files, time["column"]).items()
            if any(first - n_hours < hour <= last for (hour,) in firsts)
        ]

    def patch(
        self,
        cursor: duckdb.DuckDBPyConnection,
        table: Table,
        step: Sql,
        files: Mapping[str, Files],
        selections: Mapping[str, Selection],
    ) -> Files:
        """The last build's partitions, with the selected rows made again from the selected inputs."""
        assert table.partition_by
        text, schema = step.text, f"redo_{table.short_name}"
        cursor.execute(f"create schema {schema}")
        for name in selections.keys() - {table.name}:
            view = f"{schema}.{name.partition('.')[2]}"
            # A look-back scans every file, so it is done once.
            kind = "table" if name in step.look_back else "view"
            cursor.execute(f"create {kind} {view} as {self._selected(files[name], selections[name])}")
            text = re.sub(rf"\b{re.escape(name)}\b", view, text)
        last, redone, hour = files[table.name], selections[table.name], hour_number(table.partition_by)
        rows = sql.typed(table, text, is_simulated=self.is_simulated)
        cursor.execute(f"create temp table fresh as from ({rows}) where {redone.condition}")
        keys = sorted(last)
        starts, touched = self.partitions.starts(cursor, table, last), {0}
        if len(keys) > 1:
            changed = self._compare(cursor, table.name, self._selected(last, redone), "from fresh")
            hours = cursor.execute(f"select distinct {hour} from {changed}").fetchall()
            touched = {bisect_right(starts, changed) - 1 for (changed,) in hours}
        patched = {key: last[key] for place, key in enumerate(keys) if place not in touched}
        for place in touched:
            span = f"{hour} >= {starts[place]}"
            if place + 1 < len(keys):
                span += f" and {hour} < {starts[place + 1]}"
            kept = self._selected(last, Selection(f"not {redone.condition}", [keys[place]]))
            rows = f"{kept} union all from fresh where {span}"
            patched = self.partitions.write_query(cursor, table, rows, patched)
        return dict(sorted(with_rows(patched).items()))

    def _changed_rows(
        self, cursor: duckdb.DuckDBPyConnection, name: str, now: Files, changes: Changes
    ) -> str:
        """A table of the rows that only one of the two builds has."""
        before, after = (
            self._selected(
                now, Selection("true", [key for key in changes.files[name] if (key in now) == is_new])
            )
            for is_new in (False, True)
        )
        return self._compare(cursor, name, before, after)

    def _compare(self, cursor: duckdb.DuckDBPyConnection, name: str, before: str, after: str) -> str:
        """Once a build, so that a patch tells the steps after it what changed."""
        changed = f"changed_{name.replace('.', '_')}"
        with self._comparing:
            if name not in self._compared:
                cursor.execute(f"create table {changed} as {_differing(before, after)}")
                self._compared.add(name)
        return changed

    def _selected(self, files: Files, selection: Selection) -> str:
        if not selection.files:
            return f"from {self._columns(files)} where false"
        rows = sql.parquet(self.partitions.paths(selection.files))
        return f"from {rows} as selected where {selection.condition}"

    def _columns(self, files: Files) -> str:
        """The smallest file, which is enough to give the columns."""
        return sql.parquet(self.partitions.paths([min(files, key=files.__getitem__)]))


def _differing(before: str, after: str) -> str:
    sides = f"select *, -1 as _side from ({before}) union all select *, 1 from ({after})"
    return f"select * exclude (_side) from ({sides}) group by all having sum(_side) != 0"
