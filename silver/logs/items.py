"""Timed items: named pieces of work, such as one custom node's import, one download or one model's load."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from silver.logs.events import Event
from silver.logs.markers import Breakdown, Placing, Span, Timer
from silver.logs.own_markers import END, START, TIMER, Mark
from silver.logs.timers import ROUNDING_S


class Item(NamedTuple):
    step: str
    name: str | None
    seconds: float | None
    has_failed: bool
    is_in_first_job: bool
    source_line: int


def items_in(
    events: Sequence[Event], spans: Sequence[Span], *, is_in_first_job: bool = False
) -> list[tuple[Item, Event]]:
    """Each with its last line. A timer gives one, and so does a span whose first line has an `item` group."""
    found: list[tuple[Item, Event]] = []
    opened: dict[tuple[Span, str], Event] = {}
    heading = None

    def add(step: str, named: Event, seconds: float | None, last: Event) -> None:
        name, has_failed = named.groups.get("item"), bool(named.groups.get("failed"))
        found.append((Item(step, name, seconds, has_failed, is_in_first_job, named.row.source_line), last))

    for event in events:
        marker = event.marker
        item = event.groups.get("item")
        for span, name in list(opened):
            is_another_s = item not in (None, name) and span.is_parallel
            if is_another_s or marker.name not in (*span.until, *span.unless):
                continue
            first = opened.pop((span, name))
            if marker.name in span.until:
                add(span.step, first, event.seconds_since(first), event)
        if isinstance(marker, Breakdown):
            found += (
                (
                    Item(
                        marker.steps.get(name, "process_start_other"),
                        name,
                        seconds,
                        False,
                        False,
                        event.row.source_line,
                    ),
                    event,
                )
                for name, seconds in event.parts
            )
        elif not isinstance(marker, Timer):
            heading = marker.step or heading
            if item:
                own = [span for span in spans if marker.name in span.after]
                opened = {
                    key: first for key, first in opened.items() if key[0].is_parallel or key[0] not in own
                }
                opened |= {
                    (span, item): event
                    for span in own
                    if not (span.is_parallel and marker.name in span.until)
                }
        elif (step := marker.step or heading) and (
            "item" in event.groups or marker.placing is Placing.PARALLEL
        ):
            if found and _is_redrawn(found[-1][1], event):
                found.pop()
            add(step, event, event.seconds, event)
    return found


def _is_redrawn(earlier: Event, event: Event) -> bool:
    """A bar is drawn once more as it closes."""
    return (
        earlier.marker is event.marker
        and "bar" in event.groups
        and earlier.groups.get("item") == event.groups.get("item")
        and abs((event.at or 0) - (earlier.at or 0)) <= ROUNDING_S
        and abs(event.seconds - earlier.seconds) <= ROUNDING_S
    )


class OwnWork(NamedTuple):
    mark: Mark
    first: Event
    # None where the lines stop before its end.
    last: Event | None
    seconds: float | None

    def item(self, *, is_in_first_job: bool = False) -> Item:
        step = self.mark.step or ""
        name = self.mark.item or step
        return Item(step, name, self.seconds, False, is_in_first_job, self.first.row.source_line)


def own_work_in(events: Sequence[Event]) -> list[OwnWork]:
    """A start that comes again before its end changes nothing, unless it names another item."""
    found = []
    opened: dict[tuple[int, str | None], OwnWork] = {}
    for event in filter(attrgetter("marks"), events):
        # One line may end a step and start it again.
        for mark in sorted(event.marks, key=lambda mark: mark.role != END):
            if mark.role == TIMER:
                found.append(OwnWork(mark, event, event, mark.seconds))
            elif mark.role == START:
                opened.setdefault((mark.rule, mark.item), OwnWork(mark, event, None, None))
            elif mark.role == END:
                own = (key for key in opened if key[0] == mark.rule)
                if key := next(
                    (key for key in own if not (mark.item and key[1]) or key[1] == mark.item), None
                ):
                    work = opened.pop(key)
                    found.append(work._replace(last=event, seconds=event.seconds_since(work.first)))
    return [*found, *opened.values()]
