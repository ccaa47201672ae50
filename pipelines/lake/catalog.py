"""Every table that silver and gold declare, in build order, and the code that each depends on."""

import hashlib
import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import polars as pl

import bronze
import gold
import silver
from silver.contract import Sql, Step, Table, code_file

BRONZE, SILVER, GOLD = (Path(package.__path__[0]) for package in (bronze, silver, gold))


@cache
def tables() -> dict[str, Table]:
    """By name. A table comes after its inputs."""
    declared: dict[str, Table] = {}
    for package in (silver, gold):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for value in vars(importlib.import_module(module.name)).values():
                if isinstance(value, Table) and declared.setdefault(value.name, value) is not value:
                    raise ValueError(f"{value.name} is declared twice")
    for table in declared.values():
        if unknown := set(table.inputs) - set(declared):
            raise ValueError(f"{table.name} reads {sorted(unknown)}, which nothing declares")
    order = TopologicalSorter({name: declared[name].inputs for name in sorted(declared)}).static_order()
    return {name: declared[name] for name in order}


@cache
def steps() -> dict[Step, tuple[Table, ...]]:
    """Each step with the tables that it fills, in build order."""
    outputs: dict[Step, tuple[Table, ...]] = {}
    for table in tables().values():
        outputs[table.step] = (*outputs.get(table.step, ()), table)
    return outputs


@cache
def macro_files() -> tuple[Path, ...]:
    return tuple(path for package in (SILVER, GOLD) for path in sorted(package.rglob("*.macros.sql")))


@cache
def step_version(step: Step) -> str:
    """Changes with any code that could change the step's rows, so nobody has to remember to bump it."""
    schemas = repr([(table.name, table.key, table.schema) for table in steps()[step]])
    path = code_file(step)
    if isinstance(step, Sql):
        return digest([schemas, _files_digest((path, *macro_files()))])
    folder = GOLD if path.is_relative_to(GOLD) else SILVER / path.relative_to(SILVER).parts[0]
    return digest([schemas, pl.__version__, _python_digest(folder)])


@cache
def code_version() -> str:
    """Changes whenever a step's version does. It imports no table, so a build with nothing new is quick."""
    folders = (SILVER, GOLD, BRONZE / "files")
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".sql"))
    return digest([pl.__version__, _files_digest(tuple(paths))])


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:20]


@cache
def _python_digest(folder: Path) -> str:
    shared = (*SILVER.glob("*.py"), *(BRONZE / "files").rglob("*.py"))
    return _files_digest(tuple(sorted({*shared, *folder.rglob("*.py")})))


@cache
def _files_digest(paths: tuple[Path, ...]) -> str:
    return digest(path.read_text(encoding="utf-8") for path in paths)
