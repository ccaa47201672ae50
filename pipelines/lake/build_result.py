"""Runs a build, and summarises it for the user."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bronze.lake import Lake
from pipelines.lake.build import Progress, silently
from pipelines.lake.catalog import code_version
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import read_consistently
from pipelines.lake.refresh import refresh, warnings
from pipelines.safe_text import safe_text

if TYPE_CHECKING:
    from pipelines.settings import Settings


@dataclass(frozen=True)
class BuildResult:
    n_tables: int
    # Boots seen in logs.
    n_boots: int
    n_requests: int
    is_simulated: bool
    # What needs attention, such as rows that were set aside.
    warnings: list[str]


def build_and_summarise(
    lake: Lake, settings: "Settings | None", progress: Progress = silently
) -> BuildResult:
    damaged: list[str] = []
    manifest = refresh(lake, settings, progress, damaged.append)
    found = [f"{key} was damaged, and has been replaced." for key in damaged]
    found += read_consistently(lake, warnings)
    if not manifest.ledger_length:
        location = lake.storage.location
        found.append(f"The lake at {location} is empty: fill it with `coldstart import` or `coldstart poll`.")
    n_boots, n_requests = (manifest.n_rows(f"silver.{name}") for name in ("boots", "requests"))
    return BuildResult(
        len(manifest.tables), n_boots, n_requests, manifest.is_simulated, [*map(safe_text, found)]
    )


def is_built_by_this_version(lake: Lake) -> bool:
    manifest = read_manifest(lake.storage)
    return manifest is not None and manifest.code_version == code_version()


def is_built_by_another_version(lake: Lake) -> bool:
    manifest = read_manifest(lake.storage)
    return manifest is not None and manifest.code_version != code_version()
