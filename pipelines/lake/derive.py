"""Running the steps that make tables from tables.

A step's files are named by its code and by its inputs' content. So where a step gives the same rows as
last time, the steps after it have nothing to do.
"""

import math
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import duckdb
import polars as pl

from bronze.errors import ColdstartError
from bronze.storage import Storage
from pipelines.lake import catalog
from pipelines.lake.changes import Changes
from pipelines.lake.checksums import Checker
from pipelines.lake.crew import Crew
from pipelines.lake.manifest import Files, Manifest, with_rows
from pipelines.lake.parquet import (
    conform,
    content_digest,
    count_rows,
    file_key,
    reuse,
    scan,
    write_empty,
    write_frame,
)
from silver import sql
from silver.contract import Derive, Frames, LazyFrames, Sql, Table

# A step with `by` is given whole groups, up to about this many rows at a time.
BATCH_ROWS = 100_000
# Fewer are done sooner than another process could start.
LARGE_ROWS = 40_000


@dataclass
class Deriver:
    """`run` may be called from several threads."""

    storage: Storage
    is_simulated: bool
    # The last build, with those of its tables whose files are all there.
    previous: Manifest | None
    crew: Crew = field(default_factory=lambda: Crew(1))
    checker: Checker | None = None
    # On a small lake, DuckDB's threads cost more than they save.
    is_small: bool = False
    # Of the content of each table that has been run.
    digests: dict[str, str] = field(default_factory=dict, init=False)
    _attached: set[str] = field(default_factory=set, init=False)
    _attaching: threading.Lock = field(default_factory=threading.Lock, init=False)

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        return sql.connect(catalog.macro_files(), has_one_thread=self.is_small)

    def run(self, step: Derive | Sql, built: Mapping[str, Files]) -> dict[str, Files]:
        """The files of the step's tables, written unless they exist."""
        tables, previous = catalog.steps()[step], self.previous
        inputs = {name: with_rows(built[name]) for name in step.inputs}
        contents = (self.digests.get(name) or " ".join(files) for name, files in inputs.items())
        made_from = catalog.digest([catalog.step_version(step), str(self.is_simulated), *contents])
        keys = {table.name: file_key(table, made_from) for table in tables}
        if previous and all(
            n in previous.digests and key in previous.tables.get(n, ()) for n, key in keys.items()
        ):
            self.digests |= {name: previous.digests[name] for name in keys}
            return {name: previous.tables[name] for name in keys}
        if self.checker and previous:
            # Besides its inputs, a step may read what the last build read and wrote.
            last = [key for name in (*inputs, *keys) for key in previous.tables.get(name, ())]
            self.checker.require([*last, *(key for files in inputs.values() for key in files)])
        if reuse(self.storage, keys.values()):
            n_rows = {name: count_rows(self.storage, key) for name, key in keys.items()}
        elif has_no_rows(step, inputs):
            n_rows = {table.name: write_empty(self.storage, keys[table.name], table) for table in tables}
        elif isinstance(step, Sql):
            [(name, key)] = keys.items()
            n_rows = {
                name: self._query(step, key, inputs, Changes.since(previous, self.storage, step, built))
            }
        else:
            frames = self._compute(step, inputs, Changes.since(previous, self.storage, step, built))
            n_rows = {name: write_frame(self.storage, key, frames[name]) for name, key in keys.items()}
        self.digests |= {name: content_digest(self.storage, key) for name, key in keys.items()}
        return {name: {key: n_rows[name]} for name, key in keys.items()}

    def _query(self, step: Sql, key: str, inputs: Mapping[str, Files], changes: Changes | None) -> int:
        [table] = catalog.steps()[step]
        with self._cursor(inputs) as cursor, self.storage.staged() as path:
            text = step.text
            if changes and step.by_day and (day := changes.first_day(step.by_day)):
                text = self._from_day(cursor, step, table, day, changes.last_files(table.name))
            rows = sql.conformed(table, text, is_simulated=self.is_simulated)
            try:
                [(n_rows,)] = cursor.execute(
                    f"copy ({rows}) to {sql.literal(str(path))} (format parquet, compression zstd)"
                ).fetchall()
            except duckdb.IOException as error:
                raise ColdstartError(f"cannot build {table.name}: {error}") from None
            self.storage.put(key, path)
        return int(n_rows)

    @contextmanager
    def _cursor(self, inputs: Mapping[str, Files]) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._attaching:
            for name in inputs.keys() - self._attached:
                sql.attach(self._connection, name, self.storage.local_paths(inputs[name]))
                self._attached.add(name)
            cursor = sql.cursor(self._connection)
        with cursor:
            yield cursor

    def _from_day(
        self, cursor: duckdb.DuckDBPyConnection, step: Sql, table: Table, day: datetime, last: Files
    ) -> str:
        """A query for the last build's rows before the day, and the step's own from then on."""
        start, schema = f"{sql.literal(day.isoformat())}::timestamptz", f"recent_{table.short_name}"
        cursor.execute(f"create schema {schema}")
        text = step.text
        for name in step.inputs:
            recent = f"{schema}.{name.partition('.')[2]}"
            cursor.execute(f'create view {recent} as from {name} where "{step.by_day[name]}" >= {start}')
            text = re.sub(rf"\b{re.escape(name)}\b", recent, text)
        sql.attach(cursor, f"{schema}.last_build", self.storage.local_paths(last))
        earlier = f'from {schema}.last_build where coalesce("{step.by_day[table.name]}" < {start}, true)'
        return f"({earlier}) union all by name ({sql.conformed(table, text, is_simulated=self.is_simulated)})"

    def _compute(self, step: Derive, files: Mapping[str, Files], changes: Changes | None) -> Frames:
        tables = catalog.steps()[step]
        inputs = {name: scan(self.storage, keys) for name, keys in files.items()}
        parts = {table.name: [conform(table, None, is_simulated=self.is_simulated)] for table in tables}
        if step.by and changes:
            is_changed = _is_among(step.by, changes.groups(step.by))
            inputs = {name: frame.filter(is_changed) for name, frame in inputs.items()}
            for name, own in parts.items():
                own.append(scan(self.storage, changes.last_files(name)).filter(~is_changed).collect())
        for computed in _in_batches(step, inputs, step.by, self.crew) if step.by else [step.compute(inputs)]:
            for table in tables:
                parts[table.name].append(
                    conform(table, computed.get(table.name), is_simulated=self.is_simulated)
                )
        frames = {}
        for table in tables:
            frame, order = pl.concat(parts.pop(table.name)), table.key or step.by
            frames[table.name] = frame.sort(order, nulls_last=True, maintain_order=True) if order else frame
        return frames


