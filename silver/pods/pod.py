"""One pod's facts, as its objects and events give them: its owner, its GPU and its way to a container."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from bronze.kubernetes.objects import (
    GPU_RESOURCE,
    PRESENT,
    Json,
    asks_for_gpu,
    field,
    gpu_count,
    main_container,
    main_status,
)
from silver.context.gpus import identify
from silver.pods.history import History, Node, earliest, instant, latest
from silver.pods.runs import Run, restarts_of, runs_of
from silver.providers import kubernetes as terms

_UNITS_S = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "ns": 1e-9}
# What a Deployment adds to its name, in letters that spell no word.
_HASH = r"-[bcdfghjklmnpqrstvwxz2456789]{5,10}"


@dataclass(eq=False)
class Pod:
    history: History
    runs: list[Run]
    # The columns of `silver.pods`.
    fields: dict[str, Any]
    # From the first pull of each image that the main container waited for, to its end.
    pulls: list[tuple[datetime, float]]

    def __getitem__(self, column: str) -> Any:
        return self.fields[column]


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    """The control plane's clock and a node's may differ, so a gap is never negative."""
    return round(max(0.0, (end - start).total_seconds()), 3) if start and end else None


def pod_of(history: History, nodes: Mapping[str, Sequence[Node]]) -> Pod:
    runs, pod = runs_of(history), history.pod
    created_at = instant(field(pod, "metadata", "creationTimestamp")) or earliest(
        event.times[-1] for event in history.events if event.owner
    )
    scheduled_at = earliest(history.became("PodScheduled")) or _first(history, "Scheduled")
    started_at = runs[0].started_at if runs and runs[0].attempt == 0 else None
    pulls = list(_pulls(history, started_at))
    kind, owner = _owner(history)
    source = history.records[0]
    revision = str(field(pod, "metadata", "labels", terms.REVISION_LABEL))
    fields = {
        "pod": history.name,
        "namespace": history.namespace,
        "uid": history.uid,
        "endpoint_id": owner,
        "worker_id": history.name,
        "owner_kind": kind,
        "revision": int(revision) if revision.isdecimal() else None,
        "container": history.container,
        "image": main_container(pod).get("image") or _image_in_events(history),
        **_placement(history, nodes, scheduled_at),
        "created_at": created_at,
        "scheduled_at": scheduled_at,
        "container_started_at": started_at,
        "ready_at": earliest(history.became("Ready")),
        **_ending(history, runs),
        "restarts": restarts_of(history) if history.versions or runs else None,
        **_main_pull(history),
        "has_scale_up": bool(history.said(*terms.SCALE_UPS)) if history.events else None,
        "n_failed_scale_ups": sum(e.n_repeats for e in history.said("FailedScaleUp"))
        if history.events
        else None,
        **_probes(pod),
        "node_wait_s": seconds_between(created_at, scheduled_at),
        **_before_container(history, pulls, seconds_between(scheduled_at, started_at)),
        "source_file": source.source_file,
        "source_sha256": source.source_sha256,
        "source_line": source.source_line,
    }
    return Pod(history, runs, fields, pulls)


def _first(history: History, reason: str) -> datetime | None:
    return earliest(event.times[0] for event in history.said(reason))


def _owner(history: History) -> tuple[str | None, str]:
    labels = field(history.pod, "metadata", "labels") or {}
    for label, kind in terms.SERVICE_LABELS.items():
        if labels.get(label):
            return kind, str(labels[label])
    owners = [*(field(history.pod, "metadata", "ownerReferences") or ())]
    owners += [event.owner for event in history.events if event.owner]
    if not owners:
        named = None if history.versions else re.fullmatch(rf"(.+){_HASH}{_HASH}", history.name)
        return ("Deployment", named[1]) if named else (None, history.name)
    owner = min(owners, key=lambda owner: not owner.get("controller"))
    kind, name = owner.get("kind"), str(owner.get("name"))
    suffix = f"-{re.escape(str(labels['pod-template-hash']))}" if "pod-template-hash" in labels else _HASH
    if kind == "ReplicaSet" and (named := re.fullmatch(rf"(.+){suffix}", name)):
        return "Deployment", named[1]
    # A CronJob's jobs are named for their minute.
    if kind == "Job" and (named := re.fullmatch(r"(.+)-\d{8}", name)):
        return "CronJob", named[1]
    return kind, name


def _image_in_events(history: History) -> str | None:
    quoted = (re.search(r'image "([^"]+)"', e.message) for e in history.said_of_main("Pulling", "Pulled"))
    return next((match[1] for match in quoted if match), None)


def _placement(history: History, nodes: Mapping[str, Sequence[Node]], at: datetime | None) -> Json:
    assigned = (event.message.rpartition(" to ")[2] for event in history.said("Scheduled"))
    node = field(history.pod, "spec", "nodeName") or next(assigned, None)
    # A cloud gives a deleted node's name to another.
    seen = [n for n in nodes.get(node or "", ()) if not (at and n.created_at and n.created_at > at)]
    born = latest(n.created_at for n in seen)
    labels = _demanded_labels(history.pod)
    for same in (n for n in seen if n.created_at == born):
        labels |= same.labels

    def label(names: Sequence[str]) -> str | None:
        return next((str(labels[name]) for name in names if labels.get(name)), None)

    containers = field(history.pod, "spec", "containers") or ()
    has_gpu: bool | None = any(map(asks_for_gpu, containers))
    if not history.versions:
        has_gpu = any(GPU_RESOURCE.search(event.message) for event in history.events) or None
    card = label(terms.GPU_LABELS) if has_gpu is not False else None
    asked = field(main_container(history.pod), "resources", "limits") or {}
    if card and "MIG" not in card and (mig := next((name for name in asked if "/mig-" in name), None)):
        card += f"-MIG-{mig.partition('/mig-')[2]}"
    return {
        "node": node,
        "instance_type": label(terms.MACHINE_LABELS),
        "data_center": label(terms.ZONE_LABELS),
        "has_gpu": has_gpu,
        "gpu": card and (identify(terms.CARDS.get(card, card)).name or card),
        "gpu_count": sum(map(gpu_count, containers)) or None,
    }


def _demanded_labels(pod: Json) -> dict[str, str]:
    """Those that any node for the pod must have."""
    required = field(
        pod, "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"
    )
    choices = field(required, "nodeSelectorTerms") or []
    rules = choices[0].get("matchExpressions") or () if len(choices) == 1 else ()
    only = {r["key"]: r["values"][0] for r in rules if r.get("operator") == "In" and len(r["values"]) == 1}
    return only | dict(field(pod, "spec", "nodeSelector") or {})


def _ending(history: History, runs: Sequence[Run]) -> Json:
    asked = [
        at - timedelta(seconds=int(field(version.pod, "metadata", "deletionGracePeriodSeconds") or 0))
        for version in history.versions
        if (at := instant(field(version.pod, "metadata", "deletionTimestamp")))
    ]
    stopping = (e.times[0] for e in history.said_of_main("Killing") if e.message.startswith("Stopping"))
    gone_at = earliest(record.observed_at for record in history.records if record.is_deleted)
    is_over = field(history.pod, "status", "phase") in ("Succeeded", "Failed")
    finished_at = runs[-1].finished_at if runs and is_over else None
    stopped_at = earliest([*asked, *stopping, finished_at]) or gone_at
    conditions = field(history.pod, "status", "conditions") or ()
    seen_at = latest(
        [
            instant(field(history.pod, "metadata", "creationTimestamp")),
            *(instant(condition.get("lastTransitionTime")) for condition in conditions),
            *(event.times[-1] for event in history.events),
            *(run.finished_at or run.started_at for run in runs),
            *(r.observed_at for r in history.records if r.kind in ("Pod", PRESENT)),
            stopped_at,
        ]
    )
    # A finished pod stays listed, and holds nothing.
    return {
        "stopped_at": stopped_at,
        "last_seen_at": finished_at or (stopped_at if is_over else None) or seen_at,
    }


def _go_seconds(duration: str | None) -> float | None:
    parts = re.findall(r"([\d.]+)(\D+)", duration or "")
    return round(sum(float(n) * _UNITS_S.get(unit, 1e-6) for n, unit in parts), 9) if parts else None


def _main_pull(history: History) -> Json:
    event = next(iter(history.said_of_main("Pulled")), None)
    figures = terms.PULLED.match(event.message) if event else None
    return {
        "is_image_present": terms.ALREADY_PRESENT in event.message if event else None,
        "image_pull_s": _go_seconds(figures and figures["took"]),
        "image_pull_with_wait_s": _go_seconds(figures and figures["with_wait"]),
        "image_bytes": int(figures["bytes"]) if figures and figures["bytes"] else None,
    }


def _pulls(history: History, started_at: datetime | None) -> Iterator[tuple[datetime, float]]:
    firsts = {event.container: event for event in reversed(history.said("Pulled"))}
    for container, pulled in firsts.items():
        ended_at, figures = pulled.times[0], terms.PULLED.match(pulled.message)
        is_main = container in (None, history.container)
        if figures and (is_main or pulled.is_init or (started_at and ended_at < started_at)):
            began_at = earliest(e.times[0] for e in history.said("Pulling") if e.container == container)
            span_s = seconds_between(began_at, ended_at) or 0
            printed_s = _go_seconds(figures["with_wait"] or figures["took"])
            # The printed time is that of the last try alone.
            seconds = span_s if printed_s is None or span_s > printed_s + 2 else printed_s
            yield began_at or ended_at - timedelta(seconds=seconds), seconds


def _init_spans(history: History) -> Iterator[tuple[datetime | None, datetime | None]]:
    """One that restarts always is a side-car, which runs beside the main container."""
    for event in history.said("Started") if not history.versions else ():
        if event.is_init:
            others = (e.times[0] for e in history.events if e.container not in (None, event.container))
            yield event.times[0], earliest(at for at in others if at > event.times[0])
    for spec in field(history.pod, "spec", "initContainers") or ():
        states = [
            field(status, which, state) or {}
            for version in history.versions
            for status in field(version.pod, "status", "initContainerStatuses") or ()
            if status.get("name") == spec.get("name")
            for which, state in (("lastState", "terminated"), ("state", "running"), ("state", "terminated"))
        ]
        if spec.get("restartPolicy") != "Always":
            yield (
                earliest(instant(state.get("startedAt")) for state in states),
                earliest(instant(state.get("finishedAt")) for state in states if state.get("exitCode") == 0),
            )


def _before_container(history: History, pulls: list[tuple[datetime, float]], total_s: float | None) -> Json:
    """Printed times are finer than the whole seconds around them, so they are cut to fit."""
    spans = list(_init_spans(history))
    lengths = [seconds_between(*span) for span in spans]
    init_s = None if None in lengths else float(sum(filter(None, lengths)))
    times = {
        "init_started_at": earliest(start for start, _ in spans),
        "init_ended_at": None if init_s is None else latest(end for _, end in spans),
    }
    pull_s = sum(seconds for _, seconds in pulls) if history.said_of_main("Pulled") else None
    if total_s is None:
        return times | dict.fromkeys(("pull_wait_s", "init_containers_s", "pod_setup_s"))
    init_s = None if init_s is None else min(init_s, total_s)
    pull_s = None if pull_s is None else round(min(pull_s, total_s - (init_s or 0)), 3)
    rest_s = None if init_s is None or pull_s is None else round(total_s - init_s - pull_s, 3)
    return times | {"pull_wait_s": pull_s, "init_containers_s": init_s, "pod_setup_s": rest_s}


def _probes(pod: Json) -> Json:
    """With Kubernetes' defaults for what a probe leaves out."""
    main = main_container(pod)
    proxies: Iterator[Json] = (
        c for c in field(pod, "spec", "containers") or () if c.get("name") == terms.PROBING_SIDECAR
    )
    readiness = main.get("readinessProbe") or next(proxies, {}).get("readinessProbe")
    startup, killer = main.get("startupProbe"), main.get("startupProbe") or main.get("livenessProbe")
    gates = [probe for probe in (startup, readiness) if probe]
    return {
        "has_probe": bool(gates) if pod else None,
        "probe_period_s": max((int(p.get("periodSeconds") or 10) for p in gates), default=None),
        "probe_delay_s": max((int(p.get("initialDelaySeconds") or 0) for p in gates), default=None),
        "boot_limit_s": int(killer.get("initialDelaySeconds") or 0)
        + int(killer.get("periodSeconds") or 10) * int(killer.get("failureThreshold") or 3)
        if killer
        else None,
    }


def waiting_states(history: History) -> Iterator[Json]:
    """Why the main container waited, in each version that says."""
    return filter(None, (field(main_status(version.pod), "state", "waiting") for version in history.versions))
