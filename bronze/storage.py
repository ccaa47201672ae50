"""The one interface through which a lake is read and written, and its local form."""

import os
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from bronze.errors import ColdstartError

STAGING = "staging"
# A scratch file untouched for this long was left by a writer that died.
ABANDONED_AFTER_S = 24 * 3600
SYNC_THREADS = 8


class LockHeldError(ColdstartError):
    """Another process holds the lock."""


class Storage(Protocol):
    """Keys are relative paths with forward slashes. A write is seen whole or not at all."""

    location: str

    def get(self, key: str) -> bytes | None:
        """The bytes under the key, or None."""

    def get_many(self, keys: Sequence[str]) -> Sequence[bytes | None]: ...

    def open(self, key: str) -> BinaryIO:
        """A stream of the content. Raises FileNotFoundError."""

    def exists(self, key: str) -> bool: ...

    def list(self, folder: str) -> list[str]:
        """The sorted names directly inside a folder."""

    def walk(self, folder: str) -> Iterator[str]:
        """Every key beneath a folder, at any depth."""

    def stamps(self, folder: str) -> dict[str, str]:
        """For every key beneath a folder, a text that changes when it is written. No content is read."""

    def put(self, key: str, content: bytes | Path) -> None:
        """Write or replace. A path comes from `staged`."""

    def put_many(self, contents: Mapping[str, bytes]) -> None:
        """As `put` for each, and cheaper. If it fails, any of them may have been written."""

    def put_if_absent(self, key: str, content: bytes | Path) -> bool:
        """Write unless the key exists. Of several racing writers, exactly one gets True."""

    def delete(self, keys: Iterable[str]) -> None: ...

    def local_paths(self, keys: Iterable[str]) -> Sequence[Path]:
        """Files on this machine with the content of keys that are never rewritten."""

    def evict(self, keys: Iterable[str]) -> None:
        """Drop any cached copies, so that `local_paths` fetches them again."""

    def local_folder(self, name: str) -> Path:
        """Where this machine keeps what belongs with the lake and cannot be stored in it."""

    def staged(self) -> AbstractContextManager[Path]:
        """A scratch file for content too large to hold in memory."""

    def lock(self, name: str, wait_s: float) -> AbstractContextManager[None]:
        """Exclude other holders of the name. The holder's death releases it."""


def inside_the_lake(key: str) -> str:
    if key.startswith("/") or "\\" in key or ".." in key.split("/"):
        raise ValueError(f"{key!r} points outside the lake")
    return key


class LocalStorage:
    def __init__(self, root: Path, *, is_durable: bool = True) -> None:
        """Files that are not durable are written sooner, and may not survive a power cut."""
        self.is_durable = is_durable
        self.root = root.expanduser().absolute()
        self.location = str(self.root)
        self._staging = self.root / STAGING
        self._has_swept = False

    def get(self, key: str) -> bytes | None:
        try:
            return self.local_path(key).read_bytes()
        except FileNotFoundError:
            return None

    def get_many(self, keys: Sequence[str]) -> Sequence[bytes | None]:
        return [self.get(key) for key in keys]

    def open(self, key: str) -> BinaryIO:
        return open(self._place(key), "rb")  # noqa: PTH123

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

    def stamps(self, folder: str) -> dict[str, str]:
        found = {}
        for key in self.walk(folder):
            with suppress(FileNotFoundError):
                # Not through pathlib, which takes five times as long as the call itself.
                status = os.stat(f"{self.location}/{key}")  # noqa: PTH116
                found[key] = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
        return found

    def put(self, key: str, content: bytes | Path) -> None:
        with self._flushed(key, content) as (source, target):
            source.replace(target)

    def put_many(self, contents: Mapping[str, bytes]) -> None:
        """Each step is done for all before the next, so that the file system's journal is written less."""
        targets = list(map(self._place, contents))
        folders = {target.rpartition("/")[0] for target in targets}
        sources = [f"{self._staging}/{uuid.uuid4().hex}" for _ in targets]
        self._prepare_staging()
        try:
            for source, content in zip(sources, contents.values(), strict=True):
                with open(source, "wb") as file:  # noqa: PTH123
                    file.write(content)
            _side_by_side(self._sync_file, sources)
            for folder in folders:
                _make_folder(folder)
            while sources:
                os.replace(sources[-1], targets.pop())  # noqa: PTH105
                sources.pop()
        finally:
            for source in sources:
                Path(source).unlink(missing_ok=True)
        _side_by_side(self._sync_folder, list(folders))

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
        return self.root / inside_the_lake(key)

    def _place(self, key: str) -> str:
        """For work on thousands of files, where pathlib takes longer than the system's calls."""
        return f"{self.location}/{inside_the_lake(key)}"

    def local_paths(self, keys: Iterable[str]) -> Sequence[Path]:
        return [self.local_path(key) for key in keys]

    def evict(self, keys: Iterable[str]) -> None:
        """A folder has no cache."""

    def local_folder(self, name: str) -> Path:
        return self.local_path(name)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        path = self._staging / uuid.uuid4().hex
        self._prepare_staging()
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def _prepare_staging(self) -> None:
        _make_folder(self._staging)
        if not self._has_swept:
            self._has_swept = True
            remove_older_files(self._staging, ABANDONED_AFTER_S)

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
        _make_folder(folder := target.parent)
        with self.staged() as source:
            if isinstance(content, bytes):
                source.write_bytes(content)
            else:
                content.replace(source)
            self._sync_file(source)
            yield source, target
        self._sync_folder(folder)

    def _sync_file(self, path: Path | str) -> None:
        if self.is_durable:
            # Windows syncs only what is open for writing.
            _sync(path, os.O_RDWR)

    def _sync_folder(self, folder: Path | str) -> None:
        if self.is_durable:
            sync_folder(folder)


def _side_by_side(sync: Callable[[str], None], paths: Sequence[str]) -> None:
    """Syncs that wait at the same time share the disk's flushes."""
    with ThreadPoolExecutor(SYNC_THREADS) as threads:
        shares = (map(sync, paths[n::SYNC_THREADS]) for n in range(min(SYNC_THREADS, len(paths))))
        list(threads.map(list, shares))


def _make_folder(folder: Path | str) -> None:
    # Asking is several times cheaper than failing to make it.
    if not os.path.isdir(folder):  # noqa: PTH112
        Path(folder).mkdir(parents=True, exist_ok=True)


def remove_older_files(folder: Path, age_s: float) -> None:
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file() and time.time() - path.stat().st_mtime > age_s:
                path.unlink()


def sync_folder(folder: Path | str) -> None:
    """Makes a new file's name durable. Windows cannot open a folder."""
    if sys.platform != "win32":
        _sync(folder, os.O_RDONLY)


def _sync(path: Path | str, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
