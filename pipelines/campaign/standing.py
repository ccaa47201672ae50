"""Compares a campaign's plan with its journal: the schedule in force, and what is left to do."""

from collections import defaultdict
from datetime import UTC, datetime

from bronze.errors import MisuseError
from bronze.lake import Lake
from pipelines.campaign.file import Campaign
from pipelines.campaign.journal import History, campaign_origin, read_history
from pipelines.campaign.schedule import Probe, Slot, first_instant, slots_from

# Each would be paid for again by the cell's next probe. A lost reply or a sleeping laptop is chance.
CELL_FAULTS = ("crash_loop", "stuck", "no_container", "settings", "refused", "job_failed", "abandoned")


def campaign_slots(campaign: Campaign, lake: Lake, now: datetime | None = None) -> list[Slot]:
    """With no `schedule.start`, the instants are settled by the first run, and until then count from now."""
    return slots_in_force(
        campaign, read_history(lake, campaign_origin(campaign.name)), now or datetime.now(UTC)
    )


def slots_in_force(campaign: Campaign, history: History, now: datetime) -> list[Slot]:
    before, after = dict(history.plan["fingerprints"]) if history.plan else {}, campaign.fingerprints()
    changed = sorted(key for key in before | after if before.get(key) != after.get(key))
    # Until a probe has finished, the plan is free to change.
    if not history.plan or (changed and not history.finished):
        return slots_from(campaign, first_instant(campaign, now))
    if changed:
        raise MisuseError(
            f"campaign {campaign.name} began with another plan: {', '.join(changed)} changed. "
            "Only budget_usd and [limits] may. Put the file back to go on; or run "
            f"`coldstart campaign stop {campaign.name}`, and give the new plan a new name"
        )
    return slots_from(campaign, datetime.fromisoformat(history.plan["start"]))


def broken_cells(history: History, failures_per_cell: int) -> set[str]:
    streaks: dict[str, int] = defaultdict(int)
    for record in history.finished.values():
        if record["cause"] is None:
            streaks[record["cell"]] = 0
        elif record["cause"] in CELL_FAULTS:
            streaks[record["cell"]] += 1
    return {cell for cell, streak in streaks.items() if streak >= failures_per_cell}


def probes_left(campaign: Campaign, history: History, slot: Slot) -> list[Probe]:
    broken = broken_cells(history, campaign.limits.failures_per_cell)
    # One side of a trial is no use without the other.
    if history.is_concluded or (campaign.stop_when_clear and broken):
        return []
    return [p for p in slot.probes if p.id not in history.finished and str(p.cell) not in broken]
