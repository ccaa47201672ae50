"""Checksums of silver's and gold's files: each is compared with the manifest's before its rows are used."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from bronze.errors import ColdstartError
from bronze.storage import Storage
from pipelines.lake.manifest import Manifest
from pipelines.lake.parquet import content_digest


class DamagedFilesError(ColdstartError):
    def __init__(self, keys: list[str]) -> None:
        super().__init__(f"{keys[0]} is damaged: delete it, and run `coldstart build`")
        self.keys = keys


@dataclass
class Checker:
    storage: Storage
    expected: Mapping[str, str]
    _passed: set[str] = field(default_factory=set, init=False)

    @classmethod
    def at_start(cls, storage: Storage, last: Manifest | None, stored: Mapping[str, str]) -> Self:
        """For a build. Only files written to since the last one are read now, which keeps it quick."""
        checksums, stamps = (last.checksums, last.stamps) if last else ({}, {})
        checker = cls(storage, {key: value for key, value in checksums.items() if key in stored})
        touched = [key for key in checker.expected if stored[key] != stamps.get(key)]
        storage.evict(touched)
        checker.require(touched)
        return checker

    def require(self, keys: Iterable[str]) -> None:
        """A file with no expected checksum passes."""
        unchecked = sorted({key for key in keys if key in self.expected} - self._passed)
        if suspects := self._differing(unchecked):
            # The fault may be in this machine's cache alone.
            self.storage.evict(suspects)
            if damaged := self._differing(suspects):
                raise DamagedFilesError(damaged)
        self._passed.update(unchecked)

    def checksums_of(self, keys: Iterable[str]) -> dict[str, str]:
        return {key: self.expected.get(key) or content_digest(self.storage, key) for key in keys}

    def _differing(self, keys: list[str]) -> list[str]:
        self.storage.local_paths(keys)  # Downloads them side by side.
        return [key for key in keys if content_digest(self.storage, key) != self.expected[key]]


def stored_stamps(storage: Storage) -> dict[str, str]:
    stamps = storage.stamps("silver") | storage.stamps("gold")
    return {key: stamp for key, stamp in stamps.items() if key.endswith(".parquet")}


def remedy_for(manifest: Manifest, key: str, stored: Mapping[str, str]) -> str:
    # A disk that changes a file by itself leaves its stamp as it was.
    is_unnoticed = key in stored and stored[key] == manifest.stamps.get(key)
    return f"{'delete that file, and ' * is_unnoticed}run `coldstart build`, which makes it again"
