"""A lock on S3: an object that its holder keeps rewriting, and that anyone may take once it goes stale."""

import threading
import time
import uuid
from contextlib import suppress

from bronze.s3.bucket import Bucket, StoreError
from bronze.storage import LockHeldError

STALE_AFTER_S = 60.0
RETRY_EVERY_S = 1.0
FREE = b"free"


class Lease:
    def __init__(self, bucket: Bucket, name: str) -> None:
        self._bucket, self._name, self._key = bucket, name, f"locks/{name}.lock"
        self._etag: str | None = None
        self._renewed_at = 0.0
        self._mutex, self._is_released = threading.Lock(), threading.Event()

    def acquire(self, wait_s: float) -> None:
        deadline = time.monotonic() + wait_s
        while True:
            held = self._bucket.read(self._key)
            is_free = held is None or held.content == FREE or held.age_s > STALE_AFTER_S
            if is_free and self._rewrite(held.etag if held else None):
                break
            if time.monotonic() >= deadline:
                raise LockHeldError(
                    f"another process holds the lock '{self._name}' of {self._bucket.url}; "
                    f"if it has died, the lock lapses within {STALE_AFTER_S:.0f} s"
                )
            time.sleep(RETRY_EVERY_S)
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def confirm(self) -> None:
        """Call before a write. A holder that slept or was cut off may have been succeeded."""
        with self._mutex:
            if self._etag and time.time() - self._renewed_at > STALE_AFTER_S / 2:
                self._rewrite(self._etag)
            if not self._etag:
                raise StoreError(
                    f"the lock '{self._name}' of {self._bucket.url} lapsed, and another process took it"
                )

    def release(self) -> None:
        self._is_released.set()
        # If the store cannot be reached, the lock lapses by itself.
        with self._mutex, suppress(StoreError):
            if self._etag:
                self._bucket.swap(self._key, FREE, self._etag)

    def _keep_renewing(self) -> None:
        while not self._is_released.wait(STALE_AFTER_S / 6):
            with self._mutex, suppress(StoreError):
                if self._etag and not self._is_released.is_set():
                    self._rewrite(self._etag)

    def _rewrite(self, etag: str | None) -> bool:
        # The wall clock, because the monotonic one stands still while a laptop sleeps.
        sent_at = time.time()
        self._etag = self._bucket.swap(self._key, uuid.uuid4().hex.encode(), etag)
        self._renewed_at = sent_at
        return self._etag is not None
