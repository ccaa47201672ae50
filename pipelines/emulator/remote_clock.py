"""The emulator's clock, from another process."""

from datetime import datetime

import requests


class RemoteClock:
    def __init__(self, clock_url: str) -> None:
        self._url = clock_url
        self._session = requests.Session()
        self._session.trust_env = False

    def now(self) -> datetime:
        reply = self._session.get(self._url, timeout=60)
        reply.raise_for_status()
        return datetime.fromisoformat(reply.json()["now"])

    def sleep(self, seconds: float) -> None:
        self._session.post(
            self._url, json={"seconds": max(seconds, 0)}, timeout=(60, None)
        ).raise_for_status()
