"""Splits a stream's lines into boots: where one ends and the next begins."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from silver.logs.engines import ENGINES
from silver.logs.engines.handler import PROGRAMS
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.events import CONTEXT, EDGE, OWN, Event
from silver.logs.markers import (
    Entry,
    Failure,
    JobEnd,
    JobStart,
    Opening,
    Prelude,
    Ready,
    Shutdown,
    Stage,
    Timer,
)
from silver.logs.timers import ROUNDING_S

# The longest silence between two lines of one process's imports.
IMPORT_SILENCE_S = 120
# No engine imports faster, so a line this close to a start is not the last process's.
QUICKEST_IMPORT_S = 4


@dataclass(eq=False)
class Run:
    """An engine's lines from one start until the next."""

    engine: str
    events: list[Event] = field(default_factory=list)
    stage: Stage = Stage.NONE
    ready: Event | None = None
    # True once the process is known to be gone.
    has_ended: bool = False

    @property
    def has_api_tag(self) -> bool:
        return any(_is_from_server(event, self.engine) for event in self.events)

    def add(self, event: Event) -> None:
        marker = event.marker
        self.events.append(event)
        if event.vocabulary.engine == self.engine or marker.name in ENGINES[self.engine].ready_at:
            if isinstance(marker, Ready) and not self.ready and self._is_ready_at(event):
                self.ready, self.stage = event, Stage.READY
            self.stage = max(self.stage, marker.stage)
        if isinstance(marker, Failure) and marker.is_final:
            self.has_ended = True

    def _is_ready_at(self, event: Event) -> bool:
        """Any web application prints uvicorn's line, so it counts only when the engine's is due."""
        if event.is_progress or self.stage >= Stage.SERVER or _is_from_server(event, self.engine):
            return True
        if ENGINES[self.engine].library_starts_by is None:
            return self.stage >= Stage.LOADING
        is_warm = self.stage >= Stage.INITIALISED or any(e.marker.name == "captured" for e in self.events)
        return not self.has_api_tag and (
            is_warm or (event.marker.name == "offline_ready" and self.stage >= Stage.WARMING)
        )


def _is_from_server(event: Event, engine: str) -> bool:
    return bool(event.row.process and re.search(ENGINES[engine].processes.server, event.row.process))


def runs_in(events: Iterable[Event]) -> list[Run]:
    runs: list[Run] = []
    run = None
    # Lines that no boot has claimed, since the stream's or the container's start.
    loose: list[Event] = []
    for event in events:
        if isinstance(event.marker, Entry) or (
            event.marker.name == "launch" and run and _is_relaunch(event, run)
        ):
            run, loose = None, []
            continue
        if (
            event.marker.name in (EDGE, OWN)
            or event.vocabulary is PROGRAMS
            or isinstance(event.marker, (JobStart, JobEnd))
        ):
            continue
        if event.vocabulary is SYSTEM and event.marker.name in ("create", "start"):
            run, loose = None, []
        elif run and event.vocabulary.is_host and _is_hosted(run, event):
            guest, run = run, Run(event.vocabulary.engine or "")
            for earlier in guest.events:
                run.add(earlier)
            runs[-1] = run
        elif engine := _engine_begun_by(event, run):
            previous, run = run, Run(engine)
            for earlier in _take_lead_in(previous.events if previous else loose, previous, event):
                run.add(earlier)
            runs.append(run)
        if run:
            run.add(event)
        else:
            loose.append(event)
    return [run for run in runs if _is_a_boot(run)]


def _is_relaunch(event: Event, run: Run) -> bool:
    return event.vocabulary.engine == run.engine and run.stage > Stage.WRAPPER


def _is_hosted(run: Run, event: Event) -> bool:
    """Whether a run is only what a host imported before it announced itself."""
    return (
        isinstance(event.marker, Opening)
        and not (ENGINES[run.engine].is_host or run.ready or run.has_ended)
        and (run.stage < Stage.LOADING or ENGINES[run.engine].starts_with_container)
    )


def _engine_begun_by(event: Event, run: Run | None) -> str | None:
    marker, engine = event.marker, event.vocabulary.engine
    if not engine:
        return None
    if run is None:
        is_telling = event.is_progress or isinstance(marker, Failure) or _is_from_server(event, engine)
        return engine if is_telling else None
    if not event.is_progress or engine == ENGINES[run.engine].embeds:
        return None
    is_over = run.stage >= Stage.INITIALISED
    if engine != run.engine:
        if ENGINES[run.engine].is_host and not (run.has_ended or event.vocabulary.is_host):
            return None
        return (
            engine
            if isinstance(marker, Opening) or ((is_over or run.has_ended) and marker.is_boot_only)
            else None
        )
    if isinstance(marker, Opening) or marker.stage is Stage.WRAPPER:
        is_restart = run.has_ended or (marker.stage <= run.stage and not _is_sibling(event, run))
        return engine if is_restart else None
    if _is_another_load(event, run):
        return engine
    if marker.is_boot_only and marker.stage < run.stage:
        return (
            engine if is_over or (ENGINES[engine].loads_before_warming and _is_repeated(event, run)) else None
        )
    return None


