"""Counts an engine's boot from its container's first dated line, whichever program printed that."""

from silver.logs.boot import Boot, times_of
from silver.logs.boundaries import IMPORT_SILENCE_S
from silver.logs.clocks import Calendar
from silver.logs.engines.handler import HANDLER
from silver.logs.events import Event
from silver.logs.lives import Life, is_output
from silver.logs.markers import Entry, Launch
from silver.logs.timeline import steps_between


def add_lead_in(boot: Boot, life: Life, calendar: Calendar) -> None:
    """The time before the engine spoke is split as a handler's is. A wrapper's own line stays the start."""
    if boot.start is None or boot["is_start_missing"] or boot["wrapper"] or boot.events[0] not in life.events:
        return
    lead = _lines_before(boot.events[0], boot.start, life)
    start = next((event.at for event in lead if event.is_dated), None)
    if start is None or (lead_s := round(boot.start - start, 3)) <= 0:
        return
    known = [event for event in lead if event.marker.pattern]
    end = boot.start + boot["observed_s"]
    boot.steps = [
        *steps_between(start, start + lead_s, known, HANDLER, None),
        *(step._replace(offset_s=round((step.offset_s or 0) + lead_s, 3)) for step in boot.steps),
    ]
    boot.start, boot.events = start, [*lead, *boot.events]
    boot.fields |= times_of(boot, end, calendar) | {
        name: round(boot[name] + lead_s, 3)
        for name in ("start_to_ready_s", "start_to_weights_loaded_s")
        if boot[name] is not None
    }


def _lines_before(first: Event, at: float, life: Life) -> list[Event]:
    """With no sign of a container's start, what precedes a prompt or a long silence is another command's."""
    lines = [event for event in life.events[: life.events.index(first)] if is_output(event)]
    if life.first.keys() & {"system.start", "own.first_line"} or any(
        isinstance(event.marker, Entry | Launch) for event in lines
    ):
        return lines
    if not life.has_first_line:
        return []
    for place, event in reversed(list(enumerate(lines))):
        if event.marker.name == "shell_prompt":
            return lines[place + 1 :]
        if event.is_dated and event.at is not None:
            if not 0 <= at - event.at <= IMPORT_SILENCE_S:
                return lines[place + 1 :]
            at = event.at
    return lines
