"""A line that matters: as it is stored, and as boots are assembled from it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from silver.logs.engines import N_REMEMBERED_MESSAGES, NAMED, first_match
from silver.logs.markers import Marker, Vocabulary
from silver.logs.own_markers import Mark, marks_from

# An engine's dated line with no known wording, and any line kept only for its stamp or a silence.
CONTEXT, EDGE = "context", "edge"
# Any other line that only a user's own marker knows.
OWN = "own"

# With the pattern's named groups.
_Meaning = tuple[Marker, Vocabulary, Mapping[str, str]]

_NO_VOCABULARY = Vocabulary("", ())
_UNMARKED: dict[str, _Meaning] = {
    name: (Marker(name, ""), _NO_VOCABULARY, {}) for name in (CONTEXT, EDGE, OWN)
}
_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|[hms])")
_PART = re.compile(r"(?:^|, )([^:,]{1,80}): (\d{1,7}(?:\.\d+)?)s")
_PID = re.compile(r"(task\d+)?.*(pid=.*)")


class EventRow(NamedTuple):
    """A row of `silver.log_events`."""

    stream_id: str
    worker_id: str | None
    endpoint_id: str | None
    envelope: str | None
    source: str | None
    stamp: str | None
    clock: str | None
    process: str | None
    marker: str
    message: str
    timezone: str | None
    year: int | None
    labels: str
    source_file: str
    source_sha256: str | None
    source_line: int
    job_id: str | None = None
    is_after_silence: bool = False
    is_before_silence: bool = False
    own_marks: str | None = None


@dataclass(slots=True, eq=False)
class Event:
    row: EventRow
    marker: Marker
    vocabulary: Vocabulary
    # The pattern's named groups.
    groups: Mapping[str, str]
    # Seconds since 1970. A line with no time takes that of the line before it, and is not `is_dated`.
    at: float | None = None
    is_dated: bool = False
    # As its row, or a copy of it, says.
    is_after_silence: bool = False
    is_before_silence: bool = False
    # What users' own markers say of it.
    marks: tuple[Mark, ...] = ()

    @property
    def rank(self) -> str:
        """Who wrote the line. A worker is renamed as it boots, and keeps its pid."""
        return _rank_of(self.row.process or "")

    def has_role(self, role: str) -> bool:
        return bool(self.marks) and any(mark.role == role for mark in self.marks)

    def seconds_since(self, earlier: "Event") -> float | None:
        is_timed = self.is_dated and earlier.is_dated
        return round(max(0.0, (self.at or 0) - (earlier.at or 0)), 3) if is_timed else None

    @property
    def is_progress(self) -> bool:
        return bool(self.marker.stage)

    @property
    def has_seconds(self) -> bool:
        return any(map(self.groups.get, ("seconds", "ms", "bar", "duration")))

    @property
    def parts(self) -> list[tuple[str, float]]:
        """A `Breakdown`'s names and durations."""
        return [(name, float(seconds)) for name, seconds in _PART.findall(self.groups.get("parts", ""))]

    @property
    def seconds(self) -> float:
        """A timer's duration."""
        if duration := self.groups.get("duration"):
            return sum(float(number) * _UNITS_S[unit] for number, unit in _DURATION.findall(duration))
        if bar := self.groups.get("bar"):
            return float(
                sum(int(part or 0) * 60**power for power, part in enumerate(reversed(bar.split(":"))))
            )
        return max(
            0.0,
            float(self.groups["seconds"]) if "seconds" in self.groups else float(self.groups["ms"]) / 1000,
        )


@lru_cache(maxsize=1024)
def _rank_of(process: str) -> str:
    return "".join(match.groups("")) if (match := _PID.match(process)) else process


def events_of(rows: Iterable[EventRow]) -> list[Event]:
    """A dated line that is there twice, as where two polls or two pastes overlap, counts once."""
    events: dict[object, Event] = {}
    for row in rows:
        stamp, clock, marker, message = row.stamp, row.clock, row.marker, row.message
        place = None if stamp or (clock and clock[0] != "+") else (row.source_sha256, row.source_line)
        line = (stamp, clock, row.process, marker, message, row.job_id, place)
        if event := events.get(line):
            event.is_after_silence |= row.is_after_silence
            event.is_before_silence |= row.is_before_silence
        elif meaning := _UNMARKED.get(marker) or _meaning_of(message, marker):
            marks = marks_from(row.own_marks) if row.own_marks else ()
            events[line] = Event(
                row, *meaning, None, False, row.is_after_silence, row.is_before_silence, marks
            )
    return list(events.values())


@lru_cache(maxsize=N_REMEMBERED_MESSAGES)
def _meaning_of(message: str, marker: str) -> _Meaning | None:
    found = first_match(NAMED[marker], message)
    return (found[0].marker, found[0].vocabulary, found[1].groupdict()) if found else None
