"""Splits a stream into container lives: the lines from one start to the next, with or without an engine."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from silver.logs.boundaries import Run
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.events import Event
from silver.logs.markers import Entry, Failure, JobEnd, JobStart, Launch, Shutdown
from silver.logs.own_markers import FIRST, READY
from silver.logs.silences import silent_pairs

# A line that is printed again within this time is an echo, and no restart.
ECHO_S = 1
# With no sign of a start before it, a longer silence may as well be idle time.
LONGEST_UNSIGNED_SILENCE_S = 900


@dataclass(eq=False)
class Life:
    events: list[Event] = field(default_factory=list)
    # A known engine's lines. A second run begins another life.
    run: Run | None = None
    # The first line of each name, and the start script's lines by their text.
    first: dict[str, Event] = field(default_factory=dict)
    launches: dict[str, Event] = field(default_factory=dict)
    # True where the lines before the first known one are this life's too.
    has_first_line: bool = False
    following: "Life | None" = None
    # True once a line shows its start, its engine or its service. Polls may have missed any of those.
    is_otherwise_known: bool = False

    def add(self, event: Event) -> None:
        self.events.append(event)
        marker, vocabulary = event.marker, event.vocabulary
        if not self.is_otherwise_known:
            is_an_engine_s = vocabulary.engine and marker.name != "import_frame"
            self.is_otherwise_known = bool(
                _is_a_sign(event) or is_an_engine_s or vocabulary is SDK or event.row.source
            )
        if vocabulary is not SYSTEM:
            self.first.setdefault(marker.name, event)
        elif marker.name not in ("fetching", "loaded", "waiting"):
            self.first.setdefault(f"system.{marker.name}", event)
        for mark in event.marks:
            self.first.setdefault(f"own.{mark.role}", event)
        if isinstance(marker, Launch):
            self.launches.setdefault(event.row.message, event)

    @property
    def output(self) -> list[Event]:
        """The container's own lines."""
        return [event for event in self.events if is_output(event)]

    @property
    def signs(self) -> list[Event]:
        """The lines which show that a container started."""
        return [event for event in self.events if _is_a_sign(event)]

    @property
    def shows_only_its_death(self) -> bool:
        """Whether it printed no sign of starting or of service, and exited or died importing its handler."""
        return not self.is_otherwise_known and bool(
            self.first.keys() & {"system.container_exited", "import_frame"}
        )

    @property
    def image(self) -> str | None:
        return next((image for event in self.first.values() if (image := event.groups.get("image"))), None)

    @property
    def was_restarted(self) -> bool:
        """Whether the platform started the container again without having stopped it."""
        return (
            self.following is not None
            and "system.start" in self.following.first
            and "system.create" not in self.following.first
            and not self.first.keys() & {"system.stop", "system.remove", "signalled"}
        )


def _is_a_sign(event: Event) -> bool:
    names = ("create", "start") if event.vocabulary is SYSTEM else ("entry", "sdk_start")
    return event.marker.name in names or isinstance(event.marker, Launch) or event.has_role(FIRST)


def is_output(event: Event) -> bool:
    """Whether the container wrote the line. Of unknown lines, only the API says who did."""
    return event.vocabulary is not SYSTEM and event.row.source != "system" and bool(event.row.message)


def lives_in(events: Sequence[Event], runs: Sequence[Run]) -> list[Life]:
    run_begun_by = {run.events[0]: run for run in runs}
    lives = [life := Life(has_first_line=True)]
    for event in events:
        run = run_begun_by.get(event)
        may_be_dead = life.shows_only_its_death
        if (
            _is_certain_start(event, life)
            or (event.marks and _is_own_start(event, life))
            or (may_be_dead and _follows_an_exit(event, life))
        ):
            lives.append(life := Life())
        elif (
            (run and life.run)
            or _is_repeated_start(event, life)
            or (event.marks and _is_ready_again(event, life))
            or (may_be_dead and _follows_a_death(event, life))
        ):
            lives.append(life := _begun_within(life))
        life.add(event)
        life.run = life.run or run
    if not lives[0].first.keys() & {"system.start", "system.create", "entry"} and lives[0].signs:
        lives[:1] = _parted_at_its_start(lives[0])
    for earlier, later in pairwise(lives):
        earlier.following = later
    return lives


def _is_certain_start(event: Event, life: Life) -> bool:
    if event.vocabulary is SYSTEM:
        is_waiting = "system.create" in life.first and not life.first.keys() & {
            "system.start",
            "system.remove",
        }
        return event.marker.name in ("create", "start") and not (is_waiting and not life.run)
    if not isinstance(event.marker, Entry):
        return False
    if earlier := life.first.get("entry"):
        return not _is_echo(event, earlier)
    return "system.start" not in life.first or bool(life.run) or "sdk_start" in life.first


