"""Rate limits, in fixed windows of simulated time."""

import math
from dataclasses import dataclass

from pipelines.emulator.problem import Problem


@dataclass
class Window:
    name: str
    limit: int
    length_s: int
    _ends_at: float = 0
    _used: int = 0

    def remaining(self, now: float) -> int:
        if now >= self._ends_at:
            self._ends_at, self._used = (now // self.length_s + 1) * self.length_s, 0
        return self.limit - self._used

    def resets_in_s(self, now: float) -> int:
        return math.ceil(self._ends_at - now)

    def use(self) -> None:
        self._used += 1


def spend(windows: list[Window], now: float) -> None:
    for window in reversed(windows):
        if window.remaining(now) <= 0:
            detail = f"rate limit exceeded for the {window.name} window"
            raise Problem(429, detail, retry_after_s=window.resets_in_s(now))
    for window in windows:
        window.use()


def quota_headers(windows: list[Window], now: float) -> dict[str, str]:
    return {
        "RateLimit": ", ".join(f'"{w.name}";r={w.remaining(now)};t={w.resets_in_s(now)}' for w in windows),
        "RateLimit-Policy": ", ".join(f'"{w.name}";q={w.limit};w={w.length_s}' for w in windows),
    }
