"""A campaign as an asset with a partition per slot, and the schedule that runs each slot in its hours."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.redaction import redact_text
from pipelines.campaign import recovery, runner
from pipelines.campaign.connection import AlreadyRunningError, Progress, exclusively
from pipelines.campaign.file import Campaign, load_campaign
from pipelines.campaign.journal import campaign_origin, read_history
from pipelines.campaign.standing import probes_left, slots_in_force
from pipelines.campaign.summaries import describe_outcome
from pipelines.orchestration.automation import DERIVED, LONGEST_START_S, asset_job, is_running
from pipelines.orchestration.resources import LakeResource, Runpod, plain_failures


class SlotConfig(dg.Config):
    # Undo what a killed run left in the account, and send no job.
    clean_up_only: bool = False


@dataclass(frozen=True)
class CampaignDefinitions:
    asset: dg.AssetsDefinition
    schedule: dg.ScheduleDefinition | None = None


def partition_of(slot_number: int) -> str:
    return f"slot-{slot_number:04d}"


def campaign_definitions(file: Path) -> CampaignDefinitions:
    try:
        campaign = load_campaign(file)
    except (ColdstartError, OSError) as error:
        # A mistake in one file must not take polling and the tables down with it.
        return CampaignDefinitions(_unreadable(file, redact_text(str(error))))
    asset = _asset(file, campaign)
    return CampaignDefinitions(asset, _schedule(file, campaign, asset))


def _name(text: str) -> str:
    return "campaign_" + re.sub(r"[^A-Za-z0-9]", "_", text)


def _asset(file: Path, campaign: Campaign) -> dg.AssetsDefinition:
    n_slots = campaign.schedule.days * campaign.schedule.slots_per_day
    partitions = [partition_of(number) for number in range(1, n_slots + 1)]

    @dg.asset(
        key=["bronze", _name(campaign.name)],
        group_name="bronze",
        kinds={"python"},
        partitions_def=dg.StaticPartitionsDefinition(partitions),
        description=f"Campaign {campaign.name}. Materialising a slot SPENDS MONEY, within its budget.",
        metadata={"file": str(file), "budget_usd": campaign.budget_usd},
    )
    def slot(
        context: dg.AssetExecutionContext,
        config: SlotConfig,
        lake: LakeResource,
        runpod: dg.ResourceParam[Runpod],
    ) -> dg.MaterializeResult[None]:
        def tell(progress: Progress) -> None:
            context.log.info(redact_text(progress.message))

        with plain_failures(), runpod.account() as account:
            # Read again, so that a changed budget counts with no reload.
            current = load_campaign(file)
            if config.clean_up_only:
                recovery.stop(lake.open(), account, campaign_origin(current.name), tell)
                return dg.MaterializeResult(metadata={"dagster/row_count": 0})
            number = partitions.index(context.partition_key) + 1
            outcome = runner.run_slot(current, lake.open(), account, number, on_progress=tell)
            if outcome.is_out_of_budget:
                raise ColdstartError(
                    f"the budget cannot cover the next probe: raise budget_usd in {file} to go on"
                )
        metadata = {"dagster/row_count": outcome.n_run, "spent_usd": outcome.spent_usd}
        return dg.MaterializeResult(
            metadata=metadata
            | {
                "outcome": describe_outcome(current.name, outcome),
                "is_simulated": bool(account.transport.is_simulated),
            }
        )

    return slot


def _schedule(file: Path, campaign: Campaign, asset: dg.AssetsDefinition) -> dg.ScheduleDefinition:
    name = _name(campaign.name)
    job = asset_job(
        name, dg.AssetSelection.assets(asset) | DERIVED, "One slot, then the tables and the report."
    )

    # Hourly, so that a run that was killed or missed is taken up again within its slot.
    @dg.schedule(job=job, name=f"{name}_slots", cron_schedule="0 * * * *", execution_timezone="UTC")
    def slots(context: dg.ScheduleEvaluationContext, lake: LakeResource) -> dg.RunRequest | dg.SkipReason:
        """Runs each slot in its own hours. Starting this spends money."""
        if is_running(context.instance, name, LONGEST_START_S):
            return dg.SkipReason("A slot is starting.")
        return due_run(
            load_campaign(file), lake.open(), context.scheduled_execution_time.astimezone(UTC), asset
        )

    return slots


def due_run(
    campaign: Campaign, lake: Lake, now: datetime, asset: dg.AssetsDefinition
) -> dg.RunRequest | dg.SkipReason:
    origin = campaign_origin(campaign.name)
    try:
        with exclusively(lake, origin):
            history = read_history(lake, origin)
    except AlreadyRunningError:
        return dg.SkipReason("The campaign is running.")
    slots = slots_in_force(campaign, history, now)
    unfinished = [slot for slot in slots if probes_left(campaign, history, slot)]
    if due := [slot for slot in unfinished if slot.next_window(now)[0] <= now]:
        return dg.RunRequest(partition_key=partition_of(due[0].number))
    if history.open_probe or history.is_borrowing or (history.is_open and not unfinished):
        last_begun = max((slot.number for slot in slots if slot.starts_at <= now), default=1)
        config = dg.RunConfig(ops={asset.op.name: SlotConfig(clean_up_only=True)})
        return dg.RunRequest(partition_key=partition_of(last_begun), run_config=config)
    return dg.SkipReason("No probe is due in these hours." if unfinished else "The campaign is finished.")


def _unreadable(file: Path, fault: str) -> dg.AssetsDefinition:
    @dg.asset(
        key=["bronze", _name(file.stem + "_unreadable")],
        group_name="bronze",
        description="A campaign file with a mistake in it. Mend it, and reload the definitions.",
        metadata={"fault": dg.MetadataValue.text(fault)},
    )
    def unreadable() -> None:
        raise dg.Failure(fault, allow_retries=False)

    return unreadable
