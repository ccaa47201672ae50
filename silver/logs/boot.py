"""Assembles one boot: how it ended, its facts and its steps."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from silver.logs.boundaries import Run
from silver.logs.clocks import Calendar, utc_second
from silver.logs.columns import BOOT
from silver.logs.engines import ENGINES, WRAPPERS
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.events import CONTEXT, Event
from silver.logs.facts import facts_of
from silver.logs.items import Item
from silver.logs.jobs import Job
from silver.logs.markers import Failure, Opening, QuietReady, Stage, Timer
from silver.logs.silences import Silence
from silver.logs.steps import PHASES
from silver.logs.timeline import (
    REMAINDER,
    Step,
    earliest_start,
    steps_between,
    steps_of_timers,
)
from silver.logs.timers import ROUNDING_S

# An error this soon after a stand-in for the ready line shows that the server never listened.
LISTENS_WITHIN_S = 2

_UNKNOWN = dict.fromkeys(column.name for column in BOOT)
_WARMUP_STEPS = frozenset(
    {"encoder_profile", "memory_profile", "first_run", "kernel_warmup", "final_warmup", "warmup_request"}
)


@dataclass(eq=False)
class Boot:
    # The columns of `silver.boots`.
    fields: dict[str, Any]
    steps: list[Step]
    # Its known lines, in order.
    events: Sequence[Event]
    # Digests of lines that no other boot printed, by which two exports of it are matched.
    fingerprints: list[str]
    failure: Event | None = None
    # On the axis of the events' times, which holds even where the year is unknown.
    start: float | None = None
    ready: float | None = None
    ready_line: Event | None = None
    # The line that tells why it died just after ready.
    crash: Event | None = None
    silences: list[Silence] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    first_job_silences: list[Silence] = field(default_factory=list)

    def __getitem__(self, column: str) -> Any:
        return self.fields[column]

    @property
    def phases(self) -> dict[str, float]:
        """Seconds in each phase that the boot spent time in, in the order of `PHASES`."""
        totals: dict[str, float] = {}
        for step in self.steps:
            totals[step.phase] = totals.get(step.phase, 0) + step.seconds
        return {phase: round(totals[phase], 3) for phase in PHASES if phase in totals}

    def to_json(self) -> dict[str, Any]:
        return _plain(self.fields) | {
            "labels": json.loads(self["labels"]),
            "phases": [{"phase": phase, "seconds": seconds} for phase, seconds in self.phases.items()],
            "steps": [step._asdict() for step in self.steps],
            "silences": [silence._asdict() for silence in self.silences],
            "items": [item._asdict() for item in self.items],
            "jobs": [_plain(job._asdict()) for job in self.jobs],
            "first_job_silences": [silence._asdict() for silence in self.first_job_silences],
        }


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.isoformat() if isinstance(value, datetime) else value for name, value in fields.items()
    }


def unknown_fields() -> dict[str, Any]:
    return dict(_UNKNOWN)


def boot_of(run: Run, calendar: Calendar, *, is_wrapped: bool, own_ready: Event | None = None) -> Boot:
    """`is_wrapped` says that the engine's wrapper ran the stream's earlier boots.

    `own_ready` is the line of the run that a user's marker names as ready.
    """
    engine = ENGINES[run.engine]
    is_wrapped = run.engine in WRAPPERS and (
        is_wrapped or any(e.vocabulary is WRAPPERS[run.engine] for e in run.events)
    )
    is_server = (
        is_wrapped or run.has_api_tag or any(e.marker.name in ("banner", "server") for e in run.events)
    )
    listening = _ready_line(run, is_server=is_server)
    ready = own_ready or listening
    failure = None if ready else cause_in(run.events)
    last = ready or failure
    events = run.events[: run.events.index(last) + 1] if last else run.events
    # Other ranks go on printing their timers after one has failed.
    told = with_first_load(run.events, events) if engine.loads_lazily else events if ready else run.events
    facts = facts_of([event for event in told if event.marker.name != CONTEXT], run.engine)

    starts_by = (
        Stage.WRAPPER
        if is_wrapped
        else engine.starts_by
        if is_server
        else engine.library_starts_by or engine.starts_by
    )
    is_start_missing = not any(
        (isinstance(e.marker, Opening) and e.marker.stage <= starts_by) or e.marker.stage is Stage.WRAPPER
        for e in events
    )
    own = [event for event in events if last or event.vocabulary not in (SYSTEM, SDK)]
    times = [event.at for event in own if event.is_dated and event.at is not None]
    boot = Boot(unknown_fields() | facts, [], told, _fingerprints(events), failure, ready_line=ready)
    # A library's dated line or two do not date a boot whose own lines have no clock.
    timers = [e for e in own if isinstance(e.marker, Timer) and e.marker.column and not e.marker.has_no_clock]
    if times and (not timers or any(event.is_dated for event in timers)):
        start, end = times[0], max(times[0], *([last.at] if last and last.at is not None else times))
        if is_start_missing and (reach := earliest_start(events)) is not None and reach < start - ROUNDING_S:
            start = reach
        boot.start, boot.ready = start, end if ready else None
        boot.steps = steps_between(start, end, events, engine, listening if listening in events else ready)
        loaded = [
            e.at
            for e in events
            if e.marker.stage == Stage.LOADED and e.at is not None and (e.is_dated or not e.has_seconds)
        ]
        boot.fields |= times_of(boot, end, calendar) | {
            "start_to_ready_s": round(end - start, 3) if ready and not is_start_missing else None,
            "start_to_weights_loaded_s": round(max(0, loaded[-1] - start), 3)
            if loaded and not is_start_missing
            else None,
            "autotune_s": _seconds_in(boot.steps, frozenset({"autotune"})),
            "warmup_s": _seconds_in(boot.steps, _WARMUP_STEPS),
        }
    else:
        boot.steps = steps_of_timers(facts)
    boot.fields |= provenance_of(boot, events, run.engine) | {
        "engine": run.engine,
        "wrapper": WRAPPERS[run.engine].name if is_wrapped else None,
        "outcome": "ready" if ready else "failed" if failure else "incomplete",
        "is_start_missing": is_start_missing,
    }
    return boot


def failed_start(events: Sequence[Event], failure: Event, calendar: Calendar) -> Boot:
    """A container that failed before any engine spoke."""
    boot = Boot(unknown_fields(), [], events, _fingerprints(events), failure, events[0].at)
    if boot.start is not None:
        end = max(event.at or boot.start for event in events)
        boot.steps = steps_between(boot.start, end, (), None, None)
        boot.fields |= times_of(boot, end, calendar)
    is_start_missing = not any(event.marker.name in ("create", "start") for event in events)
    boot.fields |= provenance_of(boot, events, "") | {
        "outcome": "failed",
        "is_start_missing": is_start_missing,
        "warnings": [],
    }
    return boot


def cause_in(events: Sequence[Event]) -> Event | None:
    """The first specific error that the boot did not outlive; failing that, the first vaguer one."""
    errors: list[tuple[Event, Failure]] = []
    n_outlived = 0
    for event in events:
        if isinstance(event.marker, Failure):
            errors.append((event, event.marker))
        elif event.is_progress:
            n_outlived = len(errors)
    final = next((i for i, (_, failure) in enumerate(errors) if failure.is_final), None)
    # Another rank may print progress between the cause and the engine's death.
    current = errors[n_outlived if final is None else min(n_outlived, final) :]
    specific = [error for error in current if error[1].is_specific and error[1].name != "interrupted"]
    candidates = (
        *(event for event, _ in sorted(specific, key=lambda error: error[1].is_general)),
        *(event for event, failure in current if not failure.is_final),
        *(event for event, failure in errors if failure.is_specific and final is not None),
        *(event for event, _ in current),
    )
    return next(iter(candidates), None)


def _ready_line(run: Run, *, is_server: bool) -> Event | None:
    is_library = ENGINES[run.engine].library_starts_by is not None and not is_server
    if is_library and (not run.ready or run.ready.marker.name == "offline_ready"):
        initialised = [event for event in run.events if event.marker.stage == Stage.INITIALISED]
        return initialised[-1] if initialised else run.ready
    return run.ready or quiet_ready_line(run)


def quiet_ready_line(run: Run) -> Event | None:
    """What shows an engine to be ready where its ready line is missing."""
    for place, event in enumerate(run.events):
        if event.vocabulary.engine != run.engine:
            continue
        if event.marker.name == "runner_ready":
            return event
        if isinstance(event.marker, QuietReady):
            later = run.events[place + 1 :]
            error = cause_in(later)
            has_failed = error and (error.at or 0) - (event.at or 0) <= LISTENS_WITHIN_S
            return None if has_failed or any(e.marker.name in event.marker.unless for e in later) else event
    return None


def with_first_load(lines: list[Event], events: list[Event]) -> list[Event]:
    """`events`, which open `lines`, and as many more as show the first model's load."""
    loads = (
        i for i, e in enumerate(lines) if isinstance(e.marker, Timer) and e.marker.column == "model_load_s"
    )
    loaded = next(loads, len(lines))
    return lines[: max(loaded + 1, len(events))]


