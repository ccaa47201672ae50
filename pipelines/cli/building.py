"""Running a build in front of a person."""

from bronze.lake import Lake
from pipelines.cli.terminal import say
from pipelines.lake.manifest import Manifest
from pipelines.lake.reader import read_consistently
from pipelines.lake.refresh import refresh, warnings
from pipelines.settings import Settings


def build_with_progress(lake: Lake, settings: Settings) -> Manifest:
    manifest = refresh(lake, settings)
    for warning in read_consistently(lake, warnings):
        say(warning)
    return manifest
