"""How far each route and log has been read. Committed with the data, so it is never ahead of it."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from bronze.lake import Lake
from bronze.objects import DamagedObjectError
from bronze.observation import Kind
from bronze.runpod.log_stream import OVERLAP, LogLine
from bronze.runpod.transport import Json

# Earlier than any worker. `tail` would give the last 5000 lines at most.
BEGINNING = datetime(2020, 1, 1, tzinfo=UTC)
# Losing a cursor or a fingerprint lands some lines again, with the same `n`, so they still count once.
MOST_CURSORS = 5000
MOST_FINGERPRINTS = 500
KEPT_FOR = timedelta(days=90)


@dataclass
class LogCursor:
    """Every line before `start` has been taken, and of those from `start` on, the ones in `taken`."""

    start: datetime = BEGINNING
    # Fingerprints by whole second since the epoch.
    taken: dict[int, set[str]] = field(default_factory=dict)

    def has(self, line: LogLine) -> bool:
        return _fingerprint(line) in self.taken.get(int(line.at.timestamp()), ())

    def add(self, line: LogLine) -> None:
        at = line.at.replace(microsecond=0)
        self.taken.setdefault(int(at.timestamp()), set()).add(_fingerprint(line))
        self.start = max(self.start, at - OVERLAP)

    def trim(self) -> None:
        """Forget what a new connection would not repeat."""
        self.taken = {s: prints for s, prints in self.taken.items() if s >= self.start.timestamp()}

    def to_json(self) -> Json:
        start = int(self.start.timestamp())
        seconds = sorted(second for second in self.taken if second >= start)
        while len(seconds) > 1 and sum(len(self.taken[second]) for second in seconds) > MOST_FINGERPRINTS:
            start = seconds.pop(0) + 1
        taken = {str(second): sorted(self.taken[second])[:MOST_FINGERPRINTS] for second in seconds}
        return {"start": start, "taken": taken}

    @classmethod
    def from_json(cls, record: Json) -> Self:
        if "start" not in record:
            return cls()
        taken = {int(second): set(prints) for second, prints in record["taken"].items()}
        return cls(datetime.fromtimestamp(record["start"], UTC), taken)


def _fingerprint(line: LogLine) -> str:
    return hashlib.sha256(f"{line.ts} {line.n} {line.line}".encode(errors="replace")).hexdigest()[:12]


class Cursors:
    """Small records by name, each with the time of its last read."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._landed = self._latest()
        # None marks a record as dropped.
        self._changed: dict[str, Json | None] = {}

    def get(self, name: str) -> Json:
        return self._changed.get(name, self._landed.get(name)) or {}

    def read_at(self, name: str) -> datetime | None:
        text = self.get(name).get("read_at")
        return datetime.fromisoformat(text) if text else None

    def names(self, prefix: str) -> list[str]:
        names = sorted({*self._landed, *self._changed})
        return [name for name in names if name.startswith(prefix) and self.get(name)]

    def put(self, name: str, read_at: datetime, **fields: Any) -> None:
        self._changed[name] = {"read_at": read_at.isoformat(timespec="seconds"), **fields}

    def drop(self, name: str) -> None:
        self._changed[name] = None

    def to_bytes(self, now: datetime) -> bytes:
        """Our changes over the lake's newest state, which another writer may have moved meanwhile."""
        self._landed = self._latest()
        oldest = (now - KEPT_FOR).isoformat()
        names = [name for name in self.names("") if self.get(name)["read_at"] >= oldest]
        kept = sorted(names, key=lambda name: self.get(name)["read_at"])[-MOST_CURSORS:]
        return "".join(json.dumps({"name": name, **self.get(name)}) + "\n" for name in sorted(kept)).encode()

    def mark_landed(self, content: bytes) -> None:
        self._landed, self._changed = _parse(content), {}

    def _latest(self) -> dict[str, Json]:
        observation = self._lake.latest(Kind.RUNPOD_CURSORS)
        try:
            return _parse(b"".join(self._lake.read(observation).chunks())) if observation else {}
        except DamagedObjectError:
            # Reading everything again loses nothing, where stopping would lose container lines.
            return {}


def _parse(content: bytes) -> dict[str, Json]:
    return {record.pop("name"): record for record in map(json.loads, content.splitlines())}
