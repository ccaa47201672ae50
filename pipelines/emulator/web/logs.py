"""A worker's log stream, which never ends and says nothing at all until it has a line."""

import asyncio
import json
from collections.abc import Callable

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from bronze.simulated import SIMULATED_MARK
from pipelines.emulator.problem import Problem
from pipelines.emulator.web.site import Incoming, parse_instant, route
from pipelines.emulator.worker_log import Line, WorkerLog


def _frame(line: Line) -> str:
    ts = line.ts
    data = json.dumps({"source": line.source, "line": line.text, "ts": ts, SIMULATED_MARK: True})
    return f"id: {ts}\ndata: {data}\n\n"


class _LogStream(Response):
    def __init__(
        self, incoming: Incoming, log: WorkerLog, backlog: list[Line], is_wanted: Callable[[Line], bool]
    ) -> None:
        self._site = incoming.site
        self._request_id = incoming.headers.get("x-request-id", "")
        self._site.n_lines_sent[self._request_id] = len(backlog)
        self._log = log
        self._unsent = backlog
        self._is_wanted = is_wanted
        self._news = asyncio.Event()
        log.listeners.append(self._hear)

    def _hear(self, line: Line) -> None:
        if self._is_wanted(line):
            if not self._unsent:
                self._site.server.loop.call_soon_threadsafe(self._news.set)
            self._unsent.append(line)
            self._site.n_lines_sent[self._request_id] += 1
            self._site.has_unsent_lines = True

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        departure = asyncio.ensure_future(receive())
        departure.add_done_callback(lambda _: self._news.set())
        has_begun = False
        try:
            while not departure.done():
                with self._site.clock.held():
                    self._news.clear()
                    lines, self._unsent = self._unsent, []
                if lines:
                    body = "".join(map(_frame, lines)).encode()
                    if not has_begun:
                        headers = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
                        await send({"type": "http.response.start", "status": 200, "headers": headers})
                        has_begun = True
                    await send({"type": "http.response.body", "body": body, "more_body": True})
                await self._news.wait()
        finally:
            departure.cancel()
            with self._site.clock.held():
                self._log.listeners.remove(self._hear)
                self._site.n_lines_sent.pop(self._request_id, None)


def _earliest_microsecond(incoming: Incoming) -> int | None:
    if last_id := incoming.headers.get("last-event-id"):
        return round(parse_instant("Last-Event-ID", last_id) * 10**6) + 1
    if (since := incoming.instant("since")) is not None:
        return round(since * 10**6) + (not incoming.site.rules.since_is_inclusive)
    return None


def stream_logs(incoming: Incoming) -> Response:
    worker = next((w for w in incoming.endpoint().workers if w.id == incoming.path["worker_id"]), None)
    if worker is None:
        raise Problem(404, "worker not found")
    source = incoming.choice("source", ["container", "system"])
    tail = incoming.integer("tail", 100, 0, 5000)
    earliest = _earliest_microsecond(incoming)

    def is_wanted(line: Line) -> bool:
        return source in ("", line.source) and line.microseconds >= (earliest or 0)

    backlog = [line for line in worker.log.lines if is_wanted(line)]
    if earliest is None:
        backlog = backlog[max(len(backlog) - tail, 0) :]
    if incoming.site.rules.log_backlog_is_grouped_by_source:
        backlog.sort(key=lambda line: line.source)
    return _LogStream(incoming, worker.log, backlog, is_wanted)


ROUTES = [route("GET", "/api/v2/serverless/{id}/workers/{worker_id}/logs", stream_logs)]
