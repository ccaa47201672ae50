"""What a sweep asks of Runpod's own API about the endpoint under load."""

from contextlib import suppress

from bronze.errors import ColdstartError, MisuseError
from bronze.runpod.control import Control
from bronze.runpod.errors import (
    EndpointPausedError,
    FateUnknownError,
    NotFoundError,
    RateLimitedError,
    RunpodError,
    UnavailableError,
)
from bronze.runpod.marks import BORROWED, MarkedError, marks_in
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Transport
from pipelines.sweep.target import EndpointType

_POLL_S = 1
# Runpod goes on refusing jobs for some 20 s after an endpoint is unpaused.
_UNPAUSING_S = 45
_SHORTEST_TTL_S = 10
_WAKING_INPUT = {"openai_route": "/v1/models", "openai_input": {}}


class Endpoint:
    def __init__(self, transport: Transport, endpoint_id: str) -> None:
        """Wakes no worker."""
        self.id = endpoint_id
        self.clock = transport.clock
        self._reader, self._control = Reader(transport), Control(transport)
        try:
            self._settings = self._reader.endpoint(endpoint_id)
        except NotFoundError:
            raise MisuseError(
                f"this account has no endpoint {endpoint_id}: give an endpoint's id, or a URL with its https://"
            ) from None
        for mark in marks_in(self._settings.get("name")):
            # The load would measure a campaign's settings, and spoil its cold starts.
            if mark.state == BORROWED:
                raise MarkedError(endpoint_id, mark)
        self.is_simulated = bool(transport.is_simulated)
        self.type: EndpointType = (
            "load_balancer" if self._settings.get("type") == "LOAD_BALANCER" else "queue"
        )
        self.max_workers: int = self._settings["workers"]["max"]
        if not self.max_workers:
            raise ColdstartError(f"endpoint {endpoint_id} is paused: raise its max workers above 0")

    def most_usd_per_hour(self) -> float | None:
        """With every worker running on the dearest of its pools, at list prices."""
        gpu = self._settings.get("gpu") or {}
        with suppress(RunpodError):
            cards = [
                card for card in self._reader.catalog()["gpus"] if card.get("pool") in gpu.get("pools", ())
            ]
            if prices := [price for card in cards if (price := (card.get("price") or {}).get("serverless"))]:
                return float(max(prices) * (gpu.get("count") or 1) * self.max_workers)
        return None

    def wake_queue(self, timeout_s: float) -> None:
        """Wait for a worker with one job that expires and can be cancelled.

        A request to the OpenAI route can do neither: when the gateway gives up, its job stays in the queue.
        """
        start = self.clock.now()

        def waited_s() -> float:
            return (self.clock.now() - start).total_seconds()

        while True:
            try:
                job = self._control.run(self.id, _WAKING_INPUT, ttl_s=max(timeout_s, _SHORTEST_TTL_S))
                break
            except EndpointPausedError:
                if waited_s() > min(_UNPAUSING_S, timeout_s):
                    raise
                self.clock.sleep(_POLL_S)
            except FateUnknownError as error:
                raise ColdstartError(f"{error}. If a job was made, it expires in {timeout_s:g} s") from None
        job_id, status = job["id"], job.get("status")
        try:
            while _is_pending(status) and waited_s() < timeout_s:
                self.clock.sleep(_POLL_S)
                try:
                    job = self._control.status(self.id, job_id)
                except NotFoundError:
                    break
                except (UnavailableError, RateLimitedError):
                    # The boot is being paid for, and a short outage should not waste it.
                    continue
                status = job.get("status")
        finally:
            if _is_pending(status):
                with suppress(RunpodError):
                    self._control.cancel(self.id, job_id)
        if status == "FAILED":
            raise ColdstartError(
                f"the warm-up job failed ({str(job.get('error'))[:300]}), so no load was sent"
            )
        if status != "COMPLETED":
            raise ColdstartError(
                f"no worker of {self.id} took the warm-up job within {timeout_s:g} s, so no load was sent: "
                "look at the workers' logs, or raise --warm-up-timeout"
            )

    def gpu(self) -> str | None:
        """The card of the workers that have a container, if they all have the same."""
        with suppress(RunpodError):
            workers = self._reader.workers(self.id)["workers"]
            cards = {
                w.get("gpuTypeId") for w in workers if w.get("status") == "RUNNING" or w.get("uptimeSeconds")
            }
            return cards.pop() if len(cards) == 1 else None
        return None

    def n_queued(self) -> int:
        with suppress(RunpodError):
            return int((self._reader.health(self.id).get("jobs") or {}).get("inQueue") or 0)
        return 0


def _is_pending(status: str | None) -> bool:
    return status not in ("COMPLETED", "FAILED", "CANCELLED", "TIMED_OUT")
