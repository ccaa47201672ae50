"""Matches logged boots to pods and their runs: by the pod's name where a log has it, and else by time."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from silver.pods.pod import Pod
from silver.pods.runs import Run
from silver.providers.kubernetes import PROVIDER

# The columns of `silver.boots`, and the boot's `stream_id`.
BootRow = Mapping[str, Any]

# A status is cut to the second, and may be dated just after the container's first line.
_SLACK = timedelta(seconds=2)
# A log that names no pod begins this soon after its container at the latest.
_LONGEST_SILENCE = timedelta(minutes=10)
# In the stream's id of a log from `kubectl logs --prefix`.
PREFIX = "/pod/"
_NAME = re.compile(r"[a-z0-9][a-z0-9-]*")


def boots_by_pod(pods: Sequence[Pod], boots: Sequence[BootRow]) -> dict[Pod, list[BootRow]]:
    """A boot that could be either of two pods' is given to neither."""
    named: dict[str, list[Pod]] = defaultdict(list)
    for pod in pods:
        for name in {pod["pod"], pod["uid"], f"{pod['namespace']}/{pod['pod']}"}:
            named[name].append(pod)
    found: dict[Pod, list[BootRow]] = defaultdict(list)
    unnamed = []
    for boot in boots:
        if _is_anothers(boot):
            continue
        if namesakes := next((named[name] for name in _names_in(boot) if name in named), None):
            fitting = [pod for pod in namesakes if run_at(pod, boot["started_at"])] or (
                namesakes if boot["worker_id"] or not boot["started_at"] else []
            )
            if len(fitting) == 1:
                found[fitting[0]].append(boot)
        elif boot["started_at"] and not (boot["worker_id"] or boot["wrapper"] or PREFIX in boot["stream_id"]):
            unnamed.append(boot)
    taken = {id(run_at(pod, boot["started_at"])) for pod, own in found.items() for boot in own}
    claims: dict[int, list[tuple[Pod, BootRow]]] = defaultdict(list)
    for boot in unnamed:
        if only := _only_candidate(boot, pods, taken):
            claims[id(run_at(only, boot["started_at"]))].append((only, boot))
    for same_run in claims.values():
        if len({boot["stream_id"] for _, boot in same_run}) == 1:
            for pod, boot in same_run:
                found[pod].append(boot)
    return found


def _is_anothers(boot: BootRow) -> bool:
    """Only another provider's log has lines about its container."""
    is_stated = json.loads(boot["labels"]).get("provider", PROVIDER) != PROVIDER
    return is_stated or bool(boot["container_started_at"])


def pod_in_prefix(boot: BootRow) -> str | None:
    """The name that `kubectl logs --prefix` put before its lines."""
    named = re.search(f"{PREFIX}([^/]+)", boot["stream_id"])
    return named[1] if named and not _is_anothers(boot) else None


def _names_in(boot: BootRow) -> Iterator[str]:
    """A poll's stream has the pod's uid, and `kubectl logs --prefix` its name. So may a file's path."""
    yield from boot["stream_id"].split("/")[2:3]
    if boot["worker_id"]:
        yield boot["worker_id"]
    elif PREFIX not in boot["stream_id"]:
        for word in reversed(_NAME.findall(boot["source_file"])):
            parts = word.split("-")
            # As in `logs-NAME-previous.txt`.
            for length in range(len(parts), 0, -1):
                yield from ("-".join(parts[i : i + length]) for i in range(len(parts) - length + 1))


def run_at(pod: Pod, at: datetime | None) -> Run | None:
    following: datetime | None = None
    for run in reversed(pod.runs):
        until, following = run.finished_at or following or pod["stopped_at"], run.started_at
        if at and run.started_at - _SLACK <= at and (not until or at <= until + _SLACK):
            return run
    return None


def _only_candidate(boot: BootRow, pods: Sequence[Pod], taken: set[int]) -> Pod | None:
    at = boot["started_at"]
    candidates = [
        pod
        for pod in pods
        # A poll reads its pods' logs itself.
        if not pod.history.is_polled
        and (run := run_at(pod, at))
        and id(run) not in taken
        and at - run.started_at <= _LONGEST_SILENCE
    ]
    candidates = [pod for pod in candidates if pod["has_gpu"]] or candidates
    engine = (boot["engine"] or "").replace("_", "")
    candidates = [
        pod for pod in candidates if engine in re.sub("[-_.]", "", pod["image"] or "")
    ] or candidates
    return candidates[0] if len(candidates) == 1 else None
