"""Run control that Dagster has no public call for."""

from collections.abc import Collection

import dagster as dg
from dagster._core.definitions.source_asset import SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus
from dagster._core.storage.dagster_run import NOT_FINISHED_STATUSES

# What every Materialize button outside a job's page runs.
MATERIALIZE_JOB = "__ASSET_JOB"
SENSOR_TAG = "dagster/sensor_name"
# On a run that refreshed every table: a digest of what they were built from.
REFRESHED_TAG = "coldstart/refreshed"
# On a run that spends money. The instance lets one run at a time have each value.
CAMPAIGN_TAG = "coldstart/campaign"


def not_materialised() -> dg.Output[None]:
    """Ends a step without claiming that its asset is new. With no output, later steps would be skipped."""
    return dg.Output(None, metadata={SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION: True})


def is_switched_off(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Whether the sensor that started the run has since been stopped."""
    if not (sensor := run.tags.get(SENSOR_TAG)):
        return False
    return not switched_on(instance, [sensor])


def switched_on(instance: dg.DagsterInstance, names: Collection[str]) -> list[InstigatorState]:
    """Those of these schedules and sensors that someone has started."""
    running = instance.all_instigator_state(instigator_statuses={InstigatorStatus.RUNNING})
    return [state for state in running if state.instigator_name in names]


def paying_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """The unfinished runs of campaigns."""
    unfinished = instance.get_runs(dg.RunsFilter(statuses=NOT_FINISHED_STATUSES))
    return [run for run in unfinished if CAMPAIGN_TAG in run.tags]


def cancel_backfills(instance: dg.DagsterInstance, jobs: Collection[str] | None = None) -> None:
    """Those of these jobs, or all."""
    sets = {f"{job}_partition_set" for job in jobs or ()}
    for backfill in instance.get_backfills(BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])):
        if jobs is None or backfill.partition_set_name in sets:
            instance.update_backfill(backfill.with_status(BulkActionStatus.CANCELED))  # type: ignore[no-untyped-call]


def cancel_runs(instance: dg.DagsterInstance, reason: str, *, are_alive: bool) -> None:
    """Cancels backfills and every unfinished run, so that none spends later.

    A run that is alive is only marked: once interrupted, it ends as cancelled and not as failed.
    """
    cancel_backfills(instance)
    waiting = (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.NOT_STARTED)
    for run in instance.get_runs(dg.RunsFilter(statuses=NOT_FINISHED_STATUSES)):
        if are_alive and run.status not in waiting:
            instance.report_run_canceling(run, reason)
        else:
            instance.report_run_canceled(run, reason)
