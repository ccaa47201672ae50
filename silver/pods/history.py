"""Groups landed objects by pod. A pod's history is every version of it that was seen, with its events."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from dataclasses import field as default
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

from bronze.kubernetes.objects import MISSING, SIDECARS, Json, field, main_container, pod_named_in

_CONTAINER = re.compile(r"spec\.(initC|c)ontainers\{(.+)\}")


class Record(NamedTuple):
    """A row of `silver.pod_objects`."""

    # Pod, Event, Node, or a poll's word on a pod: PRESENT or MISSING.
    kind: str
    uid: str | None
    # Null for an import, whose own time says nothing about the pod.
    observed_at: datetime | None
    is_deleted: bool
    document: str | None
    labels: str
    source_file: str
    source_sha256: str | None
    source_line: int


class Event(NamedTuple):
    reason: str
    message: str
    container: str | None
    is_init: bool
    # Repeats share one object, which keeps only the first time and the last. A watch sees those between.
    times: tuple[datetime, ...]
    n_repeats: int
    # The object that reported it, where that is not the pod.
    owner: Json | None


class Version(NamedTuple):
    pod: Json
    observed_at: datetime | None


def instant(text: Any) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        raise ValueError(f"{str(text)[:40]!r} is not a time") from None
    # A container that could not start is dated at the epoch.
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC) if moment.year > 1970 else None


def earliest(times: Iterable[datetime | None]) -> datetime | None:
    return min(filter(None, times), default=None)


def latest(times: Iterable[datetime | None]) -> datetime | None:
    return max(filter(None, times), default=None)


@dataclass(eq=False)
class History:
    uid: str
    namespace: str | None
    name: str
    # The oldest first.
    versions: list[Version] = default(default_factory=list)
    events: list[Event] = default(default_factory=list)
    records: list[Record] = default(default_factory=list)

    @property
    def pod(self) -> Json:
        """The last version. It is empty for a pod that only events show."""
        return self.versions[-1].pod if self.versions else {}

    @cached_property
    def container(self) -> str | None:
        """The main container's name."""
        if self.versions:
            return main_container(self.pod).get("name")
        named = [event.container for event in self.events if event.container and not event.is_init]
        return min(named, key=lambda name: name in SIDECARS, default=None)

    @property
    def is_polled(self) -> bool:
        return any(record.observed_at for record in self.records)

    @property
    def is_gone(self) -> bool:
        return any(record.is_deleted or record.kind == MISSING for record in self.records)

    def said(self, *reasons: str) -> list[Event]:
        return [event for event in self.events if event.reason in reasons]

    def said_of_main(self, *reasons: str) -> list[Event]:
        return [event for event in self.said(*reasons) if event.container in (None, self.container)]

    def conditions(self, name: str, status: str = "True") -> Iterator[Json]:
        for version in self.versions:
            for condition in field(version.pod, "status", "conditions") or ():
                if (condition.get("type"), str(condition.get("status"))) == (name, status):
                    yield condition

    def became(self, condition: str) -> list[datetime]:
        """A condition keeps only its last change, so each version may add a time."""
        return sorted(
            {at for c in self.conditions(condition) if (at := instant(c.get("lastTransitionTime")))}
        )


class Node(NamedTuple):
    created_at: datetime | None
    labels: dict[str, str]


def histories_in(records: Iterable[Record]) -> tuple[list[History], dict[str, list[Node]]]:
    """The pods, and the nodes by name. An object that was landed twice counts once."""
    pods: dict[str, History] = {}
    nodes: dict[str, list[Node]] = defaultdict(list)
    events: dict[object, list[tuple[Json, Record]]] = defaultdict(list)
    words = []
    for record in records:
        item = json.loads(record.document or "{}")
        metadata = item.get("metadata", {})
        namespace, name = metadata.get("namespace"), str(metadata.get("name"))
        if record.kind == "Pod":
            uid = record.uid or f"{namespace}/{name}"
            history = pods.setdefault(uid, History(uid, namespace, name))
            history.versions.append(Version(item, record.observed_at))
            history.records.append(record)
        elif record.kind == "Node":
            nodes[name].append(Node(instant(metadata.get("creationTimestamp")), metadata.get("labels") or {}))
        elif record.kind == "Event":
            events[record.uid or record.document].append((item, record))
        else:
            words.append(record)
    _add_events(pods, events.values())
    for record in words:
        if record.uid in pods:
            pods[record.uid].records.append(record)
    for history in pods.values():
        history.versions.sort(key=lambda version: _version_number(version.pod))
        history.events.sort(key=lambda event: (event.times, event.reason, event.message))
    return sorted(pods.values(), key=lambda history: (history.name, history.uid)), nodes


def _version_number(item: Json) -> tuple[int, str]:
    number = str(field(item, "metadata", "resourceVersion") or "")
    return len(number), number


def _add_events(pods: dict[str, History], events: Iterable[list[tuple[Json, Record]]]) -> None:
    by_name: dict[tuple[str | None, str], list[History]] = defaultdict(list)
    for history in pods.values():
        by_name[history.namespace, history.name].append(history)
    # An owner's report names no uid, so it waits until the pods are known.
    for copies in sorted(events, key=lambda same: field(same[0][0], "involvedObject", "kind") != "Pod"):
        item, record = max(copies, key=lambda copy: _version_number(copy[0]))
        name, event = pod_named_in(item), _event(item, [copy for copy, _ in copies])
        if not name or not event.times:
            continue
        namespace = field(item, "involvedObject", "namespace") or field(item, "metadata", "namespace")
        uid, namesakes = (
            None if event.owner else field(item, "involvedObject", "uid"),
            by_name[namespace, name],
        )
        found = pods.get(uid) if uid else _nearest(namesakes, event.times[0])
        if not found:
            uid = uid or f"{namespace}/{name}"
            found = pods[uid] = History(uid, namespace, name)
            namesakes.append(found)
        found.events.append(event)
        found.records.append(record)


def _nearest(namesakes: list[History], at: datetime) -> History | None:
    """A StatefulSet gives each new pod the name of the last."""

    def distance(history: History) -> float:
        created = instant(field(history.pod, "metadata", "creationTimestamp"))
        return abs(((created or earliest(e.times[0] for e in history.events) or at) - at).total_seconds())

    return min(namesakes, key=distance, default=None)


def _event(item: Json, copies: list[Json]) -> Event:
    stamps = (
        stamp
        for copy in copies
        for stamp in (
            copy.get("firstTimestamp") or copy.get("eventTime"),
            copy.get("lastTimestamp"),
            field(copy, "series", "lastObservedTime"),
        )
    )
    about = item.get("involvedObject") or {}
    container = _CONTAINER.fullmatch(about.get("fieldPath") or "")
    return Event(
        reason=str(item.get("reason")),
        message=str(item.get("message") or "").removeprefix("(combined from similar events): "),
        container=container[2] if container else None,
        is_init=bool(container and container[1] == "initC"),
        # A pod's own times are cut to the second, and a finer one would make a gap negative.
        times=tuple(sorted({at.replace(microsecond=0) for at in map(instant, stamps) if at})),
        n_repeats=int(field(item, "series", "count") or item.get("count") or 1),
        owner=None if about.get("kind") == "Pod" else about,
    )
