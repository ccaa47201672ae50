"""What routes share: the account, and ways to wait on its clock and to read a request."""

import asyncio
import json
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from datetime import datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pipelines.emulator.account import Account
from pipelines.emulator.endpoint import Endpoint
from pipelines.emulator.problem import Json, Problem, invalid
from pipelines.emulator.timeline import SimulatedClock
from pipelines.emulator.web.server import Server

_TICK_S = 0.02


class Site:
    def __init__(self, account: Account, clock: SimulatedClock, server: Server) -> None:
        self.account = account
        self.clock = clock
        self.server = server
        self.world = account.world
        self.timeline = account.world.timeline
        self.rules = account.world.rules
        self.has_unsent_lines = False
        # Of each open log stream, by its request id.
        self.n_lines_sent: Counter[str] = Counter()
        self.n_streamed: dict[str, int] = {}

    async def keep_time(self) -> None:
        """Move a running clock on between calls, so that open streams get their lines."""
        while True:
            with self.clock.held():
                pass
            await asyncio.sleep(_TICK_S)

    def flush_streams(self) -> None:
        """Return once open log streams have written what the last step produced."""

        async def yield_to_streams() -> None:
            for _ in range(6):
                await asyncio.sleep(0)

        if self.has_unsent_lines and threading.current_thread() is not self.server.thread:
            self.has_unsent_lines = False
            asyncio.run_coroutine_threadsafe(yield_to_streams(), self.server.loop).result()

    async def wait(self, deadline: float, is_done: Callable[[], bool] | None = None) -> None:
        """Block a call until `is_done` or the deadline. A stepped clock moves on for the caller."""
        while True:
            with self.clock.held() as now:
                speed = self.clock.speed
                if speed is None:
                    self.timeline.run_until(deadline, is_done or (lambda: False))
                if speed is None or now >= deadline or (is_done and is_done()):
                    return
                wake_at = min(deadline, self.timeline.next_event_at) if is_done else deadline
            await asyncio.sleep(min((wake_at - now) / speed, _TICK_S))


class Incoming:
    """A request, read strictly."""

    def __init__(self, request: Request) -> None:
        self.site: Site = request.scope["site"]
        self.headers = request.headers
        self.method = request.method
        self.path = request.path_params
        self.query = request.query_params
        self._body: bytes = request.scope["body"]

    def endpoint(self, *, even_deleted: bool = False) -> Endpoint:
        return self.site.account.find(self.path["id"], even_deleted=even_deleted)

    def json(self) -> Any:
        def refuse(constant: str) -> None:
            raise ValueError(constant)

        try:
            return json.loads(self._body, parse_constant=refuse)
        except (ValueError, RecursionError):
            raise Problem(400, "The request body is not valid JSON.") from None

    def integer(self, name: str, default: int, least: int, most: int) -> int:
        text = self.query.get(name, str(default))
        if not (text.isdecimal() and len(text) < 16 and least <= int(text) <= most):
            raise invalid(f"{name}: Should be an integer from {least} to {most}")
        return int(text)

    def choice(self, name: str, allowed: Collection[str], default: str = "") -> str:
        if name in self.query and self.query[name] not in allowed:
            raise invalid(f"{name}: Should be one of {', '.join(allowed)}")
        return self.query.get(name, default)

    def instant(self, name: str) -> float | None:
        return parse_instant(name, self.query[name]) if name in self.query else None


def parse_instant(name: str, text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None or not 1970 <= moment.year < 9000:
        raise invalid(f"{name}: Should be an RFC 3339 time")
    return moment.timestamp()


def json_response(body: Json, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(json.dumps(body), status, media_type=media_type)


def problem_response(problem: Problem) -> Response:
    response = json_response(problem.body, problem.status, "application/problem+json")
    if problem.retry_after_s is not None:
        response.headers["Retry-After"] = str(problem.retry_after_s)
    return response


Handler = Callable[[Incoming], Json | Response | Awaitable[Json | Response]]


def route(methods: str, path: str, handler: Handler) -> Route:
    """A plain handler runs with the simulation held. One that waits holds it for itself, between waits."""

    async def respond(request: Request) -> Response:
        incoming = Incoming(request)
        with incoming.site.clock.held():
            reply = handler(incoming)
        if isinstance(reply, Awaitable):
            reply = await reply
        if isinstance(reply, Response):
            return reply
        call = f"{request.method} /{request.scope['path'].split('/', 2)[2]}"
        return json_response(incoming.site.world.faults.changed(call, reply))

    return Route(path, respond, methods=methods.split())
