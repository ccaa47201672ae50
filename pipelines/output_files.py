"""Overwrite protection: a command replaces a file only if it recognises its own earlier output."""

from collections.abc import Callable
from pathlib import Path

from bronze.errors import MisuseError

HEAD_BYTES = 64 << 10

# Given a file's first bytes.
IsOurs = Callable[[bytes], bool]


def may_write(path: Path, is_ours: IsOurs) -> bool:
    if path.is_file():
        with path.open("rb") as file:
            return is_ours(file.read(HEAD_BYTES))
    # A terminal, a pipe or /dev/null holds nothing to lose.
    return path.is_char_device() or path.is_fifo() or not (path.exists() or path.is_symlink())


def refuse_to_overwrite(path: Path, writer: str, is_ours: IsOurs) -> None:
    if not may_write(path, is_ours):
        raise MisuseError(f"{path} exists, and `{writer}` did not write it: name another file, or delete it")
