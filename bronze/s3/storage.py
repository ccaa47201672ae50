"""The storage interface on S3. Parquet files are read through a cache on this machine."""

import hashlib
import io
import os
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO

from bronze.s3.bucket import N_CONNECTIONS, Bucket, StoreError
from bronze.s3.lease import Lease
from bronze.storage import LocalStorage, remove_older_files

CACHED_FOR_S = 7 * 24 * 3600
PROBE_KEY = "locks/conditional-writes"
WRONG_ETAG = f'"{"0" * 32}"'


class S3Storage:
    def __init__(self, url: str) -> None:
        self._bucket = Bucket(url)
        self.location = self._bucket.url
        self._name = hashlib.sha256(f"{self._bucket.endpoint} {self.location}".encode()).hexdigest()[:16]
        self._leases: list[Lease] = []
        self._is_probed = threading.Event()

    def get(self, key: str) -> bytes | None:
        version = self._bucket.read(key)
        return version.content if version else None

    def get_many(self, keys: Sequence[str]) -> Sequence[bytes | None]:
        with ThreadPoolExecutor(N_CONNECTIONS) as threads:
            return list(threads.map(self.get, keys))

    def open(self, key: str) -> BinaryIO:
        if (reply := self._bucket.fetch(key)) is None:
            raise FileNotFoundError(f"{self.location}/{key} does not exist")
        return io.BufferedReader(_Download(self._bucket, reply["Body"]))

    def exists(self, key: str) -> bool:
        return self._bucket.exists(key)

    def list(self, folder: str) -> list[str]:
        return sorted(set(self._bucket.keys_under(folder, is_recursive=False)))

    def walk(self, folder: str) -> Iterator[str]:
        return (f"{folder}/{key}" for key in self._bucket.keys_under(folder, is_recursive=True))

    def stamps(self, folder: str) -> dict[str, str]:
        listed = self._bucket.listing(folder, is_recursive=True)
        return {f"{folder}/{key}": stamp for key, stamp in listed}

    def put(self, key: str, content: bytes | Path) -> None:
        self._confirm_locks()
        self._bucket.write(key, content)
        if isinstance(content, Path) and key.endswith(".parquet"):
            self._cache.put(key, content)

    def put_many(self, contents: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(N_CONNECTIONS) as threads:
            list(threads.map(self.put, contents, contents.values()))

    def put_if_absent(self, key: str, content: bytes | Path) -> bool:
        self._require_conditional_writes()
        self._confirm_locks()
        body = content if isinstance(content, bytes) else content.read_bytes()
        return self._bucket.swap(key, body, None) is not None

    def delete(self, keys: Iterable[str]) -> None:
        doomed = tuple(keys)
        self._confirm_locks()
        self._bucket.delete(doomed)
        self.evict(doomed)

    def local_paths(self, keys: Iterable[str]) -> Sequence[Path]:
        if len(wanted := list(keys)) == 1:
            return (self._cached(wanted[0]),)
        with ThreadPoolExecutor(N_CONNECTIONS) as threads:
            return tuple(threads.map(self._cached, wanted))

    def evict(self, keys: Iterable[str]) -> None:
        self._cache.delete(keys)

    def local_folder(self, name: str) -> Path:
        return _user_folder("XDG_STATE_HOME", ".local/state") / self._name / name

    def staged(self) -> AbstractContextManager[Path]:
        return self._cache.staged()

    @contextmanager
    def lock(self, name: str, wait_s: float) -> Iterator[None]:
        self._require_conditional_writes()
        lease = Lease(self._bucket, name)
        lease.acquire(wait_s)
        self._leases.append(lease)
        try:
            yield
        finally:
            self._leases.remove(lease)
            lease.release()

    @cached_property
    def _cache(self) -> LocalStorage:
        cache = LocalStorage(_user_folder("XDG_CACHE_HOME", ".cache") / self._name)
        remove_older_files(cache.root, CACHED_FOR_S)
        return cache

    def _cached(self, key: str) -> Path:
        path = self._cache.local_path(key)
        try:
            os.utime(path)
        except FileNotFoundError:
            with self.open(key) as download, self._cache.staged() as scratch:
                with scratch.open("wb") as file:
                    shutil.copyfileobj(download, file)
                self._cache.put(key, scratch)
        return path

    def _confirm_locks(self) -> None:
        for lease in tuple(self._leases):
            lease.confirm()

    def _require_conditional_writes(self) -> None:
        """A store that ignores a condition would let one writer take another's entry or lock, silently."""
        if not self._is_probed.is_set():
            write = partial(self._bucket.swap, PROBE_KEY)
            if (write(b"first", None) and write(b"second", None)) or write(b"third", WRONG_ETAG):
                raise StoreError(
                    f"the store of {self.location} ignores conditional writes, so it cannot hold a lake"
                )
            self._is_probed.set()


class _Download(io.RawIOBase):
    def __init__(self, bucket: Bucket, body: Any) -> None:
        self._bucket, self._body = bucket, body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._bucket.errors():
            block = self._body.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)

    def close(self) -> None:
        self._body.close()
        super().close()


def _user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "coldstart"
