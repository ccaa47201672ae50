"""Following an account closely enough to catch container lines, which vanish with their container.

The management API sustains one call a second. So the watcher looks for movement in the job host's health
route, lists workers only where it sees some, and holds each starting worker's log streams open.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import chain

from bronze.lake import Lake
from bronze.runpod.boot_tally import BootTally
from bronze.runpod.capture import Totals
from bronze.runpod.cursors import BEGINNING
from bronze.runpod.log_stream import SYSTEM, LogWaits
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
# Workers are listed whenever health's counts of them move. Failing that, this often where health is unknown
# or shows jobs that no known container could serve, and this often where logs are being followed.
RELIST_UNSURE_EVERY = timedelta(seconds=30)
RELIST_ATTACHED_EVERY = timedelta(seconds=90)

# The rest of the quota is left to campaigns and to the user's own calls.
QUOTA_SHARE = 0.8
# Unspent calls are saved up to this many seconds' worth, for a burst of starts.
SAVED_S = 120.0
# Slow routes are read from the top of the savings, and a step at a time when there are none.
RESERVED_S = 60.0
STEP_AT_LEAST_EVERY = timedelta(minutes=1)
# When calls are short, an endpoint with no stream open goes ahead of others by this much.
HEAD_START = timedelta(seconds=20)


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
    on_progress: Callable[[Watched], None] = lambda _: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Watched:
    """Watch until the duration is over, `should_stop` or a `KeyboardInterrupt`, and land what is left."""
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
        watcher = _Watcher(recorder, poller, on_progress)
        try:
            with suppress(KeyboardInterrupt):
                watcher.run(duration_s, should_stop)
        finally:
            recorder.logs.close()
            watcher.land()
        return watcher.progress()


class _Watcher:
    def __init__(self, recorder: Recorder, poller: Poller, on_progress: Callable[[Watched], None]) -> None:
        self._recorder, self._poller, self._on_progress = recorder, poller, on_progress
        self._capture, self._clock = recorder.capture, recorder.capture.clock
        self._quota = self._capture.reader.transport.api.quota
        self._began_at = now = self._clock.now()
        self._tally = BootTally(now)
        self._done_at = {"endpoints": now}
        self._steps: Iterator[None] | None = None
        self._health: dict[str, Json | None] = {}
        # Endpoints whose workers should be listed, each with its place in the queue.
        self._wanted: dict[str, datetime] = {}
        self._saved = (now, self._quota.n_calls, SAVED_S)

    def run(self, duration_s: float | None, should_stop: Callable[[], bool]) -> None:
        end = None if duration_s is None else self._began_at + timedelta(seconds=duration_s)
        while True:
            tick_end = self._clock.now() + TICK
            self._tick(tick_end)
            if (end and self._clock.now() >= end) or should_stop():
                break
            if self._is_due("land", LAND_EVERY):
                self.land()
                self._on_progress(self.progress())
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
            if self._may_have_moved(endpoint_id):
                delay = HEAD_START if self._is_attached(endpoint_id) else timedelta()
                self._wanted.setdefault(endpoint_id, self._clock.now() + delay)
        self._list_workers()
        self._recorder.logs.collect()
        if self._is_due("bills", POLL_EVERY):
            self._poller.read_prices_and_bills()
        if self._steps is None and self._is_due("poll", POLL_EVERY):
            # Container lines come by the streams that are held open.
            self._steps = chain(self._poller.history_steps(), self._poller.log_steps([SYSTEM]))
        self._take_steps(tick_end)

    def _may_have_moved(self, endpoint_id: str) -> bool:
        before, health = self._health.get(endpoint_id), self._read_health(endpoint_id)
        if health is None:
            every = RELIST_UNSURE_EVERY
        elif before is None or health.get("workers") != before.get("workers"):
            return True
        elif self._is_attached(endpoint_id):
            every = RELIST_ATTACHED_EVERY
        elif health != before:
            return True
        else:
            every = RELIST_UNSURE_EVERY if _has_work(health) else POLL_EVERY
        return self._clock.now() - self._done_at.get(f"workers/{endpoint_id}", BEGINNING) >= every

    def _is_attached(self, endpoint_id: str) -> bool:
        listing = self._recorder.listings.get(endpoint_id)
        return listing is not None and any(map(may_have_container, listing.workers))

    def _read_health(self, endpoint_id: str) -> Json | None:
        capture, before = self._capture, self._health.get(endpoint_id)
        if before is None and not self._is_due(f"retry/{endpoint_id}", RETRY_HEALTH_EVERY):
            return None
        health = capture.attempt("health", endpoint_id, partial(capture.reader.health, endpoint_id))
        self._health[endpoint_id] = health
        if health and self._is_due(f"health/{endpoint_id}", POLL_EVERY if health == before else LAND_EVERY):
            capture.keep("health", endpoint_id, health)
        return health

    def _list_workers(self) -> None:
        while self._wanted and self._saved_s() > 0:
            endpoint_id = min(self._wanted, key=self._wanted.__getitem__)
            del self._wanted[endpoint_id]
            if endpoint_id in self._poller.endpoint_ids:
                self._done_at[f"workers/{endpoint_id}"] = self._clock.now()
                self._recorder.attach(endpoint_id)

    def _take_steps(self, tick_end: datetime) -> None:
        while self._steps and (
            (self._saved_s() > RESERVED_S and self._clock.now() < tick_end)
            or self._is_due("step", STEP_AT_LEAST_EVERY)
        ):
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
