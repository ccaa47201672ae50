"""Keeps a build's new files out of the tables' folders until it ends, so that a glob counts no row twice."""

from collections.abc import Iterable
from pathlib import Path

from bronze.storage import LocalStorage

UNPUBLISHED = "silver/.unpublished"


class Unpublished(LocalStorage):
    """A local lake as a build sees it: a key that is not in its place is kept in one folder apart."""

    def __init__(self, storage: LocalStorage) -> None:
        super().__init__(storage.root, is_durable=storage.is_durable)

    def local_path(self, key: str) -> Path:
        path = super().local_path(key)
        return path if path.exists() else self.root / UNPUBLISHED / _flat(key)

    def publish(self, keys: Iterable[str]) -> None:
        """Moves these files to their places, and deletes any others that a stopped build left."""
        waiting, folders = {path.name: path for path in self.root.glob(f"{UNPUBLISHED}/*")}, set()
        for key in keys:
            if path := waiting.pop(_flat(key), None):
                target = super().local_path(key)
                target.parent.mkdir(parents=True, exist_ok=True)
                folders.add(path.replace(target).parent)
        for folder in folders:
            super()._sync_folder(folder)
        for path in waiting.values():
            path.unlink()

    def _sync_folder(self, folder: Path | str) -> None:
        """A name need not survive a power cut until it is published."""


def _flat(key: str) -> str:
    return key.replace("/", ".") + ".new"
