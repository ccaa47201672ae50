"""Seconds on a clock that is never set, and that can keep pace with a simulation."""

import asyncio
import time


class Stopwatch:
    def __init__(self, speed: float = 1) -> None:
        self._speed = speed
        self._start = time.perf_counter()

    def read(self) -> float:
        return (time.perf_counter() - self._start) * self._speed

    def real(self, seconds: float) -> float:
        return seconds / self._speed

    async def sleep_until(self, reading_s: float) -> None:
        """If that is past, do not give way: one request a turn of a busy loop would throttle the load."""
        if (wait_s := reading_s - self.read()) > 0:
            await asyncio.sleep(self.real(wait_s))
