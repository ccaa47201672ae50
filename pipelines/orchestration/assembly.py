"""All assets, jobs, schedules and sensors for one lake."""

from importlib.util import find_spec

import dagster as dg

from bronze.lake import Lake
from pipelines.orchestration import alerts, automation, bronze_assets, drop_folder
from pipelines.orchestration.campaign_assets import campaign_definitions
from pipelines.orchestration.resources import LakeResource, Runpod
from pipelines.orchestration.table_assets import table_assets
from pipelines.settings import Settings


def definitions(settings: Settings, runpod: Runpod | None = None) -> dg.Definitions:
    campaigns = [campaign_definitions(file) for file in settings.campaign_files()]
    dropping = [drop_folder.import_dropped_files] if settings.drop_folder.path else []
    return dg.Definitions(
        assets=[
            bronze_assets.files,
            bronze_assets.poll,
            bronze_assets.watch,
            alerts.alerts,
            *(campaign.asset for campaign in campaigns),
            table_assets([campaign.asset.key for campaign in campaigns]),
        ],
        jobs=[automation.poll_job, automation.watch_job, automation.refresh_job, alerts.check_job],
        schedules=[
            automation.poll_every_five_minutes,
            alerts.check_every_ten_minutes,
            *(c.schedule for c in campaigns if c.schedule),
        ],
        sensors=[automation.keep_watching, automation.refresh_on_new_data, *dropping],
        resources={
            "lake": LakeResource(location=Lake.at(settings.lake).storage.location),
            "runpod": runpod or Runpod(),
        },
        # A process for each step would import Dagster and Polars again each time.
        executor=dg.in_process_executor,
    )


def with_cluster_jobs(defs: dg.Definitions, settings: Settings) -> dg.Definitions:
    """Apart, because Dask is an extra and is slow to import."""
    if find_spec("dagster_dask") is None:
        return defs
    from pipelines.orchestration.reparse import reparse_job

    return dg.Definitions.merge(defs, dg.Definitions(jobs=[reparse_job(settings.dask)]))
