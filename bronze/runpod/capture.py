"""What has been read and not yet landed: replies, failures, log lines and the cursors that go with them."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bronze.lake import Lake
from bronze.observation import Kind, Observation
from bronze.redaction import redact_json
from bronze.runpod.cursors import Cursors
from bronze.runpod.errors import (
    ForbiddenError,
    RateLimitedError,
    RunpodError,
    UnauthorizedError,
    UnavailableError,
)
from bronze.runpod.log_stream import LogLine
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Host, Json

# After so many calls in a row without an answer, a host is left alone for a while.
OUTAGE_CALLS = 5
OUTAGE_REST = timedelta(seconds=30)


@dataclass
class Totals:
    n_replies: int = 0
    n_log_lines: int = 0
    # By route and HTTP status, which is None where no reply came.
    failures: Counter[tuple[str, int | None]] = field(default_factory=Counter)
    # Each grant that the key lacks, with the routes that it was refused.
    missing_grants: dict[str, set[str]] = field(default_factory=dict)

    @property
    def has_unread_logs(self) -> bool:
        """Whether some logs, or the lists that lead to them, could not be read. A 404 is a retired worker."""
        routes = ("endpoints", "endpoint", "workers", "logs")
        return any(route in routes and status != 404 for route, status in self.failures)


class Capture:
    def __init__(self, lake: Lake, reader: Reader, origin: str) -> None:
        self.reader = reader
        self.clock = reader.clock
        self.cursors = Cursors(lake)
        self.totals = Totals()
        self.last_error: RunpodError | None = None
        self._lake, self._origin, self._transport = lake, origin, reader.transport
        self._replies: list[str] = []
        self._lines: list[str] = []
        self._unanswered: Counter[Host] = Counter()
        self._resting_until: dict[Host, datetime] = {}
        self._is_lake_checked = False

    def read(self, route: str, endpoint_id: str | None, call: Callable[[], Json]) -> Json | None:
        """Make a call and keep its reply. A failure is kept too, and gives None; a bad key raises."""
        body = self.attempt(route, endpoint_id, call)
        if body is not None:
            self.keep(route, endpoint_id, body)
        return body

    def attempt(self, route: str, endpoint_id: str | None, call: Callable[[], Json]) -> Json | None:
        """As `read`, but whether to `keep` the reply is left to the caller."""
        host = self._transport.jobs if route == "health" else self._transport.api
        if self.is_down(host):
            return None
        try:
            body = call()
        except RunpodError as error:
            # The job host also says 401 to a good key that is restricted to other endpoints.
            if isinstance(error, UnauthorizedError) and host is self._transport.api:
                raise
            self.keep_failure(route, endpoint_id, error)
            is_unanswered = isinstance(error, UnavailableError | RateLimitedError)
            self._unanswered[host] = self._unanswered[host] + 1 if is_unanswered else 0
            if self._unanswered[host] >= OUTAGE_CALLS:
                self._resting_until[host] = self.clock.now() + OUTAGE_REST
            return None
        self._unanswered[host] = 0
        return body

    def is_down(self, host: Host) -> bool:
        return host in self._resting_until and self.clock.now() < self._resting_until[host]

    def keep(self, route: str, endpoint_id: str | None, body: Json) -> None:
        self._refuse_mixing()
        self._record(route, endpoint_id, body=redact_json(body))
        self.totals.n_replies += 1

    def keep_failure(
        self, route: str, endpoint_id: str | None, error: RunpodError, worker_id: str | None = None
    ) -> None:
        self._record(route, endpoint_id, worker_id=worker_id, status=error.status, error=str(error))
        self.totals.failures[route, error.status] += 1
        if isinstance(error, ForbiddenError) and error.grant:
            self.totals.missing_grants.setdefault(str(error.grant), set()).add(route)
        self.last_error = error

    def keep_line(self, line: LogLine) -> None:
        self._lines.append(json.dumps(line._asdict(), ensure_ascii=False, separators=(",", ":")))
        self.totals.n_log_lines += 1

    def land(self, observations: Sequence[Observation] = ()) -> None:
        """Commit all that is waiting, with the caller's own stored observations, at once."""
        is_simulated = self._transport.is_simulated
        if is_simulated is None:
            is_simulated = self._lake.ledger.is_simulated()
            # Runpod never answered, and failures alone must not decide what a new lake holds.
            if is_simulated is None and observations:
                raise UnavailableError("nothing can be landed before Runpod has answered a call")
        if is_simulated is None or not (self._replies or self._lines or observations):
            return
        self._refuse_mixing()
        now = self.clock.now()
        cursors = self.cursors.to_bytes(now)
        files = {
            Kind.RUNPOD_POLL: self._file(self._replies),
            Kind.RUNPOD_LOGS: self._file(self._lines),
            Kind.RUNPOD_CURSORS: cursors,
        }
        stored = [
            self._lake.store(kind, content, origin=self._origin, observed_at=now)
            for kind, content in files.items()
            if content
        ]
        self._lake.commit([*stored, *observations], is_simulated=is_simulated)
        self._replies, self._lines = [], []
        self.cursors.mark_landed(cursors)

    def _record(self, route: str, endpoint_id: str | None, **fields: object) -> None:
        record = {
            "observed_at": self.clock.now().isoformat(),
            "sequence": self._transport.n_replies,
            "route": route,
            "endpoint_id": endpoint_id,
            **fields,
        }
        self._replies.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")))

    def _file(self, lines: Sequence[str]) -> bytes:
        return self._transport.without_key("".join(f"{line}\n" for line in lines)).encode(errors="replace")

    def _refuse_mixing(self) -> None:
        if not self._is_lake_checked and self._transport.is_simulated is not None:
            self._lake.ledger.refuse_mixing(self._transport.is_simulated)
            self._is_lake_checked = True
