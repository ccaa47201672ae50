"""What every command that reads tables does first."""

from collections.abc import Iterable

from bronze.errors import MisuseError
from bronze.lake import Lake
from pipelines.cli.terminal import say
from pipelines.lake.catalog import code_version, tables
from pipelines.lake.manifest import read_manifest
from pipelines.toml_file import suggestion
from silver.contract import Table


def say_lake_state(lake: Lake) -> None:
    if manifest := read_manifest(lake.storage):
        if manifest.is_simulated:
            say("SIMULATED: this lake holds the emulator's data, not measurements of Runpod.")
        if manifest.ledger_length != len(lake.ledger):
            say("More has been landed since these tables were built: run `coldstart build`.")
        elif manifest.code_version != code_version():
            say("Another version of coldstart built these tables: run `coldstart build`.")


def find_table(name: str) -> Table:
    """With or without its layer. Gold wins a name that both layers have."""
    for candidate in (name.lower(), f"gold.{name.lower()}", f"silver.{name.lower()}"):
        if candidate in tables():
            return tables()[candidate]
    names: Iterable[str] = tables() if "." in name else (table.short_name for table in tables().values())
    raise MisuseError(f"there is no table '{name}'; {suggestion(name, sorted(names))}")
