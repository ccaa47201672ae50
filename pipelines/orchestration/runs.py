"""Run control that Dagster has no public call for."""

import dagster as dg
from dagster._core.definitions.source_asset import SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus
from dagster._core.scheduler.instigation import InstigatorStatus
from dagster._core.storage.dagster_run import NOT_FINISHED_STATUSES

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
    running = instance.all_instigator_state(instigator_statuses={InstigatorStatus.RUNNING})
    return sensor not in {state.instigator_name for state in running}


def cancel_runs(instance: dg.DagsterInstance, reason: str, *, are_alive: bool) -> None:
    """Cancels backfills and every unfinished run, so that none spends later.

    A run that is alive is only marked: once interrupted, it ends as cancelled and not as failed.
    """
    for backfill in instance.get_backfills(BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])):
        instance.update_backfill(backfill.with_status(BulkActionStatus.CANCELED))  # type: ignore[no-untyped-call]
    waiting = (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.NOT_STARTED)
    for run in instance.get_runs(dg.RunsFilter(statuses=NOT_FINISHED_STATUSES)):
        if are_alive and run.status not in waiting:
            instance.report_run_canceling(run, reason)
        else:
            instance.report_run_canceled(run, reason)
