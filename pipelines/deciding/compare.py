"""Compares two sets of starts, from logs or the lake, overall and by phase."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from gold.comparison import samples, verdicts
from gold.comparison.cautions import cautions
from pipelines.deciding import compare_text
from pipelines.deciding.sides import read_sides
from pipelines.notes import collected_notes
from pipelines.safe_text import safe_text


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    # "boot" or "delay".
    measure: str
    # The answer in a sentence.
    headline: str
    # A row of figures and a verdict for the whole start, and one for each phase.
    overall: dict[str, Any] = field(repr=False)
    phases: list[dict[str, Any]] = field(repr=False)
    # Whether B is slower by more than `fail_over`.
    has_failed: bool
    is_simulated: bool
    # Reasons to doubt the answer.
    warnings: list[str]
    notes: list[str]
    # Starts of each side that failed or were given up, and so have no time.
    n_failed_a: int = 0
    n_failed_b: int = 0

    @property
    def verdict(self) -> str:
        return str(self.overall["verdict"])

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame([self.overall, *self.phases])

    def to_json(self) -> dict[str, Any]:
        about = {"a": self.a, "b": self.b, "measure": self.measure}
        ending = {"warnings": self.warnings, "has_failed": self.has_failed, "is_simulated": self.is_simulated}
        failures = {"n_failed_a": self.n_failed_a, "n_failed_b": self.n_failed_b}
        return about | self.overall | {"phases": self.phases} | failures | ending


def compare(
    a: str,
    b: str,
    open_lake: Callable[[], Lake],
    *,
    where: Sequence[str] = (),
    measure: str | None = None,
    phase: str | None = None,
    fail_over: float | None = None,
) -> Comparison:
    """The lake is opened only if a side names starts in it."""
    if phase:
        measure = _measure_with(phase, measure)
    with collected_notes() as (notes, note):
        sides = read_sides((a, b), where, measure, open_lake, note)
        before, after = (samples.timings(side, sides.measure) for side in (sides.a, sides.b))
        if phase:
            if not (len(before[phase]) and len(after[phase])):
                raise ColdstartError(f"{phase} was not timed on both sides")
            before, after = {phase: before[phase]}, {phase: after[phase]}
    margin_percent = fail_over or verdicts.MARGIN_PERCENT
    whole, *phases = verdicts.compare(before, after, margin_percent)
    if sides.has_other_measure and not measure:
        [other] = samples.MEANINGS.keys() - {sides.measure}
        note(f"--measure {other} compares {samples.MEANINGS[other]}.")
    if fail_over is not None and whole["verdict"] == verdicts.TOO_FEW:
        note("Warning: the gate passes for want of evidence, not because B was shown to be as quick.")
    return Comparison(
        a=safe_text(a),
        b=safe_text(b),
        measure=sides.measure,
        headline=compare_text.headline(whole, phases, margin_percent),
        overall=whole,
        phases=phases,
        has_failed=fail_over is not None and verdicts.is_slower_by(whole, fail_over),
        is_simulated=sides.is_simulated,
        warnings=[safe_text(warning) for warning in cautions(sides.a, sides.b)],
        notes=notes,
        n_failed_a=samples.n_failed(sides.a),
        n_failed_b=samples.n_failed(sides.b),
    )


def _measure_with(phase: str, measure: str | None) -> str:
    measure = measure or next((name for name, its in samples.PHASES_OF.items() if phase in its), None)
    if not measure or phase not in samples.PHASES_OF[measure]:
        known = "; ".join(f"{name} has {', '.join(its)}" for name, its in samples.PHASES_OF.items())
        raise MisuseError(f"there is no such phase as '{phase}': {known}")
    return measure
