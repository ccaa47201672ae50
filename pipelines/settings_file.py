"""Finds the settings file. It imports little, since `explain` must start quickly."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bronze.errors import MisuseError

if TYPE_CHECKING:
    from silver.logs.own_markers import OwnMarker

SETTINGS_FILE = "coldstart.toml"
DEFAULT_LAKE = "lake"


def settings_file() -> Path | None:
    if named := os.environ.get("COLDSTART_SETTINGS"):
        if not Path(named).is_file():
            raise MisuseError(f"COLDSTART_SETTINGS names {named}, which is not a file")
        return Path(named).absolute()
    return Path(SETTINGS_FILE).absolute() if Path(SETTINGS_FILE).is_file() else None


def likely_lake(lake: str | None = None) -> str:
    """Where the lake is, even with a settings file that cannot be read at all."""
    with suppress(MisuseError):
        if settings_file():
            from pipelines.settings import read_whereabouts

            return read_whereabouts(lake).lake
    return lake_without_file(lake)


def lake_without_file(lake: str | None) -> str:
    return lake or os.environ.get("COLDSTART_LAKE") or DEFAULT_LAKE


def read_markers() -> tuple["OwnMarker", ...]:
    """Only `[[markers]]`, so that a mistake in another setting does not keep a log from being read."""
    file = settings_file()
    # UTF-16 puts a zero byte beside each letter.
    if not file or b"marker" not in file.read_bytes().replace(b"\0", b""):
        return ()
    from pipelines.marker_settings import OnlyMarkers
    from pipelines.toml_file import read_toml
    from silver.logs.own_markers import markers_from

    return markers_from(rule.model_dump() for rule in read_toml(file, OnlyMarkers).markers)
