"""All assets, jobs, schedules and sensors for one lake."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import dagster as dg

from bronze.lake import Lake
from pipelines.demo.folder import CAMPAIGN, is_demo_lake
from pipelines.orchestration import alerts, automation, bronze_assets, cluster, drop_folder, spending
from pipelines.orchestration.campaign_assets import definitions_of, shown_campaign
from pipelines.orchestration.campaign_files import Outline, read_outlines
from pipelines.orchestration.reparse import reparse_job
from pipelines.orchestration.resources import LakeResource, Runpod
from pipelines.orchestration.slots import campaign_key
from pipelines.orchestration.table_assets import table_assets
from pipelines.settings import Settings


def definitions(
    settings: Settings, runpod: Runpod | None = None, outlines: Sequence[Outline] | None = None
) -> dg.Definitions:
    runpod, lake = runpod or Runpod(), Lake.at(settings.lake)
    outlines = read_outlines(settings.campaign_files()) if outlines is None else outlines
    campaigns = [definitions_of(outline, runpod) for outline in outlines]
    shown = {campaign.asset.key: campaign.shown for campaign in campaigns}
    if is_demo := is_demo_lake(lake):
        [demo] = read_outlines([CAMPAIGN])
        shown.setdefault(campaign_key(demo), shown_campaign(demo, "The demo ran it on the emulator."))
    poll, tables = bronze_assets.poll, table_assets(list(shown))
    if is_demo:
        # Nothing feeds the demo's lake, so it cannot be late.
        poll, tables = poll.map_asset_specs(_without_freshness), tables.map_asset_specs(_without_freshness)
    for_every_job: dict[str, Any] = {
        "resources": {"lake": LakeResource(location=lake.storage.location), "runpod": runpod},
        # A process for each step would import Dagster and Polars again each time.
        "executor": dg.in_process_executor,
    }

    # Resolved apart, so that the assets that spend stay out of the graph that the UI materialises.
    scheduled = [campaign for campaign in campaigns if campaign.schedule]
    paying = dg.Definitions(
        assets=[tables, *(campaign.asset for campaign in scheduled)],
        jobs=[campaign.job for campaign in scheduled if campaign.job],
        **for_every_job,
    )
    slot_jobs = [paying.resolve_job_def(campaign.asset.key.path[-1]) for campaign in scheduled]

    paying_jobs = [*slot_jobs, *(campaign.spending_job for campaign in campaigns if campaign.spending_job)]
    paying_schedules = [campaign.schedule for campaign in campaigns if campaign.schedule]
    schedule_names = [schedule.name for schedule in paying_schedules]

    dropping = [drop_folder.import_dropped_files] if settings.drop_folder.path else []
    return dg.Definitions(
        assets=[
            bronze_assets.files,
            poll,
            bronze_assets.watch,
            cluster.cluster,
            alerts.alerts,
            spending.spending_asset(schedule_names),
            *(each for members in shown.values() for each in members),
            tables,
        ],
        jobs=[
            automation.poll_job,
            automation.watch_job,
            cluster.watch_job,
            automation.refresh_job,
            alerts.check_job,
            spending.spending_job,
            spending.stopping_job(schedule_names, [job.name for job in paying_jobs]),
            *paying_jobs,
        ],
        schedules=[
            automation.polling_schedule(runpod),
            alerts.check_every_ten_minutes,
            *paying_schedules,
        ],
        sensors=[
            automation.watching_sensor(runpod),
            cluster.keep_watching_kubernetes,
            automation.refresh_on_new_data,
            *dropping,
        ],
        **for_every_job,
    )


def _without_freshness(spec: dg.AssetSpec) -> dg.AssetSpec:
    return spec.replace_attributes(freshness_policy=None)


def with_cluster_jobs(defs: dg.Definitions, settings: Settings) -> dg.Definitions:
    """Apart, because Dask is an extra."""
    if find_spec("dagster_dask") is None:
        return defs
    return dg.Definitions.merge(defs, dg.Definitions(jobs=[reparse_job(settings.dask)]))
