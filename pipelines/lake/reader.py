"""Reading the last finished build, never part of one and part of another."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import duckdb
import polars as pl

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.redaction.frames import Frame, redact_frame
from pipelines.lake import catalog
from pipelines.lake.checksums import Checker, DamagedFilesError, remedy_for, stored_stamps
from pipelines.lake.manifest import Files, Manifest, read_manifest
from pipelines.lake.parquet import READ_ERRORS, in_key_order, is_readable, scan
from silver import sql
from silver.imports.kept_labels import KEPT_LABELS, labels_in

T = TypeVar("T")
# Faults of a query's text, which say nothing about the files.
_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)


class NotBuiltError(ColdstartError):
    pass


class DamagedTableError(ColdstartError):
    pass


class QueryError(ColdstartError):
    pass


@dataclass(frozen=True)
class Snapshot:
    lake: Lake
    manifest: Manifest
    _attached: set[str] = field(default_factory=set, init=False, repr=False)

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        return sql.connect()

    @cached_property
    def _connection_with_macros(self) -> duckdb.DuckDBPyConnection:
        """The same one. Defining them takes longer than most queries do."""
        sql.define_macros(self._connection, catalog.macro_files())
        return self._connection

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self.lake.storage, self.manifest.checksums)

    def _files(self, name: str) -> Files:
        """Checked first, since a damaged Parquet file can give wrong values and no error."""
        self._checker.require(self.manifest.tables[name])
        return self.manifest.tables[name]

    def _redacted(self, rows: Frame) -> Frame:
        """Tables that another version built may hold what today's rules remove."""
        return rows if self.manifest.code_version == catalog.code_version() else redact_frame(rows)

    def scan(self, name: str) -> pl.LazyFrame:
        if name not in self.manifest.tables:
            raise NotBuiltError(f"{name} is newer than this lake's last build: run `coldstart build`")
        files = self._files(name)
        rows = scan(self.lake.storage, files)
        # In this order, since loading the catalog takes a third of a second.
        if len(files) > 1 and name in self.manifest.made_from and name in catalog.tables():
            rows = in_key_order(rows, catalog.tables()[name], files)
        return self._redacted(rows)

    def table(self, name: str) -> pl.DataFrame:
        return self.scan(name).collect()

    def query(self, text: str, *, has_label_columns: bool = False) -> pl.DataFrame:
        # Attaching opens a table's files, so only those that the query may mean are attached.
        lowered = text.lower()
        named = [name for name in self.manifest.tables if name.partition(".")[2] in lowered]
        is_about_the_catalog = "information_schema" in lowered or "duckdb_" in lowered
        for name in self.manifest.tables if is_about_the_catalog or not named else named:
            if name not in self._attached:
                paths = self.lake.storage.local_paths(self._files(name))
                labels = self._label_columns(name) if has_label_columns and name == "silver.requests" else {}
                sql.attach(self._connection, name, paths, labels)
                self._attached.add(name)
        needs_macros = is_about_the_catalog or sql.names_a_macro(text, catalog.macro_files())
        connection = self._connection_with_macros if needs_macros else self._connection
        relation: duckdb.DuckDBPyRelation | None = connection.sql(text)
        return pl.DataFrame() if relation is None else self._redacted(_to_frame(relation))

    def _label_columns(self, name: str) -> dict[str, str]:
        rows = self.scan(name)
        labels = (label for label in labels_in(rows) if label not in rows.collect_schema())
        return {label: f"{KEPT_LABELS} ->> {sql.literal(label)}" for label in labels}


def _to_frame(relation: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Polars takes neither intervals nor repeated names. The Arrow stream spares a dependency on pyarrow."""
    has_intervals = any("INTERVAL" in str(kind) for kind in relation.types)
    if not has_intervals and len(set(relation.columns)) == len(relation.columns):
        return pl.DataFrame(relation)
    names: list[str] = []
    columns = []
    for position, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        names.append(f"{name}_{position}" if name in names else name)
        columns.append(f"#{position}{'::varchar' if 'INTERVAL' in str(kind) else ''} as c{position}")
    frame = pl.DataFrame(relation.select(", ".join(columns)))
    frame.columns = names
    return frame


def read_consistently(lake: Lake, read: Callable[[Snapshot], T]) -> T:
    """Run `read` on one build. If a newer build removes its files meanwhile, start again on that one."""
    manifest = read_manifest(lake.storage)
    while True:
        if manifest is None:
            raise NotBuiltError(_not_built(lake))
        try:
            return read(Snapshot(lake, manifest))
        except (*READ_ERRORS, duckdb.Error, DamagedFilesError) as error:
            failed, manifest = manifest, read_manifest(lake.storage)
            if manifest != failed:
                continue
            if isinstance(error, DamagedFilesError):
                raise _damaged(lake, failed, error.keys[0]) from None
            keys = [key for files in failed.tables.values() for key in files]
            if not stored_stamps(lake.storage).keys() >= set(keys):
                raise NotBuiltError(_not_built(lake)) from None
            # A build by an older version has no checksums.
            for key in () if failed.checksums or isinstance(error, _MISTAKES) else keys:
                if not is_readable(lake.storage, key):
                    raise _damaged(lake, failed, key) from None
            if isinstance(error, duckdb.Error):
                raise QueryError(str(error)) from None
            raise


def query(lake: Lake, text: str) -> pl.DataFrame:
    """A user's query, to which each label kept with `--keep` is a column of silver.requests."""
    return read_consistently(lake, lambda snapshot: snapshot.query(text, has_label_columns=True))


def read_tables(lake: Lake, names: Iterable[str]) -> dict[str, pl.DataFrame]:
    wanted = list(names)
    return read_consistently(lake, lambda snapshot: {name: snapshot.table(name) for name in wanted})


def _damaged(lake: Lake, manifest: Manifest, key: str) -> DamagedTableError:
    remedy = remedy_for(manifest, key, stored_stamps(lake.storage))
    return DamagedTableError(f"{key} in {lake.storage.location} is damaged. Nothing is lost: {remedy}")


def _not_built(lake: Lake) -> str:
    if lake.exists():
        return f"the lake at {lake.storage.location} has no finished tables: run `coldstart build`"
    return f"there is no lake at {lake.storage.location}: name one with --lake, or import or poll first"
