"""Splits each pod into starts, one for each run of its container, and joins them to their logged boots."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from silver.logs.containers import N_ATTEMPTS_IN_A_LOOP
from silver.logs.engines.handler import HANDLER
from silver.logs.sightings import united_labels
from silver.pods import failures
from silver.pods.columns import BEFORE_CONTAINER, SPLIT
from silver.pods.failures import Failure
from silver.pods.history import Record, earliest, histories_in, latest
from silver.pods.matching import BootRow, boots_by_pod, pod_in_prefix, run_at
from silver.pods.pod import Pod, pod_of, seconds_between
from silver.pods.runs import Run
from silver.providers.kubernetes import PROVIDER

# With nothing to show whether it served, a run that lasted longer is not taken for a failed start.
_LONGEST_FAILED_START_S = 900
# Unwatched, a `Ready` this long after the engine's own, or after the container's start, may be a later one.
_LONGEST_LAG_S, _LONGEST_START_S = 60, 3600
# The kubelet waits no longer before a restart.
_LONGEST_BACK_OFF = timedelta(minutes=5)
# A log's own cause is better than these.
_VAGUE = ("container_exited", "crash_loop")
_FACTS = ("gpu", "gpu_count", "data_center")


@dataclass(eq=False)
class Start:
    pod: Pod
    # None where no container ran.
    run: Run | None = None
    boot: BootRow | None = None
    next_start: datetime | None = None
    # When a probe first called it ready.
    probed_at: datetime | None = None
    has_served: bool = False
    failure: Failure | None = None
    is_crash_loop: bool = False
    # The `SPLIT` columns.
    seconds: dict[str, float | None] = field(default_factory=dict)

    @property
    def ready_at(self) -> datetime | None:
        return latest([self.probed_at, self.boot["ready_at"] if self.boot else None])

    @property
    def lost_s(self) -> float | None:
        """A failed run and its back-off. A restart needs no new node, pull or init container."""
        if not (self.failure and self.run):
            return None
        retried_by = self.run.finished_at and self.run.finished_at + _LONGEST_BACK_OFF
        until = earliest([self.next_start or self.pod["last_seen_at"], retried_by])
        return seconds_between(self.run.started_at, until) or None


class Joined(NamedTuple):
    pods: list[Pod]
    starts: list[Start]
    # By `boot_id`, the columns of `silver.boots` that its pod adds or corrects.
    boots: dict[str, dict[str, Any]]


def join(records: Iterable[Record], boots: Sequence[BootRow]) -> Joined:
    histories, nodes = histories_in(records)
    pods = [pod_of(history, nodes) for history in histories]
    _name(pods)
    _date_listings(pods)
    logged = boots_by_pod(pods, boots)
    starts = {pod: _starts_of(pod, logged.get(pod, [])) for pod in pods}
    of_boot = {start.boot["boot_id"]: start for own in starts.values() for start in own if start.boot}
    # A pod may be gone before anything lists it, and its log is still no other provider's.
    corrections: dict[str, dict[str, Any]] = {
        boot["boot_id"]: {
            "worker_id": boot["worker_id"] or name,
            "labels": united_labels([boot["labels"], json.dumps({"provider": PROVIDER})]),
        }
        for boot in boots
        if (name := pod_in_prefix(boot))
    }
    corrections |= {
        boot["boot_id"]: _corrections(pod, boot, of_boot.get(boot["boot_id"]))
        for pod, own in logged.items()
        for boot in own
    }
    counted = _counted(pods, set(logged))
    for pod in pods:
        pod.fields |= _summary(pod, starts[pod]) | {"is_counted": pod in counted}
    return Joined(pods, [start for pod in pods if pod in counted for start in starts[pod]], corrections)


def labels_of(pod: Pod, *stated: str) -> str:
    """What a user stated comes before what the cluster says."""
    own = {"provider": PROVIDER} | {fact: str(pod[fact]) for fact in _FACTS if pod[fact]}
    return united_labels([*stated, *(record.labels for record in pod.history.records), json.dumps(own)])


def _name(pods: Sequence[Pod]) -> None:
    """A pod that only events show takes its siblings' owner. A name in two namespaces gets its own."""
    owners = {(pod["namespace"], pod["pod"].rpartition("-")[0]): pod for pod in pods if pod.history.versions}
    for pod in pods:
        sibling = owners.get((pod["namespace"], pod["pod"].rpartition("-")[0]))
        if sibling and sibling["owner_kind"] and not pod.history.versions:
            shared = ("endpoint_id", "owner_kind", "has_gpu", "gpu_count", "revision")
            pod.fields |= {name: sibling[name] for name in shared}
    for column in ("endpoint_id", "worker_id"):
        namespaces = defaultdict(set)
        for pod in pods:
            namespaces[pod[column]].add(pod["namespace"])
        for pod in pods:
            if len(namespaces[pod[column]]) > 1:
                pod.fields[column] = f"{pod['namespace']}/{pod[column]}"


