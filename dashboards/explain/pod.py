"""A Kubernetes pod's start in words and rows, around the account of its logged boot."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from dashboards.explain.account import Account, PhaseRow, Section
from dashboards.wording import counted, joined
from silver.pods.columns import PARTS
from silver.pods.pod import seconds_between
from silver.pods.starts import Start
from silver.providers.kubernetes import FAILURES, REAL_WAIT_S

_LAG, _UNLOGGED = "readiness_lag", "container_to_ready"
_FROM_LOGS = ("container_start", "engine_boot", _LAG)
_MEANINGS = {
    "node_wait": "The pod waited for a node with a free GPU.",
    "image_pull": "The node pulled the pod's images.",
    "init_containers": "The init containers ran.",
    "pod_setup": "The node mounted volumes, set up the network and created the container.",
    "pull_and_setup": "From the node to the container. The pod's events would split it.",
    "failed_starts": "Earlier runs of the container failed, and the kubelet backed off.",
    "container_start": "The container ran and printed nothing, as while Python imports from a cold disk.",
    "engine_boot": "From the container's start until its probe passed. Its log would split it.",
    _LAG: "The engine was ready, and no probe had said so yet.",
}
_NAMES = {"pull_wait_s": "image_pull", "restarts_s": "failed_starts"}


def with_pod(account: Account, start: Start, boot_s: float) -> Account:
    """`boot_s` is the span that the account's phases are shares of."""
    pod, parts = start.pod, _parts(start)
    lag_s = parts.pop(_LAG, 0)
    before_s = sum(parts.values())
    total_s = before_s + boot_s + lag_s
    rows, elapsed_s = [], 0.0
    for name, seconds in parts.items():
        rows += _row(name, elapsed_s, seconds, total_s)
        elapsed_s += seconds
    for row in account.phases:
        moved = [
            ((before_s + a * boot_s) / total_s, (before_s + b * boot_s) / total_s) for a, b in row.stretches
        ]
        rows.append(row._replace(share=row.seconds / total_s, stretches=moved))
    rows += _row(_LAG, total_s - lag_s, lag_s, total_s)
    longest = max(rows, key=lambda row: row.seconds, default=None)
    own = [Section("Failure of the pod", list(_failure(start)))]
    sections = [
        section._replace(title="Longest phase of the boot") if section.title == "Longest phase" else section
        for section in account.sections
    ]
    if longest and longest.phase in _MEANINGS:
        took = f"{longest.seconds:,.1f} s, {longest.share:.0%} of the time shown."
        own.append(Section("Longest phase", [(longest.phase, f"{took} {_MEANINGS[longest.phase]}")]))
    own.append(Section("Pod", [(label, text) for label, text in _facts(start) if text]))
    created = pod["created_at"] and f"created {pod['created_at']:%Y-%m-%d %H:%M:%S} UTC"
    return replace(
        account,
        origin=account.origin if start.boot else joined(f"pod {pod['pod']}", created, by=", "),
        verdict=_verdict(start, account.verdict),
        phases=rows,
        sections=[section for section in (*own, *sections) if section.entries],
    )


def _row(name: str, from_s: float, seconds: float, total_s: float) -> list[PhaseRow]:
    if seconds < 0.05:
        return []
    return [
        PhaseRow(name, seconds, seconds / total_s, [(from_s / total_s, (from_s + seconds) / total_s)], [])
    ]


def _parts(start: Start) -> dict[str, float]:
    pod, seconds = start.pod, start.seconds
    parts = {}
    for column in PARTS:
        parts[_NAMES.get(column, column.removesuffix("_s"))] = seconds[column]
        if column == "pod_setup_s" and seconds[column] is None and seconds["restarts_s"] is not None:
            span_s = seconds_between(pod["scheduled_at"], pod["container_started_at"]) or 0
            parts["pull_and_setup"] = span_s - (seconds["init_containers_s"] or 0)
    if start.run and not start.boot:
        parts["engine_boot"] = seconds_between(start.run.started_at, start.probed_at)
    return {name: value for name, value in parts.items() if value}


