"""Printed durations: ranks run side by side, and one rank's repeats follow each other."""

from collections import defaultdict
from collections.abc import Sequence

from silver.logs.events import Event
from silver.logs.markers import Placing, Timer

# Stamps are often whole seconds.
ROUNDING_S = 1.0


def by_rank(events: Sequence[Event]) -> list[list[Event]]:
    """Lines of one kind, by writer. Where tags are missing, lines that overlap are different ranks'."""
    if len(events) == 1:
        return [list(events)]
    ranks: dict[str, list[list[Event]]] = defaultdict(list)
    for event in events:
        lanes = ranks[event.rank]
        lane = next((lane for lane in lanes if _follows(event, lane[-1])), None)
        if lane is None:
            lanes.append([event])
        else:
            lane.append(event)
    return [lane for lanes in ranks.values() for lane in lanes]


def _follows(event: Event, previous: Event) -> bool:
    marker = event.marker
    if not isinstance(marker, Timer):
        return bool(event.rank) or not marker.is_boot_only
    if marker.placing is Placing.OUTER:
        return False
    if event.rank or event.at is None or previous.at is None:
        return True
    if marker.placing is Placing.TOTAL:
        return event.at - previous.at > ROUNDING_S
    is_twin = (
        event.at == previous.at
        and event.seconds > 0
        and abs(event.seconds - previous.seconds) < 0.3 * event.seconds
    )
    return not is_twin and event.at - previous.at + ROUNDING_S >= event.seconds / 2


def slowest(events: Sequence[Event]) -> list[Event]:
    lanes = by_rank(events)
    return lanes[0] if len(lanes) == 1 else max(lanes, key=lambda lane: sum(event.seconds for event in lane))


def compile_total_s(totals: Sequence[Event], parts: Sequence[Event], version: str | None) -> float:
    """In some versions each total includes those before it, and in others each stands alone."""
    is_running = totals[0].vocabulary.has_running_totals(version)
    sums = []
    for lane in by_rank(totals):
        added = sum(event.seconds for event in lane)
        last = lane[-1]
        if len(lane) == 1 or not isinstance(last.marker, Timer) or last.marker.placing is not Placing.TOTAL:
            sums.append(added)
        elif is_running is not None:
            sums.append(last.seconds if is_running else added)
        else:
            worked = sum(part.seconds for part in parts if part.rank == last.rank)
            is_rising = last.seconds >= lane[-2].seconds
            sums.append(
                last.seconds if is_rising and abs(last.seconds - worked) < abs(added - worked) else added
            )
    return max(sums)
