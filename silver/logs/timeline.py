"""Split a boot's time into steps. Intervals lie over each other, and each instant goes to the top one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest
from operator import itemgetter
from typing import NamedTuple

from silver.logs.engines import VOCABULARIES
from silver.logs.events import Event
from silver.logs.markers import (
    FIRST_LINE,
    READY_LINE,
    Breakdown,
    Placing,
    Span,
    Stage,
    Timer,
    Vocabulary,
)
from silver.logs.steps import STEPS
from silver.logs.timers import ROUNDING_S, by_rank, slowest

TIMER, MARKERS, REMAINDER = "timer", "markers", "remainder"


class Step(NamedTuple):
    phase: str
    step: str
    offset_s: float | None
    seconds: float
    backing: str


class _Interval(NamedTuple):
    # A higher layer lies on top.
    layer: tuple[int, float]
    start: float
    end: float
    step: str
    backing: str
    # Only for a step that `STEPS` may lack.
    phase: str | None = None


_PHASE_LAYER, _OUTER_LAYER, _CUT_LAYER, _SPAN_LAYER, _ENCLOSING_LAYER, _TIMER_LAYER = range(6)


def earliest_start(events: Sequence[Event]) -> float | None:
    """A timer can reach back before the first line of a log that begins mid-boot."""
    return min((interval.start for interval in _timer_intervals(events)), default=None)


def steps_between(
    start: float, end: float, events: Sequence[Event], engine: Vocabulary | None, ready: Event | None
) -> list[Step]:
    intervals = [
        *_timer_intervals(events),
        *(_span_intervals(engine, events, start, end, ready) if engine else ()),
    ]
    return _steps_under(intervals, start, end)


def overlaid(steps: Sequence[Step], own: Sequence[Step]) -> list[Step]:
    """`own` lie over `steps`, but for the shorter timers inside them. Of two, the shorter lies on top."""

    def interval(step: Step, layer: int, grace_s: float = 0) -> _Interval:
        start, rank = step.offset_s or 0, (layer, grace_s - step.seconds)
        return _Interval(rank, start, start + step.seconds, step.step, step.backing, step.phase)

    intervals = [
        *(interval(step, {TIMER: 3, MARKERS: 2, REMAINDER: 0}[step.backing]) for step in steps),
        # A known timer of the same length times the same work.
        *(interval(step, 1 if step.backing == REMAINDER else 3, 0.002) for step in own),
    ]
    return _steps_under(intervals, 0, sum(step.seconds for step in steps))


def _steps_under(intervals: Sequence[_Interval], start: float, end: float) -> list[Step]:
    # Whole milliseconds add up exactly.
    total = round((end - start) * 1000)
    top_first = sorted(intervals, key=itemgetter(slice(5)), reverse=True)
    laid = []
    for _, since, until, step, backing, phase in reversed(top_first):
        low, high = max(0, round((since - start) * 1000)), min(total, round((until - start) * 1000))
        if low < high:
            laid.append((low, high, (phase or STEPS[step].phase, step, backing)))
    edges = sorted({0, total, *(edge for interval in laid for edge in interval[:2])})
    # What lies on top between each edge and the next.
    tops = [("unattributed", "unattributed", REMAINDER)] * (len(edges) - 1)
    for low, high, top in laid:
        first, stop = bisect_left(edges, low), bisect_left(edges, high)
        tops[first:stop] = [top] * (stop - first)
    steps = []
    left = edges[0]
    for top, following, right in zip_longest(tops, tops[1:], edges[1:]):
        if top != following:
            steps.append(Step(top[0], top[1], left / 1000, (right - left) / 1000, top[2]))
            left = right
    return steps


def steps_of_timers(facts: dict[str, float]) -> list[Step]:
    """With no stamps there are only the printed durations, less what each contains."""
    download, weights, compiling, capture = (
        facts.get(f"{name}_s") or 0
        for name in ("weights_download", "weights_load", "compile", "graph_capture")
    )
    dynamo, inductor, cached = (
        facts.get(f"{name}_s") or 0 for name in ("dynamo", "inductor", "compile_cache_load")
    )
    compiling = max(compiling, dynamo + inductor + cached)
    durations = (
        ("download", download, TIMER),
        ("weights_read", weights, TIMER),
        ("model_setup_other", (facts.get("model_load_s") or 0) - download - weights, REMAINDER),
        ("dynamo", dynamo, TIMER),
        ("inductor", inductor, TIMER),
        ("compile_cache_load", cached, TIMER),
        ("compile_artifacts", compiling - dynamo - inductor - cached, TIMER),
        ("graph_capture", capture, TIMER),
        ("engine_init_other", (facts.get("init_engine_s") or 0) - compiling - capture, REMAINDER),
    )
    return [
        Step(STEPS[step].phase, step, None, round(seconds, 3), backing)
        for step, seconds, backing in durations
        if seconds >= 0.001
    ]


def steps_of_bars(events: Sequence[Event]) -> list[Step]:
    """With no stamps, nothing shows which bars overlap. A step has its list's sum, or its longest bar."""
    seconds: dict[str, float] = defaultdict(float)
    heading = None
    for event in events:
        marker = event.marker
        if not isinstance(marker, Timer):
            heading = marker.step or heading
        elif step := marker.step or heading:
            is_listed = marker.placing is Placing.LISTED
            seconds[step] = seconds[step] + event.seconds if is_listed else max(seconds[step], event.seconds)
    return [
        Step(STEPS[step].phase, step, None, round(s, 3), TIMER) for step, s in seconds.items() if s >= 0.001
    ]


