"""Following an account closely enough to catch container lines, which vanish with their container.

The management API sustains one call a second. So the watcher looks for movement in the job host's health
route, lists workers only where it sees some, and holds each starting worker's log streams open.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from bronze.lake import Lake
from bronze.runpod.boot_tally import BootTally
from bronze.runpod.capture import Totals
from bronze.runpod.cursors import BEGINNING
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.poller import Poller
from bronze.runpod.reader import Reader
from bronze.runpod.recorder import Recorder, may_have_container
from bronze.runpod.transport import Json
from bronze.storage import LockHeldError

TICK = timedelta(seconds=10)
LAND_EVERY = timedelta(minutes=1)
LIST_ENDPOINTS_EVERY = timedelta(minutes=1)
RETRY_HEALTH_EVERY = timedelta(minutes=1)
POLL_EVERY = timedelta(minutes=5)
# For an endpoint with work in hand or no health to go by, even if no count has moved.
RELIST_BUSY_EVERY = timedelta(seconds=30)

# The rest of the quota is left to campaigns and to the user's own calls.
QUOTA_SHARE = 0.8
# Unspent calls are saved up to this many seconds' worth, for a burst of starts.
SAVED_S = 120.0
# Slow routes are read only from the top of the savings.
RESERVED_S = 60.0


@dataclass(frozen=True)
class Watched:
    totals: Totals
    # `start container` lines dated within the watch, and those followed by a caught container line.
    n_starts: int
    n_caught: int


def watch(
    lake: Lake,
    reader: Reader,
    *,
    endpoint_ids: Sequence[str] = (),
    duration_s: float | None = None,
    waits: LogWaits | None = None,
    on_landed: Callable[[Watched], None] = lambda _: None,
) -> Watched:
    """Watch until the duration is over or a `KeyboardInterrupt` comes, and land what is left."""
    with Recorder(lake, reader, origin="watch", waits=waits) as recorder, ExitStack() as stack:
        poller, capture = Poller(recorder, endpoint_ids), recorder.capture
        # Wrong settings must fail at once. Only an outage that begins later is waited out.
        if not poller.list_endpoints() and capture.last_error:
            raise capture.last_error
        try:
            stack.enter_context(lake.storage.lock("watch", wait_s=0))
        except LockHeldError:
            raise LockHeldError(
                f"another watcher is running on {lake.storage.location}: stop it, or name another lake"
            ) from None
        watcher = _Watcher(recorder, poller, on_landed)
        try:
            with suppress(KeyboardInterrupt):
                watcher.run(duration_s)
        finally:
            recorder.logs.close()
            watcher.land()
        return watcher.progress()


class _Watcher:
    def __init__(self, recorder: Recorder, poller: Poller, on_landed: Callable[[Watched], None]) -> None:
        self._recorder, self._poller, self._on_landed = recorder, poller, on_landed
        self._capture, self._clock = recorder.capture, recorder.capture.clock
        self._quota = self._capture.reader.transport.api.quota
        self._began_at = now = self._clock.now()
        self._tally = BootTally(now)
        self._done_at = {"endpoints": now, "land": now}
        self._steps: Iterator[None] | None = None
        self._health: dict[str, Json | None] = {}
        # Endpoints whose workers should be listed, longest waiting first.
        self._wanted: list[str] = []
        self._saved = (now, self._quota.n_calls, SAVED_S)

    def run(self, duration_s: float | None) -> None:
        end = None if duration_s is None else self._began_at + timedelta(seconds=duration_s)
        while True:
            tick_end = self._clock.now() + TICK
            self._tick(tick_end)
            if end and self._clock.now() >= end:
                break
            if self._is_due("land", LAND_EVERY):
                self.land()
                self._on_landed(self.progress())
            self._clock.sleep((min(tick_end, end or tick_end) - self._clock.now()).total_seconds())
        self._recorder.logs.finish()

    def land(self) -> None:
        self._tally.add(self._recorder.logs.new_lines())
        self._tally.settle(self._clock.now())
        self._recorder.land()

    def progress(self) -> Watched:
        outcomes = self._tally.outcomes()
        return Watched(self._capture.totals, len(outcomes), sum(outcomes))

    def _tick(self, tick_end: datetime) -> None:
        if self._is_due("endpoints", LIST_ENDPOINTS_EVERY):
            self._poller.list_endpoints()
            self._recorder.forget_all_but(self._poller.endpoint_ids)
        for endpoint_id in self._poller.endpoint_ids:
            if self._may_have_moved(endpoint_id) and endpoint_id not in self._wanted:
                self._wanted.append(endpoint_id)
        self._list_workers()
        self._recorder.logs.collect()
        if self._steps is None and self._is_due("poll", POLL_EVERY):
            self._steps = self._poller.steps()
        self._take_steps(tick_end)

    def _may_have_moved(self, endpoint_id: str) -> bool:
        capture, before = self._capture, self._health.get(endpoint_id)
        if (
            before is None
            and endpoint_id in self._health
            and not self._is_due(f"retry/{endpoint_id}", RETRY_HEALTH_EVERY)
        ):
            health = None
        else:
            health = capture.attempt("health", endpoint_id, partial(capture.reader.health, endpoint_id))
        self._health[endpoint_id] = health
        if health and self._is_due(f"health/{endpoint_id}", POLL_EVERY if health == before else LAND_EVERY):
            capture.keep("health", endpoint_id, health)
        since_listed = self._clock.now() - self._done_at.get(f"workers/{endpoint_id}", BEGINNING)
        if health and (before is None or health.get("workers") != before.get("workers")):
            return True
        is_busy = (
            health is None or health != before or _has_work(health) or self._has_live_workers(endpoint_id)
        )
        return since_listed >= (RELIST_BUSY_EVERY if is_busy else POLL_EVERY)

    def _has_live_workers(self, endpoint_id: str) -> bool:
        listing = self._recorder.listings.get(endpoint_id)
        return listing is not None and any(map(may_have_container, listing.workers))

    def _list_workers(self) -> None:
        while self._wanted and self._saved_s() > 0:
            endpoint_id = self._wanted.pop(0)
            if endpoint_id in self._poller.endpoint_ids:
                self._done_at[f"workers/{endpoint_id}"] = self._clock.now()
                self._recorder.attach(endpoint_id)

    def _take_steps(self, tick_end: datetime) -> None:
        while self._steps and self._saved_s() > RESERVED_S and self._clock.now() < tick_end:
            try:
                next(self._steps)
            except StopIteration:
                self._steps = None

    def _saved_s(self) -> float:
        """The calls that we may make now, in seconds' worth of our share of the quota."""
        then, n_calls, saved_s = self._saved
        now = self._clock.now()
        spent_s = (self._quota.n_calls - n_calls) / (QUOTA_SHARE * self._quota.calls_per_s)
        saved_s = min(SAVED_S, saved_s + (now - then).total_seconds() - spent_s)
        self._saved = (now, self._quota.n_calls, saved_s)
        return saved_s

    def _is_due(self, chore: str, every: timedelta) -> bool:
        """Whether to do the chore now. A yes starts its next wait."""
        now = self._clock.now()
        if is_due := abs(now - self._done_at.get(chore, BEGINNING)) >= every:
            self._done_at[chore] = now
        return is_due


def _has_work(health: Json) -> bool:
    jobs = health.get("jobs") or {}
    return bool(jobs.get("inQueue") or jobs.get("inProgress"))
