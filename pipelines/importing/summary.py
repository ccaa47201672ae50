"""Summarises an import: what became of each file, and whether the whole succeeded."""

import os
from collections import Counter

from pipelines.importing.outcomes import Outcome, Verdict
from pipelines.safe_text import safe_text

REJECTIONS_SHOWN = 5


def has_succeeded(counts: Counter[Verdict]) -> bool:
    """Nothing was refused, and not everything was skipped."""
    return not counts[Verdict.REFUSED] and counts.total() > counts[Verdict.SKIPPED]


def describe_totals(counts: Counter[Verdict], n_set_aside: int) -> str:
    verdicts = [f"{verdict} {counts[verdict]}" for verdict in Verdict if counts[verdict]]
    aside = f"; {_counted(n_set_aside, 'row')} set aside" if n_set_aside else ""
    return f"Files: {', '.join(verdicts) or 'none found'}{aside}."


def describe_outcome(outcome: Outcome) -> list[str]:
    facts = [outcome.observation.kind.replace("_", " ") if outcome.observation else outcome.reason]
    if outcome.n_rows is not None:
        facts.append(_counted(outcome.n_rows, "row"))
    details = [f"line {line}: {reason}" for line, reason in outcome.rejections[:REJECTIONS_SHOWN]]
    if outcome.rejections:
        facts.append(f"{len(outcome.rejections):,} set aside")
    if len(outcome.rejections) > REJECTIONS_SHOWN:
        details.append("after a build, `coldstart show rejected_rows` lists them all")
    details += [f"note: {note}" for note in outcome.notes]
    name = outcome.name.removeprefix(f"{os.getcwd()}{os.sep}")  # noqa: PTH109
    lines = [
        f"{outcome.verdict:<9} {name}: {', '.join(facts)}",
        *(f"{'':<11} {detail}" for detail in details),
    ]
    return [safe_text(line).replace("\n", " ") for line in lines]


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
