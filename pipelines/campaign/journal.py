"""The write-ahead journal: what a run is about to do to the account, landed before it does it.

A run that dies leaves enough here for the next to undo its changes. The events are part of the lake's format:

planned         the plan's fingerprints, first instant and size; again whenever the budget changes
creating        an endpoint of this unique name may exist
created         its id
borrowing       this endpoint may differ from the `original` settings
released        the endpoint is deleted, or as it was
probe_started   a worker may be running
jobs            the probe's requests so far, and a `pending` one that may have been sent
probe_finished  nothing of the probe is running, and its requests are landed

Those that open something have a `caller`, which marks the key that did it.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bronze.clock import Clock
from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.observation import Kind, Observation
from bronze.runpod.transport import Json

Commit = Callable[[Sequence[Observation]], object]


@dataclass
class History:
    plan: Json | None = None
    # The `creating` or `borrowing` record that is not yet released.
    lease: Json | None = None
    # The `probe_started` record that is not yet finished, with its latest `jobs`.
    open_probe: Json | None = None
    # Those that sent a job, or that Runpod would not set up. One cut short before that is tried again.
    finished: dict[str, Json] = field(default_factory=dict)
    spent_usd: float = 0
    last_at: datetime | None = None

    def add(self, record: Json) -> None:
        self.last_at = datetime.fromisoformat(record["at"])
        match record["event"]:
            case "planned":
                self.plan = record
            case "creating" | "borrowing":
                self.lease = record
            case "created":
                self.lease = (self.lease or {}) | {"endpoint_id": record["endpoint_id"]}
            case "released":
                self.lease = None
            case "probe_started":
                self.open_probe = record | {"requests": [], "pending": None, "usd": 0}
            case "jobs":
                self.open_probe = (self.open_probe or {}) | record
            case "probe_finished":
                self.open_probe = None
                self.spent_usd += record["usd"]
                if record["is_done"]:
                    self.finished[record["probe_id"]] = record
            case unknown:
                raise ColdstartError(f"the journal has an event '{unknown}': upgrade coldstart")

    @property
    def is_borrowing(self) -> bool:
        return self.lease is not None and self.lease["event"] == "borrowing"


def campaign_origin(name: str) -> str:
    return f"campaign/{name}"


def probe_origin(endpoint_id: str) -> str:
    return f"probe/{endpoint_id}"


def read_histories(lake: Lake, origin: str | None = None) -> dict[str, History]:
    histories: dict[str, History] = {}
    for observation in lake.observations([Kind.CAMPAIGN_JOURNAL]):
        if origin in (None, observation.origin):
            history = histories.setdefault(observation.origin, History())
            history.add(json.loads(lake.read(observation).text()))
    return histories


def read_history(lake: Lake, origin: str) -> History:
    return read_histories(lake, origin).get(origin, History())


class Journal:
    """Its holder has the origin's lock."""

    def __init__(self, lake: Lake, origin: str, clock: Clock, *, is_simulated: bool) -> None:
        self.lake, self.origin = lake, origin
        self._clock, self._is_simulated = clock, is_simulated
        self.reload()

    def reload(self) -> None:
        """After an interruption, which may have come between a write and our note of it."""
        self.history = read_history(self.lake, self.origin)

    def write(self, event: str, commit: Commit | None = None, **fields: Any) -> None:
        """With `commit`, the record lands together with whatever that adds."""
        now = self._clock.now()
        line = json.dumps({"event": event, "at": now.isoformat(), **fields}) + "\n"
        stored = self.lake.store(Kind.CAMPAIGN_JOURNAL, line.encode(), origin=self.origin, observed_at=now)
        if commit:
            commit([stored])
        else:
            self.lake.commit([stored], is_simulated=self._is_simulated)
        self.history.add(json.loads(line))
