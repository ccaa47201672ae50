"""Endpoints, their workers and their releases."""

from collections import Counter

from starlette.responses import Response

from pipelines.emulator.endpoint import Endpoint
from pipelines.emulator.problem import Json
from pipelines.emulator.timeline import rfc3339
from pipelines.emulator.web.paging import page
from pipelines.emulator.web.site import Incoming, json_response, route
from pipelines.emulator.worker import Worker

_QUEUE_PATHS = {
    "run": "run",
    "runSync": "runsync",
    "status": "status/{job_id}",
    "stream": "stream/{job_id}",
    "cancel": "cancel/{job_id}",
    "retry": "retry/{job_id}",
    "purgeQueue": "purge-queue",
    "health": "health",
}


def state_counts(counts: Counter[str]) -> Json:
    return {
        name: counts[name.upper()] for name in ("running", "idle", "initializing", "throttled", "unhealthy")
    }


def _describe(endpoint: Endpoint, incoming: Incoming) -> Json:
    base = incoming.site.server.url
    if endpoint.is_load_balancer:
        ping = endpoint.config["env"].get("HEALTH_CHECK_PATH", "/ping")
        urls = {"base": f"{base}/lb/{endpoint.id}", "health": f"{base}/lb/{endpoint.id}{ping}"}
    else:
        urls = {name: f"{base}/jobs/v2/{endpoint.id}/{path}" for name, path in _QUEUE_PATHS.items()}
    created_at = rfc3339(endpoint.created_at, "milliseconds")
    return {"id": endpoint.id, **endpoint.config, "requestUrls": urls, "createdAt": created_at}


def list_endpoints(incoming: Incoming) -> Json:
    endpoints = enumerate(incoming.site.account.endpoints.values())
    listed = {
        index: _describe(endpoint, incoming) for index, endpoint in endpoints if not endpoint.is_deleted
    }
    return page(incoming, "endpoints", "endpoints", listed)


def create_endpoint(incoming: Incoming) -> Response:
    return json_response(_describe(incoming.site.account.create(incoming.json()), incoming), 201)


def get_endpoint(incoming: Incoming) -> Json:
    return _describe(incoming.endpoint(), incoming)


def update_endpoint(incoming: Incoming) -> Json:
    incoming.site.account.update(incoming.endpoint(), incoming.json())
    return get_endpoint(incoming)


def delete_endpoint(incoming: Incoming) -> Response:
    incoming.endpoint().delete()
    return Response(status_code=204)


def _describe_worker(worker: Worker) -> Json:
    described = {
        "id": worker.id,
        "status": worker.status,
        "gpuCount": worker.gpu_count,
        "isStale": worker.version != worker.endpoint.version,
        "version": worker.version,
        "image": worker.config["image"],
        "gpuTypeId": worker.host.card.id if worker.is_placed and worker.gpu_count else None,
        "dataCenterId": worker.host.data_center or None,
        "startedAt": rfc3339(worker.started_at, "milliseconds"),
    }
    if worker.container and worker.container.stopped_at is None:
        described["uptimeSeconds"] = int(worker.timeline.now - worker.container.started_at)
    elif worker.status == "IDLE":
        described["uptimeSeconds"] = None
    return described


def list_workers(incoming: Incoming) -> Json:
    endpoint = incoming.endpoint()
    counts = Counter(worker.status for worker in endpoint.workers)
    return {
        "workers": [_describe_worker(worker) for worker in endpoint.workers],
        "summary": state_counts(counts) | {"total": counts.total()},
        "endpointVersion": endpoint.version,
    }


def list_releases(incoming: Incoming) -> Json:
    endpoint = incoming.endpoint()
    on_version = Counter(worker.version for worker in endpoint.workers)
    n_latest, n_workers = on_version[endpoint.version], on_version.total()
    releases = {
        -release["version"]: release | {"workerCount": on_version[release["version"]]}
        for release in reversed(endpoint.releases)
    }
    return {
        "endpointVersion": endpoint.version,
        "rollout": {
            "inProgress": n_latest < n_workers,
            "workersOnLatest": n_latest,
            "workersTotal": n_workers,
            "percentOnLatest": 100 * n_latest // n_workers if n_workers else 100,
        },
        **page(incoming, f"{endpoint.id}/releases", "releases", releases),
    }


ROUTES = [
    route("GET", "/api/v2/serverless", list_endpoints),
    route("POST", "/api/v2/serverless", create_endpoint),
    route("GET", "/api/v2/serverless/{id}", get_endpoint),
    route("PATCH", "/api/v2/serverless/{id}", update_endpoint),
    route("DELETE", "/api/v2/serverless/{id}", delete_endpoint),
    route("GET", "/api/v2/serverless/{id}/workers", list_workers),
    route("GET", "/api/v2/serverless/{id}/releases", list_releases),
]
