"""Webhooks: posts each finished job to its URL, which must be on loopback."""

import ipaddress
import json
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from bronze.simulated import SIMULATED_HEADER, SIMULATED_TIME_HEADER
from pipelines.emulator.job_status import describe_job
from pipelines.emulator.timeline import Timeline
from pipelines.emulator.truth import Delivery, Job, Truth

N_ATTEMPTS = 3
RETRY_S = 10
# In real seconds. The simulation stands still meanwhile.
TIMEOUT_S = 5


def loopback_target(url: Any) -> tuple[str, int, str]:
    """The address, the port, and the path with its query. No name is looked up. Raises ValueError."""
    with suppress(ValueError):
        parts = urlsplit(url if isinstance(url, str) and url.isascii() and " " not in url else "")
        address = ipaddress.ip_address("127.0.0.1" if parts.hostname == "localhost" else parts.hostname or "")
        if parts.scheme == "http" and address.is_loopback:
            return str(address), parts.port or 80, f"{parts.path or '/'}?{parts.query}".removesuffix("?")
    raise ValueError(
        "The emulator sends webhooks only to http:// on loopback, such as http://127.0.0.1:8643."
    )


class Webhooks:
    def __init__(self, timeline: Timeline, truth: Truth) -> None:
        # For jobs that name none. `{endpoint_id}` in it stands for the job's.
        self.default_url: str | None = None
        self._timeline = timeline
        self._truth = truth

    def announce(self, job: Job) -> None:
        """A job that was purged, or outlived its ttl, has no final status to send."""
        url = job.webhook or (self.default_url or "").replace("{endpoint_id}", job.endpoint_id)
        if url and job.route != "load_balancer" and not job.is_purged and self._timeline.now < job.expires_at:
            self._timeline.after(0, lambda: self._deliver(job, url, 1))

    def _deliver(self, job: Job, url: str, attempt: int) -> None:
        status = _post(url, describe_job(job) | {"input": job.input, "webhook": url}, self._timeline.now)
        self._truth.deliveries.append(Delivery(self._timeline.now, job.id, status))
        if status != 200 and attempt < N_ATTEMPTS:
            self._timeline.after(RETRY_S, lambda: self._deliver(job, url, attempt + 1))


def _post(url: str, body: object, now: float) -> int | None:
    """http.client knows no proxy and follows no redirect, so nothing can lead it off loopback."""
    host, port, path = loopback_target(url)
    headers = {"Content-Type": "application/json", SIMULATED_HEADER: "true", SIMULATED_TIME_HEADER: str(now)}
    try:
        with closing(HTTPConnection(host, port, timeout=TIMEOUT_S)) as connection:
            connection.request("POST", path, json.dumps(body), headers)
            return connection.getresponse().status
    except (OSError, HTTPException):
        return None
