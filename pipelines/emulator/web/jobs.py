"""The job API."""

from collections import Counter

from pipelines.emulator.endpoint import DAY_S
from pipelines.emulator.job_status import brief_status, describe_job
from pipelines.emulator.problem import Json, Problem
from pipelines.emulator.slot import Phase
from pipelines.emulator.truth import Job, Route
from pipelines.emulator.web.management import state_counts
from pipelines.emulator.web.site import Incoming, route
from pipelines.emulator.webhooks import loopback_target

_SHORTEST_TTL_MS = 10_000
_CANCEL_RUNNING_S = 21


def _submit(incoming: Incoming, kind: Route) -> Job:
    endpoint, body = incoming.endpoint(even_deleted=True), incoming.json()
    if endpoint.is_load_balancer:
        raise Problem(400, "A load-balancer endpoint has no queue.")
    if not isinstance(body, dict) or "input" not in body:
        raise Problem(400, "The request body needs an input.")
    policy = body.get("policy") or {}
    if not isinstance(policy, dict):
        raise Problem(400, "policy must be an object.")
    ttl_ms, timeout_ms = policy.get("ttl", DAY_S * 1000), policy.get("executionTimeout", 0)
    if not all(isinstance(ms, int) and 0 <= ms <= 7 * DAY_S * 1000 for ms in (ttl_ms, timeout_ms)):
        raise Problem(400, "policy.ttl and policy.executionTimeout are whole milliseconds, up to 7 days.")
    if ttl_ms < _SHORTEST_TTL_MS:
        raise Problem(400, f"policy.ttl must be at least {_SHORTEST_TTL_MS} ms.")
    if (webhook := body.get("webhook")) is not None:
        try:
            loopback_target(webhook)
        except ValueError as error:
            raise Problem(400, str(error)) from None
    job = endpoint.submit(body["input"], kind, ttl_ms / 1000, timeout_ms / 1000)
    job.webhook = webhook
    return job


def _find(incoming: Incoming) -> Job:
    job = incoming.endpoint(even_deleted=True).jobs.get(incoming.path["job_id"])
    now = incoming.site.timeline.now
    if job and now < job.expires_at and not job.is_purged:
        kept_s = 60 if job.route == "runsync" else 1800
        if job.finished_at is None or now < job.finished_at + kept_s:
            return job
    raise Problem(404, "job not found")


def run(incoming: Incoming) -> Json:
    return brief_status(_submit(incoming, "run"))


async def run_sync(incoming: Incoming) -> Json:
    wait_s = incoming.integer("wait", 90_000, 1000, 300_000) / 1000
    with incoming.site.clock.held():
        job = _submit(incoming, "runsync")
    await incoming.site.wait(job.submitted_at + wait_s, lambda: job.is_finished)
    return describe_job(job)


def status(incoming: Incoming) -> Json:
    if incoming.site.rules.status_conflicts_when_paused:
        incoming.endpoint(even_deleted=True).refuse_if_paused()
    return describe_job(_find(incoming))


def stream(incoming: Incoming) -> Json:
    """The output that has been made since the last call."""
    job, site = _find(incoming), incoming.site
    pieces = job.output if isinstance(job.output, list) else [job.output]
    n_made = len(pieces) if job.status == "COMPLETED" else 0
    if job.status == "IN_PROGRESS" and job.first_token_at and job.token_interval_s:
        n_tokens = int((site.timeline.now - job.first_token_at) // job.token_interval_s)
        n_made = max(0, min(n_tokens // 2, len(pieces) - 1))
    n_sent = site.n_streamed.get(job.id, 0)
    site.n_streamed[job.id] = max(n_made, n_sent)
    return brief_status(job) | {"stream": [{"output": piece} for piece in pieces[n_sent:n_made]]}


async def cancel(incoming: Incoming) -> Json:
    site = incoming.site
    with site.clock.held() as now:
        job = _find(incoming)
        is_running = job.status == "IN_PROGRESS"
    if is_running:
        await site.wait(now + _CANCEL_RUNNING_S, lambda: job.is_finished)
    with site.clock.held():
        incoming.endpoint(even_deleted=True).finish(job, "CANCELLED")
        return describe_job(job)


def purge_queue(incoming: Incoming) -> Json:
    endpoint = incoming.endpoint(even_deleted=True)
    for job in endpoint.queue:
        job.is_purged = True
    return {"removed": endpoint.purge(), "status": "completed"}


def health(incoming: Incoming) -> Json:
    endpoint = incoming.endpoint(even_deleted=True)
    # Unlike the worker list, this leaves out slots on their way out, and calls a bare slot ready.
    workers = [w for w in endpoint.workers if not (w.is_dismissed and w.phase is Phase.STANDBY)]
    counts = Counter(worker.status for worker in workers)
    if lag_s := incoming.site.rules.health_lag_s:
        then = incoming.site.timeline.now - lag_s
        counts = next((past for since, past in reversed(endpoint.worker_states) if since <= then), Counter())
    taken = Counter(job.status for worker in workers for job in worker.jobs)
    return {
        "jobs": {
            "completed": endpoint.n_finished["COMPLETED"],
            "failed": endpoint.n_finished["FAILED"] + endpoint.n_finished["TIMED_OUT"],
            "inProgress": taken["IN_PROGRESS"],
            "inQueue": len(endpoint.queue) + taken["IN_QUEUE"],
            "retried": endpoint.n_finished["retried"],
        },
        "workers": state_counts(counts) | {"ready": counts["IDLE"]},
    }


ROUTES = [
    route("GET POST", "/jobs/v2/{id}/status/{job_id}", status),
    route("POST", "/jobs/v2/{id}/run", run),
    route("POST", "/jobs/v2/{id}/runsync", run_sync),
    route("GET POST", "/jobs/v2/{id}/stream/{job_id}", stream),
    route("POST", "/jobs/v2/{id}/cancel/{job_id}", cancel),
    route("POST", "/jobs/v2/{id}/purge-queue", purge_queue),
    route("GET", "/jobs/v2/{id}/health", health),
]
