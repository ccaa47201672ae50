"""The project's source files: which of them a module imports, directly or not, and digests of them."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).parents[2]
# A new version of one of these can change a row.
LIBRARIES = ("duckdb", "numpy", "polars", "python-dateutil", "tzdata")

# Parsing every file would add half a second to a build. The tests hold this to a real parser.
# With `^` in place of the line break, the search takes five times as long.
_IMPORT = re.compile(r"\n *+(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))")
_WORD = re.compile(r"\w+")


@cache
def code_version() -> str:
    """Changes whenever a step's version does. It imports no table, so a build with nothing new is quick."""
    return digest([library_versions(), files_digest(own_files())])


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:20]


@cache
def library_versions() -> str:
    return " ".join(map(metadata.version, LIBRARIES))


def files_digest(paths: Iterable[Path]) -> str:
    return digest(sorted(map(_file_digest, paths)))


@cache
def _file_digest(path: Path) -> str:
    return digest([_own_names()[path], _text_of(path)])


@cache
def _text_of(path: Path) -> str:
    return path.read_bytes().decode().replace("\r\n", "\n")


@cache
def files_imported_by(path: Path) -> frozenset[Path]:
    """Includes the file itself, imports inside functions, and the `__init__.py` of each package."""
    found, pending = {path}, [path]
    while pending:
        new = _direct_imports(pending.pop()) - found
        found |= new
        pending += new
    return frozenset(found)


@cache
def _direct_imports(path: Path) -> frozenset[Path]:
    modules = set()
    for package, names, module in _IMPORT.findall(f"\n{_text_of(path)}"):
        modules |= {package or module, *(f"{package}.{name}" for name in _WORD.findall(names))}
    modules.update(accumulate(_own_names().get(path, "").split("/")[:-1], "{}.{}".format))
    return frozenset(_own_modules()[module] for module in modules & _own_modules().keys())


@cache
def _own_modules() -> dict[str, Path]:
    return {
        name.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path
        for path, name in _own_names().items()
        if name.endswith(".py")
    }


def own_files() -> frozenset[Path]:
    """All the code that a build can run."""
    return frozenset(_own_names())


@cache
def _own_names() -> dict[Path, str]:
    """Each such file's path from the root, with forward slashes."""
    names: dict[Path, str] = {}
    for package in ("bronze", "silver", "gold", "pipelines"):
        for parent, folders, files in os.walk(ROOT / package):
            folders[:] = [name for name in folders if name != "__pycache__"]
            prefix = (folder := Path(parent)).relative_to(ROOT).as_posix()
            names |= {folder / name: f"{prefix}/{name}" for name in files if name.endswith((".py", ".sql"))}
    return names
