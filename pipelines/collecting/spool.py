"""The spool: a write-ahead log that keeps acknowledged results on disk until they are landed in a batch."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import filelock

from bronze.lake import Lake
from bronze.observation import Kind
from bronze.storage import LockHeldError, sync_folder

ORIGIN = "collect"
_SIMULATED = ".simulated"


class Spool:
    """One thread may append while another lands."""

    def __init__(self, lake: Lake, folder: Path) -> None:
        self.lake = lake
        self.folder = folder
        self.n_open_bytes = 0
        self._open: Path | None = None
        self._appending = threading.Lock()
        # A run that was killed, or a landing that failed, may have committed a file and not removed it.
        self._may_have_landed = set(self._files())

    def is_empty(self) -> bool:
        return not self._files()

    def is_simulated(self) -> bool | None:
        """What the lake holds, or will once the spool has landed. None while both are empty."""
        if (held := self.lake.ledger.is_simulated()) is not None:
            return held
        return next((_SIMULATED in path.suffixes for path in self._files()), None)

    def append(self, lines: bytes, *, is_simulated: bool) -> None:
        """Returns once the lines are synced to the disk."""
        with self._appending:
            # After a failure the file may end in half a line, so it is not written to again.
            path, self._open = self._open, None
            if is_new := path is None:
                self.n_open_bytes = 0
            path = path or self.folder / f"{time.time_ns()}{_SIMULATED * is_simulated}.jsonl"
            with path.open("ab") as file:
                file.write(lines)
                file.flush()
                os.fsync(file.fileno())
            if is_new:
                sync_folder(self.folder)
            self._open = path
            self.n_open_bytes += len(lines)

    def land(self) -> Iterator[bytes]:
        """Lands each file as one object and one ledger entry, and yields its lines."""
        with self._appending:
            self._open, self.n_open_bytes = None, 0
            paths = self._files()
        for path in paths:
            content = path.read_bytes()
            # A last line that was cut short was never acknowledged.
            content = content[: content.rfind(b"\n") + 1]
            is_new = bool(content) and self._commit(path, content)
            path.unlink()
            self._may_have_landed.discard(path)
            if is_new:
                yield content

    def _commit(self, path: Path, content: bytes) -> bool:
        is_simulated = _SIMULATED in path.suffixes
        self.lake.ledger.refuse_mixing(is_simulated)
        batch = self.lake.store(Kind.REQUESTS, content, origin=ORIGIN, observed_at=datetime.now(UTC))
        if path in self._may_have_landed and any(
            (seen.origin, seen.sha256) == (ORIGIN, batch.sha256)
            for entry in self.lake.ledger.entries()
            for seen in entry.observations
        ):
            return False
        self._may_have_landed.add(path)
        self.lake.commit([batch], is_simulated=is_simulated)
        return True

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"))


@contextmanager
def open_spool(lake: Lake) -> Iterator[Spool]:
    """The lock is this machine's own, so several machines may collect into one lake on S3."""
    folder = lake.storage.local_folder("spool")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / "collector.lock").acquire(timeout=0)
    except filelock.Timeout:
        raise LockHeldError(
            f"another collector is running on {lake.storage.location}: one serves any number of endpoints"
        ) from None
    with held:
        yield Spool(lake, folder)
