"""Runpod's replies as rows. Its vocabulary stops here."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from bronze.redaction import REDACTED
from bronze.runpod.marks import unmarked
from silver.fleet.columns import STATISTICS, WORKER_STATES
from silver.fleet.fields import Fields

Row = dict[str, Any]
# A table's short name and a row of it.
Rows = Iterator[tuple[str, Row]]

FLASHBOOT = {"OFF": "off", "FLASHBOOT": "on", "PRIORITY_FLASHBOOT": "on"}
INTERVALS_S = {
    "1m": 60,
    "5m": 300,
    "15m": 900,
    "30m": 1800,
    "1h": 3600,
    "6h": 21600,
    "12h": 43200,
    "1d": 86400,
}


def _environment(value: object) -> Row:
    """From an object, or a list of `{key, value}`, or either as JSON text: a diff may hold any."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return {"env": None, "model": None}
    if isinstance(value, list):
        value = {Fields(item).text("key") or "": Fields(item).raw.get("value") for item in value}
    env = Fields(value)
    model = env.text("MODEL_NAME")
    return {"env": json.dumps(env.raw, sort_keys=True), "model": None if model == REDACTED else model}


def _volumes(endpoint: Fields, kind: str, deprecated: list[str] | None = None) -> list[str] | None:
    if not isinstance(endpoint.raw.get("mounts"), dict):
        return deprecated
    mounted = [mount.text("volumeId") for mount in endpoint["mounts"].each(kind)]
    return [volume_id for volume_id in dict.fromkeys([*(deprecated or ()), *mounted]) if volume_id]


def _endpoint(endpoint: Fields) -> Rows:
    gpu, workers = endpoint["gpu"], endpoint["workers"]
    row = {
        "endpoint_id": endpoint.text("id"),
        "created_at": endpoint.instant("createdAt"),
        "endpoint_name": (name := endpoint.text("name")) and unmarked(name),
        "endpoint_type": endpoint.word("type"),
        "image": endpoint.text("image"),
        **(_environment(endpoint.raw["env"]) if "env" in endpoint.raw else {}),
        "gpu_pools": gpu.texts("pools"),
        "excluded_gpus": gpu.texts("excludedTypes") or ([] if gpu.raw else None),
        "gpu_count": gpu.integer("count"),
        "min_cuda_version": gpu.text("minCudaVersion"),
        "data_centers": endpoint.texts("dataCenterIds"),
        "network_volumes": _volumes(endpoint, "network", deprecated=endpoint.texts("networkVolumes")),
        "global_volumes": _volumes(endpoint, "global"),
        "flashboot": FLASHBOOT.get(endpoint.text("flashboot") or ""),
        "idle_timeout_s": workers.number("idleTimeout"),
        "execution_timeout_s": endpoint.seconds("timeout"),
        "min_workers": workers.integer("min"),
        "max_workers": workers.integer("max"),
        "scaling": endpoint["scaling"].word("type"),
    }
    if row["endpoint_id"]:
        yield "endpoint_snapshots", row


def _endpoints(body: Fields) -> Rows:
    for endpoint in body.each("endpoints"):
        yield from _endpoint(endpoint)


def _workers(body: Fields) -> Rows:
    workers = [worker for worker in body.each("workers") if worker.text("id")]
    states = [worker.word("status") for worker in workers]
    counts = {f"n_{state}": states.count(state) for state in WORKER_STATES}
    yield "worker_listings", {"version": body.integer("endpointVersion"), "n_workers": len(workers), **counts}
    for worker in workers:
        row = {
            "worker_id": worker.text("id"),
            "status": worker.word("status"),
            "gpu": worker.text("gpuTypeId"),
            "gpu_count": worker.integer("gpuCount"),
            "data_center": worker.text("dataCenterId"),
            "image": worker.text("image"),
            "version": worker.integer("version"),
            "is_stale": worker.flag("isStale"),
            "uptime_s": worker.number("uptimeSeconds"),
            "activated_at": worker.instant("startedAt"),
        }
        yield "worker_snapshots", row


def _health(body: Fields) -> Rows:
    jobs = body["jobs"]
    row = {
        "n_completed": jobs.integer("completed"),
        "n_failed": jobs.integer("failed"),
        "n_retried": jobs.integer("retried"),
        "n_in_progress": jobs.integer("inProgress"),
        "n_in_queue": jobs.integer("inQueue"),
        **{f"n_{state}": body["workers"].integer(state) for state in (*WORKER_STATES, "ready")},
    }
    yield "health_snapshots", row


