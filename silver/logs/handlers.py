"""Assembles a boot that starts with its container: a plain handler's, or that of a workload behind one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from silver.logs.boot import (
    Boot,
    digest,
    fingerprint_of,
    provenance_of,
    quiet_ready_line,
    times_of,
    totals_of,
    unknown_fields,
    with_first_load,
)
from silver.logs.clocks import Calendar
from silver.logs.endings import fatal_error, mark_exceptions, workload_error
from silver.logs.engines import ENGINES
from silver.logs.engines.handler import HANDLER
from silver.logs.engines.libraries import LIBRARIES
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.events import Event
from silver.logs.facts import facts_of
from silver.logs.lives import Life, is_output
from silver.logs.markers import Breakdown, Failure, JobEnd, JobStart, Stage, Vocabulary
from silver.logs.timeline import REMAINDER, Step, steps_between, steps_of_bars, steps_of_breakdown


@cache
def with_common_spans(engine: Vocabulary) -> Vocabulary:
    return engine if engine is HANDLER else replace(engine, spans=(*HANDLER.spans, *engine.spans))


def workload_of(life: Life) -> str | None:
    """The engine that spoke, or else the one that the start script names."""
    if life.run:
        return life.run.engine
    return next((e.vocabulary.engine for e in life.launches.values() if e.vocabulary.engine), None)


def _implied_workload(life: Life) -> str | None:
    """An engine that printed nothing of its start, but timed a job or shows in a traceback."""
    telling = (e for e in life.events if isinstance(e.marker, JobEnd) or e.marker.name == "import_frame")
    return next((event.vocabulary.engine for event in telling if event.vocabulary.engine), None)


def handler_boot(life: Life, calendar: Calendar, usual: str | None) -> Boot | None:
    """`usual` is the engine of the stream's other boots of this image. A life with no sign is no boot."""
    ready = _ready_line(life)
    engine = ENGINES[
        workload_of(life) or _implied_workload(life) or (None if ready else usual) or HANDLER.name
    ]
    if not ready:
        mark_exceptions(life.events)
    if not _is_a_boot(life, usual):
        return None
    events = lines = life.events[life.events.index(_first_line(life)) :]
    failure = None if ready else _failure(life, events)
    if last := ready or failure:
        events = events[: events.index(last) + 1]
    known = [event for event in events if event.marker.pattern]
    telling = (e for e in events if (e.marker.pattern and e.marker.name != "traceback") or e.marks)
    anchor = next(iter(life.signs), next(telling, events[0]))
    total = next((event for event in known if isinstance(event.marker, Breakdown)), None)
    is_start_missing = not (total or _has_start(life, events, engine))

    told = with_first_load(lines, events) if ready and engine.loads_lazily else events
    facts = facts_of([event for event in told if event.marker.pattern], engine.name)
    cause = failure and (workload_error(events) or failure)
    boot = Boot(unknown_fields() | facts, [], told, _fingerprints(anchor, ready), cause)
    dated = [
        e.at for e in events if e.is_dated and e.at is not None and (last or e is events[0] or is_output(e))
    ]
    # A library's dated line or two do not date a boot whose own lines have no clock.
    if dated and (last or anchor).is_dated:
        start = min(dated[0], total.at - total.seconds) if total and total.at else dated[0]
        end = max(start, *([last.at] if last and last.at is not None else dated))
        boot.start, boot.ready = start, end if ready else None
        boot.steps = _steps(start, end, known, engine, ready)
        boot.fields |= times_of(boot, end, calendar)
        boot.fields["start_to_ready_s"] = boot["observed_s"] if ready and not is_start_missing else None
    elif total:
        boot.steps = steps_of_breakdown(total)
        boot.fields |= totals_of(boot) | {"start_to_ready_s": total.seconds if ready else None}
    else:
        boot.steps = steps_of_bars(known)
    wrappers = (
        e.vocabulary for e in life.events if e.vocabulary.is_wrapper and e.vocabulary.engine == engine.name
    )
    # The id names no engine, so that it holds when a growing log comes to show one.
    boot.fields |= provenance_of(boot, events, HANDLER.name, anchor) | {
        "engine": engine.name,
        "wrapper": next((wrapper.name for wrapper in wrappers), None),
        "outcome": "ready" if ready else "failed" if failure else "incomplete",
        "is_start_missing": is_start_missing,
        "warnings": facts_of([event for event in life.events if event.marker.pattern])["warnings"],
    }
    boot.ready_line = ready
    return boot


def _steps(
    start: float, end: float, known: list[Event], engine: Vocabulary, ready: Event | None
) -> list[Step]:
    """A script may go on waiting for a workload that has died. That time is no step of the workload's."""
    progress = max((place for place, event in enumerate(known) if event.is_progress), default=len(known))
    death = next((e.at for e in known[progress:] if isinstance(e.marker, Failure) and e.at is not None), end)
    cut = end if ready else min(max(start, death), end)
    steps = steps_between(start, cut, known, with_common_spans(engine), ready)
    lived_s = round(cut - start, 3)
    if rest_s := round(round(end - start, 3) - lived_s, 3):
        steps.append(Step("unattributed", "unattributed", lived_s, rest_s, REMAINDER))
    return steps


