"""The files that some paths stand for."""

import glob
import os
import stat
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
        for named in (str(absolute(match)) for match in matches or [given]):
            for path in _walk(named) if os.path.isdir(named) else [named]:  # noqa: PTH112
                found.setdefault(path, Found(path, _size(path), path == named))
    return list(found.values())


def absolute(path: str) -> Path:
    """Links are not followed: a log's own name may be all that tells its worker."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def _size(path: str) -> int:
    """Zero for anything but a file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def _walk(folder: str) -> Iterator[str]:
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
            yield from _walk(entry.path)
        elif entry.is_file():
            yield entry.path
