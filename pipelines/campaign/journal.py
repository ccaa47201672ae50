"""The write-ahead journal: what a run is about to do to the account, landed before it does it.

A run that dies leaves enough here for the next to undo its changes. The events are part of the lake's format:

planned         the plan's fingerprints, first instant, size and variants; again whenever the budget changes
creating        an endpoint of this unique name may exist
created         its id
borrowing       this endpoint may differ from the `original` settings, and have our `mark` in its name
released        the endpoint is deleted, or as it was; if `is_reserved`, it keeps a mark for the next slot
probe_started   a worker may be running, on settings whose digests are `written`
jobs            the probe's requests so far, and a `pending` one that may have been sent
probe_finished  nothing of the probe is running, and its requests are landed
concluded       the verdict is clear, so no further probe is needed

Those that open something have a `caller`, which marks the key that did it.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bronze.clock import Clock
from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.objects import object_key
from bronze.observation import Kind, Observation
from bronze.runpod.transport import Json
from pipelines.campaign import open_runs

Commit = Callable[[Sequence[Observation]], object]
NOT_RESTORED = "is not yet restored, and may be out of service"


class LakeLostError(ColdstartError):
    """The lake was moved or deleted under a run."""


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
    # The lease that was released between two slots, whose endpoint still has our mark.
    reservation: Json | None = None
    # Digests of the values that the borrowed endpoint's settings may have by our doing.
    written: list[str] = field(default_factory=list)
    last_image: str | None = None
    n_records: int = 0
    is_concluded: bool = False
    # With the attempts that were cut short.
    spent_by_probe: dict[str, float] = field(default_factory=dict)

    def add(self, record: Json) -> None:
        self.last_at = datetime.fromisoformat(record["at"])
        self.n_records += 1
        match record["event"]:
            case "planned":
                self.plan = record
            case "creating" | "borrowing":
                self.lease, self.written, self.last_image = record, record.get("written", []), None
            case "created":
                # A damaged lake may have lost the record before it.
                creating = self.lease or {"event": "creating", "name": record["endpoint_id"]}
                self.lease = creating | {"endpoint_id": record["endpoint_id"]}
            case "released":
                if record.get("is_reserved") and self.lease:
                    self.reservation = {key: self.lease[key] for key in ("endpoint_id", "mark", "caller")}
                else:
                    self.reservation = None
                self.lease = None
            case "probe_started":
                self.open_probe = record | {"requests": [], "pending": None, "usd": 0}
                self.written, self.last_image = self.written + record.get("written", []), None
            case "jobs" if self.open_probe:
                self.open_probe |= record
                # The probe's settings were read back, so no earlier ones are left.
                self.written = self.open_probe.get("written", [])
                self.last_image = (record["pending"] or {}).get("image", self.last_image)
            case "jobs":
                pass
            case "probe_finished":
                self.open_probe = None
                self.spent_usd += record["usd"]
                earlier_usd = self.spent_by_probe.get(record["probe_id"], 0)
                self.spent_by_probe[record["probe_id"]] = earlier_usd + record["usd"]
                if record["is_done"]:
                    self.finished[record["probe_id"]] = record
            case "concluded":
                self.is_concluded = True
            case unknown:
                raise ColdstartError(f"the journal has an event '{unknown}': upgrade coldstart")

    @property
    def is_borrowing(self) -> bool:
        return self.lease is not None and self.lease["event"] == "borrowing"

    @property
    def is_open(self) -> bool:
        """Whether anything of the run may be in the account."""
        return bool(self.open_probe or self.lease or self.reservation)

    @property
    def endpoint_id(self) -> str | None:
        return (self.open_probe or self.lease or self.reservation or {}).get("endpoint_id")

    def notice(self, origin: str) -> str:
        """What every command says of an open run. Empty for a closed one."""
        if not self.is_open:
            return ""
        kind, _, name = origin.partition("/")
        opening, stop = f"{kind.title()} {name} is open", f"`coldstart campaign stop {name}`"
        endpoint = f"endpoint {self.endpoint_id or (self.lease or {})['name']}"
        if self.open_probe:
            risk = f"a worker may be billing on {endpoint}"
            risk += f", which {NOT_RESTORED}" if self.is_borrowing else ""
            return f"{opening}, and {risk}. Unless it is running now, run {stop}."
        if self.is_borrowing:
            return f"{opening}, and {endpoint} {NOT_RESTORED}. Unless it is running now, run {stop}."
        return f"{opening}, and keeps {endpoint} for its next slot at no cost. To give that up, run {stop}."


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
        self.history = read_history(lake, origin)
        # While cleaning up, a lake that fails must not keep the account from being put right.
        self.is_cleaning_up = False
        # Why records have since been kept in memory alone.
        self.fault: Exception | None = None
        self._last_key: str | None = None
        self._notice: str | None = None
        self._update_index()

    def reload(self) -> None:
        """After an interruption, which may have come between a write and our note of it."""
        with suppress(ColdstartError, OSError):
            landed = read_history(self.lake, self.origin)
            # With fewer, the lake has lost what we remember.
            if landed.n_records >= self.history.n_records:
                self.history = landed

    def write(self, event: str, commit: Commit | None = None, **fields: Any) -> None:
        """With `commit`, the record lands together with whatever that adds."""
        now = self._clock.now()
        line = json.dumps({"event": event, "at": now.isoformat(), **fields}) + "\n"

        def land() -> None:
            stored = self.lake.store(
                Kind.CAMPAIGN_JOURNAL, line.encode(), origin=self.origin, observed_at=now
            )
            if commit:
                commit([stored])
            else:
                self.lake.commit([stored], is_simulated=self._is_simulated)
            self._last_key = object_key(stored.sha256)

        self.use_lake(land)
        self.history.add(json.loads(line))
        self._update_index()

    def use_lake(self, action: Callable[[], object]) -> None:
        """Every write of a run goes through here, so that none begins a new lake in a lost one's place."""
        if self.fault:
            return
        try:
            if self._last_key and not self.lake.storage.exists(self._last_key):
                raise LakeLostError(f"the lake at {self.lake.storage.location} was moved or deleted")
            action()
        except (ColdstartError, OSError) as error:
            if not self.is_cleaning_up:
                raise
            self.fault = error

    def _update_index(self) -> None:
        if not self.fault and (notice := self.history.notice(self.origin)) != self._notice:
            open_runs.note(self.lake, self.origin, notice)
            self._notice = notice