def _seconds_in(steps: Sequence[Step], names: frozenset[str]) -> float | None:
    seconds = [step.seconds for step in steps if step.step in names and step.backing != REMAINDER]
    return round(sum(seconds), 3) if seconds else None


def totals_of(boot: Boot) -> dict[str, float]:
    return {
        "observed_s": round(sum(step.seconds for step in boot.steps), 3),
        "remainder_s": round(sum(step.seconds for step in boot.steps if step.backing == REMAINDER), 3),
    }


def times_of(boot: Boot, end: float, calendar: Calendar) -> dict[str, Any]:
    return {
        "started_at": calendar.instant(boot.start),
        "ready_at": calendar.instant(boot.ready),
        "ended_at": calendar.instant(end),
        **totals_of(boot),
        "is_year_inferred": calendar.is_year_inferred if calendar.is_known else None,
        "is_timezone_assumed": calendar.is_timezone_assumed if calendar.is_known else None,
    }


def provenance_of(
    boot: Boot, events: Sequence[Event], engine: str, anchor: Event | None = None
) -> dict[str, Any]:
    """The columns that name a boot and its cause. `anchor` is the line that it is cited by."""
    first = (anchor or _first_telling(events)).row
    labels: dict[str, str] = {}
    for text in sorted({event.row.labels for event in events}):
        labels |= json.loads(text)
    fields = {
        "boot_id": digest(first.worker_id, engine, (first.stamp or "")[:4], boot.fingerprints[0]),
        "worker_id": first.worker_id,
        "endpoint_id": next((event.row.endpoint_id for event in events if event.row.endpoint_id), None),
        "labels": json.dumps(labels, sort_keys=True),
        "source_file": first.source_file,
        "source_sha256": first.source_sha256,
        "source_line": first.source_line,
    }
    if failure := boot.failure:
        # A crash loop with no output has only its `start container` line to show.
        error = failure.marker if isinstance(failure.marker, Failure) else None
        fields |= {
            "failure_kind": error.kind if error else "other",
            "failure_cause": error.name if error else "container_exited",
            "failure_message": failure.row.message.strip()[:1000],
            "failure_line": failure.row.source_line,
        }
    return fields


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _first_telling(events: Sequence[Event]) -> Event:
    """The line that showed there to be a boot. Earlier ones may be missing from another export."""
    telling = (e for e in events if e.vocabulary.engine and (e.is_progress or isinstance(e.marker, Failure)))
    return next(telling, events[0])


def _fingerprints(events: Sequence[Event]) -> list[str]:
    """The first telling line, then each timer. Undated lines can be matched only within one file."""
    first = _first_telling(events)
    timers = (
        e
        for e in events
        if isinstance(e.marker, Timer) and e.marker.column in ("model_load_s", "init_engine_s")
    )
    return [fingerprint_of(event) for event in (first, *timers)]


def fingerprint_of(event: Event) -> str:
    row = event.row
    if row.clock and row.clock[0] != "+":
        # A clock in UTC passes for a stamp where no envelope adds one.
        when: object = utc_second(row.clock) or row.clock
    else:
        when = int(event.at) if row.stamp and event.at else (row.source_file, row.source_line)
    return digest(when, row.marker, row.message[:120])