def _date_listings(pods: Sequence[Pod]) -> None:
    """A saved listing has no time of its own. Its pods still existed at the latest time that it holds."""
    listed = defaultdict(list)
    for pod in pods:
        for record in pod.history.records:
            if record.kind == "Pod" and not record.observed_at:
                listed[record.source_file, record.source_sha256].append(pod)
    for together in listed.values():
        at = latest(_last_listed_at(pod) for pod in together)
        for pod in together:
            if not (pod["stopped_at"] or pod.history.is_gone):
                pod.fields["last_seen_at"] = latest([pod["last_seen_at"], at])


def _last_listed_at(pod: Pod) -> datetime | None:
    """Events and other versions may have been saved later than this listing."""
    is_one_file = len({record.source_sha256 or record.source_file for record in pod.history.records}) == 1
    at: datetime | None = pod["last_seen_at" if is_one_file else "created_at"]
    return at


def _counted(pods: Sequence[Pod], logged: set[Pod]) -> set[Pod]:
    """A namespace's listing holds gateways and exporters too. They count only where nothing else does."""
    on_gpus = {pod["endpoint_id"] for pod in pods if pod["has_gpu"]}
    wanted = on_gpus | {pod["endpoint_id"] for pod in logged}

    def is_wanted(pod: Pod) -> bool:
        # A KServe transformer has its predictor's service, and no GPU.
        is_helper = pod["has_gpu"] is False and pod["endpoint_id"] in on_gpus
        return pod["endpoint_id"] in wanted and not is_helper

    ranks = {pod: 2 if is_wanted(pod) else int(bool(pod.history.versions)) for pod in pods}
    best: dict[str | None, int] = defaultdict(int)
    for pod, rank in ranks.items():
        best[pod["namespace"]] = max(rank, best[pod["namespace"]])
    return {pod for pod, rank in ranks.items() if rank == best[pod["namespace"]]}


def _starts_of(pod: Pod, boots: Sequence[BootRow]) -> list[Start]:
    following = [*(run.started_at for run in pod.runs[1:]), None]
    starts = [Start(pod, run, next_start=at) for run, at in zip(pod.runs, following, strict=False)]
    for start in starts:
        own = [boot for boot in boots if run_at(pod, boot["started_at"]) is start.run]
        if len(starts) == len(boots) == 1 and not boots[0]["started_at"] and not pod["restarts"]:
            own = list(boots)
        own.sort(key=lambda boot: boot["started_at"] or 0)
        start.boot = next((boot for boot in own if boot["outcome"] == "ready"), own[-1] if own else None)
        _judge(start)
    _mark_loops(starts)
    starts = starts or [Start(pod, failure=failures.before_any_run(pod))]
    first = _first_to_serve(starts)
    for start in starts:
        start.seconds = _split(start, is_first=start is first)
    return starts


def _first_to_serve(starts: Sequence[Start]) -> Start:
    """Or else the last to try. The pod's way to its container is told with this start."""
    return next((start for start in starts if not start.failure), starts[-1])


def _judge(start: Start) -> None:
    pod, run, boot = start.pod, start.run, start.boot
    assert run
    until = run.finished_at or start.next_start
    probed = [at for at in pod.history.became("Ready") if run.started_at <= at and (not until or at < until)]
    # With no probe, a pod is ready as its container starts.
    is_probed = bool(probed and pod["has_probe"])
    start.has_served = boot["outcome"] == "ready" if boot and boot["outcome"] != "incomplete" else is_probed
    if is_probed and start.has_served and _is_first_readiness(start, probed[0]):
        start.probed_at = probed[0]
    ending = failures.of_run(pod, run, start.next_start)
    # A plain handler may have no ready line that we know.
    is_booting = (boot and boot["engine"] != HANDLER.name) or (
        seconds_between(run.started_at, until) or 0
    ) <= _LONGEST_FAILED_START_S
    # A start-up probe's verdict stands even if the engine thought itself ready.
    if ending and (ending.cause == "startup_probe_killed" or (is_booting and not start.has_served)):
        start.failure, start.has_served = ending, False
    if boot and boot["outcome"] == "failed":
        is_deletion = boot["failure_cause"] == "interrupted" and pod["stopped_at"] and not ending
        if not is_deletion and (not ending or ending.cause in _VAGUE):
            start.failure = Failure(boot["failure_cause"], boot["failure_message"])


