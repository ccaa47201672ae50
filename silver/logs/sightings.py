"""Deduplicates boots. One that several exports show is told by the export that shows most."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from silver.logs.boot import Boot

# What one export may lack and another give.
SHARED_FIELDS = (
    "worker_id",
    "endpoint_id",
    "image",
    "container_created_at",
    "container_started_at",
    "first_job_at",
    "ready_to_first_job_s",
    "image_pull_s",
)
MERGED_FIELDS = ("boot_id", "labels", *SHARED_FIELDS)


class Sighting(NamedTuple):
    stream_id: str
    # Higher is better.
    completeness: int
    fingerprints: Sequence[str]
    worker_id: str | None
    started_at: datetime | None


def completeness(boot: Boot) -> int:
    qualities = (
        boot["outcome"] != "incomplete",
        not boot["is_start_missing"],
        boot["started_at"] is not None and not boot["is_timezone_assumed"],
        boot["started_at"] is not None,
    )
    n_known = sum(1 for event in boot.events if event.is_progress) + sum(
        job.seconds is not None for job in boot.jobs
    )
    is_exact = boot.events[0].row.envelope in ("api", "iso", "cri")
    return (
        sum(quality << bit for bit, quality in enumerate(reversed(qualities))) * 10_000 + min(n_known, 9_999)
    ) * 2 + is_exact


def merge(sightings: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """For each sighting, `is_best` and the `MERGED_FIELDS` of the boot that it shows.

    A sighting has those fields and a `Sighting`'s. They come by stream, and in each stream's order.
    """
    best = best_of([Sighting._make(seen[name] for name in Sighting._fields) for seen in sightings])
    groups: dict[int, list[int]] = defaultdict(list)
    for place, kept in enumerate(best):
        groups[kept].append(place)
    boots: dict[int, dict[str, Any]] = {}
    n_named: Counter[str] = Counter()
    for kept in sorted(groups, key=lambda place: (sightings[place]["fingerprints"], place)):
        places = sorted(groups[kept], key=lambda place: (place != kept, -sightings[place]["completeness"]))
        group = [sightings[place] for place in places]
        boot = {name: next((s[name] for s in group if s[name] is not None), None) for name in SHARED_FIELDS}
        # Replicas that start in the same second, with no worker to tell them apart, are numbered.
        name = group[0]["boot_id"]
        n_named[name] += 1
        boots[kept] = boot | {
            "boot_id": name if n_named[name] == 1 else f"{name}-{n_named[name]}",
            "labels": united_labels(seen["labels"] for seen in group),
        }
    return [boots[kept] | {"is_best": place == kept} for place, kept in enumerate(best)]


def united_labels(texts: Iterable[str]) -> str:
    """The labels of all these JSON objects. Where they differ, the earlier one wins."""
    objects = map(json.loads, reversed(dict.fromkeys(texts)))
    return json.dumps({name: value for labels in objects for name, value in labels.items()}, sort_keys=True)


def best_of(sightings: Sequence[Sighting]) -> list[int]:
    """For each sighting, the place of the best sighting of the same boot."""
    best = list(range(len(sightings)))
    groups: dict[int, list[Sighting]] = defaultdict(list)
    known: dict[str, list[int]] = defaultdict(list)
    for place in sorted(
        best,
        key=lambda i: (-sightings[i].completeness, sightings[i].worker_id is None, sightings[i].stream_id),
    ):
        sighting = sightings[place]
        candidates = (other for fingerprint in sighting.fingerprints for other in known[fingerprint])
        best[place] = next(
            (other for other in candidates if all(_agree(sighting, seen) for seen in groups[other])), place
        )
        groups[best[place]].append(sighting)
        for fingerprint in sighting.fingerprints:
            if best[place] not in known[fingerprint]:
                known[fingerprint].append(best[place])
    return best


def _agree(one: Sighting, other: Sighting) -> bool:
    """Replicas can start in the same second, but their workers and their timers differ."""
    if one.worker_id and other.worker_id and one.worker_id != other.worker_id:
        return False
    if one.started_at and other.started_at and abs(one.started_at - other.started_at) > timedelta(days=2):
        return False
    timers, other_timers = set(one.fingerprints[1:]), set(other.fingerprints[1:])
    return not (
        one.fingerprints[0] == other.fingerprints[0] and timers and other_timers and not timers & other_timers
    )
