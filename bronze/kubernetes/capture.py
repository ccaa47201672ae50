"""What has been read from one namespace and not yet landed, with the cursors that say how far it reaches."""

import json
import threading
from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from bronze.kubernetes.objects import Json, redacted
from bronze.lake import Lake
from bronze.observation import Kind
from bronze.redaction import redact_text

# The origins of landed files.
POLL, WATCH = "kubernetes poll", "kubernetes watch"
_MOST_NAMES = 1000


@dataclass
class Totals:
    pods: set[str] = field(default_factory=set)
    n_events: int = 0
    n_log_lines: int = 0
    # By what was asked for and HTTP status, which is None where no reply came.
    failures: Counter[tuple[str, int | None]] = field(default_factory=Counter)


@dataclass
class Cursors:
    """They land with what they cover, so a later poll takes up exactly there."""

    # By uid, the version that was landed of each pod and event that still exists.
    pods: dict[str, str] = field(default_factory=dict)
    events: dict[str, str] = field(default_factory=dict)
    # By a container's run: its last stamp in nanoseconds, the lines that have it, and whether all is read.
    logs: dict[str, tuple[int, int, bool]] = field(default_factory=dict)
    # Pods that were taken and the stems of their names, the newest last. Their events outlive them.
    names: list[str] = field(default_factory=list)

    def remember(self, name: str) -> None:
        self.names = [*(other for other in self.names if other != name), name][-_MOST_NAMES:]


class Capture:
    """Hold `lock` to change the cursors together with what they cover."""

    def __init__(self, lake: Lake, scope: str, origin: str, totals: Totals) -> None:
        self.lock = threading.RLock()
        self.totals = totals
        self.n_waiting_bytes = 0
        self._lake, self._scope, self._origin = lake, redact_text(scope), origin
        self._waiting: dict[Kind, list[str]] = {}
        last = lake.latest(Kind.KUBERNETES_CURSORS, self._scope)
        self.cursors = Cursors(**json.loads(lake.read(last).text())) if last else Cursors()

    def keep_object(self, change: str, kind: str, item: Json) -> None:
        self.keep_word(change, object=redacted(kind, item))

    def keep_word(self, change: str, **fields: Any) -> None:
        self._keep(Kind.KUBERNETES_OBJECTS, observed_at=datetime.now(UTC).isoformat(), type=change, **fields)

    def keep_line(self, pod: str, run: str, stamp: str, text: str) -> None:
        self._keep(
            Kind.KUBERNETES_LOGS, ts=stamp, source="container", worker_id=pod, container_run=run, line=text
        )
        self.totals.n_log_lines += 1

    def land(self) -> None:
        with self.lock:
            if not self._waiting:
                return
            cursors, now = self.cursors, datetime.now(UTC)
            files = [(kind, self._origin, "".join(lines)) for kind, lines in self._waiting.items()]
            files.append((Kind.KUBERNETES_CURSORS, self._scope, json.dumps(asdict(cursors))))
            stored = [
                self._lake.store(kind, text.encode(errors="replace"), origin=origin, observed_at=now)
                for kind, origin, text in files
            ]
            self._lake.commit(stored, is_simulated=False)
            self._waiting, self.n_waiting_bytes = {}, 0

    def _keep(self, kind: Kind, **fields: Any) -> None:
        line = json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"
        with self.lock:
            self._waiting.setdefault(kind, []).append(line)
            self.n_waiting_bytes += len(line)
