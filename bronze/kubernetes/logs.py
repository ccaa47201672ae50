"""Reads the log of each run of a pod's main container, from where the last read stopped."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from bronze.kubernetes.capture import Capture
from bronze.kubernetes.client import SILENT, Cluster, ClusterError
from bronze.kubernetes.objects import Json, field, main_container, main_status

_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)(?: |$)")
_UNREAD = (0, 0, False)


class Run(NamedTuple):
    # The pod's uid and the run's start.
    key: str
    is_previous: bool
    is_over: bool


def unread_runs(pod: Json, capture: Capture) -> list[Run]:
    """The kubelet keeps two at most."""
    status = main_status(pod)
    runs = [
        Run(f"{pod['metadata']['uid']}/{state.get('startedAt')}", which == "lastState", phase == "terminated")
        for which, phase in (("lastState", "terminated"), ("state", "terminated"), ("state", "running"))
        if (state := field(status, which, phase))
    ]
    return [run for run in runs if not capture.cursors.logs.get(run.key, _UNREAD)[2]]


def read_logs(cluster: Cluster, capture: Capture, pod: Json, *, follow: bool) -> None:
    """Returns once the container's log ends, or the pod has moved on to another run."""
    path = f"namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"
    for run in unread_runs(pod, capture):
        since_ns = capture.cursors.logs.get(run.key, _UNREAD)[0]
        since = datetime.fromtimestamp(since_ns // 10**9, UTC)
        try:
            with cluster.stream(
                f"{path}/log",
                container=main_container(pod)["name"],
                timestamps=True,
                previous=run.is_previous or None,
                follow=(follow and not run.is_over) or None,
                sinceTime=f"{since:%Y-%m-%dT%H:%M:%SZ}" if since_ns else None,
            ) as lines:
                # A log is asked for as "current" or "previous", and a restart changes what those are.
                if not _is_still(run, cluster, capture, path):
                    return
                _keep(lines, capture, pod["metadata"]["name"], run.key)
        except ClusterError as error:
            # An idle container prints nothing.
            if error.status == SILENT and not run.is_over:
                return
            # The kubelet has dropped that container, or the pod is gone.
            if error.status not in (400, 404):
                raise
            if not (run.is_over and _is_still(run, cluster, capture, path)):
                return
        if run.is_over:
            with capture.lock:
                capture.cursors.logs[run.key] = (*capture.cursors.logs.get(run.key, _UNREAD)[:2], True)


def _is_still(run: Run, cluster: Cluster, capture: Capture, path: str) -> bool:
    try:
        return run[:2] in (now[:2] for now in unread_runs(cluster.get(path), capture))
    except ClusterError as error:
        if error.status == 404:
            return True
        raise


def _keep(lines: Iterable[bytes], capture: Capture, pod: str, key: str) -> None:
    """`sinceTime` is cut to the second, so a resumed read begins with lines that were kept before."""
    last_ns, n_at_last, _ = capture.cursors.logs.get(key, _UNREAD)
    n_to_skip, is_new, stamp, at_ns = n_at_last, not last_ns, None, 0
    for line in lines:
        text = line.decode(errors="replace")
        if match := _STAMP.match(text):
            second = int(datetime.fromisoformat(match[1] + match[3]).timestamp())
            at_ns = second * 10**9 + int((match[2] or "").ljust(9, "0"))
            stamp, text = match[0].rstrip(), text[match.end() :]
        # Before any stamp, it is the kubelet's own complaint. After one, it is a piece of a progress bar.
        if not stamp:
            continue
        if not is_new and (at_ns < last_ns or (at_ns == last_ns and n_to_skip)):
            n_to_skip -= at_ns == last_ns
            continue
        is_new = True
        if at_ns >= last_ns:
            last_ns, n_at_last = at_ns, n_at_last + 1 if at_ns == last_ns else 1
        with capture.lock:
            capture.keep_line(pod, key, stamp, text)
            capture.cursors.logs[key] = (last_ns, n_at_last, False)
