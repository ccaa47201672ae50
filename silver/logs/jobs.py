"""A container's first few jobs: how long each took, and the loading that lines show inside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from silver.logs.clocks import Calendar
from silver.logs.engines.runpod import SDK
from silver.logs.events import Event
from silver.logs.items import Item, items_in, own_work_in
from silver.logs.lives import is_output
from silver.logs.markers import N_JOBS, JobEnd, JobStart, Span
from silver.logs.silences import Silence, longest_silences
from silver.logs.steps import STEPS
from silver.logs.timeline import MARKERS, REMAINDER, TIMER, Step, overlaid

_LOADING = ("weights_download", "weights_load")


class Job(NamedTuple):
    job_id: str | None
    started_at: datetime | None
    ended_at: datetime | None
    seconds: float | None
    backing: str | None
    source_file: str
    source_sha256: str | None
    source_line: int


@dataclass
class JobLines:
    first: Event
    last: Event | None = None
    # False where jobs overlap and no id says which one ended.
    is_paired: bool = True

    @property
    def is_printed(self) -> bool:
        return self.last is not None and self.last.has_seconds

    @property
    def seconds(self) -> float | None:
        if self.last and self.is_printed:
            return self.last.seconds
        return self.last.seconds_since(self.first) if self.last and self.is_paired else None

    @property
    def end(self) -> float | None:
        return self.last.at if self.last and self.last.is_dated and self.seconds is not None else None

    @property
    def start(self) -> float | None:
        if self.end is not None and self.seconds is not None:
            return self.end - self.seconds
        return self.first.at if self.first.is_dated else None

    def job(self, calendar: Calendar) -> Job:
        backing = None if self.seconds is None else TIMER if self.is_printed else MARKERS
        start, end = calendar.instant(self.start), calendar.instant(self.end)
        row = self.first.row
        source = row.source_file, row.source_sha256, row.source_line
        return Job(_job_id(self.first), start, end, self.seconds, backing, *source)


def first_jobs(events: Sequence[Event], *, is_a_handler: bool = False) -> list[JobLines]:
    """As the workload tells them if it timed any, and otherwise as the SDK does."""
    lines = [event for event in events if isinstance(event.marker, (JobStart, JobEnd))]
    own = _paired([event for event in lines if event.vocabulary is not SDK])
    if printed := [job for job in own if job.is_printed]:
        return printed[:N_JOBS]
    jobs = _paired([event for event in lines if event.vocabulary is SDK]) or own
    return jobs[:N_JOBS] or (_first_streamed(events) if is_a_handler else [])


def _first_streamed(events: Sequence[Event]) -> list[JobLines]:
    """The SDK prints no start for a handler that yields. Its count of jobs dates a lone first one."""
    lines = [e for e in events if e.vocabulary is SDK and e.marker.name in ("job", "job_finished")]
    counts = list(takewhile(lambda event: event.marker.name == "job", lines))
    if not counts or len(counts) == len(lines) or any(e.groups["n_jobs"] != "1" for e in counts):
        return []
    return [JobLines(counts[0], lines[len(counts)])]


def _job_id(event: Event) -> str | None:
    return event.row.job_id or event.groups.get("job_id")


def _paired(events: Sequence[Event]) -> list[JobLines]:
    jobs: list[JobLines] = []
    running: list[JobLines] = []
    for event in events:
        if isinstance(event.marker, JobStart):
            jobs.append(JobLines(event))
            running.append(jobs[-1])
            continue
        same = [job for job in running if _job_id(job.first) == _job_id(event)]
        if event.has_seconds:
            # A job that was refused has a start and no end.
            if same:
                jobs.remove(same[-1])
            jobs.append(JobLines(same[-1].first if same else event, event))
            running = []
        elif same:
            for job in same:
                job.is_paired = job.is_paired and len(same) == 1
            same[0].last = event
            running.remove(same[0])
        if len(jobs) > 4 * N_JOBS:
            break
    return jobs


def _lines_of(job: JobLines, events: Sequence[Event]) -> Sequence[Event]:
    return events[events.index(job.first) : events.index(job.last) + 1 if job.last else None]


def _work_in(inside: Sequence[Event], spans: Sequence[Span]) -> list[tuple[Item, Event, str | None]]:
    """Each item with its last line and its phase."""
    return [
        *(
            (item, last, STEPS[item.step].phase)
            for item, last in items_in(inside, spans, is_in_first_job=True)
        ),
        *(
            (own.item(is_in_first_job=True), own.last, own.mark.phase)
            for own in own_work_in(inside)
            if own.last
        ),
    ]


def silences_in(job: JobLines, events: Sequence[Event], spans: Sequence[Span]) -> list[Silence]:
    """Their offsets are from the job's first line. What an item covers is no remainder."""
    inside = [event for event in _lines_of(job, events) if event.is_dated and is_output(event)]
    if not (inside and job.is_paired):
        return []
    start, end = inside[0].at or 0, inside[-1].at or 0
    named = [
        Step(phase, item.step, last.at - item.seconds - start, item.seconds, TIMER)
        for item, last, phase in _work_in(inside, spans)
        if phase and item.seconds and last.at is not None
    ]
    whole = Step("unattributed", "unattributed", 0, round(end - start, 3), REMAINDER)
    return longest_silences(inside, start, overlaid([whole], named)) if whole.seconds > 0 else []


def loading_in(
    job: JobLines, events: Sequence[Event], spans: Sequence[Span]
) -> tuple[list[Item], float | None]:
    """The items within a job, and the seconds that its downloads and loads cover, overlaps counted once."""
    items = _work_in(_lines_of(job, events), spans)
    loads = sorted(
        (last.at - item.seconds, last.at)
        for item, last, phase in items
        if phase in _LOADING and item.seconds is not None and last.is_dated and last.at is not None
    )
    # A prestart hook may have begun to load before the job came.
    covered_s, reached = 0.0, job.start
    for start, end in loads:
        since = start if reached is None else max(start, reached)
        covered_s, reached = covered_s + max(0, end - since), max(since, end)
    return [item for item, *_ in items], round(covered_s, 3) if loads else None
