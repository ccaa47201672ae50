"""Running the steps that make tables from tables.

A step's files are named by its code and by its inputs' content. So where a step gives the same rows as
last time, the steps after it have nothing to do.
"""

import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import duckdb
import polars as pl

from bronze.storage import Storage
from pipelines.lake import catalog
from pipelines.lake.changes import Changes
from pipelines.lake.checksums import Checker
from pipelines.lake.crew import Crew
from pipelines.lake.increments import Increments
from pipelines.lake.manifest import Files, Manifest, with_rows
from pipelines.lake.parquet import (
    conform,
    content_digest,
    count_rows,
    file_key,
    reuse,
    write_empty,
    write_frame,
)
from pipelines.lake.partitions import Partitions, copy_to
from pipelines.lake.regrouping import Regrouping, is_among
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
    # For each table that has been run, digests of its content, and of its code and inputs.
    digests: dict[str, str] = field(default_factory=dict, init=False)
    made_from: dict[str, str] = field(default_factory=dict, init=False)
    _attached: set[str] = field(default_factory=set, init=False)
    _attaching: threading.Lock = field(default_factory=threading.Lock, init=False)

    def __post_init__(self) -> None:
        self.partitions = Partitions(self.storage, self.previous, self.checker)
        self._increments = Increments(self.partitions, self.is_simulated)

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        return sql.connect(catalog.macro_files(), has_one_thread=self.is_small)

    def run(self, step: Derive | Sql, built: Mapping[str, Files]) -> dict[str, Files]:
        """The files of the step's tables, written unless they exist."""
        tables, previous = catalog.steps()[step], self.previous
        names = [table.name for table in tables]
        inputs = {name: with_rows(built[name]) for name in step.inputs}
        contents = (self.digests.get(name) or " ".join(files) for name, files in inputs.items())
        made_from = catalog.digest([catalog.step_version(step), str(self.is_simulated), *contents])
        self.made_from |= dict.fromkeys(names, made_from)
        if previous and all(n in previous.tables and previous.made_from.get(n) == made_from for n in names):
            self.digests |= {name: previous.digests[name] for name in names}
            return {name: previous.tables[name] for name in names}
        keys = {table.name: file_key(table, made_from) for table in tables}
        if reuse(self.storage, keys.values()):
            made = {name: {key: count_rows(self.storage, key)} for name, key in keys.items()}
        elif has_no_rows(step, inputs):
            made = {t.name: {keys[t.name]: write_empty(self.storage, keys[t.name], t)} for t in tables}
        elif isinstance(step, Sql):
            made = {names[0]: self._query(step, keys[names[0]], built, self._changes(step, built))}
        elif (changes := self._changes(step, built)) and (longer := self._extended(step, inputs, changes)):
            made = {names[0]: longer}
        elif changes and (groups := Regrouping(self.partitions, step, inputs, changes)).is_enough():
            made = self._regrouped(groups, keys)
        else:
            frames = self._compute(step, self._inputs(step, inputs))
            made = {t.name: self._write(t, keys[t.name], frames.pop(t.name)) for t in tables}
        for name, files in made.items():
            # A partition's name tells its content.
            is_whole = keys[name] in files
            self.digests[name] = (
                content_digest(self.storage, keys[name]) if is_whole else catalog.digest(files)
            )
        return made

    def _changes(self, step: Derive | Sql, built: Mapping[str, Files]) -> Changes | None:
        if not (changes := Changes.since(self.previous, self.storage, step, built)):
            return None
        last = changes.previous.digests
        return changes.without([n for n in step.inputs if n in last and last[n] == self.digests.get(n)])

    def _cursor(self) -> duckdb.DuckDBPyConnection:
        with self._attaching:
            return sql.cursor(self._connection)

    def _query(self, step: Sql, key: str, built: Mapping[str, Files], changes: Changes | None) -> Files:
        [table] = catalog.steps()[step]
        with self._cursor() as cursor:
            if changes and (patched := self._patched(cursor, step, built, changes)):
                return patched
            self._attach(step.inputs, built)
            for name in step.by_day.keys() & step.inputs:
                self.partitions.ranges(cursor, built[name], step.by_day[name])
            rows = sql.typed(table, step.text, is_simulated=self.is_simulated)
            if table.partition_by:
                # A relation is planned twice, which on little data costs more than a copy of its rows.
                if all(sum(built[name].values()) < LARGE_ROWS for name in step.inputs):
                    cursor.execute(f"create temp table fresh as {rows}")
                    rows = "from fresh"
                return self.partitions.write_query(cursor, table, rows)
            with self.storage.staged() as path:
                n_rows = copy_to(cursor, table, f"{rows} {sql.key_order(table)}", path)
                self.storage.put(key, path)
        return {key: n_rows}

    def _patched(
        self, cursor: duckdb.DuckDBPyConnection, step: Sql, built: Mapping[str, Files], changes: Changes
    ) -> Files | None:
        [table] = catalog.steps()[step]
        files = {**built, table.name: changes.last_files(table.name)}
        selections = None
        if step.by_day:
            selections = self._increments.from_first_day(cursor, step, files, changes)
        # From single partitions, a table is made again sooner than its changes are found.
        elif any(len(files[name]) > 1 for name in step.by_group):
            self._attach(step.inputs, built)
            selections = self._increments.of_changed_groups(cursor, table, step, files, changes)
        return self._increments.patch(cursor, table, step, files, selections) if selections else None

    def _attach(self, names: Iterable[str], built: Mapping[str, Files]) -> None:
        with self._attaching:
            for name in set(names) - self._attached:
                sql.attach(self._connection, name, self.partitions.paths(with_rows(built[name])))
                self._attached.add(name)

    def _scan(self, name: str, files: Files, *, is_ordered: bool = True) -> pl.LazyFrame:
        return self.partitions.scan(catalog.tables()[name], files, is_ordered=is_ordered)

    def _inputs(self, step: Derive, files: Mapping[str, Files]) -> LazyFrames:
        return {
            name: self._scan(name, own, is_ordered=name not in step.unordered) for name, own in files.items()
        }

    def _extended(self, step: Derive, files: Mapping[str, Files], changes: Changes) -> Files | None:
        """The last build's partitions with the rows that new input gives, if it leaves the others be."""
        table, source = catalog.steps()[step][0], step.inputs[0]
        last = changes.last_files(table.name)
        if not step.are_apart or changes.files.keys() != {source} or len(last) == 1:
            return None
        earlier = self._scan(source, with_rows(changes.last_files(source)), is_ordered=False)
        self.partitions.check(changes.files[source])
        gained = changes.gained(source)
        if gained is None or not step.are_apart(gained, earlier):
            return None
        computed = step.compute({**self._inputs(step, files), source: gained.lazy()})
        fresh = conform(table, computed.get(table.name), is_simulated=self.is_simulated)
        keys = self._scan(table.name, last, is_ordered=False).select(table.key)
        if keys.join(fresh.lazy(), table.key, "semi").collect().height:
            return None
        return self.partitions.extend(table, last, fresh)

    def _regrouped(self, groups: Regrouping, keys: Mapping[str, str]) -> dict[str, Files]:
        frames = self._compute(groups.step, groups.inputs())
        return {
            table.name: groups.patch(table, frames.pop(table.name))
            if table.partition_by
            else self._write(table, keys[table.name], pl.concat([groups.kept(table), frames.pop(table.name)]))
            for table in catalog.steps()[groups.step]
        }

    def _compute(self, step: Derive, inputs: LazyFrames) -> dict[str, pl.DataFrame]:
        tables = catalog.steps()[step]
        parts = {table.name: [conform(table, None, is_simulated=self.is_simulated)] for table in tables}
        for computed in _in_batches(step, inputs, step.by, self.crew) if step.by else [step.compute(inputs)]:
            for table in tables:
                parts[table.name].append(
                    conform(table, computed.get(table.name), is_simulated=self.is_simulated)
                )
        return {table.name: pl.concat(parts.pop(table.name)) for table in tables}

    def _write(self, table: Table, key: str, frame: pl.DataFrame) -> Files:
        if table.partition_by:
            return self.partitions.write_frame(table, frame)
        if order := table.key or getattr(table.step, "by", None):
            frame = frame.sort(order, nulls_last=True, maintain_order=True)
        return {key: write_frame(self.storage, key, frame)}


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
        {name: frame.filter(is_among(by, batch[by])) for name, frame in inputs.items()}
        for batch in numbered.partition_by("batch")
    ]
    return crew.map(step.compute, batches, is_large=is_large)
