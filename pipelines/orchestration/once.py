"""Running jobs in this process, recorded where `coldstart ui` will show them."""

from collections.abc import Sequence
from pathlib import Path

import dagster as dg

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.runpod.watcher import Watched
from pipelines.orchestration.assembly import definitions
from pipelines.orchestration.bronze_assets import FILES, WATCH, watch_metadata
from pipelines.orchestration.campaign_files import read_outlines
from pipelines.orchestration.instance import instance_home
from pipelines.orchestration.resources import Runpod
from pipelines.orchestration.slots import CHECK, Figures, campaign_key
from pipelines.settings import Settings

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_jobs(lake: Lake, names: Sequence[str], runpod: Runpod) -> list[str]:
    """Returns the checks that failed."""
    defs, failed = definitions(Settings(lake=lake.storage.location, campaigns=()), runpod), []
    with dg.DagsterInstance.from_config(str(instance_home(lake))) as instance:
        for name in names:
            result = defs.resolve_job_def(name).execute_in_process(
                QUIET, instance=instance, raise_on_error=False
            )
            for event in result.get_step_failure_events():
                error = event.step_failure_data.error
                cause = (error.cause or error).message.strip() if error else ""
                raise ColdstartError(f"the {name} job failed: {cause}")
            checks = result.get_asset_check_evaluations()
            failed += [f"{'.'.join(c.asset_key.path)}: {c.check_name}" for c in checks if not c.passed]
    return failed


def record_history(lake: Lake, campaign_file: Path, watches: Sequence[Watched]) -> None:
    """Tells Dagster of a campaign, watches and files that were landed outside it."""
    [outline] = read_outlines([campaign_file])
    key, figures = campaign_key(outline), Figures(outline.load(), lake)
    is_simulated = bool(lake.ledger.is_simulated())
    events: list[dg.AssetMaterialization | dg.AssetCheckEvaluation] = [
        *(
            dg.AssetMaterialization(key, partition=slot, metadata=figures.metadata(slot))
            for slot in figures.slots
        ),
        dg.AssetCheckEvaluation(key, CHECK, **figures.check()),
        *(dg.AssetMaterialization(WATCH, metadata=watch_metadata(each, is_simulated)) for each in watches),
        dg.AssetMaterialization(FILES),
    ]
    with dg.DagsterInstance.from_config(str(instance_home(lake))) as instance:
        for event in events:
            instance.report_runless_asset_event(event)
