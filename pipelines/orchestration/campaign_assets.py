"""A campaign as an asset with a partition per slot, and the jobs and the schedule that spend money on it.

In the asset graph it is external, so that no "Materialize" button can send a paid job or ask for a slot.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import dagster as dg

from bronze.lake import Lake
from pipelines.campaign.connection import AlreadyRunningError, exclusively
from pipelines.campaign.file import Campaign
from pipelines.campaign.journal import campaign_origin, read_history
from pipelines.campaign.standing import probes_left, slots_in_force
from pipelines.orchestration import slots
from pipelines.orchestration.automation import DERIVED, LONGEST_START_S, QUIET_TERMINAL, asset_job, is_running
from pipelines.orchestration.campaign_files import Outline, read_outlines
from pipelines.orchestration.resources import LakeResource, Runpod, plain_failures
from pipelines.orchestration.runs import CAMPAIGN_TAG, not_materialised
from pipelines.orchestration.slots import CHECK, Figures, campaign_key, run_slot


class SlotConfig(dg.Config):
    # Undo what a killed run left in the account, and send no job.
    clean_up_only: bool = False


@dataclass(frozen=True)
class CampaignDefinitions:
    # The one that spends. Only the schedule's job has it: the asset graph gets `shown`.
    asset: dg.AssetsDefinition
    schedule: dg.ScheduleDefinition | None = None
    shown: tuple[dg.AssetSpec | dg.AssetsDefinition, ...] = ()
    # What the schedule runs, unresolved, and what a person launches.
    job: Any = None
    spending_job: dg.JobDefinition | None = None


def partition_of(slot_number: int) -> str:
    return slots.partition_of(slot_number)


def campaign_definitions(file: Path) -> CampaignDefinitions:
    return definitions_of(read_outlines([file])[0], Runpod())


def definitions_of(outline: Outline, runpod: Runpod) -> CampaignDefinitions:
    if outline.fault:
        spec = dg.AssetSpec(
            campaign_key(outline),
            group_name="bronze",
            description="A campaign file with a mistake in it. Mend it, and reload the definitions.",
            metadata={"fault": dg.MetadataValue.text(outline.fault)},
        )
        return CampaignDefinitions(dg.AssetsDefinition(specs=[spec]), shown=(spec,))
    how = (
        f"A slot SPENDS MONEY, so it is run only by the job `spend_on_{outline.word}` or the schedule "
        f"`{outline.schedule_name}`. The job `stop_spending` stops both."
    )
    asset = _asset(outline)
    job = asset_job(
        asset.key.path[-1],
        dg.AssetSelection.assets(asset) | DERIVED,
        f"What the schedule runs: one slot, then the tables and the report. {_spending(outline)} "
        f"To run a slot by hand, launch `spend_on_{outline.word}`.",
        tags={CAMPAIGN_TAG: outline.word},
    )
    schedule = _schedule(outline, asset, runpod)
    return CampaignDefinitions(asset, schedule, shown_campaign(outline, how), job, _spending_job(outline))


def shown_campaign(outline: Outline, how_it_runs: str) -> tuple[dg.AssetSpec, dg.AssetsDefinition]:
    spec = dg.AssetSpec(
        campaign_key(outline),
        group_name="bronze",
        kinds={"python"},
        partitions_def=_partitions(outline),
        description=f"Campaign {outline.name}. {how_it_runs}",
        metadata={"file": str(outline.file)},
    )

    @dg.asset_check(asset=spec.key, name=CHECK, description="Every finished probe got its answers.")
    def check(lake: LakeResource) -> dg.AssetCheckResult:
        with plain_failures():
            return dg.AssetCheckResult(**Figures(outline.load(), lake.open()).check())

    return spec, check


def _partitions(outline: Outline) -> dg.StaticPartitionsDefinition:
    return dg.StaticPartitionsDefinition([partition_of(number + 1) for number in range(outline.n_slots)])


def _spending(outline: Outline) -> str:
    return (
        f"SPENDS MONEY: up to ${outline.budget_usd:.2f} over the whole campaign, "
        f"or what budget_usd in {outline.file.name} says by then."
    )


def _asset(outline: Outline) -> dg.AssetsDefinition:
    @dg.asset(key=campaign_key(outline), group_name="bronze", partitions_def=_partitions(outline))
    def slot(
        context: dg.AssetExecutionContext,
        config: SlotConfig,
        lake: LakeResource,
        runpod: dg.ResourceParam[Runpod],
    ) -> Iterator[Any]:
        metadata = yield from run_slot(
            context.op_execution_context, outline, lake.open(), runpod, clean_up_only=config.clean_up_only
        )
        yield dg.Output(None, metadata=metadata) if metadata else not_materialised()

    return slot


def _spending_job(outline: Outline) -> dg.JobDefinition:
    """A job of ops, since the UI cannot launch an asset job's external asset."""

    @dg.op(name=f"send_paid_jobs_of_{outline.word}", out=dg.Out(dg.Nothing))
    def send(
        context: dg.OpExecutionContext,
        config: SlotConfig,
        lake: LakeResource,
        runpod: dg.ResourceParam[Runpod],
    ) -> Iterator[Any]:
        metadata = yield from run_slot(
            context, outline, lake.open(), runpod, clean_up_only=config.clean_up_only
        )
        if metadata:
            partition = context.partition_key
            yield dg.AssetMaterialization(campaign_key(outline), partition=partition, metadata=metadata)
        yield dg.Output(None)

    @dg.job(
        name=f"spend_on_{outline.word}",
        description=f"{_spending(outline)} Runs a slot of {outline.name} now, whatever the hour. "
        "Terminating the run cleans up.",
        partitions_def=_partitions(outline),
        config=QUIET_TERMINAL,
        tags={CAMPAIGN_TAG: outline.word},
    )
    def spend() -> None:
        send()

    return spend


