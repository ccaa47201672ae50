"""Before and after, in words: sentences for rows of gold.regressions and gold.endpoint_changes."""

from collections.abc import Sequence
from datetime import datetime

from dashboards import wording as say
from dashboards.wording import Row
from gold.comparison.traffic import COST, SECONDS, SHARE, WAIT
from gold.comparison.verdicts import FASTER, SLOWER, UNCHANGED

BOOT_MEASURES = {"boot": "engine's boot", "delay": "whole delay", "start": "pod's start"}
_MOVES = {SLOWER: "rose", FASTER: "fell"}
_MEASURES = {
    WAIT: "the typical wait",
    "wait_p95": "the p95 wait",
    "cold_share": "cold starts",
    "failed_share": "failures",
    COST: "the modelled cost of a job",
}


def step(row: Row) -> str:
    """As `engine version from 0.30.0 to 0.32.0`."""
    sides = [row[side] or say.UNKNOWN for side in "ab"]
    before, after = map(say.distinct(sides, 44).get, sides)
    return f"{row['change'].replace('_', ' ')} from {before} to {after}"


def where(row: Row) -> str:
    return " where the image had to be pulled" if row["host_state"] == "image_pulled" else ""


def of_boots(row: Row) -> str:
    """Of an overall row of gold.regressions."""
    sides = f"from {say.seconds(row['a_p50_s'])} to {say.seconds(row['b_p50_s'])}"
    outcome = {SLOWER: f"rose {sides}", FASTER: f"fell {sides}", UNCHANGED: "is unchanged"}.get(
        row["verdict"], "cannot be judged yet"
    )
    place = say.joined(BOOT_MEASURES[row["measure"]], row["gpu_pool"] and say.pool(row), by=" on ")
    lead = f"Since the change of {step(row)} on {_day(row['changed_at'])}"
    return f"{lead}, the {place} {outcome}{where(row)} {_counts(row, 'start')}."


def of_traffic(rows: Sequence[Row]) -> str:
    """Of one endpoint's rows of gold.endpoint_changes. It names only what is shown to have moved."""
    first, measured = rows[0], {row["measure"]: row for row in rows}
    lead = "In the last 7 days against the 7 before"
    if first["changed_at"]:
        lead = f"Since the change of {first['changed_fields']} on {_day(first['changed_at'])}"
    moved = [
        f"{name} {_MOVES[row['verdict']]} from {_value(row, 'a')} to {_value(row, 'b')}"
        for measure, name in _MEASURES.items()
        if (row := measured.get(measure)) and row["verdict"] in _MOVES
    ]
    if moved:
        return f"{lead}, {say.listed(moved)}."
    if {row["verdict"] for row in rows if row["unit"] == SECONDS} == {UNCHANGED}:
        return f"{lead}, waits are unchanged."
    return f"{lead}, no difference can be shown yet {_counts(first, 'request')}."


def _counts(row: Row, noun: str) -> str:
    return f"({say.counted(row['n_a'], noun)} before, {row['n_b']:,} after)"


def _value(row: Row, side: str) -> str:
    write = say.seconds if row["unit"] == SECONDS else say.percent if row["unit"] == SHARE else say.usd
    return write(row[f"{side}_value"])


def _day(at: datetime) -> str:
    return f"{at.day} {at:%b}"
