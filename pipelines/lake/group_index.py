"""An index of which files hold which groups, such as workers, so that the other files stay unopened."""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bronze.storage import Storage
from pipelines.lake.checksums import Checker
from pipelines.lake.manifest import Files, GroupHashes, Manifest
from pipelines.lake.parquet import scan

_HASH = np.dtype("<u4")


def _hashes(groups: pl.Series) -> NDArray[np.uint32]:
    """Two groups may share one, which only has a file opened in vain."""
    names = groups.cast(pl.String).fill_null("").to_list()
    return np.unique(np.array([zlib.crc32(name.encode()) for name in names], _HASH))


def _has_any(in_order: bytes, wanted: NDArray[np.uint32]) -> bool:
    held = np.frombuffer(in_order, _HASH)
    return bool((held.take(held.searchsorted(wanted), mode="clip") == wanted).any())


@dataclass
class GroupIndex:
    storage: Storage
    previous: Manifest | None
    checker: Checker | None
    _known: GroupHashes = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.previous:
            self._known = {column: dict(known) for column, known in self.previous.group_hashes.items()}

    def holding(self, files: Files, column: str, groups: pl.Series) -> Files:
        """The files that may have a row of one of the groups. A file is opened for this only once."""
        known, keys = self._known.setdefault(column, {}), [key for key, n_rows in files.items() if n_rows]
        if new := [key for key in keys if key not in known]:
            if self.checker:
                self.checker.require(new)
            found = pl.collect_all(scan(self.storage, [key]).select(pl.col(column).unique()) for key in new)
            for key, own in zip(new, found, strict=True):
                known[key] = base64.b64encode(_hashes(own.to_series()).tobytes()).decode()
        wanted = _hashes(groups)
        return {key: files[key] for key in keys if _has_any(base64.b64decode(known[key]), wanted)}

    def to_keep(self, tables: Mapping[str, Files]) -> GroupHashes:
        current = {key for files in tables.values() for key in files}
        return {
            column: {key: known[key] for key in sorted(known.keys() & current)}
            for column, known in sorted(self._known.items())
        }
