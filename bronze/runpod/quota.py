"""Pacing to a host's rate limits: our own count, corrected by `RateLimit` and `Retry-After` headers."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime

from bronze.clock import Clock
from bronze.runpod.errors import RateLimitedError

# The headers are optional. These are the management API's limits as its users have seen them.
MANAGEMENT_POLICY = '"minute";q=180;w=60, "hour";q=7200;w=3600, "day";q=86400;w=86400'
LONGEST_WAIT_S = 120.0
DEFAULT_RETRY_AFTER_S = 5.0
# Resets are announced in whole seconds.
ROUNDING = timedelta(seconds=1)


@dataclass
class _Window:
    limit: int
    length: timedelta
    remaining: int = 0
    resets_at: datetime | None = None
    is_confirmed: bool = False


@dataclass(frozen=True)
class Allowance:
    n_remaining: int
    limit: int | None


class Quota:
    def __init__(self, clock: Clock, policy: str = "") -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._windows: dict[str, _Window] = {}
        self._held_until: datetime | None = None
        self.n_calls = 0
        # By window, as the latest headers had it.
        self.stated: dict[str, Allowance] = {}
        self._adopt(policy)

    @property
    def calls_per_s(self) -> float:
        """The rate that can be kept up for ever."""
        with self._lock:
            rates = [window.limit / window.length.total_seconds() for window in self._windows.values()]
        return min(rates, default=float("inf"))

    def take(self) -> None:
        """Wait until one more call is allowed, and count it."""
        while (wait_s := self._try_to_take()) > 0:
            if wait_s > LONGEST_WAIT_S:
                raise RateLimitedError(
                    f"the account's API quota is spent for the next {wait_s:.0f} s: try again then", wait_s
                )
            self._clock.sleep(max(wait_s, 0.01))

    def observe(self, status: int, headers: Mapping[str, str]) -> None:
        now = self._clock.now()
        with self._lock:
            self._adopt(policy := headers.get("RateLimit-Policy", ""))
            for name, fields in _items(headers.get("RateLimit", "")).items():
                if {"r", "t"} <= fields.keys():
                    self.stated[name] = Allowance(fields["r"], _items(policy).get(name, {}).get("q"))
                    self._correct(name, fields["r"], now, timedelta(seconds=fields["t"]) + ROUNDING)
            if status == 429 or (status >= 500 and "Retry-After" in headers):
                until = now + timedelta(seconds=_retry_after_s(headers.get("Retry-After", ""), now))
                self._held_until = max(until, self._held_until or until)

    def _try_to_take(self) -> float:
        now = self._clock.now()
        with self._lock:
            free_at = [now, self._held_until or now]
            for window in self._windows.values():
                if window.resets_at is None or window.resets_at <= now:
                    window.remaining, window.resets_at = window.limit, now + window.length + ROUNDING
                    window.is_confirmed = False
                if window.remaining <= 0:
                    free_at.append(window.resets_at)
            if max(free_at) == now:
                self.n_calls += 1
                for window in self._windows.values():
                    window.remaining -= 1
            return (max(free_at) - now).total_seconds()

    def _adopt(self, policy: str) -> None:
        stated = {
            name: _Window(fields["q"], timedelta(seconds=fields["w"]))
            for name, fields in _items(policy).items()
            if fields.get("q") and fields.get("w")
        }
        for name, window in stated.items():
            known = self._windows.get(name)
            if known and (known.limit, known.length) == (window.limit, window.length):
                stated[name] = known
        self._windows = stated or self._windows

    def _correct(self, name: str, remaining: int, now: datetime, reset: timedelta) -> None:
        window = self._windows.setdefault(name, _Window(remaining + 1, reset))
        if window.is_confirmed and window.resets_at and abs(now + reset - window.resets_at) <= 2 * ROUNDING:
            # Replies overtake each other, and calls in flight are not yet in the server's count.
            remaining = min(remaining, window.remaining)
        window.remaining, window.resets_at, window.is_confirmed = remaining, now + reset, True


def _items(header: str) -> dict[str, dict[str, int]]:
    """`"minute";r=0;t=12, "hour";…` as numbers by window."""
    return {
        item.partition(";")[0].strip(' "'): {
            name: int(number) for name, number in re.findall(r";\s*(\w+)=(\d{1,9})", item)
        }
        for item in header.split(",")
    }


def _retry_after_s(header: str, now: datetime) -> float:
    if re.fullmatch(r"\d{1,9}(\.\d+)?", header.strip()):
        return float(header)
    try:
        return (parsedate_to_datetime(header) - now).total_seconds()
    except (TypeError, ValueError):
        return DEFAULT_RETRY_AFTER_S
