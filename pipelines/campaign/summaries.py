"""A campaign's plan and its progress, as tables and sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import polars as pl

from gold.trials.stopping import LOOKS
from pipelines.campaign.costs import Costs
from pipelines.campaign.journal import NOT_RESTORED, History
from pipelines.campaign.money import TYPICAL_COLD_START_S
from pipelines.campaign.runner import Outcome
from pipelines.campaign.schedule import Cell, Probe, Slot
from pipelines.campaign.standing import broken_cells

RECKONING = (
    "These amounts are reckoned: a probe's whole time × the list price. Runpod does not bill placement, "
    "pulls or idle gaps, so its bill should be lower."
)


def cell_table(slots: Sequence[Slot], costs: Costs) -> pl.DataFrame:
    by_cell: dict[Cell, list[Probe]] = defaultdict(list)
    for slot in slots:
        for probe in slot.probes:
            by_cell[probe.cell].append(probe)
    rows = [
        {
            "gpu": cell.gpu,
            "image": cell.image.name if cell.image else "(the endpoint's own)",
            "flashboot": cell.flashboot,
            "variant": cell.variant or "",
            "n_cold_starts": sum(not probe.is_ladder for probe in probes),
            "n_ladders": sum(probe.is_ladder for probe in probes),
            "usd_per_hour": round(costs.usd_per_hour(probes[0]), 2),
            **_amounts(probes, costs),
        }
        for cell, probes in by_cell.items()
    ]
    return pl.DataFrame(rows).sort("gpu", "image", "flashboot", "variant")


def slot_table(slots: Sequence[Slot], costs: Costs) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "slot": slot.number,
            "starts_at_utc": slot.starts_at,
            "n_probes": len(slot.probes),
            "expected_min": round(sum(map(costs.expected_s, slot.probes)) / 60),
            **_amounts(slot.probes, costs),
        }
        for slot in slots
    )


def _amounts(probes: Sequence[Probe], costs: Costs) -> dict[str, float]:
    return {
        "expected_usd": round(sum(map(costs.expected_usd, probes), 0.0), 2),
        "worst_usd": round(sum(map(costs.worst_usd, probes), 0.0), 2),
    }


def describe_cost(probes: Sequence[Probe], costs: Costs, spent_usd: float) -> str:
    """For the probes that are left."""
    if not probes:
        return "No probe is left to run."
    amounts, budget_usd = _amounts(probes, costs), costs.campaign.budget_usd
    lines = [
        f"{len(probes)} probes to run. Expected cost ${amounts['expected_usd']:.2f}, at "
        f"{TYPICAL_COLD_START_S:.0f} s a cold start; ${amounts['worst_usd']:.2f} at worst.",
        f"The budget is ${budget_usd:.2f}{f', of which ${spent_usd:.2f} is used' if spent_usd else ''}. "
        "No probe starts whose worst case would pass it.",
        RECKONING,
    ]
    if costs.campaign.stop_when_clear:
        lines.append("Those are the most probes: the run ends once the verdict is clear, or at the budget.")
        fewest = probes[: 2 * LOOKS[0] + 1]
        least_usd = sum(map(costs.expected_usd, fewest)) + costs.worst_usd(probes[0])
        if least_usd > budget_usd:
            lines.append(f"The budget may well end it before any verdict: allow about ${least_usd:.2f}.")
    elif spent_usd + amounts["expected_usd"] + max(map(costs.worst_usd, probes)) > budget_usd:
        lines.append("The budget may well run out before the end: raise budget_usd, or plan fewer probes.")
    if endpoint_id := costs.campaign.endpoint.id:
        lines.append(f"Endpoint {endpoint_id} is taken out of service during each slot, and then restored.")
    if endpoint_id := costs.campaign.endpoint.copy_of:
        lines.append(f"The probes go to a copy of endpoint {endpoint_id}, which is deleted at the end.")
    return "\n".join(lines)


def describe_spend(spent_usd: float) -> str:
    return f"Reckoned spend ${spent_usd:.2f}; Runpod's bill should be lower."


def describe_outcome(name: str, outcome: Outcome) -> str:
    counts = f"{outcome.n_finished} of {outcome.n_probes} probes finished, {outcome.n_failed} of them failed"
    skipped = f", {outcome.n_skipped} skipped in cells that kept failing" if outcome.n_skipped else ""
    if outcome.is_concluded:
        skipped = ". The verdict was clear, so the rest were not needed"
    text = f"Campaign {name}: {counts}{skipped}. {describe_spend(outcome.spent_usd)}"
    if outcome.next_at and not outcome.is_out_of_budget:
        text += f" The next slot opens at {outcome.next_at:%Y-%m-%d %H:%M} UTC."
    return text


def describe_history(origin: str, history: History) -> str:
    plan, finished = history.plan, history.finished.values()
    n_probes = f"{len(finished)} of {plan['n_probes']}" if plan else len(finished)
    n_probes = f"{n_probes}, ended by a clear verdict" if history.is_concluded else n_probes
    budget = f" of ${plan['budget_usd']:.2f}" if plan else ""
    lines = [
        origin.replace("/", " "),
        f"  probes finished  {n_probes}",
        f"  reckoned spend   ${history.spent_usd:.2f}{budget}: all of each probe's time × the list price",
        "  Runpod's bill    should be lower; hours later, `coldstart poll` brings it into silver.billing",
        f"  last heard from  {history.last_at:%Y-%m-%d %H:%M:%S} UTC",
        f"  in the account   {_left_behind(history)}",
    ]
    causes = Counter(record["cause"] for record in finished if record["cause"])
    lines.append(f"  failures         {', '.join(f'{n} {cause}' for cause, n in causes.items()) or 'none'}")
    lines += [f"    {r['probe_id']} ({r['cell']}): {r['failure']}" for r in finished if r["cause"]]
    broken = broken_cells(history, plan["failures_per_cell"]) if plan else ()
    lines += [f"  skipping         {cell}" for cell in sorted(broken)]
    return "\n".join(lines)


def _left_behind(history: History) -> str:
    unless = "Unless a run is under way, run `coldstart campaign stop`"
    if probe := history.open_probe:
        risk = f"probe {probe['probe_id']} may have a worker running on {probe['endpoint_id']}"
        return f"{risk}, which {NOT_RESTORED}. {unless}" if history.is_borrowing else f"{risk}. {unless}"
    if not (lease := history.lease):
        if history.reservation:
            return f"a mark in the name of endpoint {history.endpoint_id}, until the last slot"
        return "nothing, by this journal. `coldstart campaign stop` checks the account itself"
    if history.is_borrowing:
        return f"endpoint {lease['endpoint_id']} {NOT_RESTORED}. {unless}"
    return f"endpoint {lease['name']}, paused and costing nothing"