def _is_a_boot(life: Life, usual: str | None) -> bool:
    if workload_of(life) or life.first.keys() & {"own.ready", "own.first_line"}:
        return True
    if usual and not ENGINES[usual].starts_with_container:
        # That engine's lines were missed, or are still to come.
        return False
    if any(sign.vocabulary is not SYSTEM for sign in life.signs):
        return True
    # An exit with no output may as well have ended a container in service.
    if life.shows_only_its_death and life.output and _failure(life, life.events):
        return "system.container_exited" in life.first or not _is_imported_by_another(life)
    if not life.signs and life.first.keys() & {"own.start", "own.timer"}:
        # A user's step may as well be part of a job, in a log that missed the start.
        return not any(e.vocabulary is SDK or e.row.envelope == "api" for e in life.events)
    if "system.start" in life.first and any(e.marker.pattern or e.row.source for e in life.output):
        return True
    # A poll that shows no output has missed it. Refusals and silent crashes are the container's to tell.
    return (
        bool(life.signs)
        and life.signs[0].row.envelope != "api"
        and not any(isinstance(event.marker, Failure) for event in life.events)
        and (not life.was_restarted or bool(life.output))
    )


def _is_imported_by_another(life: Life) -> bool:
    """A worker runs its `handler.py`, which is then the outermost frame. Any service may import one."""
    frame, head = life.first["import_frame"], life.first.get("traceback")
    if not head or not re.search(r'["/]handler\.py"', frame.row.message):
        return False
    frames = {e.row.source_line for e in life.events if e.marker.name == "import_frame"}
    heads = {e.row.source_line for e in life.events if e.marker.name == "traceback"}
    return not any(frames & {line - 1, line + 1} for line in heads)


def _first_line(life: Life) -> Event:
    """A banner is printed as the container starts. Any other line may follow a long silent import."""
    return (
        life.first.get("entry") or life.first.get("system.start") or next(iter(life.output), life.events[0])
    )


def _has_start(life: Life, events: Sequence[Event], engine: Vocabulary) -> bool:
    if life.first.keys() & {"entry", "system.start", "system.create", "script", "launch", "own.first_line"}:
        return True
    if life.run:
        return any(
            Stage.NONE < e.marker.stage <= engine.starts_by or e.marker.name == "device" for e in events
        )
    is_whole = (life.has_first_line and not life.shows_only_its_death) or "handler_launch" in life.first
    return is_whole and events[0].vocabulary is not SDK


def _ready_line(life: Life) -> Event | None:
    """The later of the workload's own line and the SDK's, where the container runs both."""
    if any(
        isinstance(e.marker, Failure) and e.marker.is_boot_only and e.vocabulary is SDK for e in life.events
    ):
        return None
    if named := life.first.get("own.ready"):
        return named
    run = life.run
    own = (run.ready or quiet_ready_line(run) or _last_line_before_work(life)) if run else None
    sdk = _sdk_ready_line(life)
    if own and own not in life.events:
        own = None
    is_wrapped = any(launch.vocabulary.is_wrapper for launch in life.launches.values())
    if not is_wrapped and not life.first.keys() & {"sdk_start", "handler_launch"}:
        listening = (life.first.get(name) for name in ("uvicorn_ready", "web_ready", "listening"))
        return own if life.run else sdk or next(filter(None, listening), None)
    if own and sdk:
        return max(own, sdk, key=life.events.index)
    # A workload whose output goes elsewhere is ready as far as the log can tell.
    has_worked = any(isinstance(e.marker, JobStart | JobEnd) and e.vocabulary is not SDK for e in life.events)
    return sdk if has_worked or not (life.run or _died_unheard(life, is_wrapped=is_wrapped)) else None


def _last_line_before_work(life: Life) -> Event | None:
    """A workload whose ready line is silenced was ready if it takes a job once its start-up is through."""
    last = None
    for event in life.events:
        if isinstance(event.marker, JobStart) and event.vocabulary.engine:
            return last
        last = event if event.marker.stage >= Stage.WARMING else last
    return None


def _died_unheard(life: Life, *, is_wrapped: bool) -> bool:
    """A wrapper starts its handler beside the workload, which may die before it prints a known line."""
    has_served = False
    for event in life.events:
        has_served = has_served or isinstance(event.marker, JobEnd)
        if not isinstance(event.marker, Failure):
            continue
        if event.marker.is_final and event.vocabulary.engine:
            return True
        if is_wrapped and event.vocabulary is LIBRARIES and not (has_served or event.row.job_id):
            return True
    return False


def _sdk_ready_line(life: Life) -> Event | None:
    banner = life.first.get("sdk_start")
    if not banner:
        return life.first.get("checks_passed") if "job" in life.first else None
    later = {event.marker.name: event for event in reversed(life.events[life.events.index(banner) :])}
    is_checking = "checks_start" in later and not later.keys() & {"job", "job_started"}
    return later.get("checks_passed") or (None if is_checking else banner)


def _failure(life: Life, events: Sequence[Event]) -> Event | None:
    is_stopped = "system.stop" in life.first
    cause = fatal_error(events, is_restarted=life.following is not None and not is_stopped)
    # A container that is started again with no error to show has crashed after its last line.
    return cause or (
        life.output[-1] if life.was_restarted and life.output and life.output[-1] in events else None
    )


def _fingerprints(anchor: Event, ready: Event | None) -> list[str]:
    """No timer tells replicas apart, so the ready line's instant does, in exports that give it exactly."""
    is_exact = (
        ready is not None and ready.at is not None and ready.row.envelope in ("api", "iso", "cri", "json")
    )
    exact = [digest(round(ready.at or 0, 3), ready.row.message)] if ready and is_exact else []
    return [fingerprint_of(anchor), *exact]
