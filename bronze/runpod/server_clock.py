"""The server's time, so that what we observe lines up with its logs, metrics and bills."""

import threading
from datetime import datetime, timedelta

from bronze.clock import Clock

# `Date` is cut to whole seconds, and servers refresh it about once a second.
DATE_LAG = timedelta(seconds=2)


class ServerClock:
    """The local clock, moved no further than the `Date` headers prove that it must be."""

    def __init__(self, local: Clock) -> None:
        self._local = local
        self._lock = threading.Lock()
        # A local instant and the server's time at that instant.
        self._anchor = (start := local.now(), start)
        self._first_reply: tuple[datetime, datetime] | None = None
        # Server seconds per local second. Only a simulation runs above 1.
        self.speed = 1.0

    def now(self) -> datetime:
        return self._server_time(self._local.now())

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            self._local.sleep(seconds / self.speed)

    def local_now(self) -> datetime:
        return self._local.now()

    def follow(self, date: datetime, sent_at: datetime, *, is_simulated: bool) -> None:
        """Take in the `Date` of a reply that has just come, to a call sent at a local instant."""
        with self._lock:
            local = self._local.now()
            latest = date + DATE_LAG + max(local - sent_at, timedelta()) * self.speed
            self._anchor = (local, min(max(self._server_time(local), date), latest))
            first_date, first_sent_at = self._first_reply = self._first_reply or (date, sent_at)
            if is_simulated and local > first_sent_at:
                # A lower bound, so that `now` does not run ahead of the server.
                self.speed = max(1.0, (date - first_date - DATE_LAG) / (local - first_sent_at))

    def _server_time(self, local: datetime) -> datetime:
        anchor_local, anchor_server = self._anchor
        return anchor_server + (local - anchor_local) * self.speed
