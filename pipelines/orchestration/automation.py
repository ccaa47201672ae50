"""Jobs, and the schedules and sensors that start them. Whatever calls Runpod is stopped until started."""

import json
import time
from itertools import takewhile
from typing import Any

import dagster as dg

from bronze.storage import LockHeldError
from pipelines.campaign.journal import campaign_origin
from pipelines.lake import catalog
from pipelines.orchestration.bronze_assets import FILES, POLL, POLLED_KINDS, WATCH
from pipelines.orchestration.resources import LakeResource

# The watcher and campaigns land every minute or so, and each refresh adds to Dagster's storage.
REFRESH_AFTER_POLLS_S = 600
# Each holds every chart.
REFRESHES_KEPT = 20
# A run that was killed keeps its status for ever, so an old one is not waited for.
LONGEST_RUN_S = 1800
LONGEST_START_S = 120

DERIVED = dg.AssetSelection.groups("silver", "gold", "dashboards")


def asset_job(name: str, selection: dg.AssetSelection, description: str) -> Any:
    """The UI has every event of a run. The terminal gets only warnings, not some 600 lines a refresh."""
    config = {"loggers": {"console": {"config": {"log_level": "WARNING"}}}}
    return dg.define_asset_job(name, selection, description=description, config=config)


poll_job = asset_job("poll", dg.AssetSelection.assets(POLL), "Land the account's state and logs once.")
watch_job = asset_job("watch", dg.AssetSelection.assets(WATCH), "Follow the account for a day.")
refresh_job = asset_job("refresh", DERIVED, "Bring every table and the report up to date.")


@dg.schedule(job=poll_job, cron_schedule="*/5 * * * *", execution_timezone="UTC")
def poll_every_five_minutes(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Polls the account. Most containers are gone within five minutes: `keep_watching` catches their logs."""
    if is_running(context.instance, poll_job.name, LONGEST_RUN_S):
        return dg.SkipReason("The last poll is still running.")
    return dg.RunRequest()


@dg.sensor(job=watch_job, minimum_interval_seconds=15)
def keep_watching(context: dg.SensorEvaluationContext, lake: LakeResource) -> dg.RunRequest | dg.SkipReason:
    """Starts the watcher, and starts it again when it ends or dies."""
    try:
        with lake.open().storage.lock("watch", wait_s=0):
            pass
    except LockHeldError:
        return dg.SkipReason("A watcher is running.")
    if is_running(context.instance, watch_job.name, LONGEST_START_S):
        return dg.SkipReason("A watcher is starting.")
    return dg.RunRequest()


@dg.sensor(job=refresh_job, minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def refresh_on_new_data(
    context: dg.SensorEvaluationContext, lake: LakeResource
) -> dg.SensorResult | dg.SkipReason:
    """Refreshes the tables and the report when anything is landed, or the rules change."""
    ledger = lake.open().ledger
    last = json.loads(context.cursor or '{"length": -1, "version": "", "at": 0}')
    version = catalog.digest([catalog.code_version(), json.dumps(lake.settings().affecting_results())])
    now = {"length": len(ledger), "version": version, "at": time.time()}
    if (now["length"], version) == (last["length"], last["version"]):
        return dg.SkipReason("Nothing new has been landed.")
    if is_running(context.instance, refresh_job.name, LONGEST_RUN_S):
        return dg.SkipReason("A refresh is running.")
    new = takewhile(lambda entry: entry.number >= last["length"], ledger.newest_first())
    has_files = any(
        seen.kind not in POLLED_KINDS and not seen.origin.startswith(campaign_origin(""))
        for entry in new
        for seen in entry.observations
    )
    if not has_files and version == last["version"] and now["at"] - last["at"] < REFRESH_AFTER_POLLS_S:
        return dg.SkipReason("Only polls and probes have been landed since a refresh under ten minutes ago.")
    _delete_old_refreshes(context)
    return dg.SensorResult(
        run_requests=[dg.RunRequest()],
        cursor=json.dumps(now),
        asset_events=[dg.AssetMaterialization(FILES)] if has_files else [],
    )


def _delete_old_refreshes(context: dg.SensorEvaluationContext) -> None:
    """Only this sensor's own successful runs, which later ones have superseded."""
    own = dg.RunsFilter(
        tags={"dagster/sensor_name": refresh_on_new_data.name}, statuses=[dg.DagsterRunStatus.SUCCESS]
    )
    for run_id in context.instance.get_run_ids(own)[REFRESHES_KEPT:]:
        context.instance.delete_run(run_id)


def is_running(instance: dg.DagsterInstance, job_name: str, within_s: float) -> bool:
    statuses = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    records = instance.get_run_records(dg.RunsFilter(job_name=job_name, statuses=statuses), limit=1)
    return any(time.time() - record.update_timestamp.timestamp() < within_s for record in records)
