"""Runs a build with a progress line, and prints its warnings."""

from typing import TYPE_CHECKING

from bronze.lake import Lake
from pipelines.bulk_work import bulk_work
from pipelines.cli.progress import ProgressLine
from pipelines.cli.terminal import say_all
from pipelines.lake.build_result import BuildResult, build_and_summarise, is_built_by_another_version
from pipelines.lake.manifest import Manifest
from pipelines.lake.reader import read_consistently

if TYPE_CHECKING:
    from pipelines.settings import Settings


def build_aloud(lake: Lake, settings: "Settings | None") -> BuildResult:
    with bulk_work(), ProgressLine() as progress:
        built = build_and_summarise(lake, settings, progress)
    say_all(built.warnings)
    return built


def open_upgraded(settings: "Settings") -> Lake:
    """Another version's tables lack columns that this one reads, so they are built again first."""
    lake = Lake.at(settings.lake)
    if is_built_by_another_version(lake):
        build_aloud(lake, settings)
    return lake


def build_with_progress(lake: Lake, settings: "Settings") -> Manifest:
    """The released form of `build_aloud`."""
    build_aloud(lake, settings)
    return read_consistently(lake, lambda snapshot: snapshot.manifest)