def _is_first_readiness(start: Start, at: datetime) -> bool:
    assert start.run
    probing_s = start.pod["probe_delay_s"] + 2 * start.pod["probe_period_s"]
    logged_at = start.boot["ready_at"] if start.boot else None
    by = (logged_at or start.run.started_at) + timedelta(
        seconds=probing_s + (_LONGEST_LAG_S if logged_at else _LONGEST_START_S)
    )
    return bool(at <= by or (start.run.first_seen_at and start.run.first_seen_at <= by))


def _mark_loops(starts: Sequence[Start]) -> None:
    for has_failed, group in groupby(starts, key=lambda start: start.failure is not None):
        failed = list(group)
        pod, last = failed[-1].pod, failed[-1].run
        assert last
        # A status forgets all runs but the last two.
        is_named = (
            failures.is_backing_off(pod, last.started_at) and pod["restarts"] + 1 >= N_ATTEMPTS_IN_A_LOOP
        )
        if has_failed and (len(failed) >= N_ATTEMPTS_IN_A_LOOP or is_named):
            for start in failed:
                start.is_crash_loop = True
                if start.failure and start.failure.cause in _VAGUE:
                    start.failure = start.failure._replace(cause="crash_loop")


def _split(start: Start, *, is_first: bool) -> dict[str, float | None]:
    pod, boot, started_at = start.pod, start.boot, start.run.started_at if start.run else None
    seconds: dict[str, float | None] = dict.fromkeys(column.name for column in SPLIT)
    if boot and not boot["is_start_missing"]:
        seconds["container_start_s"] = seconds_between(started_at, boot["started_at"])
    if boot:
        seconds["readiness_lag_s"] = seconds_between(boot["ready_at"], start.probed_at)
    if is_first:
        seconds |= {column.name: pod[column.name] for column in BEFORE_CONTAINER}
        n_unseen = start.run and start.run.attempt and start.run.attempt > pod.runs.index(start.run)
        retries_s = seconds_between(pod["container_started_at"], started_at)
        # Runs that nothing saw may have served.
        if retries_s is not None and not (n_unseen and retries_s > _LONGEST_START_S):
            ready_at = None if start.failure else start.ready_at
            seconds["restarts_s"] = retries_s
            seconds["created_to_ready_s"] = seconds_between(pod["created_at"], ready_at)
    return seconds


def _summary(pod: Pod, starts: Sequence[Start]) -> dict[str, Any]:
    first = _first_to_serve(starts)
    failure = next((start.failure for start in reversed(starts) if start.failure), None)
    return first.seconds | {
        "outcome": outcome_of(first),
        "boot_id": first.boot and first.boot["boot_id"],
        "engine_boot_s": first.boot and first.boot["start_to_ready_s"],
        "failure_cause": failure and failure.cause,
        "failure_message": failure and failure.message,
        "is_crash_loop": any(start.is_crash_loop for start in starts),
    }


def outcome_of(start: Start) -> str:
    if start.failure or start.has_served:
        return "failed" if start.failure else "ready"
    return "stopped" if start.pod["stopped_at"] or start.pod.history.is_gone else "unknown"


def _corrections(pod: Pod, boot: BootRow, start: Start | None) -> dict[str, Any]:
    labels = labels_of(pod, boot["labels"])
    fields = {name: pod[name] for name in ("worker_id", "endpoint_id", "image")} | {"labels": labels}
    if not (start and start.run):
        return fields
    fields["container_started_at"] = start.run.started_at
    fields["image_pull_s"] = start.seconds["pull_wait_s"] or None
    return fields | dict(_verdict(start, boot))


def _verdict(start: Start, boot: BootRow) -> Iterator[tuple[str, Any]]:
    """A log cannot tell that its process was killed, nor by whom."""
    if boot["outcome"] == "ready" or (start.failure and start.failure.cause == boot["failure_cause"]):
        return
    cause, message = start.failure or (None, None)
    yield "outcome", "failed" if cause else "incomplete"
    yield "failure_kind", cause and ("out_of_memory" if cause == "host_out_of_memory" else "other")
    yield from {"failure_cause": cause, "failure_message": message, "failure_line": None}.items()
