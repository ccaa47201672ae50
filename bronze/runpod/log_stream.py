"""One connection to a worker's log stream.

The stream never ends, marks no end of its backlog and sends no headers until a line exists. So a thread
reads it, and its owner judges by silence when it has caught up.
"""

import json
import socket
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import requests
import urllib3
from requests.adapters import HTTPAdapter

from bronze.errors import ColdstartError
from bronze.runpod.errors import UnavailableError
from bronze.runpod.transport import CONNECT_TIMEOUT_S, Transport, path_of

SYSTEM, CONTAINER = SOURCES = ("system", "container")

# The most that the server promises to replay. Past it, a connection might skip ahead to the present.
BACKLOG_LINES = 5000
# A resumed connection repeats this much, for ties and for lines written a little out of order.
OVERLAP = timedelta(seconds=3)
# A connection that is silent for this long may be dead, and is made anew.
SILENCE_S = 300.0
REQUEST_ID_HEADER = "X-Request-Id"


@dataclass(frozen=True)
class LogWaits:
    """Real seconds, whatever the clock: they measure the network, not the account."""

    # With no headers by then, there are no lines yet.
    headers_s: float = 3.0
    # This much silence ends the backlog.
    quiet_s: float = 0.75
    # A worker that never falls silent is left after this long, and resumed next time.
    longest_s: float = 10.0
    # An emulator in this process can say how many lines it has sent on the stream with a request id, or
    # None before that request has come. Nothing is then judged by silence, so no result depends on load.
    n_lines_sent: Callable[[str], int | None] | None = None


class LogSource(NamedTuple):
    endpoint_id: str
    worker_id: str
    source: str


class LogLine(NamedTuple):
    endpoint_id: str
    worker_id: str
    source: str
    ts: str
    line: str
    # Numbers the repeats of one line at one `ts`, from 0.
    n: int

    @property
    def at(self) -> datetime:
        at = datetime.fromisoformat(self.ts)
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


def rfc3339(instant: datetime) -> str:
    return instant.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def event_data(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The data of each whole server-sent event. One that the stream's end cuts short is left out."""
    rest = b""
    data: list[bytes] = []
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line.removeprefix(b"data:").strip())
            elif data and not line.strip():
                yield b"\n".join(data)
                data = []


def line_in(data: bytes, source: LogSource) -> LogLine | None:
    """None for an event that is no dated line of that source."""
    try:
        event = json.loads(data.decode(errors="replace"))
        line = LogLine(*source, event["ts"], str(event["line"]), 0)
        return line if line.at and event.get("source", source.source) == source.source else None
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None