def _releases(body: Fields) -> Rows:
    for release in body.each("releases"):
        changes = {change.text("field") or "": change for change in release.each("diff")}
        row: Row = {
            "release_id": release.text("id"),
            "released_at": release.instant("createdAt"),
            "version": release.integer("version"),
            "trigger": release.word("source"),
            "build_id": release.text("buildId"),
            "changed_fields": sorted(changes),
            "diff": json.dumps([changes[name].raw for name in sorted(changes)], sort_keys=True),
        }
        for prefix, side in (("", "new"), ("previous_", "old")):
            if change := changes.get("template.imageName"):
                row[f"{prefix}image"] = change.text(side)
            if change := changes.get("gpuCount"):
                row[f"{prefix}gpu_count"] = change.integer(side)
            if change := changes.get("template.env"):
                row |= {prefix + name: value for name, value in _environment(change.raw.get(side)).items()}
        if row["release_id"]:
            yield "release_readings", row


def _spread(name: str, milliseconds: Fields) -> Row:
    return {f"{name}_{statistic}_s": milliseconds.seconds(statistic) for statistic in STATISTICS}


def _request_figures(record: Fields) -> Row:
    return {
        "n_requests": record.integer("requests"),
        "n_completed": record.integer("completed"),
        "n_failed": record.integer("failed"),
        "n_retried": record.integer("retries"),
        **_spread("delay", record["delayTimeMs"]),
        **_spread("execution", record["executionTimeMs"]),
    }


def _cold_start_figures(record: Fields) -> Row:
    return {"n_cold_starts": record.integer("count"), **_spread("cold_start", record["durationMs"])}


def _worker_figures(record: Fields) -> Row:
    return {f"workers_{state}": record.number(state) for state in WORKER_STATES}


def _metric(metric: str, figures: Callable[[Fields], Row]) -> Callable[[Fields], Rows]:
    def read(body: Fields) -> Rows:
        interval_s = INTERVALS_S.get(body.text("interval") or "")
        for record in body.each("records"):
            if start := record.instant("time"):
                bucket = {"metric": metric, "bucket_at": start, "interval_s": interval_s}
                yield "metric_readings", bucket | figures(record)

    return read


def _billing(body: Fields) -> Rows:
    for record in body.each("records"):
        row = {
            "endpoint_id": record.text("serverlessId"),
            "hour": record.instant("startTime"),
            "billed_usd": record.number("totalAmount"),
            **{f"{part}_usd": record.number(f"{part}Amount") for part in ("gpu", "cpu", "disk", "fee")},
        }
        if row["hour"]:
            yield "billing_readings", row


def _catalog(body: Fields) -> Rows:
    for gpu in body.each("gpus"):
        row = {
            "gpu": gpu.text("id"),
            "gpu_name": gpu.text("name"),
            "gpu_pool": gpu.text("pool"),
            "memory_gib": gpu.number("memory"),
            "usd_per_hour": gpu["price"].number("serverless"),
            "availability": gpu.word("availability"),
        }
        if row["gpu"]:
            yield "gpu_catalog", row


def _limits(body: Fields) -> Rows:
    yield "account_limits", {"worker_quota": body["serverlessWorkers"].integer("limit")}


READERS: dict[str, Callable[[Fields], Rows]] = {
    "endpoints": _endpoints,
    "endpoint": _endpoint,
    "workers": _workers,
    "health": _health,
    "releases": _releases,
    "metrics/requests": _metric("requests", _request_figures),
    "metrics/cold-starts": _metric("cold_starts", _cold_start_figures),
    "metrics/workers": _metric("workers", _worker_figures),
    "billing": _billing,
    "catalog": _catalog,
    "limits": _limits,
}


def rows_of_reply(line: str) -> Rows:
    """The rows in one line of a poll's file. Each has `observed_at`, `sequence` and `endpoint_id`."""
    try:
        reply = Fields(json.loads(line))
    except ValueError:
        yield "poll_failures", {"error": "the landed line is not JSON"}
        return
    route = reply.text("route") or ""
    shared = {
        "observed_at": reply.instant("observed_at"),
        "sequence": reply.integer("sequence"),
        "endpoint_id": reply.text("endpoint_id"),
    }
    if error := reply.text("error"):
        failure = {
            "route": route,
            "worker_id": reply.text("worker_id"),
            "http_status": reply.integer("status"),
        }
        yield "poll_failures", shared | failure | {"error": error}
    elif route in READERS:
        for table, row in READERS[route](reply["body"]):
            yield table, shared | row
