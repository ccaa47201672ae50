"""The one interface through which a lake is read and written, and its local form."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from bronze.errors import ColdstartError

STAGING = "staging"


class LockHeldError(ColdstartError):
    """Another process holds the lock."""


class Storage(Protocol):
    """Keys are relative paths with forward slashes. A write is seen whole or not at all."""

    location: str

    def get(self, key: str) -> bytes | None:
        """The bytes under the key, or None."""

    def exists(self, key: str) -> bool: ...

    def list(self, folder: str) -> list[str]:
        """The sorted names directly inside a folder."""

    def walk(self, folder: str) -> Iterator[str]:
        """Every key beneath a folder, at any depth."""

    def put(self, key: str, content: bytes | Path) -> None:
        """Write or replace. A path comes from `staged`."""

    def put_if_absent(self, key: str, content: bytes | Path) -> bool:
        """Write unless the key exists. Of several racing writers, exactly one gets True."""

    def delete(self, keys: Iterable[str]) -> None: ...

    def local_path(self, key: str) -> Path:
        """A file on this machine with the content of a key that is never rewritten."""

    def staged(self) -> AbstractContextManager[Path]:
        """A scratch file for content too large to hold in memory."""

    def lock(self, name: str, wait_s: float) -> AbstractContextManager[None]:
        """Exclude other holders of the name. The holder's death releases it."""


class LocalStorage:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().absolute()
        self.location = str(self.root)

    def get(self, key: str) -> bytes | None:
        try:
            return self.local_path(key).read_bytes()
        except FileNotFoundError:
            return None

    def exists(self, key: str) -> bool:
        return self.local_path(key).exists()

    def list(self, folder: str) -> list[str]:
        try:
            return sorted(entry.name for entry in os.scandir(self.local_path(folder)))
        except FileNotFoundError:
            return []

    def walk(self, folder: str) -> Iterator[str]:
        for parent, _, names in os.walk(self.local_path(folder)):
            prefix = Path(parent).relative_to(self.root).as_posix()
            yield from (f"{prefix}/{name}" for name in names)

    def put(self, key: str, content: bytes | Path) -> None:
        with self._flushed(key, content) as (source, target):
            source.replace(target)

    def put_if_absent(self, key: str, content: bytes | Path) -> bool:
        with self._flushed(key, content) as (source, target):
            try:
                # A link fails where the target exists, which a rename would not.
                os.link(source, target)
            except FileExistsError:
                return False
        return True

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.local_path(key).unlink(missing_ok=True)

    def local_path(self, key: str) -> Path:
        if key.startswith("/") or "\\" in key or ".." in key.split("/"):
            raise ValueError(f"{key!r} points outside the lake")
        return self.root / key

    @contextmanager
    def staged(self) -> Iterator[Path]:
        path = self.root / STAGING / uuid.uuid4().hex
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    @contextmanager
    def lock(self, name: str, wait_s: float) -> Iterator[None]:
        import filelock

        path = self.local_path(f"locks/{name}.lock")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(path).acquire(timeout=wait_s)
        except filelock.Timeout:
            raise LockHeldError(f"another process holds the lock '{name}' of {self.location}") from None
        with held:
            yield

    @contextmanager
    def _flushed(self, key: str, content: bytes | Path) -> Iterator[tuple[Path, Path]]:
        """The content on disk under a scratch name, and where it belongs."""
        target = self.local_path(key)
        target.parent.mkdir(parents=True, exist_ok=True)
        with self.staged() as source:
            if isinstance(content, bytes):
                source.write_bytes(content)
            else:
                content.replace(source)
            _sync(source)
            yield source, target
        _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
