"""Assembles streams, each one writer's lines. Each is done alone, so that only changed ones are redone."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from silver.logs.boot import Boot, boot_of, failed_start
from silver.logs.boundaries import Run, runs_in
from silver.logs.clocks import Calendar, date_events
from silver.logs.containers import Container, Pull, containers_in, failed_starts, pulls_in
from silver.logs.endings import crash_in, lone_error
from silver.logs.engines import ENGINES
from silver.logs.engines.runpod import SYSTEM
from silver.logs.events import Event, EventRow, events_of
from silver.logs.handlers import handler_boot, with_common_spans, workload_of
from silver.logs.items import items_in
from silver.logs.jobs import first_jobs, loading_in, silences_in
from silver.logs.lead_in import add_lead_in
from silver.logs.lives import Life, lives_in
from silver.logs.markers import Failure, Shutdown
from silver.logs.own_steps import add_own_steps
from silver.logs.silences import longest_silences


class Stream(NamedTuple):
    stream_id: str
    events: list[Event]
    calendar: Calendar
    boots: list[Boot]
    containers: list[Container]
    pulls: list[Pull]


def streams_in(rows: Iterable[EventRow]) -> Iterator[Stream]:
    """The rows must come by stream, and within one by file and line."""
    for stream_id, same in groupby(rows, key=attrgetter("stream_id")):
        if events := events_of(_earliest_file_first(same)):
            yield _assemble(stream_id, events)


def _earliest_file_first(rows: Iterable[EventRow]) -> Iterator[EventRow]:
    """Lines with equal stamps can lie in two polls, and only the polls' order tells theirs."""

    def place(file: list[EventRow]) -> tuple[str, int]:
        stamps = [row.stamp.removesuffix("Z") for row in file if row.stamp and row.source != "system"]
        first = min(stamps, default="")
        return first, -stamps.count(first)

    files = [list(file) for _, file in groupby(rows, key=attrgetter("source_file", "source_sha256"))]
    return chain.from_iterable(sorted(files, key=place) if len(files) > 1 else files)


def _assemble(stream_id: str, events: list[Event]) -> Stream:
    calendar = date_events(events)
    if any(event.row.envelope == "api" for event in events) or _has_system_lines_apart(events):
        events = _in_time_order(events)
    boots = _boots_in(events, calendar)
    containers = containers_in(events, boots)
    if failed := failed_starts(containers, calendar):
        places = {event: place for place, event in enumerate(events)}
        boots = sorted([*boots, *failed], key=lambda boot: places[boot.events[0]])
    if not boots and (error := lone_error(events)):
        boots = [failed_start([error], error, calendar)]
    # Retries share a boot, which takes the first one's times.
    for container in reversed(containers):
        for boot in container.boots:
            _add_container(boot, container, calendar)
    pulls = pulls_in(events)
    _add_pulls(boots, pulls)
    return Stream(stream_id, events, calendar, boots, containers, pulls)


def _boots_in(events: list[Event], calendar: Calendar) -> list[Boot]:
    lives = lives_in(events, runs_in(events))
    usual = {life.image: engine for life in lives if (engine := workload_of(life))}
    boots: list[Boot] = []
    for life in lives:
        if life.run and not ENGINES[life.run.engine].starts_with_container:
            is_wrapped = bool(boots and boots[-1]["wrapper"])
            own_ready = _with_own_ready(life.run, life)
            boot: Boot | None = boot_of(life.run, calendar, is_wrapped=is_wrapped, own_ready=own_ready)
            if boot:
                add_lead_in(boot, life, calendar)
        else:
            boot = handler_boot(life, calendar, usual.get(life.image) or usual.get(None))
        if boot:
            _add_details(boot, life, calendar)
            boots.append(boot)
    return boots


def _with_own_ready(run: Run, life: Life) -> Event | None:
    """Puts a user's ready line among the engine's, unless it came before them."""
    ready = life.first.get("own.ready")
    if not ready or ready in run.events:
        return ready
    earlier = set(life.events[: life.events.index(ready)])
    place = max((place + 1 for place, event in enumerate(run.events) if event in earlier), default=0)
    if place:
        run.events.insert(place, ready)
    return ready if place else None


def _add_details(boot: Boot, life: Life, calendar: Calendar) -> None:
    """What any boot's lines show beside its steps: silences, items, first jobs and an early crash."""
    spans = with_common_spans(ENGINES[boot["engine"]]).spans
    boot.items = [item for item, _ in items_in(boot.events, spans)]
    last = boot.ready_line or boot.failure
    add_own_steps(
        boot, life.events[: life.events.index(last) + 1] if last in life.events and last else life.events
    )
    if boot.start is not None:
        boot.silences = longest_silences(life.events, boot.start, boot.steps)
    is_a_handler = ENGINES[boot["engine"]].starts_with_container
    jobs = first_jobs(life.events, is_a_handler=is_a_handler) if boot["outcome"] == "ready" else []
    if jobs:
        items, loading_s = loading_in(jobs[0], life.events, spans)
        boot.items += [item for item in items if item._replace(is_in_first_job=False) not in boot.items]
        boot.first_job_silences = silences_in(jobs[0], life.events, spans)
        boot.jobs = [job.job(calendar) for job in jobs]
        boot.fields |= {
            "first_job_s": jobs[0].seconds,
            "later_job_s": jobs[1].seconds if len(jobs) > 1 else None,
            "first_job_loading_s": loading_s,
        }
    ready = boot.ready_line
    if ready and ready in life.events and (crash := crash_in(life, ready)):
        boot.crash = crash
        is_timed = crash.at is not None and boot.ready is not None
        boot.fields |= {
            "crash_cause": crash.marker.name,
            "crash_message": crash.row.message.strip()[:1000],
            "ready_to_crash_s": round(max(0.0, (crash.at or 0) - (boot.ready or 0)), 3) if is_timed else None,
            "warnings": sorted([*boot["warnings"], "crashed_after_ready"]),
        }


def _add_pulls(boots: list[Boot], pulls: list[Pull]) -> None:
    """A pull belongs to the first boot that starts after it began."""
    timed = [boot for boot in boots if boot.start is not None and boot["engine"]]
    for pull in pulls:
        if pull.last and pull.first.is_dated and pull.first.at is not None and pull.last.at is not None:
            boot = next((boot for boot in timed if (boot.start or 0) >= pull.first.at), None)
            if boot and pull.last.at > pull.first.at:
                boot.fields["image_pull_s"] = round(
                    (boot["image_pull_s"] or 0) + pull.last.at - pull.first.at, 3
                )


def _has_system_lines_apart(events: list[Event]) -> bool:
    """The system's and the container's logs are often pasted one after the other, or newest first."""
    stamped = [event.at or 0 for event in events if event.row.stamp]
    is_reversed = len(stamped) > 2 and (
        stamped[0] > stamped[-1] + 60
        or (stamped[0] > stamped[-1] and stamped == sorted(stamped, reverse=True))
    )
    return is_reversed or (
        SYSTEM in {event.vocabulary for event in events}
        and any(later < earlier - 60 for earlier, later in pairwise(stamped))
    )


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
    job = (
        container.at("job", "job_started") if boot.ready is not None and boot is container.boots[-1] else None
    )
    boot.fields |= {
        "image": container.image,
        "container_created_at": calendar.instant(container.at("create")),
        "container_started_at": calendar.instant(container.at("start")),
        "first_job_at": calendar.instant(job),
        "ready_to_first_job_s": round(job - boot.ready, 3)
        if job and boot.ready and job >= boot.ready
        else None,
    }
