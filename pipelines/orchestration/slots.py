"""Runs a campaign's slot inside a Dagster run, and reports it from the journal as `campaign status` does."""

from collections import Counter
from collections.abc import Generator
from datetime import UTC, datetime
from time import sleep
from typing import Any

import dagster as dg

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.redaction import redact_text
from pipelines.campaign import recovery, runner
from pipelines.campaign.connection import AlreadyRunningError, Progress
from pipelines.campaign.file import Campaign
from pipelines.campaign.journal import History, campaign_origin, read_history
from pipelines.campaign.schedule import Slot, slots_from
from pipelines.campaign.standing import probes_left
from pipelines.campaign.summaries import describe_outcome
from pipelines.orchestration.campaign_files import Outline
from pipelines.orchestration.resources import Runpod, plain_failures

CHECK = "probes_succeed"
LOCK_RETRY_S = 5.0

Metadata = dict[str, Any]


def partition_of(slot_number: int) -> str:
    return f"slot-{slot_number:04d}"


def campaign_key(outline: Outline) -> dg.AssetKey:
    return dg.AssetKey(["bronze", f"campaign_{outline.word}"])


class Figures:
    """A campaign's journal, slot by slot."""

    def __init__(self, campaign: Campaign, lake: Lake) -> None:
        self.campaign, self._lake = campaign, lake
        self.history: History = read_history(lake, campaign_origin(campaign.name))
        # Which probes a slot has does not depend on when it starts.
        self.slots = {partition_of(slot.number): slot for slot in slots_from(campaign, datetime.now(UTC))}

    def is_finished(self, partition: str) -> bool:
        return not probes_left(self.campaign, self.history, self.slots[partition])

    def metadata(self, partition: str) -> Metadata:
        slot, history, plan = self.slots[partition], self.history, self.history.plan or {}
        finished, budget_usd = self._finished(slot), plan.get("budget_usd", self.campaign.budget_usd)
        spent_usd = sum((history.spent_by_probe.get(probe.id, 0) for probe in slot.probes), 0.0)
        n_probes = sum(len(each.probes) for each in self.slots.values())
        return {
            "campaign": f"${history.spent_usd:.2f} of ${budget_usd:.2f} reckoned spend; "
            f"{len(history.finished)} of {n_probes} probes finished",
            "slot": f"{partition}: ${spent_usd:.2f}; {len(finished)} of {len(slot.probes)} probes finished",
            "dagster/row_count": len(finished),
            "n_failed": sum(record["cause"] is not None for record in finished),
            "spent_usd": round(spent_usd, 4),
            "campaign_spent_usd": round(float(history.spent_usd), 4),
            "budget_usd": float(budget_usd),
            "is_simulated": bool(self._lake.ledger.is_simulated()),
        }

    def check(self) -> Metadata:
        """The arguments of a check's result. A slot with no good probe is an error, and comes first."""
        findings = []
        for partition, slot in self.slots.items():
            finished = self._finished(slot)
            if failed := [record for record in finished if record["cause"]]:
                causes = Counter(record["cause"] for record in failed).most_common()
                example = next(record["failure"] for record in failed if record["cause"] == causes[0][0])
                sentence = (
                    f"{partition}: {len(failed)} of {len(finished)} probes failed "
                    f"({', '.join(f'{n} {cause}' for cause, n in causes)}), such as with {example}"
                )
                findings.append((len(failed) == len(finished), redact_text(sentence)))
        findings.sort(reverse=True)
        is_error = any(has_no_good for has_no_good, _ in findings)
        return {
            "passed": not findings,
            "severity": dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
            "description": findings[0][1] if findings else None,
            "metadata": {"finding": "\n".join(sentence for _, sentence in findings)} if findings else {},
        }

    def _finished(self, slot: Slot) -> list[Metadata]:
        return [self.history.finished[probe.id] for probe in slot.probes if probe.id in self.history.finished]


def run_slot(
    context: dg.OpExecutionContext, outline: Outline, lake: Lake, runpod: Runpod, *, clean_up_only: bool
) -> Generator[dg.AssetCheckEvaluation, None, Metadata | None]:
    """Returns the slot's metadata, or None if it still has probes to run."""
    if not context.has_partition_key:
        raise dg.Failure(
            "nothing was sent: pick a slot under Partition, and launch again", allow_retries=False
        )
    key, partition, shown = campaign_key(outline), context.partition_key, set()

    def show(state: str) -> Figures:
        """An asset's page has only its latest materialisation. With no partition, this one finishes none."""
        figures = Figures(campaign, lake)
        metadata = {"state": state} | figures.metadata(partition)
        context.log_event(dg.AssetMaterialization(key, metadata=metadata))
        return figures

    def tell(progress: Progress) -> None:
        context.log.info(redact_text(progress.message))
        # So that the figures hold even if the run is killed.
        if progress.spent_usd not in shown:
            shown.add(progress.spent_usd)
            show("running")

    with plain_failures(), runpod.account() as account:
        campaign, outcome = outline.load(), None
        if not (slot := Figures(campaign, lake).slots.get(partition)):
            raise ColdstartError(f"{outline.file} no longer has {partition}: press 'Reload definitions'")
        try:
            is_waiting = False
            while True:
                try:
                    if clean_up_only:
                        recovery.stop(lake, account, campaign_origin(campaign.name), tell)
                    else:
                        outcome = runner.run_slot(campaign, lake, account, slot.number, on_progress=tell)
                    break
                except AlreadyRunningError:
                    if not is_waiting:
                        context.log.info("Waiting for another run of this campaign, or on its endpoint.")
                    is_waiting = True
                    sleep(LOCK_RETRY_S)
        except BaseException:
            show("cut short: the run's log has the cause")
            raise
        figures = show("stopped by the budget" if outcome and outcome.is_out_of_budget else "ended")
    yield dg.AssetCheckEvaluation(key, CHECK, **figures.check())
    if outcome and outcome.is_out_of_budget:
        raise dg.Failure(
            f"the budget cannot cover the next probe: raise budget_usd in {outline.file} to go on",
            metadata=figures.metadata(partition),
            allow_retries=False,
        )
    said = {"outcome": describe_outcome(campaign.name, outcome)} if outcome else {}
    return {"state": "ended"} | figures.metadata(partition) | said if figures.is_finished(partition) else None
