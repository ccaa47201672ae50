"""Jobs, and the schedules and sensors that start them. Whatever calls Runpod is stopped until started."""

import json
import time
from itertools import islice, takewhile
from typing import Any

import dagster as dg

from bronze.kubernetes import capture
from bronze.observation import Kind, Observation
from bronze.storage import LockHeldError
from pipelines.campaign.journal import campaign_origin
from pipelines.lake import catalog
from pipelines.orchestration.bronze_assets import FILES, POLL, POLLED_KINDS, WATCH
from pipelines.orchestration.report_asset import REPORT
from pipelines.orchestration.resources import LakeResource, Runpod
from pipelines.orchestration.runs import MATERIALIZE_JOB, REFRESHED_TAG, SENSOR_TAG
from pipelines.settings import Settings

# The watcher and campaigns land every minute or so, and each refresh adds to Dagster's storage.
REFRESH_AFTER_POLLS_S = 600
# Each holds every chart.
REFRESHES_KEPT = 20
# A run that was killed keeps its status for ever, so an old one is not waited for.
LONGEST_RUN_S = 1800
LONGEST_START_S = 120
# A key that is refused would otherwise fail a watcher at every tick.
WATCH_RETRY_S = 300
# No more of the ledger is read at a tick.
NEWEST_ENTRIES = 1000

DERIVED = dg.AssetSelection.key_prefixes("silver", "gold", "dashboards")
# The UI has every event of a run. The terminal gets only warnings, not some 600 lines a refresh.
QUIET_TERMINAL = {"loggers": {"console": {"config": {"log_level": "WARNING"}}}}


def asset_job(
    name: str, selection: dg.AssetSelection, description: str, tags: dict[str, str] | None = None
) -> Any:
    return dg.define_asset_job(name, selection, description=description, config=QUIET_TERMINAL, tags=tags)


poll_job = asset_job("poll", dg.AssetSelection.assets(POLL), "Land the account's state and logs once.")
watch_job = asset_job("watch", dg.AssetSelection.assets(WATCH), "Follow the account for a day.")
refresh_job = asset_job("refresh", DERIVED, "Bring every table and the report up to date.")


