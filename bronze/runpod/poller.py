"""One poll: the account's state and its workers' logs, in one commit. It changes and wakes nothing."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import chain

from bronze.lake import Lake
from bronze.runpod import history
from bronze.runpod.capture import Totals
from bronze.runpod.cursors import BEGINNING
from bronze.runpod.errors import NotFoundError, UnavailableError
from bronze.runpod.log_follower import cursor_name
from bronze.runpod.log_stream import SOURCES, SYSTEM, LogSource, LogWaits
from bronze.runpod.reader import Reader
from bronze.runpod.recorder import Recorder, may_have_container, with_ids
from bronze.runpod.transport import Json

# What shows no sign of change is re-read in turn, so many a poll: a small account is read whole each time.
METRICS_PER_POLL = 10
STILL_WORKERS_PER_POLL = 20
WORKERS_PER_STEP = 8
UNCHANGED_LIST_KEPT_EVERY = timedelta(minutes=5)
# A worker may drop out of the list and come back.
UNLISTED_CURSOR_KEPT_FOR = timedelta(days=1)


def poll(
    lake: Lake, reader: Reader, *, endpoint_ids: Sequence[str] = (), waits: LogWaits | None = None
) -> Totals:
    """Poll the named endpoints, or all. Whatever stops a poll midway, what it has read is landed."""
    with Recorder(lake, reader, origin="poll", waits=waits) as recorder:
        poller, capture = Poller(recorder, endpoint_ids), recorder.capture
        if not poller.list_endpoints() and (refusal := capture.last_error):
            if capture.totals.missing_grants:
                # These have grants of their own.
                poller.read_prices_and_bills()
                recorder.land()
            raise refusal
        try:
            for endpoint_id in poller.endpoint_ids:
                recorder.workers(endpoint_id)
                recorder.health(endpoint_id)
            # Logs first: they are what vanishes.
            for _ in chain(poller.log_steps(SOURCES), poller.history_steps()):
                pass
            poller.read_prices_and_bills()
        finally:
            recorder.logs.close()
            recorder.land()
        if capture.is_down(reader.transport.api) and capture.last_error:
            raise UnavailableError(f"the poll stopped early and landed what it had: {capture.last_error}")
        return capture.totals


class Poller:
    def __init__(self, recorder: Recorder, chosen_ids: Sequence[str]) -> None:
        self.endpoint_ids: list[str] = []
        self._recorder, self._capture = recorder, recorder.capture
        self._cursors = recorder.capture.cursors
        self._chosen_ids = list(dict.fromkeys(chosen_ids))
        self._kept_list: Json = {}
        self._kept_list_at = BEGINNING

    def list_endpoints(self) -> bool:
        """Record the endpoints' configuration, and say whether any reply came."""
        if self._chosen_ids:
            found = [id_ for id_ in self._chosen_ids if self._recorder.endpoint(id_)]
            self.endpoint_ids = list(dict.fromkeys([*self.endpoint_ids, *found]))
            return bool(found)
        body = self._capture.attempt("endpoints", None, self._capture.reader.endpoints)
        now = self._capture.clock.now()
        if body is None:
            return False
        if body != self._kept_list or now - self._kept_list_at >= UNCHANGED_LIST_KEPT_EVERY:
            self._capture.keep("endpoints", None, body)
            self._kept_list, self._kept_list_at = body, now
        self.endpoint_ids = [endpoint["id"] for endpoint in with_ids(body["endpoints"])]
        self._forget_deleted_endpoints()
        return True

    def read_prices_and_bills(self) -> None:
        history.read_catalog(self._capture)
        for chosen_id in self._chosen_ids or [""]:
            history.read_billing(self._capture, chosen_id or None)
        history.read_limits(self._capture)

    def history_steps(self) -> Iterator[None]:
        """Read what is due of releases and metrics, pausing after every few calls."""
        capture = self._capture
        for endpoint_id in self.endpoint_ids:
            listing = self._recorder.listings.get(endpoint_id)
            if listing and history.read_releases(capture, endpoint_id, listing.version):
                yield
        tried_at = {id_: history.metrics_tried_at(capture, id_) for id_ in self.endpoint_ids}
        in_turn = sorted(tried_at, key=lambda id_: tried_at[id_] or BEGINNING)
        for endpoint_id in in_turn[: max(METRICS_PER_POLL, list(tried_at.values()).count(None))]:
            history.read_metrics(capture, endpoint_id)
            yield

    def log_steps(self, sources: Sequence[str]) -> Iterator[None]:
        """Read the logs of the workers last listed, pausing after every few."""
        listings = {id_: self._recorder.listings.get(id_) for id_ in self.endpoint_ids}
        listed = {(id_, w["id"]): w for id_, listing in listings.items() if listing for w in listing.workers}
        live = [key for key, worker in listed.items() if may_have_container(worker)]
        still = [key for key in listed if key not in live and self._known(key) == _signs(listed[key])]
        moved = [key for key in listed if key not in live and key not in still]
        still.sort(key=lambda key: self._cursors.read_at(_worker_name(key)) or BEGINNING)
        due = [*live, *moved, *still[:STILL_WORKERS_PER_POLL]]
        for first in range(0, len(due), WORKERS_PER_STEP):
            self._read_workers({key: listed[key] for key in due[first : first + WORKERS_PER_STEP]}, sources)
            yield
        for endpoint_id, listing in listings.items():
            if listing and self._read_unlisted(endpoint_id, {worker["id"] for worker in listing.workers}):
                yield

    def _read_workers(self, workers: dict[tuple[str, str], Json], wanted: Sequence[str]) -> None:
        sources = []
        for key, worker in workers.items():
            # A container that has just stopped keeps its lines until it is removed.
            has_moved = self._known(key) not in (None, _signs(worker))
            names = wanted if may_have_container(worker) or has_moved else (SYSTEM,)
            sources += [LogSource(*key, name) for name in names]
        failed = {source[:2] for source in self._recorder.logs.read(sources)}
        for key in workers.keys() - failed:
            self._cursors.put(_worker_name(key), self._capture.clock.now(), signs=_signs(workers[key]))

    def _read_unlisted(self, endpoint_id: str, listed_ids: set[str]) -> bool:
        """One last look at each worker that has left the list, whose cursors then go. False if none has."""
        known_ids = [name.rpartition("/")[2] for name in self._cursors.names(f"workers/{endpoint_id}/")]
        last = [LogSource(endpoint_id, id_, SYSTEM) for id_ in known_ids if id_ not in listed_ids]
        failures = self._recorder.logs.read(last)
        for source in last:
            is_retired = isinstance(failures.get(source), NotFoundError)
            if is_retired or source not in failures:
                self._cursors.drop(_worker_name(source[:2]))
            for name in SOURCES if is_retired else ():
                self._cursors.drop(cursor_name(source._replace(source=name)))
        stale = self._capture.clock.now() - UNLISTED_CURSOR_KEPT_FOR
        for name in self._cursors.names(f"logs/{endpoint_id}/"):
            if name.split("/")[2] not in listed_ids and (self._cursors.read_at(name) or stale) < stale:
                self._cursors.drop(name)
        return bool(last)

    def _known(self, key: tuple[str, str]) -> object:
        return self._cursors.get(_worker_name(key)).get("signs")

    def _forget_deleted_endpoints(self) -> None:
        for prefix in ("logs/", "workers/", "metrics/", "releases/"):
            for name in self._cursors.names(prefix):
                if name.split("/")[1] not in self.endpoint_ids:
                    self._cursors.drop(name)


def _worker_name(key: tuple[str, str]) -> str:
    return "/".join(("workers", *key))


def _signs(worker: Json) -> list[object]:
    """What changes in the list when a worker has done something."""
    return [worker.get("status"), worker.get("startedAt"), worker.get("version"), may_have_container(worker)]
