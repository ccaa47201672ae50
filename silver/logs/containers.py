"""The containers around a stream's boots, and the image pulls before them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest

from silver.logs.boot import Boot, cause_in, failed_start
from silver.logs.clocks import Calendar
from silver.logs.engines.runpod import REFUSALS, SDK, SYSTEM
from silver.logs.events import Event
from silver.logs.markers import Entry, Failure, Launch

# A container that is started again this soon, and was never stopped, has crashed.
RESTART_WITHIN_S = 300
N_ATTEMPTS_IN_A_LOOP = 3
_JOB_LINES = ("job", "job_started", "job_finished")


@dataclass(eq=False)
class Container:
    # The platform's, the SDK's and any error's lines, and the first of each kind.
    events: list[Event] = field(default_factory=list)
    first: dict[str, Event] = field(default_factory=dict)
    boots: list[Boot] = field(default_factory=list)
    error: Event | None = None
    has_failed: bool = False
    is_crash_loop: bool = False

    def at(self, *names: str) -> float | None:
        lines = (self.first[name] for name in names if name in self.first)
        return next((line.at for line in lines if line.is_dated), None)

    def has(self, *names: str) -> bool:
        return any(name in self.first for name in names)

    @property
    def image(self) -> str | None:
        return next((image for event in self.events if (image := event.groups.get("image"))), None)

    @property
    def never_ran(self) -> bool:
        return self.error is not None and self.error.marker in REFUSALS

    @property
    def is_gone(self) -> bool:
        return self.never_ran or self.has("stop", "remove", "signalled")

    @property
    def has_served(self) -> bool:
        if self.boots and all(boot["outcome"] == "failed" for boot in self.boots):
            return False
        if self.has("job", "job_started", "checks_passed"):
            return True
        return not self.error and (
            self.has("sdk_start") or any(boot["outcome"] == "ready" for boot in self.boots)
        )

    def add(self, event: Event) -> None:
        self.events.append(event)
        if event.marker.name == "sdk_start":
            # From 2.0 the SDK runs some checks as it is imported, before any model loads.
            self.first.pop("checks_passed", None)
        self.first.setdefault(event.marker.name, event)
        if isinstance(event.marker, Failure) and event.vocabulary in (SYSTEM, SDK):
            self.error = self.error or event


def containers_in(events: Sequence[Event], boots: Sequence[Boot]) -> list[Container]:
    starts = {boot.events[0]: boot for boot in boots}
    containers: list[Container] = []
    current = None
    for event in events:
        is_own = (
            event.vocabulary in (SYSTEM, SDK)
            or event.marker.name == "signalled"
            or isinstance(event.marker, Failure)
        )
        if is_own and _begins_another(event, current):
            containers.append(current := Container())
        if boot := starts.get(event):
            if (
                not current
                or current.is_gone
                or (not current.has("start", "create") and (current.boots or boot["wrapper"]))
                or (current.boots and isinstance(event.marker, Entry))
            ):
                containers.append(current := Container())
            current.boots.append(boot)
        if (
            is_own
            and current
            and (
                event.marker.name not in _JOB_LINES
                or current.boots
                or current.has("sdk_start", "checks_passed")
            )
        ):
            current.add(event)
    shown = [
        c
        for c in containers
        if c.error
        or c.has("create", "start", "sdk_start")
        or any(b["wrapper"] or isinstance(b.events[0].marker, Entry | Launch) for b in c.boots)
    ]
    _mark_failures(shown)
    return shown


def _begins_another(event: Event, current: Container | None) -> bool:
    name = event.marker.name
    if name in ("create", "start"):
        return not current or current.is_gone or current.has("start", "sdk_start") or bool(current.boots)
    if name == "sdk_start":
        return not current or current.is_gone or current.has("sdk_start")
    if event.marker in REFUSALS:
        return not current or current.is_gone or current.has("sdk_start") or bool(current.boots)
    return False


def _mark_failures(containers: list[Container]) -> None:
    last_cause = None
    for container, following in zip_longest(containers, containers[1:]):
        since, until = container.at("start"), following.at("start") if following else None
        has_output = bool(container.boots) or container.has("sdk_start")
        is_soon = (
            since is not None and until is not None and (has_output or until - since <= RESTART_WITHIN_S)
        )
        was_restarted = (
            is_soon and following is not None and not following.has("create") and not container.is_gone
        )
        is_fatal = (
            container.error is not None
            and isinstance(container.error.marker, Failure)
            and container.error.marker.is_final
        )
        has_failed_boot = any(boot["outcome"] == "failed" for boot in container.boots)
        # The last try of a loop is not restarted, but it prints what the others did.
        cause = cause_in(container.events)
        is_same_again = cause is not None and last_cause is not None and cause.marker is last_cause.marker
        container.has_failed = not container.has_served and (
            is_fatal or was_restarted or has_failed_boot or is_same_again
        )
        last_cause = cause if container.has_failed else None
    for has_failed, group in groupby(containers, key=lambda container: container.has_failed):
        failed = list(group)
        is_tried_again = (
            failed[-1] is not containers[-1] and not containers[containers.index(failed[-1]) + 1].has_served
        )
        if has_failed and len(failed) + is_tried_again >= N_ATTEMPTS_IN_A_LOOP:
            for container in failed:
                container.is_crash_loop = True


def failed_starts(containers: Sequence[Container], calendar: Calendar) -> list[Boot]:
    """A boot for each container that failed with no engine's line. Retries of one refusal are one boot."""
    attempts: list[tuple[list[Container], Event]] = []
    previous = None
    for container in containers:
        cause = cause_in(container.events) or (
            container.first.get("start") if container.is_crash_loop else None
        )
        if container.has_failed and cause and not container.boots:
            if attempts and attempts[-1][0][-1] is previous and _is_retry(container, cause, previous):
                attempts[-1][0].append(container)
            else:
                attempts.append(([container], cause))
        previous = container
    boots = []
    for tries, cause in attempts:
        events = [event for container in tries for event in container.events]
        last = max(i for i, event in enumerate(events) if event is cause or event is tries[-1].error)
        boots.append(failed_start(events[: last + 1], cause, calendar))
        for container in tries:
            container.boots.append(boots[-1])
    return boots


def _is_retry(container: Container, cause: Event, previous: Container) -> bool:
    earlier = cause_in(previous.events)
    if not (
        container.never_ran
        and previous.never_ran
        and previous.error
        and earlier
        and earlier.marker is cause.marker
    ):
        return False
    return (cause.at or 0) - (previous.error.at or 0) <= RESTART_WITHIN_S


@dataclass
class Pull:
    method: str
    first: Event
    last: Event | None = None
    image: str | None = None


def pulls_in(events: Sequence[Event]) -> list[Pull]:
    """Runpod prints `Pulling from` for a cached image too, so a pull needs layers or a load."""
    pulls: list[Pull] = []
    announced = current = None
    for event in events:
        if event.vocabulary is not SYSTEM:
            continue
        name = event.marker.name
        if name == "pull_start":
            announced = announced or event
        elif name in ("fetching", "pulled", "load_start", "loaded") and not current:
            is_load = name.startswith("load")
            is_echo = name == "loaded" and pulls and pulls[-1].last and pulls[-1].last.at == event.at
            if not is_echo:
                pulls.append(
                    current := Pull(
                        "cache" if is_load else "registry", event if is_load else announced or event
                    )
                )
        if current:
            current.image = current.image or event.groups.get("image")
        if name in ("pulled", "loaded", "up_to_date", "image_pull_failed", "start"):
            if current:
                current.last = event
            announced = current = None
    return pulls