def _is_another_load(event: Event, run: Run) -> bool:
    """Whether a lone timer of a whole load is another boot's. Ranks load side by side, in like times."""
    if not (isinstance(event.marker, Timer) and event.marker.column == "model_load_s" and run.events):
        return False
    last = run.events[-1]
    if last.marker is not event.marker or any(
        e.is_progress and e.marker is not last.marker for e in run.events
    ):
        return False
    if event.is_dated and event.at is not None and last.at is not None:
        return event.at - event.seconds > last.at + ROUNDING_S
    shorter, longer = sorted((last.seconds, event.seconds))
    return longer > 2 * shorter and event.rank == last.rank


def _is_sibling(event: Event, run: Run) -> bool:
    """Whether a line of start-up comes from another engine, server or node of the same boot."""
    if run.ready:
        return False
    same = [other for other in run.events if other.marker.name == event.marker.name]
    processes = ENGINES[run.engine].processes
    if numbers := re.findall(processes.sibling, event.row.process or ""):
        is_new = all(re.findall(processes.sibling, other.row.process or "") != numbers for other in same)
        return is_new and (numbers != [processes.first_sibling] or run.stage < Stage.LOADING)
    if re.search(processes.later_node, event.row.message):
        return all(other.row.message != event.row.message for other in same)
    if not same:
        # Out of order, as when two pipes are merged, and not a second start.
        return event.marker.stage > Stage.WRAPPER and run.stage <= Stage.CONFIG
    return (
        bool(re.search(processes.several, event.row.message))
        and run.stage < Stage.LOADING
        and event.marker.name != "banner"
        and all(other.row.message != event.row.message or other.rank != event.rank for other in same)
    )


def _is_repeated(event: Event, run: Run) -> bool:
    """Whether a rank loads its model again. A draft model loads before any warming up."""
    is_same = (other.marker is event.marker and other.rank == event.rank for other in run.events)
    return run.stage >= Stage.WARMING and any(is_same)


def _take_lead_in(earlier: list[Event], previous: Run | None, first: Event) -> list[Event]:
    """Remove and return the trailing lines that the new process printed before its first telling one."""
    if first.marker.stage == Stage.WRAPPER:
        return []
    # With no tags and no farewell, an unknown line may as well be the old process's.
    is_clear = (
        not previous
        or previous.has_ended
        or previous.engine != first.vocabulary.engine
        or any(_is_from_server(e, previous.engine) or isinstance(e.marker, Shutdown) for e in earlier)
    )
    start = len(earlier)
    later = first
    for i in reversed(range(len(earlier))):
        event = earlier[i]
        if (
            event.is_dated
            and later.at is not None
            and event.at is not None
            and not isinstance(first.marker, Failure)
        ):
            silence = later.at - event.at
            if silence < -2 or (
                silence > IMPORT_SILENCE_S and (previous or isinstance(first.marker, Opening))
            ):
                break
        if event.marker.name == "shell_prompt":
            break
        if isinstance(event.marker, Prelude) or _is_stray_loading(event, previous, first):
            start = i
        elif event.marker.name == CONTEXT:
            # In a container, the new server often has the old one's pid.
            is_close = (first.at or 0) - (event.at or 0) <= QUICKEST_IMPORT_S
            if (
                previous
                and event.row.process
                and (event.rank != first.rank or (_is_from_server(event, previous.engine) and not is_close))
            ):
                break
            if (is_clear or is_close) and _is_in_style(event, first):
                start = i
        elif (
            event.is_progress
            or isinstance(event.marker, Failure | Shutdown | Ready)
            or event.vocabulary in (SYSTEM, SDK)
        ):
            break
        elif not previous:
            start = i
        later = event if event.is_dated else later
    taken = earlier[start:]
    del earlier[start:]
    return taken


def _is_stray_loading(event: Event, previous: Run | None, first: Event) -> bool:
    is_early = Stage.NONE < event.marker.stage <= min(first.marker.stage, Stage.LOADING)
    return (
        previous is not None
        and previous.stage >= Stage.INITIALISED
        and is_early
        and not isinstance(first.marker, Opening)
    )


def _is_in_style(event: Event, first: Event) -> bool:
    """A script's own `[2026-01-01 12:00:00]` lines are not the engine's."""
    if not ENGINES[first.vocabulary.engine or ""].has_one_clock:
        return True
    return bool(event.row.process) or (event.row.clock or "-")[0] == (first.row.clock or "-")[0]


def _is_a_boot(run: Run) -> bool:
    """A benchmark client imports the engine and resolves a model too, and a server in service logs errors."""
    return bool(run.ready) or any(
        event.vocabulary.engine == run.engine
        and (
            isinstance(event.marker, Opening)
            or event.marker.stage > Stage.CONFIG
            or (isinstance(event.marker, Failure) and (event.marker.is_specific or event.marker.is_boot_only))
        )
        for event in run.events
    )
