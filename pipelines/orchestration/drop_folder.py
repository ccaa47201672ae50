"""The drop folder: a sensor that notices new files in it, and a job that imports them."""

import json
from contextlib import suppress
from pathlib import Path

import dagster as dg

from bronze.errors import MisuseError
from pipelines.bulk_work import bulk_work
from pipelines.importing.folders import Found, files_under
from pipelines.importing.instructions import checked_instructions
from pipelines.importing.landing import import_files
from pipelines.importing.outcomes import Verdict
from pipelines.importing.result import ImportResult
from pipelines.lake.catalog import digest
from pipelines.orchestration.resources import LakeResource, plain_failures
from pipelines.settings import DropFolder

# What copying and downloading programs call a file until it is whole.
UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")


class DroppedFiles(dg.Config):
    # None for all that the folder holds.
    paths: list[str] | None = None


@dg.op
def import_files_dropped(context: dg.OpExecutionContext, config: DroppedFiles, lake: LakeResource) -> None:
    """A refused file fails the run, once the others are landed."""
    with plain_failures(), bulk_work():
        settings = lake.settings()
        if not (folder := settings.drop_folder_path()):
            raise MisuseError("coldstart.toml has no [drop_folder]")
        options = settings.drop_folder.model_dump(exclude={"path"})
        mapping = [f"{field}={column}" for field, column in options.pop("map").items()]
        instructions = checked_instructions((), mapping, kind=None, **options)
        wanted = set(config.paths or ())
        files = [file for file in _files_in(folder) if not wanted or file.path in wanted]
        result = ImportResult(list(import_files(lake.open(), files, instructions)), [])
    if result.counts[Verdict.REFUSED]:
        raise dg.Failure(repr(result), allow_retries=False)
    context.log.info(repr(result))


@dg.job(name="import_drop_folder", description="Import the files in the drop folder.")
def import_job() -> None:
    import_files_dropped()


@dg.sensor(
    job=import_job,
    minimum_interval_seconds=30,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Spends nothing. Imports each new or changed file of the drop folder.",
)
def import_dropped_files(context: dg.SensorEvaluationContext, lake: LakeResource) -> dg.SensorResult:
    """Imports each new or changed file, once it has stayed the same from one look to the next."""
    settings = lake.settings()
    if not (folder := settings.drop_folder_path()):
        return dg.SensorResult(skip_reason="coldstart.toml has no [drop_folder].")
    # For each version of a file that was there last time, whether it has been handed to a run.
    seen: dict[str, bool] = json.loads(context.cursor or "{}")
    with plain_failures():
        versions = _versions(folder, settings.drop_folder)
    settled = [path for version, path in versions.items() if seen.get(version) is False]
    cursor = json.dumps({version: version in seen for version in versions})
    if not settled:
        return dg.SensorResult(skip_reason=f"No file in {folder} is new and at rest.", cursor=cursor)
    config = dg.RunConfig(ops={import_files_dropped.name: DroppedFiles(paths=settled)})
    return dg.SensorResult([dg.RunRequest(run_config=config)], cursor=cursor)


def _versions(folder: Path, options: DropFolder) -> dict[str, str]:
    """The options are part of a file's version, so that mending them tries a refused file again."""
    versions, stated = {}, options.model_dump_json()
    for file in _files_in(folder):
        with suppress(FileNotFoundError):
            changed_at = Path(file.path).stat().st_mtime_ns
            versions[digest([stated, ascii(file.path), f"{file.n_bytes} {changed_at}"])] = file.path
    return versions


def _files_in(folder: Path) -> list[Found]:
    if not folder.is_dir():
        raise MisuseError(f"drop_folder.path: {folder} is not a folder")
    return [file for file in files_under([str(folder)]) if not file.path.lower().endswith(UNFINISHED)]
