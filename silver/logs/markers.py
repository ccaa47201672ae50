"""Log markers: the kinds of pattern in which a workload's lines are described."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import cached_property
from typing import NamedTuple

from silver.logs.settings import Facts, Settings, always

NUMBER = r"-?\d{1,7}(?:\.\d+)?"
SECONDS = rf"(?P<seconds>{NUMBER})"
PATH = r"""/[^\s'",]*"""
# The jobs kept of each container.
N_JOBS = 5
# In a `Span`, the boot's first dated line and its ready line.
FIRST_LINE, READY_LINE = "first_line", "ready"


class Stage(IntEnum):
    """How far a line shows a boot to have come. Going back is how a restart is seen."""

    NONE = 0
    WRAPPER = 1
    BANNER = 2
    ARGUMENTS = 3
    CONFIG = 4
    ENGINE = 5
    WORKERS = 6
    LOADING = 7
    LOADED = 8
    WARMING = 9
    INITIALISED = 10
    SERVER = 11
    READY = 12


@dataclass(frozen=True, eq=False)
class Marker:
    """One wording. Wordings that mean the same share a name.

    A group of the pattern that is named after a column of `silver.boots` gives that fact. A group named
    `item` names a row of `silver.boot_items`, and one named `failed` marks that row.
    """

    name: str
    pattern: str
    stage: Stage = Stage.NONE
    # The step that the line tells about, and what it says. `explain --annotate` shows both.
    step: str | None = None
    says: str | None = None
    # Plain ASCII that every such line holds. It defaults to the pattern's leading text.
    cue: str | None = None
    # More patterns, for facts that lie anywhere in the line.
    facts: tuple[str, ...] = ()
    # Where two lines give the same fact, the more trusted one wins.
    trust: int = 1
    # True for a line that only a boot prints, so that after one boot it begins another.
    is_boot_only: bool = False
    # True for a line that traffic can repeat without end. Only the first few of a run are kept.
    is_recurring: bool = False
    n_kept: int = field(default=64, kw_only=True)
    # For a line that states a fact, the setting behind the fact. It is shown in place of its step's.
    governed_by: str | None = field(default=None, kw_only=True)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    @cached_property
    def fact_regexes(self) -> tuple[re.Pattern[str], ...]:
        return tuple(re.compile(pattern) for pattern in self.facts)

    @cached_property
    def literal(self) -> str:
        if self.cue:
            return self.cue
        leading = re.match(r"\^?((?:(?:[^\\.^$*+?{}()\[\]|\"<>&/]|\\[.()\[\]|])(?![?*{]))*)", self.pattern)
        return leading[1].replace("\\", "") if leading else ""


class Opening(Marker):
    """A line that a process prints once, as it starts."""


class Prelude(Marker):
    """A line printed during imports. It dates a boot's start, and alone it is no boot."""


class Entry(Marker):
    """A banner that a container prints before anything else."""


class Launch(Marker):
    """A start script's line. It shows that a container starts, and when it comes again, that another does."""


@dataclass(frozen=True, eq=False)
class JobStart(Marker):
    """A job begins. A `job_id` group pairs it with its end."""

    is_recurring: bool = True
    n_kept: int = field(default=N_JOBS + 1, kw_only=True)


@dataclass(frozen=True, eq=False)
class JobEnd(Marker):
    """A job ends. It may give the job's duration, in the groups of a `Timer`."""

    is_recurring: bool = True
    # Jobs that run side by side end in another order.
    n_kept: int = field(default=2 * N_JOBS, kw_only=True)


class Ready(Marker):
    """The engine can serve."""


@dataclass(frozen=True, eq=False)
class QuietReady(Marker):
    """The last line of a start-up whose ready line can be silenced. It stands in for that line."""

    # Markers which show that the ready line was not silenced.
    unless: tuple[str, ...] = ()


class Shutdown(Marker):
    """The process is leaving, so the next lines belong to another."""


@dataclass(frozen=True, eq=False)
class Caution(Marker):
    """A warning. Its name goes into the boot's `warnings`."""

    # Whether it bears on this boot's cold start. `explain` shows the others only with `--annotate`.
    matters: Callable[[Facts], object] = field(default=always, kw_only=True)


class Placing(Enum):
    """How a timer's seconds lie in time."""

    # It ends at its line, and nothing that it contains is hidden by it.
    INNERMOST = "innermost"
    # It contains other timers, and the rest of it is still its step.
    ENCLOSING = "enclosing"
    # It contains other steps, and the rest of it is a remainder.
    OUTER = "outer"
    # It may be a running total of other timers.
    TOTAL = "total"
    # It may overlap other work, and counts only once the engine has initialised.
    BACKGROUND = "background"
    # It ends at its line, and others like it may run at the same time.
    PARALLEL = "parallel"
    # It is one of a list that is printed afterwards. They lie end to end before the list's heading,
    # which is the last line that has a step.
    LISTED = "listed"


@dataclass(frozen=True, eq=False)
class Timer(Marker):
    """A printed duration, in a `seconds`, `ms`, `bar` ("01:23") or `duration` ("1m 2s") group."""

    column: str | None = None
    placing: Placing = Placing.INNERMOST
    # True for a bare print among the engine's dated lines. It ends at the next of them.
    has_no_clock: bool = False


@dataclass(frozen=True, eq=False)
class Breakdown(Ready):
    """A ready line that gives the whole start-up in `seconds`, and in `parts` a list of "name: 1.5s"."""

    # The step of each part. Any other part is a remainder.
    steps: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Failure(Marker):
    """An error. Its name is the cause, and `kind` is the cause's family."""

    kind: str = "other"
    # False for a line that only reports that something else went wrong.
    is_specific: bool = True
    # True where the process cannot go on, whatever is printed later.
    is_final: bool = False
    # True for an error with several possible causes, which yields to any line that names one.
    is_general: bool = False


@dataclass(frozen=True)
class Span:
    """A step that runs from one marker to another."""

    step: str
    after: tuple[str, ...]
    until: tuple[str, ...]
    # Markers which show that something else came between.
    unless: tuple[str, ...] = ()
    # True where the two lines give only the phase, and not what was being done.
    is_remainder: bool = False
    # True where the last line may never be printed, so that a boot cut short is not put down to the step.
    needs_end: bool = False
    # True where several items are under way at once, and each last line names its own.
    is_parallel: bool = False


class Processes(NamedTuple):
    """Patterns that tell an engine's processes apart. The defaults match nothing, or only Slurm's tasks."""

    # In the tag of the process that serves HTTP.
    server: str = "(?!)"
    # In a tag, the number of one of several like processes of one boot, and the tag of the first.
    sibling: str = r"task\d+"
    first_sibling: str = ""
    # In an opening line: that several processes will print it, and that this is not the first node's.
    several: str = "(?!)"
    later_node: str = "(?!)"


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The lines of one engine, or of something that runs around any engine."""

    name: str
    markers: tuple[Marker, ...]
    # The engine whose boots these lines belong to.
    engine: str | None = None
    # A later span lies over an earlier one, and timers lie over both.
    spans: tuple[Span, ...] = ()
    # For each step, the setting that governs it.
    settings: Mapping[str, Settings] = field(default_factory=dict)
    # Text that only lines about requests hold.
    traffic: tuple[str, ...] = ()
    # A boot has its start if it has a line of this stage or an earlier one.
    starts_by: Stage = Stage.ARGUMENTS
    # An engine that this one runs inside itself, after it is ready.
    embeds: str | None = None
    # True for a server that can run any other engine inside itself.
    is_host: bool = False
    # True where the first model may load after the ready line, and is still a fact of the boot.
    loads_lazily: bool = False
    # Markers of another vocabulary that are this engine's ready line too.
    ready_at: tuple[str, ...] = ()
    # A wrapper gives up on a boot after this long, unless it is told otherwise.
    start_limit_s: float | None = None
    # Where a program can run the engine with no server, such a boot starts by this stage instead,
    # and is ready once the engine has initialised.
    library_starts_by: Stage | None = None
    # True where every model is loaded before any warming up, so that a later load is a restart.
    loads_before_warming: bool = False
    # True where all its lines have one style of clock, so that another style is another program's.
    has_one_clock: bool = False
    # Text that each line of its logger holds, where the logger's clock passes for an envelope's stamp.
    loggers: tuple[str, ...] = ()
    processes: Processes = field(default_factory=Processes)
    # Whether, in a version, each `Placing.TOTAL` timer includes those before it. None if that is unknown.
    has_running_totals: Callable[[str | None], bool | None] = lambda _: None
    # True where a boot is timed from its container's first line, is ready only once any handler in front
    # of it is too, and fails as any program does: with its last fatal traceback.
    starts_with_container: bool = False

    @property
    def is_wrapper(self) -> bool:
        return self.engine not in (None, self.name)


def setting(name: str, column: str, value: str) -> str:
    """A pattern for a setting that is printed as a flag, as `name=value` or as a dictionary's entry."""
    return rf"""{name.replace("_", "[-_]")}['"]?(?:: |=| )[\['"]?(?P<{column}>{value})"""
