"""Detects that the run was suspended during a probe, as when a laptop sleeps."""

from bronze.runpod.server_clock import ServerClock

# Between two polls. Retries through a short outage take less.
LONGEST_GAP_S = 120.0
# Against a fast simulation, a busy machine's pause would pass for a long one.
SHORTEST_REAL_GAP_S = 10.0


class AbsentError(Exception):
    """Nobody watched the probe for a while, so our own timings of it are void."""


class Presence:
    def __init__(self, clock: ServerClock) -> None:
        self._clock = clock
        self._reset()

    def _reset(self) -> None:
        # The speed as it was before any gap, which would itself pass for speed.
        self._longest_s = max(LONGEST_GAP_S, SHORTEST_REAL_GAP_S * self._clock.speed)
        self._seen_at = self._clock.now()

    @property
    def is_unbroken(self) -> bool:
        return self._gap_s() <= self._longest_s

    def confirm(self, expected_s: float = 0) -> None:
        """`expected_s` is how long the call just made may rightly have taken. Raises `AbsentError`."""
        if (gap_s := self._gap_s()) > max(self._longest_s, expected_s):
            raise AbsentError(f"the run was asleep or cut off for {gap_s / 60:.0f} minutes")
        self._reset()

    def _gap_s(self) -> float:
        return (self._clock.now() - self._seen_at).total_seconds()