def has_no_rows(step: Derive | Sql, inputs: Mapping[str, Files]) -> bool:
    """Known without running the step. On little data, planning a query is nearly all of its cost."""
    if any(table.has_defaults for table in catalog.steps()[step]):
        return False
    needed = [step.needs] if isinstance(step, Sql) and step.needs else step.inputs
    return all(catalog.tables()[name].has_defaults or not any(inputs[name].values()) for name in needed)


def _in_batches(step: Derive, inputs: LazyFrames, by: str, crew: Crew) -> Iterator[Frames]:
    sizes = pl.concat(frame.select(by) for frame in inputs.values()).group_by(by).len().sort(by).collect()
    n_rows = int(sizes["len"].sum())
    is_large = n_rows >= LARGE_ROWS
    n_members = crew.size if is_large else 1
    n_batches = n_members * math.ceil(n_rows / BATCH_ROWS / n_members)
    if n_batches <= 1:
        return map(step.compute, [inputs] if n_rows else [])
    numbered = sizes.with_columns(batch=(pl.col("len").cast(pl.Int64).cum_sum() - 1) * n_batches // n_rows)
    batches = [
        {name: frame.filter(_is_among(by, batch[by])) for name, frame in inputs.items()}
        for batch in numbered.partition_by("batch")
    ]
    return crew.map(step.compute, batches, is_large=is_large)


def _is_among(by: str, groups: pl.Series) -> pl.Expr:
    return pl.col(by).is_in(groups.implode(), nulls_equal=True)
