"""An endpoint's requests, cold starts and worker states, in buckets of time."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from pipelines.emulator.endpoint import DAY_S, Endpoint
from pipelines.emulator.problem import Json, Problem, invalid
from pipelines.emulator.timeline import rfc3339
from pipelines.emulator.truth import Job
from pipelines.emulator.web.management import state_counts
from pipelines.emulator.web.paging import page
from pipelines.emulator.web.site import Incoming, route

_PERIOD = ("startTime", "endTime")
_INTERVALS_S = {
    "1m": 60,
    "5m": 300,
    "15m": 900,
    "30m": 1800,
    "1h": 3600,
    "6h": 21_600,
    "12h": 43_200,
    "1d": DAY_S,
}


@dataclass(frozen=True)
class _Period:
    start: float
    end: float
    known_until: float
    step: int

    def has(self, instant: float) -> bool:
        return self.start <= instant < min(self.end, self.known_until)

    def bucket(self, instant: float) -> int:
        return int(instant // self.step * self.step)


def _spread(seconds: list[float]) -> Json:
    ms = sorted(round(value * 1000) for value in seconds) or [0]
    percentiles = {f"p{p}": ms[math.ceil(len(ms) * p / 100) - 1] for p in (70, 90, 95, 98)}
    return {"min": ms[0], "max": ms[-1], "total": sum(ms), **percentiles}


def _requests(endpoint: Endpoint, period: _Period) -> dict[int, Json]:
    """A job counts in the bucket in which it finished."""
    finished: defaultdict[int, list[Job]] = defaultdict(list)
    for job in endpoint.jobs.values():
        if job.finished_at and period.has(job.finished_at):
            finished[period.bucket(job.finished_at)].append(job)
    records = {}
    for bucket, ended in finished.items():
        records[bucket] = {
            "requests": len(ended),
            "completed": sum(job.status == "COMPLETED" for job in ended),
            "failed": sum(job.status in ("FAILED", "TIMED_OUT") for job in ended),
            "retries": sum(job.retries for job in ended),
            "executionTimeMs": _spread([job.execution_s for job in ended if job.execution_s is not None]),
            "delayTimeMs": _spread([job.delay_s for job in ended if job.delay_s is not None]),
        }
    return records


def _cold_starts(endpoint: Endpoint, period: _Period) -> dict[int, Json]:
    """Spare workers count, and the wait for a container does not."""
    durations: defaultdict[int, list[float]] = defaultdict(list)
    for container in endpoint.world.truth.containers:
        if container.endpoint_id == endpoint.id and container.serving_at and period.has(container.serving_at):
            durations[period.bucket(container.serving_at)].append(container.serving_at - container.started_at)
    return {bucket: {"count": len(each), "durationMs": _spread(each)} for bucket, each in durations.items()}


def _workers(endpoint: Endpoint, period: _Period) -> dict[int, Json]:
    """The most workers that were in each state at once."""
    peaks: defaultdict[int, Counter[str]] = defaultdict(Counter)
    until = min(period.end, period.known_until)
    for since, counts in reversed(endpoint.worker_states):
        if until <= period.start:
            break
        if counts and since < until:
            for bucket in range(period.bucket(max(since, period.start)), math.ceil(until), period.step):
                peaks[bucket] |= counts
        until = min(until, since)
    return {bucket: state_counts(counts) for bucket, counts in peaks.items()}


_KINDS = {"requests": _requests, "cold-starts": _cold_starts, "workers": _workers}


def read_metrics(incoming: Incoming) -> Json:
    endpoint, kind, now = incoming.endpoint(), incoming.path["kind"], incoming.site.timeline.now
    if kind not in _KINDS:
        raise Problem(404, f"No such metric: {kind}.")
    interval = incoming.choice("interval", _INTERVALS_S, "1h")
    start, end = incoming.instant("startTime"), incoming.instant("endTime")
    start, end = now - DAY_S if start is None else start, now if end is None else min(end, now)
    if end <= start:
        raise Problem(400, "endTime must be after startTime.")
    if start < now - 90 * DAY_S:
        raise invalid("startTime: Should be within the last 90 days")
    # A later page must not change the first page's parameters.
    listing = "/".join([endpoint.id, kind, interval, *(incoming.query.get(name, "") for name in _PERIOD)])
    known_until = now - incoming.site.rules.metrics_lag_s
    period = _Period(start, end, known_until, _INTERVALS_S[interval])
    found = _KINDS[kind](endpoint, period)
    records = {bucket: {"time": rfc3339(bucket), **found[bucket]} for bucket in sorted(found)}
    return {
        "startTime": rfc3339(start),
        "endTime": rfc3339(end),
        "interval": interval,
        **page(incoming, listing, "records", records),
    }


ROUTES = [route("GET", "/api/v2/serverless/{id}/metrics/{kind}", read_metrics)]
