"""Finds the project's source files that a module imports, directly or not."""

import re
from functools import cache
from itertools import accumulate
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
    folders = path.relative_to(ROOT).parts[:-1] if path.is_relative_to(ROOT) else ()
    modules.update(accumulate(folders, "{}.{}".format))
    return frozenset(_own_modules()[module] for module in modules & _own_modules().keys())


@cache
def _own_modules() -> dict[str, Path]:
    names = {".".join(path.parts[len(ROOT.parts) :]): path for path in own_files() if path.suffix == ".py"}
    return {name.removesuffix(".py").removesuffix(".__init__"): path for name, path in names.items()}


@cache
def own_files() -> frozenset[Path]:
    """All the code that a build can run."""
    folders = ("bronze", "silver", "gold", "pipelines")
    files = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    return frozenset(path for path in files if path.suffix in (".py", ".sql"))
