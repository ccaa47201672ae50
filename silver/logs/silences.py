"""A boot's longest silences: stretches with no output, each with the line before and the line after."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from silver.logs.engines.runpod import SYSTEM
from silver.logs.events import Event
from silver.logs.gaps import N_SILENCES, SHORTEST_SILENCE_S
from silver.logs.timeline import REMAINDER, Step

_LONGEST_LINE = 200


class Silence(NamedTuple):
    offset_s: float
    seconds: float
    remainder_s: float
    line_before: int
    text_before: str
    line_after: int
    text_after: str


def silent_pairs(events: Sequence[Event]) -> Iterator[tuple[Event, Event, float]]:
    """Lines with no other between them, and the seconds from one to the other."""
    before = None
    for event in events:
        if not event.is_dated or event.at is None:
            continue
        if before and before.at is not None and event.is_after_silence:
            yield before, event, event.at - before.at
        if event.is_before_silence or (event.vocabulary is SYSTEM and event.marker.name == "start"):
            before = event
        elif event.is_after_silence:
            before = None


def longest_silences(events: Sequence[Event], start: float, steps: Sequence[Step]) -> list[Silence]:
    """Those within the steps, longest first."""
    end = start + sum(step.seconds for step in steps) + 0.002
    pairs = [
        (round(seconds, 3), before, after)
        for before, after, seconds in silent_pairs(events)
        if round(seconds, 3) >= SHORTEST_SILENCE_S and start <= (before.at or 0) and (after.at or 0) <= end
    ]
    remainders = [
        (step.offset_s, step.offset_s + step.seconds)
        for step in steps
        if step.backing == REMAINDER and step.offset_s is not None
    ]
    silences = []
    for seconds, before, after in sorted(pairs, key=lambda pair: -pair[0])[:N_SILENCES]:
        offset_s = round((before.at or 0) - start, 3)
        end_s = offset_s + seconds
        remainder_s = sum(
            min(end_s, high) - max(offset_s, low)
            for low, high in remainders
            if low < end_s and offset_s < high
        )
        silences.append(
            Silence(offset_s, seconds, round(float(remainder_s), 3), *_line(before), *_line(after))
        )
    return silences


def _line(event: Event) -> tuple[int, str]:
    return event.row.source_line, event.row.message.strip()[:_LONGEST_LINE]
