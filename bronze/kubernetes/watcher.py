"""Polls a cluster once, or watches it: a thread for each watch and each open log, landed as it goes."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bronze.kubernetes.capture import POLL, WATCH, Capture, Totals
from bronze.kubernetes.client import Cluster, ClusterError
from bronze.kubernetes.logs import read_logs, unread_runs
from bronze.kubernetes.namespace import EVENTS, PODS, Namespace
from bronze.kubernetes.objects import Json
from bronze.lake import Lake

_LAND_AT_BYTES = 16 << 20
_LONGEST_PAUSE_S = 30
_NO_NODES = "Nodes may not be read, so a pod's GPU is known only if its nodeSelector names one."


@dataclass(frozen=True)
class Pace:
    tick_s: float = 0.2
    land_s: float = 10
    presence_s: float = 60
    # The first pause after a failure. It doubles.
    retry_s: float = 1


@dataclass
class _Follower:
    thread: threading.Thread
    # The pod's version that it began with.
    pod: Json
    n_tries: int
    retry_at: float = math.inf


class Watcher:
    def __init__(
        self,
        lake: Lake,
        cluster: Cluster,
        namespaces: Sequence[str] = (),
        selector: str | None = None,
        *,
        on_note: Callable[[str], object] = lambda note: None,
        pace: Pace | None = None,
    ) -> None:
        lake.ledger.refuse_mixing(False)
        self.totals = Totals()
        self.names = list(dict.fromkeys(namespaces or [cluster.default_namespace]))
        self._lake, self._cluster, self._selector = lake, cluster, selector
        self._on_note, self._pace = on_note, pace or Pace()
        self._stopping = threading.Event()
        self._followers: dict[str, _Follower] = {}
        self._faults: list[Exception] = []

    def poll(self) -> Totals:
        """What there is now."""
        for namespace in self._listed(POLL):
            # Events are landed first, since a long log may not be read to its end.
            namespace.capture.land()
            for pod in namespace.pods.values():
                self._read_logs(namespace, pod, follow=False)
                if namespace.capture.n_waiting_bytes > _LAND_AT_BYTES:
                    namespace.capture.land()
            namespace.mark_present()
            self._land(namespace)
        return self.totals

    def watch(
        self, duration_s: float | None = None, should_stop: Callable[[], bool] = lambda: False
    ) -> Totals:
        """Until the time is up, or `stop` or an interrupt. Once it has begun, failed calls are retried."""
        namespaces, pace = self._listed(WATCH), self._pace
        ends_at = time.monotonic() + (math.inf if duration_s is None else duration_s)
        landed_at = marked_at = -math.inf
        try:
            for namespace in namespaces:
                for resource in (PODS, EVENTS):
                    self._thread(partial(self._keep_watching, namespace, resource)).start()
            with suppress(KeyboardInterrupt):
                while not self._stopping.is_set() and (now := time.monotonic()) < ends_at:
                    is_due, is_marked = now - landed_at >= pace.land_s, now - marked_at >= pace.presence_s
                    for namespace in namespaces:
                        self._follow_logs(namespace, now)
                        if is_marked:
                            namespace.mark_present()
                        if is_due or namespace.capture.n_waiting_bytes > _LAND_AT_BYTES:
                            self._land(namespace)
                    landed_at, marked_at = now if is_due else landed_at, now if is_marked else marked_at
                    if is_due and should_stop():
                        break
                    self._stopping.wait(pace.tick_s)
        finally:
            self.stop()
            for namespace in namespaces:
                namespace.mark_present()
                self._land(namespace)
        if self._faults:
            raise self._faults[0]
        return self.totals

    def stop(self) -> None:
        self._stopping.set()

    def _listed(self, origin: str) -> list[Namespace]:
        namespaces = []
        for name in self.names:
            scope = f"{self._cluster.server}/{name}/{self._selector or ''}"
            capture = Capture(self._lake, scope, origin, self.totals)
            namespaces.append(Namespace(self._cluster, capture, name, self._selector, self._failed))
            for resource in (PODS, EVENTS):
                namespaces[-1].relist(resource)
        return namespaces

    def _land(self, namespace: Namespace) -> None:
        capture = namespace.capture
        with capture.lock:
            logs, kept = capture.cursors.logs, namespace.pods.keys() | self._followers.keys()
            capture.cursors.logs = {run: logs[run] for run in logs if run.partition("/")[0] in kept}
            capture.land()

    def _keep_watching(self, namespace: Namespace, resource: str) -> None:
        n_failures = 0
        while not self._stopping.is_set():
            began_at = time.monotonic()
            try:
                if namespace.versions[resource] is None:
                    namespace.relist(resource)
                namespace.watch(resource)
                n_failures = 0
            except ClusterError as error:
                self._failed(resource, error)
                n_failures = 1 if time.monotonic() - began_at > _LONGEST_PAUSE_S else n_failures + 1
            self._stopping.wait(self._pause_s(n_failures) - (time.monotonic() - began_at))

    def _follow_logs(self, namespace: Namespace, now: float) -> None:
        with namespace.capture.lock:
            pods = dict(namespace.pods)
        for uid, pod in pods.items():
            last = self._followers.get(uid)
            if last and last.thread.is_alive():
                continue
            is_retry = last is not None and last.pod is pod
            if last and is_retry:
                last.retry_at = min(last.retry_at, now + self._pause_s(last.n_tries))
            if (not (last and is_retry) or now >= last.retry_at) and unread_runs(pod, namespace.capture):
                thread = self._thread(partial(self._read_logs, namespace, pod, follow=True))
                self._followers[uid] = _Follower(thread, pod, last.n_tries + 1 if last and is_retry else 0)
                thread.start()
        for uid, follower in list(self._followers.items()):
            is_ours = follower.pod["metadata"]["namespace"] == namespace.name
            if is_ours and uid not in pods and not follower.thread.is_alive():
                del self._followers[uid]

    def _read_logs(self, namespace: Namespace, pod: Json, *, follow: bool) -> None:
        try:
            read_logs(self._cluster, namespace.capture, pod, follow=follow)
        except ClusterError as error:
            self._failed("logs", error)

    def _pause_s(self, n_failures: int) -> float:
        return float(min(_LONGEST_PAUSE_S, self._pace.retry_s * 2 ** min(n_failures, 10)))

    def _failed(self, what: str, error: ClusterError) -> None:
        """Each kind of failure is told once, and counted."""
        if self._stopping.is_set():
            return
        self.totals.failures[what, error.status] += 1
        if self.totals.failures[what, error.status] == 1:
            self._on_note(
                _NO_NODES if (what, error.status) == ("nodes", 403) else f"Reading {what}: {error}."
            )

    def _thread(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as fault:
                # A watcher that went on without this thread would lose data in silence.
                if not self._stopping.is_set():
                    self._faults.append(fault)
                self.stop()

        return threading.Thread(target=guarded, daemon=True)
