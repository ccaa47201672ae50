"""Running a build in front of a person."""

from bronze.lake import Lake
from pipelines.cli.progress import ProgressLine
from pipelines.cli.terminal import say
from pipelines.lake.manifest import Manifest
from pipelines.lake.reader import read_consistently
from pipelines.lake.refresh import refresh, warnings
from pipelines.settings import Settings


def build_with_progress(lake: Lake, settings: Settings) -> Manifest:
    with ProgressLine() as progress:
        manifest = refresh(lake, settings, progress)
    for warning in read_consistently(lake, warnings):
        say(warning)
    return manifest
