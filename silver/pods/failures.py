"""Why a pod's start failed: before any container ran, or in one of its runs."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from bronze.kubernetes.objects import field, main_status
from silver.pods.pod import Pod, seconds_between, waiting_states
from silver.pods.runs import Run
from silver.providers import kubernetes as terms

# An autoscaler gets this long to answer a pending pod, and this long to bring the node that it promised.
_ANSWER_S, _PROVISIONING_S = 60, 900
_SLACK = timedelta(seconds=1)


class Failure(NamedTuple):
    # One of `terms.FAILURES`.
    cause: str
    message: str


def before_any_run(pod: Pod) -> Failure | None:
    """None while the pod may yet start, and for one that was deleted with nothing wrong."""
    is_placed = pod["scheduled_at"] or pod["node"]
    return next(_on_its_node(pod), None) if is_placed else _unplaced(pod)


def _unplaced(pod: Pod) -> Failure | None:
    history = pod.history
    refusals = [event.message for event in history.said("FailedScheduling")] or [
        condition.get("message") or "Unschedulable"
        for condition in history.conditions("PodScheduled", "False")
        if condition.get("reason") == "Unschedulable"
    ]
    answers = history.said(*terms.SCALE_UPS, "FailedScaleUp")
    last = max(answers, key=lambda event: event.times[-1], default=None)
    if last and last.reason == "FailedScaleUp":
        return Failure("no_capacity", last.message)
    waited_s = seconds_between(pod["created_at"], pod["last_seen_at"]) or 0
    is_stuck = waited_s >= _PROVISIONING_S if last else waited_s >= _ANSWER_S or not history.is_polled
    if not (refusals and (is_stuck or (not last and history.is_gone))):
        return None
    is_volume = "volume" in refusals[-1].lower() and "Insufficient" not in refusals[-1]
    return Failure("unschedulable" if is_volume else "no_capacity", refusals[-1])


def _on_its_node(pod: Pod) -> Iterator[Failure]:
    history, status = pod.history, pod.history.pod.get("status") or {}
    if status.get("reason") == "Evicted":
        yield Failure("evicted", status.get("message") or "Evicted")
    inits = status.get("initContainerStatuses") or ()
    waits = [*list(waiting_states(history))[-1:], *(field(s, "state", "waiting") or {} for s in inits)]
    told = [event.message for event in history.said("Failed") if "pull image" in event.message]
    for wait in waits:
        if wait.get("reason") in terms.PULL_ERRORS:
            yield Failure("image_pull_failed", told[-1] if told else wait.get("message") or wait["reason"])
        if wait.get("reason") in terms.CREATE_ERRORS:
            yield Failure("container_create_failed", wait.get("message") or wait["reason"])
    if told and not history.said_of_main("Pulled"):
        yield Failure("image_pull_failed", told[-1])
    for init in inits:
        ended = field(init, "state", "terminated") or field(init, "lastState", "terminated") or {}
        is_stopped = _was_deleted(pod) and not init.get("restartCount")
        if ended.get("exitCode") and not field(init, "state", "running") and not is_stopped:
            cause = "host_out_of_memory" if ended.get("reason") == "OOMKilled" else "init_container_failed"
            yield Failure(cause, f"Init container {init.get('name')} exited with code {ended['exitCode']}")


def of_run(pod: Pod, run: Run, next_start: datetime | None) -> Failure | None:
    """Why a run ended, unless it goes on, was stopped with its pod, or completed."""
    until = run.finished_at or next_start
    if run.reason == "OOMKilled":
        return Failure("host_out_of_memory", f"OOMKilled: exit code {run.exit_code}")
    for event in pod.history.said_of_main("Killing"):
        if probe := terms.PROBE_KILL.search(event.message):
            is_dated = any(run.started_at < at and (not until or at <= until + _SLACK) for at in event.times)
            is_between = (
                event.n_repeats > len(event.times) and event.times[0] < run.started_at < event.times[-1]
            )
            if is_dated or is_between:
                return Failure(f"{probe[1]}_probe_killed", event.message)
    if not next_start and field(pod.history.pod, "status", "reason") == "Evicted":
        return Failure("evicted", field(pod.history.pod, "status", "message") or "Evicted")
    is_retried = bool(next_start) or is_backing_off(pod, since=run.started_at)
    is_over = field(pod.history.pod, "status", "phase") == "Failed" and not _was_deleted(pod)
    was_stopped = pod["stopped_at"] and not is_over and (not until or until >= pod["stopped_at"])
    if not is_retried and (was_stopped or not run.exit_code):
        return None
    code = "" if run.exit_code is None else f" with code {run.exit_code}"
    return Failure("container_exited", f"Container {pod['container']} exited{code}")


def _was_deleted(pod: Pod) -> bool:
    return bool(field(pod.history.pod, "metadata", "deletionTimestamp"))


def is_backing_off(pod: Pod, since: datetime) -> bool:
    """Whether the kubelet held back a restart after that time."""
    return field(main_status(pod.history.pod), "state", "waiting", "reason") == "CrashLoopBackOff" or any(
        "restarting failed container" in event.message and event.times[-1] > since
        for event in pod.history.said_of_main("BackOff")
    )
