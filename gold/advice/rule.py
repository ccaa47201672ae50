"""What a rule is made of. Its expressions read the columns of `gold.advice.starts`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from gold.advice.changes import spellings_of
from silver.logs.settings import Version, is_within, parse_version

MEASURED, UPPER_BOUND = "measured", "upper_bound"

# The latest start that a rule found at fault, with the figures of all that it found.
Case = Mapping[str, Any]


def always(_: Case) -> bool:
    return True


class Sentence(NamedTuple):
    """A template, filled from the case."""

    text: str
    when: Callable[[Case], object] = always


class Estimate(NamedTuple):
    """The saving to expect of one start, where nothing measures it."""

    seconds: Callable[[Case], float]
    # A template that completes "Expect about 20 s, …".
    why: str


def share_of(share: float, why: str) -> Estimate:
    """That share of the median time spent."""
    return Estimate(lambda case: share * case["median_s"], why)


GUESS = share_of(0.5, "if it saves half, which is a guess")
NEARLY_ALL = share_of(0.9, "since nearly all of that time then goes")


@dataclass(frozen=True)
class Option:
    """One way to apply a remedy: a flag, a variable or an instruction. Its texts are templates."""

    text: str
    engine: str | None = None
    since: Version | None = None
    # The first version without it.
    until: Version | None = None
    when: Callable[[Case], object] = always
    note: str | None = None
    slows_serving: bool = False
    # Its name in `gold.advice.changes`, where a program can make it.
    change: str | None = None
    # In place of the rule's.
    estimate: Estimate | None = None
    # Against starts that had this very option. The rule's own comparison is for options with none.
    comparison: "Comparison | None" = None
    # In place of the rule's, where this option leads.
    title: str | None = None

    def suits(self, case: Case) -> bool:
        is_its_engine = self.engine in (None, case["engine"])
        return is_its_engine and is_within(version_of(case), self.since, self.until) and bool(self.when(case))


def options_of(
    name: str, when: Callable[[Case], object] = always, note: str | None = None, **more: Any
) -> tuple[Option, ...]:
    """A named change, in each of its spellings."""
    return tuple(
        Option(
            change.flags or " ".join(f"{variable}={value}" for variable, value in change.env.items()),
            *(change.engine, change.since, change.until, when, note, change.slows_serving, name),
            **more,
        )
        for change in spellings_of(name)
    )


def version_of(case: Case) -> Version | None:
    return parse_version(case["engine_version"])


@dataclass(frozen=True)
class Comparison:
    """How to measure a saving: against like starts that have the remedy."""

    is_control: pl.Expr
    # Completes "with 5 boots …".
    controls: str
    like: tuple[str, ...]
    # The seconds compared, where the remedy moves more than the time that it aims at.
    seconds: pl.Expr | None = None
    # For long-tailed times: the rank-sum z that the difference must reach.
    least_z: float | None = None
    # True of starts that are at fault only if a comparison shows it.
    is_needed: pl.Expr = field(default_factory=lambda: pl.lit(False))
    # What one control is.
    noun: str = "boot"
    # False where the controls only lack the fault. They then show it, and measure no saving.
    has_remedy: bool = True
    # False where gold.fastest_setups cannot tell a start's set-up from its rivals. No gain is then claimed.
    is_confirmed: pl.Expr = field(default_factory=lambda: pl.lit(True))


class Recency(NamedTuple):
    """A fault is current while this share of the last starts has it. One of them always must."""

    n_starts: int
    share: float
    needs_latest: bool = False


# A setting that was mended shows at once; a time that varies needs a few starts; a rare event, many.
AS_SET = Recency(5, 0.5, needs_latest=True)
USUALLY = Recency(5, 0.5)
LATELY = Recency(50, 0)


@dataclass(frozen=True)
class Rule:
    remedy: str
    title: str
    # The starts that can tell, and those of them that are at fault.
    among: pl.Expr
    is_at_fault: pl.Expr
    # The most that the remedy could save a start.
    seconds: pl.Expr
    # The parts of a wait that hold those seconds. Remedies that share a part overlap.
    parts: frozenset[str]
    # The first that fits is used.
    evidence: tuple[Sentence, ...]
    # Best first. A case that none suits gets no advice.
    options: tuple[Option, ...]
    caveats: tuple[Sentence, ...] = ()
    # Columns that the rule adds to the starts that can tell, each of which may read the earlier ones.
    columns: Mapping[str, pl.Expr] = field(default_factory=dict)
    # Aggregates over the starts at fault, for the templates.
    figures: Mapping[str, pl.Expr] = field(default_factory=dict)
    comparison: Comparison | None = None
    least_saving_s: float = 5
    recency: Recency = USUALLY
    billed_share: pl.Expr = field(default_factory=lambda: pl.lit(1.0))
    # True where the remedy buys GPU time, so that no saving in dollars can be claimed.
    adds_cost: bool = False
    # True where only a long time shows the fault, so that a slow host can feign it.
    varies_by_host: bool = False
    estimate: Estimate = GUESS
