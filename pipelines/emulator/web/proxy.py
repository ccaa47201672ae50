"""OpenAI-style requests, passed to a worker through a queue or a load balancer."""

import asyncio
from collections.abc import AsyncIterator

from starlette.responses import HTMLResponse, Response, StreamingResponse

from pipelines.emulator.engine import Ask
from pipelines.emulator.problem import Json, Problem
from pipelines.emulator.slot import Phase
from pipelines.emulator.truth import Job
from pipelines.emulator.web.site import Incoming, Site, json_response, route

_PATHS = {"/v1/completions": "POST", "/v1/chat/completions": "POST", "/v1/models": "GET"}
_QUEUE_WAIT_S = 420
_LOAD_BALANCER_WAIT_S = 120
_LOAD_BALANCER_REQUEST_S = 330


def gateway_page(status: int, title: str) -> str:
    return f"<!DOCTYPE html><html><title>{status} {title}</title><body><h1>{title}</h1></body></html>"


def _input(incoming: Incoming, path: str) -> Json:
    if _PATHS.get(path) != incoming.method:
        raise Problem(404, f"The worker has no route for {incoming.method} {path}.")
    return {"openai_route": path, "openai_input": incoming.json() if incoming.method == "POST" else {}}


async def through_queue(incoming: Incoming) -> Response:
    site = incoming.site
    with site.clock.held():
        endpoint = incoming.endpoint(even_deleted=True)
        if endpoint.is_load_balancer:
            raise Problem(400, "A load-balancer endpoint has no queue.")
        job = endpoint.submit(_input(incoming, f"/{incoming.path['path']}"), "openai")
    if not await _is_picked_up(site, job, _QUEUE_WAIT_S):
        # The gateway gives up, and the job stays in the queue.
        return HTMLResponse(gateway_page(520, "Web server is returning an unknown error"), 520)
    return await _answer(site, job)


async def through_load_balancer(incoming: Incoming) -> Response:
    site, path = incoming.site, f"/{incoming.path['path']}"
    with site.clock.held():
        endpoint = incoming.endpoint()
        if not endpoint.is_load_balancer:
            raise Problem(404, "endpoint not found")
        if endpoint.is_paused:
            raise Problem(400, "no workers available")
        env, ports = endpoint.config["env"], endpoint.config["ports"]
        is_ping = path == env.get("HEALTH_CHECK_PATH", "/ping")
        phases = {worker.phase for worker in endpoint.workers if worker.is_active}
        if is_ping and Phase.BOOTING in phases and Phase.UP not in phases:
            return Response(status_code=204)
        given = {"route": path} if is_ping else _input(incoming, path)
        job = endpoint.submit(given, "load_balancer", timeout_s=_LOAD_BALANCER_REQUEST_S)
    if not await _is_picked_up(site, job, _LOAD_BALANCER_WAIT_S):
        with site.clock.held():
            endpoint.finish(job, "TIMED_OUT")
        raise Problem(400, "timed out waiting for worker")
    if "PORT" in env and ports and f"{env['PORT']}/http" not in ports:
        return HTMLResponse(gateway_page(502, "Bad Gateway"), 502)
    response = json_response({"status": "healthy"}) if is_ping else await _answer(site, job)
    response.headers["X-Runpod-Worker-Id"] = job.worker_id or ""
    return response


async def _is_picked_up(site: Site, job: Job, wait_s: float) -> bool:
    await site.wait(job.submitted_at + wait_s, lambda: job.status != "IN_QUEUE")
    return job.picked_up_at is not None


async def _answer(site: Site, job: Job) -> Response:
    if job.first_token_at and Ask.of(job.input).is_streamed:
        await site.wait(job.first_token_at)
        return StreamingResponse(_tokens(site, job, job.first_token_at), media_type="text/event-stream")
    await site.wait(job.expires_at, lambda: job.is_finished)
    if job.status == "COMPLETED":
        return json_response(job.output[0])
    status = 404 if job.error and job.route == "load_balancer" else 500
    return json_response({"error": {"message": job.error or job.status, "code": status}}, status)


async def _tokens(site: Site, job: Job, first_token_at: float) -> AsyncIterator[str]:
    """A stepped clock stays at the first token, so that the caller can time it; the rest come with it."""
    n_sent = 0
    while n_sent < len(job.output) and job.status in ("IN_PROGRESS", "COMPLETED"):
        with site.clock.held() as now:
            speed = site.clock.speed
        n_due = int((now - first_token_at) / job.token_interval_s) + 1 if speed else len(job.output)
        if n_due > n_sent:
            yield "".join(job.output[n_sent:n_due])
            n_sent = n_due
        if speed and n_sent < len(job.output):
            await asyncio.sleep((first_token_at + n_sent * job.token_interval_s - now) / speed)


ROUTES = [
    route("GET POST", "/jobs/v2/{id}/openai/{path:path}", through_queue),
    route("GET POST", "/lb/{id}/{path:path}", through_load_balancer),
]
