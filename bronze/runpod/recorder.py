"""Recording endpoints into a lake, one step at a time. The poller, the watcher and campaigns share it."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

from bronze.lake import Lake
from bronze.observation import Observation
from bronze.runpod import history
from bronze.runpod.capture import Capture
from bronze.runpod.log_follower import LogFollower
from bronze.runpod.log_stream import SOURCES, SYSTEM, LogLine, LogSource, LogWaits
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Json


def may_have_container(worker: Json) -> bool:
    """An idle or throttled worker with no uptime is a bare slot."""
    return worker.get("status") not in ("IDLE", "THROTTLED") or worker.get("uptimeSeconds") is not None


def with_ids(items: Sequence[object]) -> list[Json]:
    return [item for item in items if isinstance(item, dict) and isinstance(item.get("id"), str)]


class Listing(NamedTuple):
    workers: list[Json]
    version: int | None


class Recorder:
    """Keeps what it reads until `land`. A call that fails is recorded and gives None; a bad key raises.

    Leaving its `with` block closes the log streams, and lands nothing.
    """

    def __init__(self, lake: Lake, reader: Reader, *, origin: str, waits: LogWaits | None = None) -> None:
        self.capture = Capture(lake, reader, origin)
        self.logs = LogFollower(self.capture, waits or LogWaits())
        # The latest of each endpoint.
        self.listings: dict[str, Listing] = {}
        self._reader = reader

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.logs.close()

    def endpoint(self, endpoint_id: str) -> Json | None:
        """Record the configuration. Call it after each change, so that later jobs are joined to it."""
        return self.capture.read("endpoint", endpoint_id, partial(self._reader.endpoint, endpoint_id))

    def health(self, endpoint_id: str) -> Json | None:
        return self.capture.read("health", endpoint_id, partial(self._reader.health, endpoint_id))

    def workers(self, endpoint_id: str) -> list[Json] | None:
        body = self.capture.read("workers", endpoint_id, partial(self._reader.workers, endpoint_id))
        if body is None:
            return None
        self.listings[endpoint_id] = Listing(with_ids(body["workers"]), body.get("endpointVersion"))
        return self.listings[endpoint_id].workers

    def attach(self, endpoint_id: str) -> list[Json] | None:
        """Record the workers, and hold open the logs of those that may have a container."""
        workers = self.workers(endpoint_id)
        if workers is not None:
            live = [worker["id"] for worker in workers if may_have_container(worker)]
            self.logs.hold(endpoint_id, [LogSource(endpoint_id, id_, s) for id_ in live for s in SOURCES])
        return workers

    def follow(self, endpoint_id: str) -> tuple[list[Json] | None, list[LogLine]]:
        """The workers, and the unredacted lines new since last time. Call it while a job waits."""
        workers = self.attach(endpoint_id)
        self.logs.collect()
        return workers, self.logs.new_lines()

    def finish_logs(self) -> list[LogLine]:
        """Wait for the open logs to fall silent and close them. Returns the last new lines."""
        self.logs.finish()
        return self.logs.new_lines()

    def forget_all_but(self, endpoint_ids: Sequence[str]) -> None:
        for endpoint_id in self.listings.keys() - set(endpoint_ids):
            del self.listings[endpoint_id]
            self.logs.hold(endpoint_id, [])

    def snapshot(self, endpoint_id: str) -> None:
        """All that deleting the endpoint would take with it, and the prices in force."""
        self.endpoint(endpoint_id)
        self.health(endpoint_id)
        self.logs.finish()
        workers = self.workers(endpoint_id) or []
        self.logs.read(
            [
                LogSource(endpoint_id, worker["id"], source)
                for worker in workers
                for source in (SOURCES if may_have_container(worker) else (SYSTEM,))
            ]
        )
        if listing := self.listings.get(endpoint_id):
            history.read_releases(self.capture, endpoint_id, listing.version)
        history.read_metrics(self.capture, endpoint_id)
        history.read_catalog(self.capture)

    def land(self, observations: Sequence[Observation] = ()) -> None:
        """One commit: what was recorded, its cursors, and what the caller got from `Lake.store`."""
        self.capture.land(observations)