def steps_of_breakdown(total: Event) -> list[Step]:
    """With no stamps, a line that lists the whole start-up still gives its steps in order."""
    return _steps_under(list(_parts_of(total, total.seconds)), 0, total.seconds)


def _parts_of(total: Event, end: float) -> Iterator[_Interval]:
    assert isinstance(total.marker, Breakdown)
    start = end - total.seconds
    yield _Interval((_OUTER_LAYER, -start), start, end, "process_start_other", REMAINDER)
    for name, seconds in total.parts:
        until = min(end, start + seconds)
        if step := total.marker.steps.get(name):
            yield _Interval((_TIMER_LAYER, -until), start, until, step, TIMER)
        start = until


def _timer_intervals(events: Sequence[Event]) -> Iterator[_Interval]:
    printed: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        if isinstance(event.marker, Timer) and event.at is not None:
            printed[event.marker.name].append(event)
        elif isinstance(event.marker, Breakdown) and event.at is not None:
            yield from _parts_of(event, event.at)
    initialised = max((event.at or 0 for event in printed.get("initialised", ())), default=None)
    yield from _listed_intervals(events)
    for same in printed.values():
        placing = same[0].marker.placing if isinstance(same[0].marker, Timer) else None
        if placing is Placing.LISTED:
            continue
        is_outer = placing is Placing.OUTER
        for event in (
            max(by_rank(same), key=lambda lane: (lane[-1].at, lane[-1].seconds))
            if is_outer
            else same
            if placing is Placing.PARALLEL
            else slowest(same)
        ):
            timer, end = event.marker, event.at
            assert isinstance(timer, Timer) and timer.step and end is not None
            if not event.is_dated and timer.has_no_clock:
                end = next((e.at for e in events[events.index(event) :] if e.is_dated and e.at), end)
            elif not event.is_dated:
                # A bar has no clock, and began after the line before it.
                end += event.seconds * ("bar" in event.groups)
            start = end - event.seconds
            if timer.placing is Placing.OUTER:
                yield _Interval((_OUTER_LAYER, -start), start, end, timer.step, REMAINDER)
            elif timer.placing in (Placing.INNERMOST, Placing.PARALLEL):
                yield _Interval((_TIMER_LAYER, -end), start, end, timer.step, TIMER)
            elif timer.placing is Placing.BACKGROUND:
                if initialised is not None and end > initialised:
                    yield _Interval((_TIMER_LAYER, -end), max(start, initialised), end, timer.step, TIMER)
            elif timer.placing is Placing.ENCLOSING or _outlasts_its_parts(event, printed):
                yield _Interval((_ENCLOSING_LAYER, start), start, end, timer.step, TIMER)


