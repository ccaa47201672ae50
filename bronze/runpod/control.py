"""The calls that change an account or spend its money. The poller and the watcher cannot import them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bronze.runpod.errors import FateUnknownError, NotFoundError
from bronze.runpod.transport import Host, Json, Transport, path_of


class Control:
    """Bodies and results are Runpod's own JSON, unredacted."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create_endpoint(self, settings: Mapping[str, Any]) -> Json:
        """After a `FateUnknownError`, look for the endpoint by its name."""
        return self._make(self._transport.api, path_of("serverless"), settings)

    def patch_endpoint(self, endpoint_id: str, settings: Mapping[str, Any]) -> Json:
        path = path_of("serverless", endpoint_id)
        return self._transport.call("PATCH", self._transport.api, path, body=settings)

    def delete_endpoint(self, endpoint_id: str) -> None:
        """One that is already gone counts as deleted: an earlier attempt may have done it."""
        with suppress(NotFoundError):
            self._transport.call("DELETE", self._transport.api, path_of("serverless", endpoint_id))

    def run(
        self,
        endpoint_id: str,
        job_input: Mapping[str, Any],
        *,
        ttl_s: float,
        execution_timeout_s: float | None = None,
    ) -> Json:
        """Submit a job. The ttl is required because Runpod's default lets a job wait for a day."""
        policy = {"ttl": round(ttl_s * 1000)}
        if execution_timeout_s is not None:
            policy["executionTimeout"] = round(execution_timeout_s * 1000)
        body = {"input": job_input, "policy": policy}
        return self._make(self._transport.jobs, path_of(endpoint_id, "run"), body)

    def status(self, endpoint_id: str, job_id: str) -> Json:
        return self._transport.get(self._transport.jobs, path_of(endpoint_id, "status", job_id))

    def cancel(self, endpoint_id: str, job_id: str) -> Json:
        return self._transport.call("POST", self._transport.jobs, path_of(endpoint_id, "cancel", job_id))

    def purge_queue(self, endpoint_id: str) -> Json:
        return self._transport.call("POST", self._transport.jobs, path_of(endpoint_id, "purge-queue"))

    def _make(self, host: Host, path: str, body: Mapping[str, Any]) -> Json:
        made = self._transport.call("POST", host, path, body=body, is_repeatable=False)
        if not made.get("id"):
            raise FateUnknownError(f"POST {path} may have taken effect, but its reply names no id")
        return made
