"""The files that some paths stand for."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bronze.files.opening import STANDARD_INPUT
from bronze.lake import FORMAT_KEY


@dataclass(frozen=True)
class Found:
    # Absolute, or "-".
    path: str
    n_bytes: int
    # False for a file that only lay in a named folder.
    is_named: bool


def files_under(paths: Sequence[str]) -> list[Found]:
    """In order, once each. A path that does not exist is listed too, so that it is reported in its place."""
    found: dict[str, Found] = {}
    for given in paths:
        if given == STANDARD_INPUT:
            found[given] = Found(given, 0, True)
            continue
        # Windows' shells leave patterns to the program.
        matches = [] if os.path.lexists(given) else sorted(glob.glob(given, recursive=True))  # noqa: PTH207
        for named in (absolute(match) for match in matches or [given]):
            for path in _walk(named) if os.path.isdir(named) else [named]:  # noqa: PTH112
                size = os.path.getsize(path) if os.path.isfile(path) else 0  # noqa: PTH113, PTH202
                found.setdefault(str(path), Found(str(path), size, path == named))
    return list(found.values())


def absolute(path: str) -> Path:
    """Links are not followed: a log's own name may be all that tells its worker."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden files and lakes are passed over. A folder that cannot be listed is given as if a file."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    if {FORMAT_KEY, "bronze"} <= {entry.name for entry in entries}:
        return
    for entry in entries:
        if entry.name.startswith((".", "~$")):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(Path(entry))
        elif entry.is_file():
            yield Path(entry)
