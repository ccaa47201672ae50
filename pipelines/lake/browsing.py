"""Looks up a lake's tables by name, lists them, and says whether they are current."""

from collections.abc import Iterable

import polars as pl

from bronze.errors import MisuseError
from bronze.lake import Lake
from pipelines.lake.catalog import code_version, tables, tables_by_subject
from pipelines.lake.manifest import Manifest, read_manifest
from pipelines.lake.reader import Snapshot, read_consistently
from pipelines.spelling import suggestion
from silver.contract import INSTANT, Subject, Table


def state_notes(lake: Lake) -> list[str]:
    """What a reader of the tables must know: that they are simulated, or out of date."""
    notes = []
    if manifest := read_manifest(lake.storage):
        if manifest.is_simulated:
            notes.append("SIMULATED: this lake holds the emulator's data, not measurements of Runpod.")
        if stale := staleness(lake, manifest):
            notes.append(stale)
    return notes


def staleness(lake: Lake, manifest: Manifest) -> str | None:
    if manifest.code_version != code_version():
        return "Another version of coldstart built these tables: run `coldstart build`."
    if manifest.ledger_length != len(lake.ledger):
        return "More has been landed since these tables were built: run `coldstart build`."
    return None


def find_table(name: str) -> Table:
    """With or without its layer. Gold wins a name that both layers have."""
    for candidate in (name.lower(), f"gold.{name.lower()}", f"silver.{name.lower()}"):
        if candidate in tables():
            return tables()[candidate]
    names: Iterable[str] = tables() if "." in name else (table.short_name for table in tables().values())
    raise MisuseError(f"there is no table '{name}'; {suggestion(name, sorted(names))}")


def list_tables(lake: Lake) -> pl.DataFrame:
    manifest = read_consistently(lake, lambda snapshot: snapshot.manifest)
    listing = [
        (table.name, manifest.n_rows(table.name), table.grain, subject.word)
        for subject, members in tables_by_subject().items()
        for table in members
        if table.name in manifest.tables
    ]
    return pl.DataFrame(listing, ["table", "n_rows", "one_row_per", "subject"], orient="row")


def list_columns(table: str) -> pl.DataFrame:
    columns = [(c.name, c.type.value, c.unit, c.meaning) for c in find_table(table).stored_columns]
    schema = dict.fromkeys(["column", "type", "unit", "meaning"], pl.String)
    return pl.DataFrame(columns, schema, orient="row")


def telling_rows(snapshot: Snapshot, table: Table, limit: int) -> pl.DataFrame:
    """The rows to preview: a pool's and not its cards', and the worst first, or else the newest."""
    instants = [f'"{column.name}" desc' for column in table.columns if column.type is INSTANT]
    order = [table.worst_first] if table.worst_first else instants[:1]
    if not order or table.listed_under is Subject.INTERMEDIATE:
        # Some of these are far too long to sort for a preview.
        return snapshot.scan(table.name).head(limit).collect()
    pools_first = ["scope = 'pool' desc"] if "scope" in table.key else []
    ties = [f'"{name}"' for name in table.key]
    return snapshot.query(f"from {table.name} order by {', '.join(pools_first + order + ties)} limit {limit}")


def read_table(lake: Lake, table: str, limit: int | None = None) -> tuple[pl.DataFrame, int]:
    """The first rows, and how many there are in all."""
    name = find_table(table).name
    return read_consistently(
        lake, lambda snapshot: (snapshot.scan(name).slice(0, limit).collect(), snapshot.manifest.n_rows(name))
    )
