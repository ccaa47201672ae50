"""Many workers' logs at once, each resumed from its cursor so that no line is lost or taken twice.

Each source of a worker has a connection and a cursor of its own, since no order holds across sources.
"""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bronze.runpod.capture import Capture
from bronze.runpod.cursors import LogCursor
from bronze.runpod.errors import ForbiddenError, RateLimitedError, RunpodError, UnavailableError
from bronze.runpod.log_stream import LogLine, LogSource, LogStream, LogWaits

STREAMS_AT_ONCE = 32
# Connections in a row that bring nothing new, before a source is left for next time.
MOST_FRUITLESS = 3
LONGEST_CATCH_UP_S = 60
CHECK_EVERY_S = 0.005
# Against a fast simulation the waits shrink too, but a reply still needs some real time.
MOST_SHRINKING = 10
# A key that lacks the grant for logs lacks it for every worker, and each try would spend the quota.
RETRY_GRANT_AFTER = timedelta(minutes=5)


def cursor_name(source: LogSource) -> str:
    return "/".join(("logs", *source))


@dataclass
class _Attachment:
    cursor: LogCursor
    stream: LogStream | None = None
    n_fruitless: int = 0
    # The `time.monotonic` instant from which silence ends it. None while it is held open.
    released_at: float | None = None


class LogFollower:
    def __init__(self, capture: Capture, waits: LogWaits) -> None:
        self._capture, self._given_waits = capture, waits
        self._attached: dict[LogSource, _Attachment] = {}
        self._new_lines: list[LogLine] = []
        self._failures: dict[LogSource, RunpodError] = {}
        self._refusal: tuple[ForbiddenError, datetime] | None = None

    @property
    def _waits(self) -> LogWaits:
        factor, given = min(self._capture.clock.speed, MOST_SHRINKING), self._given_waits
        return replace(given, headers_s=given.headers_s / factor, quiet_s=given.quiet_s / factor)

    def hold(self, endpoint_id: str, sources: Sequence[LogSource]) -> None:
        """Keep these of an endpoint's sources open, and let its others go once they fall silent."""
        self._release(s for s in self._attached if s.endpoint_id == endpoint_id and s not in sources)
        for source in sources:
            self._attach(source).released_at = None

    def read(self, sources: Sequence[LogSource]) -> dict[LogSource, RunpodError]:
        """Catch up on each source once. Returns those that failed."""
        self._failures = {}
        if self._capture.is_down(self._capture.reader.transport.api):
            return dict.fromkeys(sources, UnavailableError("the API is not answering"))
        for first in range(0, len(sources), STREAMS_AT_ONCE):
            batch = [
                source for source in sources[first : first + STREAMS_AT_ONCE] if source not in self._attached
            ]
            for source in batch:
                self._attach(source)
            self._finish(batch)
        return self._failures

    def collect(self) -> None:
        """Take what the open streams have brought, after one short wait for lines on their way."""
        if self._attached and not self._given_waits.n_lines_sent:
            time.sleep(self._waits.quiet_s)
        for source in list(self._attached):
            self._tend(source)

    def new_lines(self) -> list[LogLine]:
        """Those taken since the last call, unredacted."""
        lines, self._new_lines = self._new_lines, []
        return lines

    def finish(self) -> None:
        """Catch up on every open source, and close it."""
        self._finish(list(self._attached))

    def close(self) -> None:
        """Take what has come and close, with no wait and no further call."""
        for source, attachment in list(self._attached.items()):
            if attachment.stream and isinstance(attachment.stream.error, RunpodError):
                self._fail(source, attachment.stream.error)
            self._detach(source)

    def _attach(self, source: LogSource) -> _Attachment:
        if source not in self._attached:
            cursor = LogCursor.from_json(self._capture.cursors.get(cursor_name(source)))
            self._attached[source] = _Attachment(cursor)
            self._connect(source)
        return self._attached[source]

    def _release(self, sources: Iterable[LogSource]) -> None:
        for source in sources:
            attachment = self._attached[source]
            attachment.released_at = attachment.released_at or time.monotonic()

    def _finish(self, sources: Sequence[LogSource]) -> None:
        self._release(sources)
        while waiting := [source for source in sources if source in self._attached]:
            if not self._given_waits.n_lines_sent:
                time.sleep(CHECK_EVERY_S)
            for source in waiting:
                self._tend(source)

    def _connect(self, source: LogSource) -> None:
        attachment = self._attached[source]
        attachment.cursor.trim()
        attachment.n_fruitless += 1
        if self._refusal and self._capture.clock.now() < self._refusal[1]:
            attachment.stream, self._failures[source] = None, self._refusal[0]
            return
        try:
            attachment.stream = self._capture.reader.logs(source, attachment.cursor.start)
            # Before a stepped clock can move on, and take the container's lines with it.
            attachment.stream.await_sent_lines(self._given_waits)
        except RunpodError as error:
            attachment.stream = None
            self._fail(source, error)

    def _tend(self, source: LogSource) -> None:
        attachment = self._attached[source]
        stream, released_at = attachment.stream, attachment.released_at
        if stream is None:
            self._detach(source)
            return
        stream.await_sent_lines(self._given_waits)
        if stream.has_ended:
            self._take(source)
            self._resume(source, stream)
        elif released_at is not None and stream.is_spent(self._waits, released_at):
            self._detach(source)
        else:
            self._take(source)

    def _resume(self, source: LogSource, ended: LogStream) -> None:
        error = ended.error
        if not isinstance(error, RunpodError | None):
            self._detach(source)
            raise error
        may_pass = error is None or isinstance(error, UnavailableError | RateLimitedError)
        attachment = self._attached[source]
        if ended.has_timed_out:
            attachment.n_fruitless = 0
        # A talkative worker behind a proxy that cuts streams would otherwise be read for ever.
        is_overdue = time.monotonic() - (attachment.released_at or math.inf) > LONGEST_CATCH_UP_S
        if may_pass and attachment.n_fruitless < MOST_FRUITLESS and not is_overdue:
            self._connect(source)
            return
        if error:
            self._fail(source, error)
        self._detach(source)

    def _fail(self, source: LogSource, error: RunpodError) -> None:
        self._failures[source] = error
        if isinstance(error, ForbiddenError) and error.grant:
            self._refusal = error, self._capture.clock.now() + RETRY_GRANT_AFTER
        self._capture.keep_failure("logs", source.endpoint_id, error, source.worker_id)

    def _detach(self, source: LogSource) -> None:
        if stream := self._attached[source].stream:
            stream.close()
        self._take(source)
        del self._attached[source]

    def _take(self, source: LogSource) -> None:
        attachment = self._attached[source]
        if attachment.stream is None or not attachment.stream.lines:
            return
        lines, cursor = attachment.stream.lines, attachment.cursor
        # A line is kept before it is counted as taken, so that Ctrl-C between the two cannot lose it.
        while lines:
            if not cursor.has(line := lines[0]):
                self._capture.keep_line(line)
                self._new_lines.append(line)
                cursor.add(line)
                attachment.n_fruitless = 0
            lines.popleft()
        self._capture.cursors.put(cursor_name(source), self._capture.clock.now(), **cursor.to_json())
