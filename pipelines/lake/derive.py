"""Running the steps that make tables from tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import duckdb
import polars as pl

from bronze.errors import ColdstartError
from bronze.storage import Storage
from pipelines.lake import catalog
from pipelines.lake.manifest import Files, Manifest
from pipelines.lake.parquet import conform, count_rows, file_key, scan, write_frame
from silver import sql
from silver.contract import Derive, Frames, Sql, Table


@dataclass
class Deriver:
    storage: Storage
    is_simulated: bool
    # The last build, if its files are all there.
    previous: Manifest | None

    @cached_property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return sql.connect(catalog.macro_files())

    def run(self, step: Derive | Sql, built: Mapping[str, Files]) -> dict[str, Files]:
        """The files of the step's tables, written unless they exist."""
        tables = catalog.steps()[step]
        inputs = (key for name in step.inputs for key in built[name])
        name = catalog.digest([catalog.step_version(step), str(self.is_simulated), *inputs])
        keys = {table.name: file_key(table, name) for table in tables}
        if not all(self.storage.exists(key) for key in keys.values()):
            if isinstance(step, Sql):
                self._query(step, tables[0], built, keys[tables[0].name])
            else:
                for table_name, frame in self._compute(step, tables, built).items():
                    write_frame(self.storage, keys[table_name], frame)
        return {table_name: {key: count_rows(self.storage, key)} for table_name, key in keys.items()}

    def _query(self, step: Sql, table: Table, built: Mapping[str, Files], key: str) -> None:
        for name in step.inputs:
            sql.attach(self.connection, name, self.storage.local_paths(built[name]))
        rows = sql.conformed(table, step.text, is_simulated=self.is_simulated)
        with self.storage.staged() as path:
            try:
                self.connection.execute(
                    f"copy ({rows}) to {sql.literal(str(path))} (format parquet, compression zstd)"
                )
            except duckdb.IOException as error:
                raise ColdstartError(f"cannot build {table.name}: {error}") from None
            self.storage.put(key, path)

    def _compute(self, step: Derive, tables: Sequence[Table], built: Mapping[str, Files]) -> Frames:
        inputs = {name: scan(self.storage, built[name]) for name in step.inputs}
        kept: dict[str, pl.DataFrame] = {}
        previous = self.previous
        if step.by and previous and previous.step_versions.get(tables[0].name) == catalog.step_version(step):
            is_changed = self._changed_groups(step.by, step.inputs, previous, built)
            inputs = {name: frame.filter(is_changed) for name, frame in inputs.items()}
            for table in tables:
                kept[table.name] = (
                    scan(self.storage, previous.tables[table.name]).filter(~is_changed).collect()
                )
        computed = step.compute(inputs)
        frames = {}
        for table in tables:
            frame = conform(table, computed.get(table.name), is_simulated=self.is_simulated)
            if table.name in kept:
                frame = pl.concat([kept[table.name], frame])
            frames[table.name] = frame.sort(table.key, nulls_last=True) if table.key else frame
        return frames

    def _changed_groups(
        self, by: str, inputs: Sequence[str], previous: Manifest, built: Mapping[str, Files]
    ) -> pl.Expr:
        """True for the groups with a row in an input file that has come or gone."""
        groups: set[str | None] = set()
        for name in inputs:
            for key in previous.tables.get(name, {}).keys() ^ built[name].keys():
                groups.update(scan(self.storage, [key]).select(pl.col(by).unique()).collect()[by])
        return pl.col(by).is_in(pl.Series(list(groups), dtype=pl.String).implode(), nulls_equal=True)