def _is_own_start(event: Event, life: Life) -> bool:
    if not event.has_role(FIRST):
        return False
    earlier = life.first.get("own.first_line")
    return not _is_echo(event, earlier) if earlier else not life.signs or "sdk_start" in life.first


def _follows_an_exit(event: Event, life: Life) -> bool:
    """The platform may tell of an exit a moment before the container's last words."""
    gone = life.first.get("system.container_exited")
    return gone is not None and not _is_echo(event, gone, n_lines=0)


def _follows_a_death(event: Event, life: Life) -> bool:
    """A program that survives an error goes on printing. One that is silent after it was started again."""
    if not (_is_a_sign(event) or event.vocabulary.engine):
        return False
    errors = [earlier for earlier in life.events if isinstance(earlier.marker, Failure)]
    return bool(errors) and errors[-1].is_before_silence


def _is_ready_again(event: Event, life: Life) -> bool:
    """With nothing else to show a restart, a user's ready line does."""
    earlier = life.first.get("own.ready") if event.has_role(READY) else None
    return earlier is not None and not (life.signs or life.run or _is_echo(event, earlier))


def _is_repeated_start(event: Event, life: Life) -> bool:
    if isinstance(event.marker, Launch):
        earlier = life.launches.get(event.row.message)
        if not earlier and event.marker.name == "launch" and life.run:
            return life.run.ready in life.events
    elif event.marker.name == "import_frame":
        earlier = life.first.get("import_frame") if life.shows_only_its_death else None
    else:
        earlier = life.first.get("sdk_start") if event.marker.name == "sdk_start" else None
    return earlier is not None and not _is_echo(event, earlier)


def _is_echo(event: Event, earlier: Event, n_lines: int = 1) -> bool:
    if event.is_dated and earlier.is_dated:
        return abs((event.at or 0) - (earlier.at or 0)) < ECHO_S
    return abs(event.row.source_line - earlier.row.source_line) == n_lines


def _is_an_ending(event: Event) -> bool:
    """Whether a line belongs to a process that is in service or dying, and not to one that starts."""
    is_last = isinstance(event.marker, (JobStart, JobEnd, Failure, Shutdown))
    return is_last or event.marker.name == "job" or event.has_role(READY)


def _begun_within(previous: Life) -> Life:
    """A new life, with those of the previous one's last lines that are its own.

    They begin where the previous life's first line comes again, or else after a silence that both follows
    that life's last words and is the longest since.
    """
    events = previous.events
    telling = (
        i
        for i in reversed(range(len(events)))
        if _is_an_ending(e := events[i]) or e.is_progress or e.vocabulary in (SDK, SYSTEM)
    )
    last = next(telling, len(events) - 1)
    pairs = list(silent_pairs(events[last:]))
    opening = _shape(next(filter(is_output, events), events[0]))
    first = next((after for _, after, _ in pairs if _shape(after) == opening), None)
    if not first and pairs and _is_an_ending(events[last]):
        before, after, _ = max(pairs, key=lambda pair: pair[2])
        first = after if (before.at or 0) - (events[last].at or 0) < ECHO_S else None
    if not first and previous.shows_only_its_death and not events[last].is_dated:
        first = next(iter(events[last + 1 :]), None)
    life = Life(has_first_line=first is not None)
    if first:
        place = events.index(first)
        for event in events[place:]:
            life.add(event)
        del events[place:]
        previous.first = {name: event for name, event in previous.first.items() if event not in life.events}
    return life


def _shape(event: Event) -> str:
    return re.sub(r"\d+", "", event.row.message)


def _parted_at_its_start(life: Life) -> list[Life]:
    """A log may open with the last lines of an earlier container."""
    starts = (life.signs[0], *(life.run.events[:1] if life.run else ()))
    place = min(life.events.index(event) for event in starts)
    earlier = Life()
    for event in life.events[:place]:
        earlier.add(event)
    if any(_is_an_ending(event) and not isinstance(event.marker, Failure) for event in earlier.events):
        later = _begun_within(earlier)
    elif any(seconds > LONGEST_UNSIGNED_SILENCE_S for *_, seconds in silent_pairs(life.events[: place + 1])):
        later = Life()
    else:
        return [life]
    for event in life.events[place:]:
        later.add(event)
    later.run = life.run
    return [earlier, later]
