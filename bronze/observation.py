"""What the ledger says about one landed thing, and how silver reads its content."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

_SORTING = json.JSONEncoder(sort_keys=True, check_circular=False)


def as_sorted_json(fields: Mapping[str, Any]) -> str:
    """As `json.dumps` with sorted keys, which makes an encoder for each of a lake's thousands of files."""
    return _SORTING.encode(dict(fields)) if fields else "{}"


class Kind(StrEnum):
    """What a landed file holds. The values are part of the lake's format."""

    LOG = "log"
    REQUESTS = "requests"
    SERIES = "series"
    SWEEP = "sweep"
    MEASURED_SWEEP = "measured_sweep"
    STARTUP_BENCHMARK = "startup_benchmark"
    BATCHES = "batches"
    RUNPOD_POLL = "runpod_poll"
    RUNPOD_LOGS = "runpod_logs"
    RUNPOD_CURSORS = "runpod_cursors"
    KUBERNETES_OBJECTS = "kubernetes_objects"
    KUBERNETES_LOGS = "kubernetes_logs"
    KUBERNETES_CURSORS = "kubernetes_cursors"
    CAMPAIGN_JOURNAL = "campaign_journal"
    SETTINGS = "settings"
    WITHDRAWAL = "withdrawal"


@dataclass(frozen=True)
class Observation:
    kind: str
    origin: str
    observed_at: datetime
    sha256: str
    n_bytes: int
    # Facts that the content lacks, such as the GPU.
    labels: Mapping[str, str] = field(default_factory=dict)
    # How to read the content, such as its time zone.
    options: Mapping[str, str] = field(default_factory=dict)
    # Ids of earlier observations that stop counting.
    replaces: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(as_sorted_json(self.to_json()).encode()).hexdigest()[:20]

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "origin": self.origin,
            "observed_at": self.observed_at.isoformat(),
            "sha256": self.sha256,
            "n_bytes": self.n_bytes,
            "labels": dict(self.labels),
            "options": dict(self.options),
            "replaces": list(self.replaces),
        }

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            kind=record["kind"],
            origin=record["origin"],
            observed_at=datetime.fromisoformat(record["observed_at"]),
            sha256=record["sha256"],
            n_bytes=record["n_bytes"],
            labels=record["labels"],
            options=record["options"],
            replaces=tuple(record["replaces"]),
        )


@dataclass(frozen=True)
class Landed:
    """An observation with its content: redacted UTF-8, in chunks that end at a line's end."""

    observation: Observation
    chunks: Callable[[], Iterator[bytes]]
    # As JSON, the landed setting that its reader asked for, if one is in force.
    setting: str | None = None

    def text(self) -> str:
        # Python grows it in place, so a large table is never held as bytes too.
        text = ""
        for chunk in self.chunks():
            text += chunk.decode(errors="replace")
        return text