def _listed_intervals(events: Sequence[Event]) -> Iterator[_Interval]:
    step, end = None, None
    for event in events:
        if isinstance(event.marker, Timer) and event.marker.placing is Placing.LISTED:
            end = event.at if end is None else end
            if (own := event.marker.step or step) and end is not None:
                yield _Interval((_ENCLOSING_LAYER, end), end - event.seconds, end, own, TIMER)
                end -= event.seconds
        elif event.marker.step:
            step, end = event.marker.step, event.at if event.is_dated else None


def _outlasts_its_parts(total: Event, printed: dict[str, list[Event]]) -> bool:
    """A total that only adds up other timers is no stretch of time."""
    parts = (part for name in ("dynamo", "cache_miss", "cache_hit") for part in printed.get(name, ()))
    return total.seconds > ROUNDING_S + sum(
        part.seconds for part in parts if part.rank == total.rank and (part.at or 0) <= (total.at or 0)
    )


class _Index(NamedTuple):
    """An engine's spans by their place in its list, as a walk over the lines needs them."""

    opened_by: dict[str, list[int]]
    ended_by: dict[str, list[int]]
    # The stage after which a span's last line can no longer come.
    last_stage: list[Stage]


@cache
def _index(engine: Vocabulary) -> _Index:
    stages = {
        m.name: m.stage for v in VOCABULARIES if v.engine == engine.engine for m in v.markers if m.stage
    }
    opened_by, ended_by = defaultdict(list), defaultdict(list)
    for place, span in enumerate(engine.spans):
        for name in span.after:
            opened_by[name].append(place)
        for name in (*span.until, *span.unless):
            ended_by[name].append(place)
    return _Index(
        dict(opened_by),
        dict(ended_by),
        [
            max((stages[name] for name in span.until if name in stages), default=Stage.READY)
            for span in engine.spans
        ],
    )


def _span_intervals(
    engine: Vocabulary, events: Sequence[Event], start: float, end: float, ready: Event | None
) -> Iterator[_Interval]:
    opened_by, ended_by, last_stage = _index(engine)
    opened = dict.fromkeys(opened_by.get(FIRST_LINE, ()), start)
    stage = Stage.NONE
    for event in events:
        if event.at is None or not event.marker.pattern:
            continue
        name = event.marker.name
        for ending in (READY_LINE, name) if event is ready else (name,):
            for place in ended_by.get(ending, ()):
                if (since := opened.pop(place, None)) is not None and ending in engine.spans[place].until:
                    yield _interval(engine.spans[place], place, since, event.at)
        if event.marker.stage > stage:
            stage = event.marker.stage
            opened = {place: since for place, since in opened.items() if last_stage[place] >= stage}
        for place in opened_by.get(name, ()):
            if last_stage[place] >= stage or event.marker.is_boot_only:
                opened.setdefault(place, event.at)
    opened = {place: since for place, since in opened.items() if not engine.spans[place].needs_end}
    if not ready and opened:
        # The boot was cut short in the step that it began last.
        last = max(opened, key=lambda place: (opened[place], place))
        for place, since in opened.items():
            if place == last or engine.spans[place].is_remainder:
                layer = (_CUT_LAYER if place == last else _PHASE_LAYER, place)
                yield _Interval(layer, since, end, engine.spans[place].step, REMAINDER)


def _interval(span: Span, place: int, start: float, end: float) -> _Interval:
    if span.is_remainder:
        return _Interval((_PHASE_LAYER, place), start, end, span.step, REMAINDER)
    return _Interval((_SPAN_LAYER, place), start, end, span.step, MARKERS)
