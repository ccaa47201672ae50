"""Whether anything is spending money, as an asset, and the job that stops it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import dagster as dg

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.redaction import redact_text
from bronze.runpod.reader import Reader
from pipelines.campaign.journal import read_histories
from pipelines.campaign.leftovers import describe_billing
from pipelines.campaign.salvage import SalvagedLake
from pipelines.campaign.stopping import is_running, stop_runs
from pipelines.orchestration import runs
from pipelines.orchestration.automation import QUIET_TERMINAL, asset_job
from pipelines.orchestration.resources import LakeResource, Runpod, plain_failures

SPENDING = dg.AssetKey(["monitoring", "spending"])
CHECK = "nothing_is_left_behind"
LONGEST_CLEAN_UP_S = 300

spending_job = asset_job(
    "is_anything_spending",
    dg.AssetSelection.assets(SPENDING),
    "Spends nothing. Puts the answer on the asset `monitoring/spending`.",
)


@dataclass(frozen=True)
class Found:
    # Sentences: what spends or will, and what a killed run left in the account.
    active: list[str]
    left: list[str]
    account: str

    def metadata(self) -> dict[str, Any]:
        answer = "No: no campaign or probe of this lake is running or scheduled here."
        if self.active or self.left:
            answer = " ".join([*self.left, *self.active, "The job stop_spending stops what Dagster started."])
        return {"answer": answer, "account": self.account}

    def check(self) -> dict[str, Any]:
        finding = " ".join([*self.left, "Launch the job stop_spending."]) if self.left else None
        return {
            "passed": not finding,
            "description": finding,
            "metadata": {"finding": finding} if finding else {},
        }


def look(instance: dg.DagsterInstance, lake: Lake, runpod: Runpod, schedules: Sequence[str]) -> Found:
    active = [
        f"The schedule {state.instigator_name} is on, and sends paid jobs when a slot is due."
        for state in runs.switched_on(instance, schedules)
    ]
    if paying := runs.paying_runs(instance):
        active.append(f"Runs that spend, under way or queued: {len(paying)}.")
    left = []
    for origin, history in read_histories(SalvagedLake(lake.storage)).items():
        name = origin[0].upper() + origin[1:].replace("/", " ")
        if history.is_open and is_running(lake, origin):
            active.append(f"{name} is running, and has spent ${history.spent_usd:.2f} so far.")
        elif history.open_probe:
            left.append(
                f"{name} was cut short, and a worker may be billing on endpoint {history.endpoint_id}."
            )
        elif history.is_borrowing:
            left.append(f"{name} was cut short, and has not restored endpoint {history.endpoint_id}.")
    try:
        with runpod.account() as account:
            return Found(active, left, redact_text(describe_billing(Reader(account.transport))))
    except ColdstartError as error:
        return Found(active, left, redact_text(f"What the account is billing is not known: {error}"))


def spending_asset(schedules: Sequence[str]) -> dg.AssetsDefinition:
    @dg.asset(
        key=SPENDING,
        group_name="monitoring",
        kinds={"python"},
        description="Is anything spending money? Materialise this for the answer as of now. It only reads. "
        "The job `stop_spending` stops campaigns.",
        check_specs=[
            dg.AssetCheckSpec(CHECK, asset=SPENDING, description="No killed run left a worker or a setting.")
        ],
    )
    def spending(
        context: dg.AssetExecutionContext, lake: LakeResource, runpod: dg.ResourceParam[Runpod]
    ) -> Iterator[dg.MaterializeResult[None]]:
        with plain_failures():
            found = look(context.instance, lake.open(), runpod, schedules)
        context.log.info(" ".join(found.metadata().values()))
        yield dg.MaterializeResult(
            metadata=found.metadata(), check_results=[dg.AssetCheckResult(**found.check())]
        )

    return spending


def stopping_job(schedules: Sequence[str], jobs: Sequence[str]) -> dg.JobDefinition:
    @dg.op(out=dg.Out(dg.Nothing))
    def stop_campaigns(
        context: dg.OpExecutionContext, lake: LakeResource, runpod: dg.ResourceParam[Runpod]
    ) -> Iterator[Any]:
        instance, opened = context.instance, lake.open()
        for state in runs.switched_on(instance, schedules):
            instance.stop_schedule(state.instigator_origin_id, state.selector_id, None)
            context.log.info(f"Switched off {state.instigator_name}.")
        runs.cancel_backfills(instance, jobs)
        _end_paying_runs(context)
        try:
            with plain_failures(), runpod.account() as account:
                origins = read_histories(SalvagedLake(opened.storage))
                context.log.info(redact_text(stop_runs(opened, account, origins)))
        finally:
            with plain_failures():
                found = look(instance, opened, runpod, schedules)
            context.log_event(dg.AssetMaterialization(SPENDING, metadata=found.metadata()))
            instance.report_runless_asset_event(dg.AssetCheckEvaluation(SPENDING, CHECK, **found.check()))
        yield dg.Output(None)

    @dg.job(
        config=QUIET_TERMINAL,
        description="Spends nothing. Switches off every campaign's schedule, cancels its runs, and cleans up "
        "as `coldstart campaign stop` does. Your own endpoints go on serving, and a campaign can be resumed.",
    )
    def stop_spending() -> None:
        stop_campaigns()

    return stop_spending


def _end_paying_runs(context: dg.OpExecutionContext) -> None:
    """The queued go first, or one would take the place of the run that ends."""
    instance = context.instance
    paying = sorted(runs.paying_runs(instance), key=lambda run: run.status is not dg.DagsterRunStatus.QUEUED)
    told = set()
    for run in paying:
        # A run that was killed does not answer, and is not waited for.
        with suppress(dg.DagsterError):
            if instance.run_coordinator.cancel_run(run.run_id):
                told.add(run.run_id)
    if told:
        context.log.info(f"Runs cancelled: {len(told)}. One that was under way first cleans up its endpoint.")
    deadline = time.monotonic() + LONGEST_CLEAN_UP_S
    while time.monotonic() < deadline and told & {run.run_id for run in runs.paying_runs(instance)}:
        time.sleep(1)
    for run in runs.paying_runs(instance):
        if run.run_id not in told and run.status is dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run, "It did not answer `stop_spending`.")