def _schedule(outline: Outline, asset: dg.AssetsDefinition, runpod: Runpod) -> dg.ScheduleDefinition:
    name = asset.key.path[-1]

    # Hourly, so that a run that was killed or missed is taken up again within its slot.
    @dg.schedule(
        job_name=name,
        name=outline.schedule_name,
        cron_schedule="0 * * * *",
        execution_timezone="UTC",
        description=f"{_spending(outline)} Runs each slot of {outline.name} in its own hours. "
        "Switched off, it lets a running slot finish: the job `stop_spending` ends that too.",
    )
    def due(context: dg.ScheduleEvaluationContext, lake: LakeResource) -> dg.RunRequest | dg.SkipReason:
        if reason := runpod.why_unavailable():
            return dg.SkipReason(reason)
        if is_running(context.instance, name, LONGEST_START_S):
            return dg.SkipReason("A slot is starting.")
        now = context.scheduled_execution_time.astimezone(UTC)
        with plain_failures():
            return due_run(outline.load(), lake.open(), now, asset)

    return due


def due_run(
    campaign: Campaign, lake: Lake, now: datetime, asset: dg.AssetsDefinition
) -> dg.RunRequest | dg.SkipReason:
    origin = campaign_origin(campaign.name)
    try:
        with exclusively(lake, origin):
            history = read_history(lake, origin)
    except AlreadyRunningError:
        return dg.SkipReason("The campaign is running.")
    in_force = slots_in_force(campaign, history, now)
    unfinished = [slot for slot in in_force if probes_left(campaign, history, slot)]
    if due := [slot for slot in unfinished if slot.next_window(now)[0] <= now]:
        return dg.RunRequest(partition_key=partition_of(due[0].number))
    if history.open_probe or history.is_borrowing or (history.is_open and not unfinished):
        last_begun = max((slot.number for slot in in_force if slot.starts_at <= now), default=1)
        config = dg.RunConfig(ops={asset.op.name: SlotConfig(clean_up_only=True)})
        return dg.RunRequest(partition_key=partition_of(last_begun), run_config=config)
    return dg.SkipReason("No probe is due in these hours." if unfinished else "The campaign is finished.")
