"""Time as a dependency, so that the same code runs against Runpod and against a fast simulation."""

import time
from datetime import UTC, datetime
from typing import Protocol


class Clock(Protocol):
    def now(self) -> datetime:
        """The current instant, in UTC."""

    def sleep(self, seconds: float) -> None:
        """Return once `now` has moved on by `seconds`."""


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))