def _verdict(start: Start, of_boot: str) -> str:
    pod, total_s = start.pod, start.seconds["created_to_ready_s"]
    if total_s is not None:
        boot_s = start.boot and start.boot["start_to_ready_s"]
        share = f", of which the logged boot is {boot_s:,.1f} s" if boot_s else ""
        return f"Ready {total_s:,.1f} s after its pod was created{share}"
    if (
        start.failure
        and start.run
        and (ran_s := seconds_between(start.run.started_at, start.run.finished_at))
    ):
        return f"Failed {ran_s:,.1f} s after its container started"
    if start.boot:
        return of_boot
    if start.failure:
        return "Failed" if start.run else "Failed before its container started"
    if start.run:
        return "Ready" if start.has_served else "Its container started, and nothing shows when it could serve"
    waited_s = seconds_between(pod["created_at"], pod["last_seen_at"])
    state = "Its container had not started" if pod["scheduled_at"] else "It had no node"
    return state + (f" after {waited_s:,.0f} s" if waited_s else " yet")


def _failure(start: Start) -> Iterator[tuple[str, str]]:
    if start.failure and start.failure.cause in FAILURES:
        yield "cause", f"{start.failure.cause}. {FAILURES[start.failure.cause]}"
        yield "Kubernetes says", start.failure.message
        if start.failure.cause.endswith("probe_killed") and (limit_s := start.pod["boot_limit_s"]):
            yield "limit", f"The probe allows a boot {limit_s:,} s. Raise its failureThreshold."
    if start.is_crash_loop:
        yield "crash loop", f"The container was restarted {counted(start.pod['restarts'], 'time')}."


def _facts(start: Start) -> Iterator[tuple[str, str | None]]:
    pod = start.pod
    yield "endpoint", joined(pod["endpoint_id"], pod["owner_kind"] and f"({pod['owner_kind']})", by=" ")
    gpu = pod["gpu"] and f"{pod['gpu_count'] or 1} × {pod['gpu']}"
    yield "node", joined(pod["node"], pod["instance_type"], gpu, by=", ")
    if pod["has_scale_up"]:
        failed = pod["n_failed_scale_ups"] and f"{counted(pod['n_failed_scale_ups'], 'scale-up')} failed"
        yield "autoscaler", joined("asked for a new node", failed, by="; ")
    size = pod["image_bytes"] and f"{pod['image_bytes'] / 1e9:,.2f} GB"
    pulled = pod["image_pull_s"] is not None and f"pulled in {pod['image_pull_s']:,.1f} s"
    yield "image", joined(size, "already on the node" if pod["is_image_present"] else pulled, by=", ")
    if pod["has_probe"] is False:
        yield "probe", "It has none, so Kubernetes calls it ready as soon as its container starts."
    if start.run and not start.boot:
        yield "log", f"Add its log: kubectl logs --timestamps {pod['pod']} > {pod['pod']}.log"


def summary_of_pods(starts: Sequence[Start]) -> Section:
    """The median start of each endpoint and image."""
    timed: dict[tuple[str, str | None], list[Start]] = {}
    for start in sorted(starts, key=lambda start: start.pod["endpoint_id"]):
        if start.seconds["created_to_ready_s"] is not None:
            timed.setdefault((start.pod["endpoint_id"], start.pod["image"]), []).append(start)
    entries = []
    for names, same in timed.items():
        totals = [start.seconds["created_to_ready_s"] or 0 for start in same]
        took = f"median {median(totals):,.1f} s" + f", at most {max(totals):,.1f} s" * (len(same) > 1)
        text = joined(f"{joined(*names, by=', ')}: {took}", *_typical_parts(same), by="; ")
        entries.append((counted(len(same), "pod"), text))
    return Section("From a pod's creation to ready", entries)


def _typical_parts(starts: Sequence[Start]) -> Iterator[str]:
    """Each part's median among the pods that have it, since a median of all would hide a rare long wait."""
    parts = [_parts(start) for start in starts]
    for start, own in zip(starts, parts, strict=True):
        if start.boot:
            own["engine_boot"] = start.boot["start_to_ready_s"]
        elif "engine_boot" in own:
            own[_UNLOGGED] = own.pop("engine_boot")
    for name in (*_MEANINGS, _UNLOGGED):
        least_s = REAL_WAIT_S if name in ("node_wait", "image_pull") else 0.05
        if seconds := [own[name] for own in parts if (own.get(name) or 0) >= least_s]:
            whose = {_UNLOGGED: "with no log"}.get(name, "with a log" if name in _FROM_LOGS else "of them")
            some = f" in {len(seconds):,} {whose}" * (len(seconds) < len(starts))
            yield f"{name} {median(seconds):,.1f} s{some}"
