"""Jobs, and the schedules and sensors that start them. Whatever calls Runpod is stopped until started."""

import json
import time
from itertools import takewhile

import dagster as dg

from bronze.storage import LockHeldError
from pipelines.lake import catalog
from pipelines.orchestration.bronze_assets import FILES, POLL, POLLED_KINDS, WATCH
from pipelines.orchestration.resources import LakeResource

# The watcher lands every minute, and each refresh leaves previews and charts in Dagster's storage.
REFRESH_AFTER_POLLS_S = 600
# A run that was killed keeps its status for ever, so an old one is not waited for.
LONGEST_RUN_S = 1800
LONGEST_START_S = 120

DERIVED = dg.AssetSelection.groups("silver", "gold", "dashboards")

poll_job = dg.define_asset_job("poll", [POLL], description="Land the account's state and logs once.")
watch_job = dg.define_asset_job("watch", [WATCH], description="Follow the account for a day.")
refresh_job = dg.define_asset_job(
    "refresh", DERIVED, description="Bring every table and the report up to date."
)


@dg.schedule(job=poll_job, cron_schedule="*/5 * * * *", execution_timezone="UTC")
def poll_every_five_minutes(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Polls the account. Most containers are gone within five minutes: `keep_watching` catches their logs."""
    if _is_running(context.instance, poll_job.name, LONGEST_RUN_S):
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
    if _is_running(context.instance, watch_job.name, LONGEST_START_S):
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
    if _is_running(context.instance, refresh_job.name, LONGEST_RUN_S):
        return dg.SkipReason("A refresh is running.")
    new = takewhile(lambda entry: entry.number >= last["length"], ledger.newest_first())
    has_files = any(seen.kind not in POLLED_KINDS for entry in new for seen in entry.observations)
    if not has_files and version == last["version"] and now["at"] - last["at"] < REFRESH_AFTER_POLLS_S:
        return dg.SkipReason("Only polls have been landed, and the last refresh was under ten minutes ago.")
    return dg.SensorResult(
        run_requests=[dg.RunRequest()],
        cursor=json.dumps(now),
        asset_events=[dg.AssetMaterialization(FILES)] if has_files else [],
    )


def _is_running(instance: dg.DagsterInstance, job_name: str, within_s: float) -> bool:
    statuses = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    records = instance.get_run_records(dg.RunsFilter(job_name=job_name, statuses=statuses), limit=1)
    return any(time.time() - record.update_timestamp.timestamp() < within_s for record in records)
