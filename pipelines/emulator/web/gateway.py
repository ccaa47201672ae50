"""What every call passes through: the record, injected faults, keys, rate limits and common headers."""

import asyncio
import contextlib
from email.utils import formatdate

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Router
from starlette.types import Message, Receive, Scope, Send

from bronze.simulated import SIMULATED_HEADER
from pipelines.emulator.faults import Strike
from pipelines.emulator.problem import Problem
from pipelines.emulator.truth import Call
from pipelines.emulator.web import account, billing, catalog, control, jobs, logs, management, metrics, proxy
from pipelines.emulator.web.quota import Window, quota_headers, spend
from pipelines.emulator.web.site import Site, problem_response

_JOB_CALLS_PER_10_S = {
    "run": 1000,
    "runsync": 2000,
    "status": 2000,
    "stream": 2000,
    "openai": 2000,
    "cancel": 100,
    "purge-queue": 2,
}
_MODULES = [jobs, management, logs, metrics, billing, account, catalog, proxy, control]


class Gateway:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._router = Router(
            [route for module in _MODULES for route in module.ROUTES], redirect_slashes=False
        )
        self._account_quota = [
            Window("minute", site.rules.calls_per_minute, 60),
            Window("hour", site.rules.calls_per_hour, 3600),
            Window("day", site.rules.calls_per_day, 86_400),
        ]
        self._job_quotas: dict[tuple[str, str], Window] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            body = await request.body()
        except ClientDisconnect:
            return
        # With an `app`, the router raises its 404 and 405 for us to word.
        scope.update(site=self._site, body=body, app=self)
        service, _, rest = scope["path"][1:].partition("/")
        query, agent = scope["query_string"].decode("latin-1"), request.headers.get("user-agent")
        strike = None
        with self._site.clock.held() as now:
            call = Call(now, service, request.method, f"/{rest}", query, body, agent)
            if service != "control":
                self._site.world.truth.calls.append(call)
                strike = self._site.world.faults.strike_for(f"{call.method} {call.path}")

        async def deliver(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(MutableHeaders(scope=message), service)
            await send(message)

        async def reply(message: Message) -> None:
            call.status = message.get("status", call.status)
            if not strike:
                await deliver(message)

        # A log stream has no effect to wait for, and no end.
        if not strike or (strike.is_after_effect and not call.path.endswith("/logs")):
            await self._answer(request, call, reply)
        if strike:
            call.fault = strike.kind
            await self._strike(strike, scope, receive, deliver)

    async def _answer(self, request: Request, call: Call, send: Send) -> None:
        try:
            if call.service != "control":
                self._admit(call, request.headers.get("authorization", ""))
            await self._router(request.scope, request.receive, send)
        except Problem as problem:
            await problem_response(problem)(request.scope, request.receive, send)
        except HTTPException as error:
            response = problem_response(
                Problem(error.status_code, f"No route for {call.method} {call.path}.")
            )
            await response(request.scope, request.receive, send)

    def _admit(self, call: Call, authorization: str) -> None:
        scheme, _, token = authorization.partition(" ")
        key = self._site.account.keys.get(token) if scheme.lower() == "bearer" else None
        if key is None or call.at >= key.expires_at:
            raise Problem(401, "missing or invalid API key")
        parts = call.path.split("/")[1:]
        if call.service == "api":
            if self._site.rules.log_streams_count_against_quota or parts[-1] != "logs":
                spend(self._account_quota, call.at)
        elif call.service == "jobs" and len(parts) > 2 and parts[2] in _JOB_CALLS_PER_10_S:
            window = Window("10 s", _JOB_CALLS_PER_10_S[parts[2]], 10)
            spend([self._job_quotas.setdefault((parts[1], parts[2]), window)], call.at)
        key.authorize(call)

    def _add_headers(self, headers: MutableHeaders, service: str) -> None:
        now = self._site.timeline.now
        headers[SIMULATED_HEADER] = "true"
        headers["Date"] = formatdate(now, usegmt=True)
        if service == "api":
            headers.update(quota_headers(self._account_quota, now))

    async def _strike(self, strike: Strike, scope: Scope, receive: Receive, send: Send) -> None:
        if strike.notify:
            strike.notify()
        if strike.kind == "timeout":
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(receive(), self._site.world.faults.hang_s)
        if strike.kind in ("timeout", "drop"):
            await self._site.server.drop(scope)
            return
        response: Response
        if strike.kind == "html":
            response = HTMLResponse(proxy.gateway_page(502, "Bad Gateway"), 502)
        elif strike.kind == "429":
            response = problem_response(Problem(429, "rate limit exceeded", retry_after_s=3))
        else:
            response = problem_response(Problem(int(strike.kind), "The request could not be completed."))
        await response(scope, receive, send)
