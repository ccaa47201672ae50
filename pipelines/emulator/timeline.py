"""Simulated time: a queue of future events, and the clock that runs them. Instants are Unix seconds."""

import heapq
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

Action = Callable[[], object]


def as_datetime(instant: float) -> datetime:
    return datetime.fromtimestamp(instant, UTC)


def rfc3339(instant: float, timespec: str = "seconds") -> str:
    return as_datetime(instant).isoformat(timespec=timespec).replace("+00:00", "Z")


class Timeline:
    def __init__(self, start: float) -> None:
        self.now = start
        self._events: list[tuple[float, int, Action]] = []
        self._order = itertools.count()

    @property
    def next_event_at(self) -> float:
        return self._events[0][0] if self._events else math.inf

    def at(self, instant: float, action: Action) -> None:
        heapq.heappush(self._events, (max(instant, self.now), next(self._order), action))

    def after(self, seconds: float, action: Action) -> None:
        self.at(self.now + seconds, action)

    def run_until(self, instant: float, is_done: Callable[[], bool] = lambda: False) -> None:
        while not is_done():
            if self.next_event_at > instant:
                self.now = max(self.now, instant)
                return
            self.now, _, action = heapq.heappop(self._events)
            action()


class SimulatedClock:
    """Stepped when `speed` is None: `sleep` then moves time at once. Otherwise a multiple of real time."""

    def __init__(self, timeline: Timeline, speed: float | None) -> None:
        self.timeline = timeline
        self.after_step: Action = lambda: None
        self.speed: float | None = None
        self._lock = threading.RLock()
        self.set_speed(speed)

    def set_speed(self, speed: float | None) -> None:
        if speed is not None and not 0 < speed < math.inf:
            raise ValueError(f"speed must be a positive number, or None for a stepped clock, not {speed}")
        with self.held() as now:
            self.speed = speed
            self._origin = now, time.monotonic()

    @contextmanager
    def held(self) -> Iterator[float]:
        """The present instant, with the simulation up to date and kept from other threads."""
        with self._lock:
            if self.speed is not None:
                simulated, real = self._origin
                self.timeline.run_until(simulated + (time.monotonic() - real) * self.speed)
            yield self.timeline.now

    def now(self) -> datetime:
        with self.held() as now:
            return as_datetime(now)

    def sleep(self, seconds: float) -> None:
        seconds = max(seconds, 0)
        if speed := self.speed:
            time.sleep(seconds / speed)
            return
        with self.held() as now:
            self.timeline.run_until(now + seconds)
        self.after_step()
