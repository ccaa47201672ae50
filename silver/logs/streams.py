"""A stream is one writer's lines. Each is assembled alone, so that only changed ones are redone."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from silver.logs.boot import Boot, boot_of
from silver.logs.boundaries import runs_in
from silver.logs.clocks import Calendar, date_events
from silver.logs.containers import Container, Pull, containers_in, failed_starts, pulls_in
from silver.logs.engines.runpod import SYSTEM
from silver.logs.events import Event, EventRow, events_of
from silver.logs.markers import Failure, Shutdown


class Stream(NamedTuple):
    stream_id: str
    events: list[Event]
    calendar: Calendar
    boots: list[Boot]
    containers: list[Container]
    pulls: list[Pull]


def streams_in(rows: Iterable[EventRow]) -> Iterator[Stream]:
    """The rows must come by stream, and within one by file and line."""
    for stream_id, same in groupby(rows, key=lambda row: row.stream_id):
        if events := events_of(_earliest_file_first(same)):
            yield _assemble(stream_id, events)


def _earliest_file_first(rows: Iterable[EventRow]) -> Iterator[EventRow]:
    """Lines with equal stamps can lie in two polls, and only the polls' order tells theirs."""

    def place(file: list[EventRow]) -> tuple[str, int]:
        stamps = [row.stamp.removesuffix("Z") for row in file if row.stamp and row.source != "system"]
        first = min(stamps, default="")
        return first, -stamps.count(first)

    files = [list(file) for _, file in groupby(rows, key=lambda row: (row.source_file, row.source_sha256))]
    return chain.from_iterable(sorted(files, key=place) if len(files) > 1 else files)


def _assemble(stream_id: str, events: list[Event]) -> Stream:
    calendar = date_events(events)
    if any(event.row.envelope == "api" for event in events) or _has_system_lines_apart(events):
        events = _in_time_order(events)
    boots: list[Boot] = []
    for run in runs_in(events):
        boots.append(boot_of(run, calendar, is_wrapped=bool(boots and boots[-1]["wrapper"])))
    containers = containers_in(events, boots)
    if failed := failed_starts(containers, calendar):
        places = {event: place for place, event in enumerate(events)}
        boots = sorted([*boots, *failed], key=lambda boot: places[boot.events[0]])
    # Retries share a boot, which takes the first one's times.
    for container in reversed(containers):
        for boot in container.boots:
            _add_container(boot, container, calendar)
    return Stream(stream_id, events, calendar, boots, containers, pulls_in(events))


def _has_system_lines_apart(events: list[Event]) -> bool:
    """The system's and the container's logs are often pasted one after the other, or newest first."""
    stamped = [event.at or 0 for event in events if event.row.stamp]
    goes_back = any(later < earlier - 60 for earlier, later in pairwise(stamped))
    is_reversed = len(stamped) > 2 and stamped[0] > stamped[-1] + 60
    return is_reversed or (goes_back and any(event.vocabulary is SYSTEM for event in events))


def _in_time_order(events: list[Event]) -> list[Event]:
    """System stamps are whole seconds. Within one, a container's last words come before the system's."""
    if len({event.row.source_sha256 for event in events}) == 1 and _is_newest_first(events):
        events = events[::-1]
    last_words: dict[int, float] = {}
    for event in events:
        if event.at and event.vocabulary is not SYSTEM and isinstance(event.marker, Failure | Shutdown):
            last_words[int(event.at)] = max(event.at, last_words.get(int(event.at), 0))

    def place(event: Event) -> tuple[float, bool]:
        at = event.at or 0
        is_late = event.vocabulary is SYSTEM and int(at) in last_words
        return (max(at, last_words[int(at)]) if is_late else at, is_late)

    return sorted(events, key=place)


def _is_newest_first(events: list[Event]) -> bool:
    gaps = [(b.at or 0) - (a.at or 0) for a, b in pairwise(events)]
    return sum(gap < 0 for gap in gaps) > sum(gap > 0 for gap in gaps)


def _add_container(boot: Boot, container: Container, calendar: Calendar) -> None:
    job = container.at("job") if boot.ready is not None and boot is container.boots[-1] else None
    boot.fields |= {
        "image": container.image,
        "container_created_at": calendar.instant(container.at("create")),
        "container_started_at": calendar.instant(container.at("start")),
        "first_job_at": calendar.instant(job),
        "ready_to_first_job_s": round(job - boot.ready, 3)
        if job and boot.ready and job >= boot.ready
        else None,
    }
