"""Fatal errors where no engine says which are: what ended a handler's boot, and a crash just after ready."""

import re
from collections.abc import Sequence
from itertools import pairwise

from silver.logs.boot import cause_in
from silver.logs.engines.libraries import LIBRARIES
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.events import EDGE, Event
from silver.logs.gaps import WAITING
from silver.logs.lives import Life, is_output
from silver.logs.markers import Caution, Failure, JobEnd, JobStart, Launch, Shutdown, Timer
from silver.logs.quotes import is_raised

# A process that still writes this long after an error has survived it.
DYING_S = 10
# The exceptions of one chained traceback lie this close together.
TRACEBACK_S, TRACEBACK_LINES = 2, 150
JUST_AFTER_READY_S = 300
PASTED_LINES = 300
_ANY_SERVICE_S = frozenset({"host_out_of_memory", "disk_full", "port_in_use", "interrupted"})
_EXCEPTION = next(marker for marker in LIBRARIES.markers if marker.name == "exception")
_RAISED = re.compile(r"(?:\w+\.)*_?[A-Z]\w*[a-z]\w*(?<!Warning)(?:: |$)")


def mark_exceptions(events: Sequence[Event]) -> None:
    """A traceback's last line is an exception whatever its name, where a silence or the log's end follows."""
    lines = [e for e in events if e.marker.name != "import_frame" and not e.row.message.startswith(" ")]
    for head, event in pairwise(lines):
        is_last_line = head.marker.name == "traceback" and event.marker.name == EDGE
        if is_last_line and _are_one_traceback(head, event) and _RAISED.match(event.row.message):
            event.marker, event.vocabulary = _EXCEPTION, LIBRARIES


def workload_error(events: Sequence[Event]) -> Event | None:
    """What ended the workload's own script. A handler that starts afterwards may die of something else."""
    frame: Event | None = None
    errors: list[Event] = []
    for event in events:
        if event.is_progress:
            frame, errors = None, []
        elif event.marker.name == "import_frame":
            frame = event if event.vocabulary.engine else None
        elif frame and isinstance(event.marker, Failure) and _are_one_traceback(frame, event):
            errors.append(event)
    told = [error for error in errors if not _is_a_report(error)]
    return _cause_among(told) if told else None


def _are_one_traceback(earlier: Event, later: Event) -> bool:
    if later.is_dated:
        return (later.at or 0) - (earlier.at or 0) <= TRACEBACK_S
    return abs(later.row.source_line - earlier.row.source_line) <= TRACEBACK_LINES


def fatal_error(events: Sequence[Event], *, is_restarted: bool) -> Event | None:
    """The cause in the last traceback that the program did not outlive."""
    errors: list[Event] = []
    for event in events:
        if isinstance(event.marker, Failure):
            errors.append(event)
        elif event.is_progress or isinstance(event.marker, Timer | Caution):
            errors = [error for error in errors if _is_final(error)]
    if not errors:
        return None
    told = [error for error in errors if not _is_a_report(error)]
    if not told:
        return errors[0]
    later = events[events.index(told[-1]) + 1 :]
    is_confirmed = is_restarted or any(
        _is_final(event) or _is_a_report(event) for event in (told[-1], *later)
    )
    return _cause_among(told) if is_confirmed or not _goes_on(told[-1], later) else None


def lone_error(events: Sequence[Event]) -> Event | None:
    """The cause in a few pasted lines that show no boot, if it is one that only a model's server has."""
    is_a_paste = all(
        event.row.source_line <= PASTED_LINES and event.row.envelope != "api" and event.vocabulary is not SDK
        for event in events
    )
    cause = cause_in([event for event in events if _is_telling_alone(event)]) if is_a_paste else None
    return cause if cause and not any(isinstance(e.marker, JobStart | JobEnd) for e in events) else None


def _is_telling_alone(event: Event) -> bool:
    """Any service can fill a disk or lose its port, and prose names errors too."""
    marker = event.marker
    if not (isinstance(marker, Failure) and marker.is_specific) or marker.name in _ANY_SERVICE_S:
        return False
    match = marker.regex.search(event.row.message)
    return bool(event.row.clock or (match and is_raised(event.row.message, match.start())))


def _is_final(event: Event) -> bool:
    return isinstance(event.marker, Failure) and event.marker.is_final


def _is_a_report(event: Event) -> bool:
    """Whether the line only says that a process is gone."""
    return event.marker.name in ("engine_died", "container_exited")


def _goes_on(error: Event, later: Sequence[Event]) -> bool:
    """A script may wait for a dead program, and then launch another. That shows no life in the first."""
    for event in later:
        if isinstance(event.marker, Launch) or event.vocabulary is SDK:
            return False
        is_late = event.is_dated and (event.at or 0) - (error.at or event.at or 0) > DYING_S
        if is_late and is_output(event) and not re.search(WAITING, event.row.message):
            return True
    return False


def _cause_among(errors: Sequence[Event]) -> Event:
    """The last specific error of the last traceback, or else its last line."""
    last = errors[-1]
    chained = (error for error in reversed(errors) if _are_one_traceback(error, last))
    return next((e for e in chained if isinstance(e.marker, Failure) and e.marker.is_specific), last)


def crash_in(life: Life, ready: Event) -> Event | None:
    """The line that tells why the process died, if it did so soon after ready or in its first job."""
    errors: list[Event] = []
    has_served = False
    for event in life.events[life.events.index(ready) + 1 :]:
        is_soon = not has_served or (
            event.is_dated and (event.at or 0) - (ready.at or 0) <= JUST_AFTER_READY_S
        )
        if isinstance(event.marker, Shutdown) or (event.vocabulary is SYSTEM and event.marker.name == "stop"):
            break
        if isinstance(event.marker, JobEnd):
            has_served = True
            # The SDK outlives the engine that it calls, and goes on finishing jobs.
            if event.has_seconds or not life.run:
                errors = []
        elif isinstance(event.marker, Failure) and is_soon and _is_early(event, ready, life):
            errors.append(event)
    death = next((e for e in errors if _is_final(e) or _is_a_report(e) or e.vocabulary is SYSTEM), None)
    if not death:
        is_last_word = bool(errors) and not _goes_on(errors[-1], life.events[life.events.index(errors[-1]) :])
        return _cause_among(errors) if life.was_restarted and is_last_word and not has_served else None
    near = [e for e in errors if not _is_a_report(e) and abs((e.at or 0) - (death.at or 0)) <= DYING_S]
    return _cause_among(near) if near else death


def _is_early(error: Event, ready: Event, life: Life) -> bool:
    """A first job may come long after ready, and is still part of the start."""
    return "job_started" in life.first or (error.at or 0) - (ready.at or 0) <= JUST_AFTER_READY_S
