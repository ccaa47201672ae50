"""Incremental Python steps: only the groups that changed are computed, and their partitions patched."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from pipelines.lake import catalog
from pipelines.lake.changes import Changes, differing
from pipelines.lake.manifest import Files
from pipelines.lake.parquet import conform
from pipelines.lake.partitions import Partitions
from silver.contract import Derive, LazyFrames, Table


def is_among(column: str, groups: pl.Series) -> pl.Expr:
    return pl.col(column).is_in(groups.implode(), nulls_equal=True)


@dataclass(frozen=True)
class Regrouping:
    """One step's changed groups in one build."""

    partitions: Partitions
    step: Derive
    # By input, this build's.
    files: Mapping[str, Files]
    changes: Changes

    def is_enough(self) -> bool:
        """Whether the rows of every other group stay as they are."""
        step, changed = self.step, self.changes.files
        if not changed or changed.keys() - self._columns.keys() - step.look_ups.keys():
            return False
        # From single partitions, tables are made again sooner than their changes are found.
        if not step.by and all(len(self.changes.last_files(name)) == 1 for name in self._columns):
            return False
        if not step.are_alone:
            return True
        old_and_new = {name: self.changes.last_files(name) | own for name, own in self.files.items()}
        return not self._groups.has_nulls() and step.are_alone(
            self._inputs(old_and_new, self._groups), self._inputs(self.files, self._groups.clear(1))
        )

    def inputs(self) -> LazyFrames:
        return self._inputs(self.files, self._groups)

    def kept(self, table: Table) -> pl.DataFrame:
        """The last build's rows of the other groups."""
        rows = self.partitions.scan(table, self.changes.last_files(table.name))
        return rows.filter(~is_among(self._columns[table.name], self._groups)).collect()

    def patch(self, table: Table, fresh: pl.DataFrame) -> Files:
        """The last build's partitions, with these rows for the changed groups."""
        assert table.partition_by
        last, column = self.changes.last_files(table.name), self._columns[table.name]
        stale = self._rows(table, last, column, self._groups)
        changed = differing(stale, fresh.lazy(), table.partition_by).collect()
        return self.partitions.replace(table, last, is_among(column, self._groups), fresh, changed)

    @cached_property
    def _columns(self) -> Mapping[str, str]:
        names = (*self.files, *(table.name for table in catalog.steps()[self.step]))
        return dict.fromkeys(names, self.step.by) if self.step.by else self.step.by_group

    @cached_property
    def _groups(self) -> pl.Series:
        self.partitions.check(key for keys in self.changes.files.values() for key in keys)
        return pl.concat(map(self._groups_changed_by, self.changes.files)).unique()

    def _groups_changed_by(self, name: str) -> pl.Series:
        if name in self._columns:
            return self.changes.groups_in(name, self._columns[name])
        output, column = catalog.steps()[self.step][0], self.step.look_ups[name]
        looking = self._rows(
            output, self.changes.last_files(output.name), column, self.changes.groups_in(name, column)
        )
        return looking.select(self._columns[output.name]).collect().to_series()

    def _inputs(self, files: Mapping[str, Files], groups: pl.Series) -> LazyFrames:
        def rows(table: Table) -> pl.LazyFrame:
            own, is_ordered = files[table.name], table.name not in self.step.unordered
            if column := self._columns.get(table.name):
                return self._rows(table, own, column, groups, is_ordered=is_ordered)
            return self.partitions.scan(table, own, is_ordered=is_ordered)

        return {name: rows(catalog.tables()[name]) for name in files}

    def _rows(
        self, table: Table, files: Files, column: str, values: pl.Series, *, is_ordered: bool = False
    ) -> pl.LazyFrame:
        if not (holding := self.partitions.groups.holding(files, column, values)):
            return conform(table, None, is_simulated=False).lazy()
        return self.partitions.scan(table, holding, is_ordered=is_ordered).filter(is_among(column, values))