class LogStream:
    """Every line of one source from `start` on, gathered in `lines` until `close`."""

    def __init__(self, transport: Transport, source: LogSource, start: datetime) -> None:
        self.lines: deque[LogLine] = deque()
        self.error: ColdstartError | None = None
        self.has_timed_out = False
        # As it came, whether or not it is a line.
        self.first_event: bytes | None = None
        self._transport, self._source, self._start = transport, source, start
        self._path = path_of("serverless", source.endpoint_id, "workers", source.worker_id, "logs")
        self._adapter = _InterruptibleAdapter()
        self._response: requests.Response | None = None
        self._heard_at: float | None = None
        self._is_closed = False
        self._request_id, self._n_events = uuid.uuid4().hex, 0
        # On the caller's thread, which alone waits on the clock.
        transport.api.quota.take()
        self._opened_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="log-stream", daemon=True)
        self._thread.start()

    @property
    def has_ended(self) -> bool:
        return not self._thread.is_alive()

    def is_spent(self, waits: LogWaits, since: float) -> bool:
        """Whether it has had its time, counted from a `time.monotonic` instant."""
        if waits.n_lines_sent:
            return True
        since = max(since, self._opened_at)
        if self._heard_at is None:
            return time.monotonic() >= max(self._opened_at + waits.headers_s, since + waits.quiet_s)
        return time.monotonic() >= min(max(self._heard_at, since) + waits.quiet_s, since + waits.longest_s)

    def await_sent_lines(self, waits: LogWaits) -> None:
        """Returns at once unless the server can say what it has sent."""
        deadline = time.monotonic() + waits.longest_s
        while waits.n_lines_sent and not self.has_ended and time.monotonic() < deadline:
            n_sent = waits.n_lines_sent(self._request_id)
            if n_sent is not None and self._n_events >= n_sent:
                return
            time.sleep(0.0003)

    def await_first_event(self, waits: LogWaits) -> None:
        self.await_sent_lines(waits)
        deadline = time.monotonic() + (0 if waits.n_lines_sent else waits.longest_s)
        while self.first_event is None and not self.has_ended and time.monotonic() < deadline:
            self._thread.join(0.005)

    def close(self) -> None:
        self._is_closed = True
        # Again and again, since the socket may not exist yet.
        for _ in range(50):
            if self.has_ended:
                return
            self._adapter.interrupt()
            if self._response is not None:
                with suppress(OSError, ValueError, RuntimeError):
                    self._response.raw.shutdown()
            self._thread.join(0.01)

    def _run(self) -> None:
        host, call = self._transport.api, f"GET {self._path}"
        # A second early, since `since` may or may not include its own instant.
        params = {"source": self._source.source, "since": rfc3339(self._start - timedelta(seconds=1))}
        try:
            with self._transport.new_session() as session:
                session.mount(host.url, self._adapter)
                with session.get(
                    host.url + self._path,
                    params=params,
                    headers={
                        "Accept": "text/event-stream",
                        "Accept-Encoding": "identity",
                        REQUEST_ID_HEADER: self._request_id,
                    },
                    stream=True,
                    timeout=(CONNECT_TIMEOUT_S, SILENCE_S),
                ) as response:
                    self._response = response
                    if response.ok and "text/html" in response.headers.get("Content-Type", ""):
                        raise UnavailableError(f"{call} answered with a web page", response.status_code)
                    self._transport.admit(host, response, call)
                    self._gather(self._counted(event_data(self._chunks(response))))
        except (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError):
            self.has_timed_out = True
        except (OSError, urllib3.exceptions.HTTPError) as cause:
            if not self._is_closed:
                self.error = self._transport.unreachable(host, call, cause)
        except ColdstartError as error:
            self.error = error

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        self._heard_at = time.monotonic()
        while not self._is_closed and (chunk := response.raw.read1(1 << 16, decode_content=True)):
            # Keep-alive comments do not count as speech.
            if b"data:" in chunk or not chunk.lstrip().startswith(b":"):
                self._heard_at = time.monotonic()
            yield chunk

    def _counted(self, events: Iterable[bytes]) -> Iterator[bytes]:
        for data in events:
            self.first_event = self.first_event or data
            yield data
            # Only once it has been gathered.
            self._n_events += 1

    def _gather(self, events: Iterable[bytes]) -> None:
        repeats: Counter[tuple[str, str]] = Counter()
        newest, n_lines = self._start, 0
        for data in events:
            if not (line := line_in(data, self._source)):
                continue
            n_lines += 1
            if (at := line.at) >= self._start:
                self.lines.append(line._replace(n=repeats[line.ts, line.line]))
                repeats[line.ts, line.line] += 1
                newest = max(newest, at)
            # Only where the next connection would start later than this one did.
            if n_lines >= BACKLOG_LINES and newest.replace(microsecond=0) - OVERLAP > self._start:
                return


class _InterruptibleAdapter(HTTPAdapter):
    """Keeps hold of its connections: requests has no way to end a wait for headers."""

    def __init__(self) -> None:
        super().__init__()
        self._connections: list[Any] = []

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        connection_class = pool.ConnectionCls

        def connect(**options: Any) -> Any:
            self._connections.append(connection_class(**options))
            return self._connections[-1]

        pool.ConnectionCls = connect
        return pool

    def interrupt(self) -> None:
        for connection in self._connections:
            with suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)