def polling_schedule(runpod: Runpod) -> dg.ScheduleDefinition:
    @dg.schedule(
        job=poll_job,
        cron_schedule="*/5 * * * *",
        execution_timezone="UTC",
        description="Spends nothing. Polls the account, which misses most boots: `keep_watching` gets those.",
    )
    def poll_every_five_minutes(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if reason := runpod.why_unavailable():
            return dg.SkipReason(reason)
        if is_running(context.instance, poll_job.name, LONGEST_RUN_S):
            return dg.SkipReason("The last poll is still running.")
        return dg.RunRequest()

    return poll_every_five_minutes


def watching_sensor(runpod: Runpod) -> dg.SensorDefinition:
    @dg.sensor(
        job=watch_job,
        minimum_interval_seconds=15,
        description="Spends nothing. Keeps the watcher running, which polls and catches each boot's log. "
        "Switching this off stops the watcher.",
    )
    def keep_watching(
        context: dg.SensorEvaluationContext, lake: LakeResource
    ) -> dg.RunRequest | dg.SkipReason:
        if reason := runpod.why_unavailable():
            return dg.SkipReason(reason)
        try:
            with lake.open().storage.lock("watch", wait_s=0):
                pass
        except LockHeldError:
            return dg.SkipReason("A watcher is running.")
        if is_running(context.instance, watch_job.name, LONGEST_START_S):
            return dg.SkipReason("A watcher is starting.")
        if cause := recent_refusal(context.instance, watch_job.name):
            return dg.SkipReason(f"The last watcher failed, and the next starts within five minutes: {cause}")
        return dg.RunRequest()

    return keep_watching


poll_every_five_minutes, keep_watching = polling_schedule(Runpod()), watching_sensor(Runpod())


def recent_refusal(instance: dg.DagsterInstance, job_name: str) -> str | None:
    """Why the last watcher gave up a moment ago. One that was killed has no such reason."""
    for record in instance.get_run_records(dg.RunsFilter(job_name=job_name), limit=1):
        if time.time() - record.update_timestamp.timestamp() < WATCH_RETRY_S:
            for entry in instance.all_logs(record.dagster_run.run_id, dg.DagsterEventType.STEP_FAILURE):
                if failure := entry.get_dagster_event().step_failure_data.user_failure_data:
                    return failure.description
    return None


def _code_and_rules(settings: Settings) -> str:
    return catalog.digest([catalog.code_version(), json.dumps(settings.affecting_results())])


def inputs_digest(ledger_length: int, settings: Settings) -> str:
    return catalog.digest([str(ledger_length), _code_and_rules(settings)])


@dg.sensor(
    job=refresh_job,
    minimum_interval_seconds=15,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Spends nothing. Refreshes the tables and the report when data lands or the rules change.",
)
def refresh_on_new_data(
    context: dg.SensorEvaluationContext, lake: LakeResource
) -> dg.SensorResult | dg.SkipReason:
    ledger, settings, instance = lake.open().ledger, lake.settings(), context.instance
    last = {"length": 0, "version": "", "at": 0, "sources": []} | json.loads(context.cursor or "{}")
    length, version = len(ledger), _code_and_rules(settings)
    if not length:
        return dg.SkipReason("Nothing has been landed yet.")
    if (length, version) == (last["length"], last["version"]) and not _was_cancelled(instance):
        return dg.SkipReason("Nothing new has been landed.")
    if is_running(instance, refresh_job.name, LONGEST_RUN_S) or _is_materialising_all(instance):
        return dg.SkipReason("A refresh is running.")
    new = takewhile(lambda entry: entry.number >= last["length"], ledger.newest_first())
    sources = {_source_of(seen) for entry in islice(new, NEWEST_ENTRIES) for seen in entry.observations}
    has_files, known = None in sources, sorted({*last["sources"], *filter(None, sources)})
    now = {"length": length, "version": version, "at": time.time(), "sources": known}
    done = dg.RunsFilter(
        tags={REFRESHED_TAG: inputs_digest(length, settings)}, statuses=[dg.DagsterRunStatus.SUCCESS]
    )
    if instance.get_runs_count(done):
        return dg.SensorResult(skip_reason="Another run has refreshed the tables.", cursor=json.dumps(now))
    is_urgent = has_files or known != last["sources"] or version != last["version"]
    if not is_urgent and time.time() - last["at"] < REFRESH_AFTER_POLLS_S:
        return dg.SkipReason("Only polls and probes have been landed since a refresh under ten minutes ago.")
    _delete_old_refreshes(context)
    return dg.SensorResult(
        run_requests=[dg.RunRequest()],
        cursor=json.dumps(now),
        asset_events=[dg.AssetMaterialization(FILES)] if has_files else [],
    )


def _source_of(seen: Observation) -> str | None:
    """For what lands again and again, a name: its first landing is not kept waiting. None for a file."""
    if seen.origin.startswith(campaign_origin("")):
        return f"{seen.origin} {seen.kind}"
    is_cluster_poll = seen.kind == Kind.KUBERNETES_CURSORS or seen.origin in (capture.POLL, capture.WATCH)
    return seen.kind if seen.kind in POLLED_KINDS or is_cluster_poll else None


def _is_materialising_all(instance: dg.DagsterInstance) -> bool:
    """Its poll lands before its build, and would start a second build beside it."""
    under_way = dg.RunsFilter(job_name=MATERIALIZE_JOB, statuses=[dg.DagsterRunStatus.STARTED])
    return any(
        REPORT in (record.dagster_run.asset_selection or [REPORT])
        and time.time() - record.update_timestamp.timestamp() < LONGEST_RUN_S
        for record in instance.get_run_records(under_way)
    )


def _was_cancelled(instance: dg.DagsterInstance) -> bool:
    """Stopping the UI cancels the refresh that is under way."""
    runs = instance.get_runs(dg.RunsFilter(job_name=refresh_job.name), limit=1)
    return any(run.status is dg.DagsterRunStatus.CANCELED for run in runs)


def _delete_old_refreshes(context: dg.SensorEvaluationContext) -> None:
    """Only this sensor's own successful runs, which later ones have superseded."""
    own = dg.RunsFilter(tags={SENSOR_TAG: refresh_on_new_data.name}, statuses=[dg.DagsterRunStatus.SUCCESS])
    for run_id in context.instance.get_run_ids(own)[REFRESHES_KEPT:]:
        context.instance.delete_run(run_id)


def is_running(instance: dg.DagsterInstance, job_name: str, within_s: float) -> bool:
    statuses = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    records = instance.get_run_records(dg.RunsFilter(job_name=job_name, statuses=statuses), limit=1)
    return any(time.time() - record.update_timestamp.timestamp() < within_s for record in records)
