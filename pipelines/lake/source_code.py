"""Finds the project's source files that a module imports, directly or not."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]

# Parsing every file would add half a second to a build. The tests hold this to a real parser.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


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
    for package, names, module in _IMPORT.findall(path.read_text(encoding="utf-8")):
        modules |= {package or module, *(f"{package}.{name}" for name in re.findall(r"\w+", names))}
    packages = {folder / "__init__.py" for folder in path.parents if ROOT in folder.parents}
    candidates = (*packages, *(file for module in modules for file in _candidates(module)))
    return frozenset(file for file in candidates if file in own_files())


def _candidates(module: str) -> Iterator[Path]:
    stem = ROOT / module.replace(".", "/")
    yield stem.with_suffix(".py")
    yield stem / "__init__.py"


@cache
def own_files() -> frozenset[Path]:
    """All the code that a build can run."""
    folders = ("bronze", "silver", "gold", "pipelines")
    files = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    return frozenset(path for path in files if path.suffix in (".py", ".sql"))
