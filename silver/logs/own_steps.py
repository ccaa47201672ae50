"""Steps that users' own markers name, laid over a boot's other steps."""

from collections.abc import Sequence

from silver.logs.boot import Boot, totals_of
from silver.logs.events import Event
from silver.logs.items import OwnWork, own_work_in
from silver.logs.timeline import MARKERS, REMAINDER, TIMER, Step, overlaid


def add_own_steps(boot: Boot, events: Sequence[Event]) -> None:
    """`events` end with the boot's last line."""
    works = own_work_in(events)
    boot.items += [work.item() for work in works if work.last]
    if boot.start is not None and works:
        own = [step for work in works if (step := _placed(work, boot, boot.start, events))]
        boot.steps = overlaid(boot.steps, own)
        boot.fields |= totals_of(boot)
    elif boot["observed_s"] is None:
        boot.steps += [
            Step(mark.phase, mark.step, None, round(seconds, 3), TIMER if mark.seconds else MARKERS)
            for mark, _, _, seconds in works
            if mark.phase and mark.step and seconds and seconds >= 0.001
        ]


def _placed(work: OwnWork, boot: Boot, start: float, events: Sequence[Event]) -> Step | None:
    mark, first, last, seconds = work
    if not (mark.phase and mark.step) or first.at is None:
        return None
    if not last:
        # A boot that became ready only lacks the end's line. Any other was cut short in the step.
        is_cut_short = first.is_dated and boot["outcome"] != "ready"
        offset_s = first.at - start
        rest_s = boot["observed_s"] - offset_s
        return Step(mark.phase, mark.step, offset_s, rest_s, REMAINDER) if is_cut_short else None
    if seconds is None:
        return None
    # A bare print among dated lines was made by the time of the next.
    end = next((e.at for e in events[events.index(last) :] if e.is_dated and e.at), first.at)
    return Step(
        mark.phase, mark.step, end - seconds - start, seconds, MARKERS if first is not last else TIMER
    )
