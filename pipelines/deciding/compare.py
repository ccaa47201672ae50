"""Compares two sets of starts, from logs or the lake, overall and by phase, and their real traffic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from gold.comparison import pods, samples, traffic, verdicts
from gold.comparison.cautions import cautions, mix_cautions
from gold.comparison.failures import more_failures
from gold.comparison.traffic import MEASURES
from gold.comparison.traffic_cautions import traffic_cautions
from pipelines.deciding import compare_text, traffic_text
from pipelines.deciding.gate import Gate
from pipelines.deciding.sides import Sides, read_sides
from pipelines.notes import OnNote, collected_notes
from pipelines.safe_text import safe_text

_ONLY_THE_ENGINE = (
    "This is the engine's boot alone, and does not say which provider starts sooner: it leaves out the "
    "node, the pull and the probe. With requests to both, --measure delay does."
)


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    # What `overall` and `verdict` are about: "boot", "delay", "start", or a measure of traffic.
    measure: str
    # The answer in words.
    headline: str
    # A row of figures and a verdict for the whole start, and one for each phase.
    overall: dict[str, Any] = field(repr=False)
    phases: list[dict[str, Any]] = field(repr=False)
    # Whether the gate failed.
    has_failed: bool
    is_simulated: bool
    # Reasons to doubt the answer.
    warnings: list[str]
    notes: list[str]
    # Starts of each side that failed or were given up, and so have no time.
    n_failed_a: int = 0
    n_failed_b: int = 0
    # A row for each measure of real traffic that was compared.
    measures: list[dict[str, Any]] = field(default_factory=list, repr=False)
    # Why the gate failed.
    failures: list[str] = field(default_factory=list)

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
        added = {"measures": self.measures, "failures": self.failures}
        return about | self.overall | {"phases": self.phases} | failures | ending | added


def compare(
    a: str,
    b: str,
    open_lake: Callable[[], Lake],
    *,
    where: Sequence[str] = (),
    measure: str | None = None,
    phase: str | None = None,
    fail_over: float | None = None,
    fail_above: float | None = None,
    strict: bool = False,
) -> Comparison:
    """The lake is opened only if a side names starts in it."""
    if phase:
        measure = _measure_with(phase, measure)
    if fail_above is not None and measure in MEASURES and MEASURES[measure].unit != traffic.SECONDS:
        raise MisuseError(f"--fail-above is in seconds, and {measure} is not: use --fail-over")
    gate = Gate(fail_over, fail_above, strict)
    with collected_notes() as (notes, note):
        sides = read_sides((a, b), where, measure, open_lake, note)
        measures = _traffic_rows(sides, measure, fail_over, note)
        if sides.measure in MEASURES:
            whole, phases, headline = _as_overall(measures[0], sides), [], traffic_text.headline(measures)
            # A host's state comes of the policy, and is no trait of the traffic.
            warnings = mix_cautions(sides.a, sides.b, ignored="host_state")
        else:
            margin_percent = fail_over or verdicts.MARGIN_PERCENT
            whole, *phases = _start_rows(sides, phase, margin_percent)
            headline = compare_text.headline(whole, phases, margin_percent)
            if measures:
                headline = f"{traffic_text.headline(measures)}\nCold starts alone: {headline}"
            if sides.measure == samples.START and not phase:
                for waited in pods.occasional_waits(sides.a, sides.b, margin_percent):
                    headline += f"\n{compare_text.occasional_wait(waited, whole['n_a'], whole['n_b'])}"
            warnings = cautions(sides.a, sides.b)
            if sides.measure == samples.BOOT and pods.is_across_providers(sides.a, sides.b):
                warnings.insert(0, _ONLY_THE_ENGINE)
    if sides.requests:
        warnings += traffic_cautions(*sides.requests)
        before, after = map(traffic.dated, sides.requests)
        margin_percent = verdicts.MARGIN_PERCENT if fail_over is None else fail_over
        moved = traffic.moved_by_endpoint(
            before, after, [measure] if measure else traffic.USUAL, margin_percent
        )
        for endpoint_id, rows in moved.items():
            name = safe_text(sides.names.get(endpoint_id) or endpoint_id)
            headline += f"\nEndpoint {name} alone: {traffic_text.headline(rows)}"
    for other in () if measure else sides.other_measures:
        note(f"--measure {other} compares {samples.MEANINGS[other]}.")
    dying = next(filter(None, (more_failures(*starts) for starts in sides.starts)), None)
    failures = gate.failures(sides.measure, whole, measures, dying)
    if fail_over is not None and not failures and whole["verdict"] == verdicts.TOO_FEW:
        note("Warning: the gate passes for want of evidence, not because B was shown to be as quick.")
    return Comparison(
        a=safe_text(a),
        b=safe_text(b),
        measure=sides.measure,
        headline=f"{dying} {headline}" if dying else headline,
        overall=whole,
        phases=phases,
        has_failed=bool(failures),
        is_simulated=sides.is_simulated,
        warnings=[safe_text(warning) for warning in warnings],
        notes=notes,
        n_failed_a=samples.n_failed(sides.a),
        n_failed_b=samples.n_failed(sides.b),
        measures=measures,
        failures=failures,
    )


def _start_rows(sides: Sides, phase: str | None, margin_percent: float) -> list[dict[str, Any]]:
    before, after = (samples.timings(side, sides.measure) for side in (sides.a, sides.b))
    if phase:
        if not (len(before[phase]) and len(after[phase])):
            raise ColdstartError(f"{phase} was not timed on both sides")
        before, after = {phase: before[phase]}, {phase: after[phase]}
    return verdicts.compare(before, after, margin_percent)


def _traffic_rows(
    sides: Sides, measure: str | None, fail_over: float | None, note: OnNote
) -> list[dict[str, Any]]:
    if not sides.requests:
        return []
    a, b = map(traffic.dated, sides.requests)
    names = [measure] if measure else traffic.USUAL
    rows = traffic.compare(a, b, names, verdicts.MARGIN_PERCENT if fail_over is None else fail_over)
    for name in (name for name in names if all(row["measure"] != name for row in rows)):
        lack = f"{MEASURES[name].title} is not known on both sides"
        if name == traffic.COST and any(map(pods.has_pods, sides.requests)):
            lack += ": pods are costed by endpoint, in `coldstart show endpoint_summary`"
        elif name == traffic.COST:
            lack += ": it needs polled bills, or else prices, worker ids and no always-on workers"
        if name == sides.measure:
            raise ColdstartError(f"the {lack}")
        note(f"The {lack}.")
    return rows


def _as_overall(row: dict[str, Any], sides: Sides) -> dict[str, Any]:
    """With the keys of a row for starts. Those in seconds are null for a measure that is not."""
    medians = {
        f"{name}_p50_s": traffic.dated(side)["wait_s"].median()
        for name, side in (("a", sides.a), ("b", sides.b))
    }
    changes = {
        f"{name}_s": row[name] if row["unit"] == traffic.SECONDS else None
        for name in ("change", "change_low", "change_high")
    }
    return {"phase": verdicts.OVERALL, **row, **medians, **changes, "n_more_needed": None}


def _measure_with(phase: str, measure: str | None) -> str:
    measure = measure or next((name for name, its in samples.PHASES_OF.items() if phase in its), None)
    if not measure or phase not in samples.PHASES_OF.get(measure, ()):
        known = "; ".join(f"{name} has {', '.join(its)}" for name, its in samples.PHASES_OF.items())
        raise MisuseError(f"there is no such phase as '{phase}': {known}")
    return measure
