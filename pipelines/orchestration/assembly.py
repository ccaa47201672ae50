"""All assets, jobs, schedules and sensors for one lake."""

from importlib.util import find_spec

import dagster as dg

from bronze.lake import Lake
from pipelines.orchestration import automation, bronze_assets
from pipelines.orchestration.resources import Account, LakeResource
from pipelines.orchestration.table_assets import table_assets
from pipelines.settings import Settings


def definitions(settings: Settings, account: Account | None = None) -> dg.Definitions:
    return dg.Definitions(
        assets=[bronze_assets.files, bronze_assets.poll, bronze_assets.watch, table_assets([])],
        jobs=[automation.poll_job, automation.watch_job, automation.refresh_job, *_cluster_jobs(settings)],
        schedules=[automation.poll_every_five_minutes],
        sensors=[automation.keep_watching, automation.refresh_on_new_data],
        resources={
            "lake": LakeResource(location=Lake.at(settings.lake).storage.location),
            "account": account or Account(),
        },
        # A process for each step would import Dagster and Polars again each time.
        executor=dg.in_process_executor,
    )


def _cluster_jobs(settings: Settings) -> list[dg.JobDefinition]:
    if find_spec("dagster_dask") is None:
        return []
    from pipelines.orchestration.reparse import reparse_job

    return [reparse_job(settings.dask)]
