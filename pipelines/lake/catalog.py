"""Every table that silver and gold declare, in build order, and the code that each depends on."""

import importlib
import pkgutil
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import bronze
import gold
import silver
from pipelines.lake.source_code import code_version as code_version
from pipelines.lake.source_code import digest as digest
from pipelines.lake.source_code import files_digest, files_imported_by, library_versions, own_files
from silver.contract import Extract, Sql, Step, Subject, Table, code_file

BRONZE, SILVER, GOLD = (Path(package.__path__[0]) for package in (bronze, silver, gold))
_OPTIONS = ("kinds", "inputs", "by", "by_day", "needs", "by_group", "look_ups", "look_back")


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


def tables_by_subject() -> dict[Subject, list[Table]]:
    """Those that people query come first, and within a subject, gold before silver."""
    ordered = sorted(tables().values(), key=lambda table: table.name)
    grouped = {subject: [table for table in ordered if table.listed_under is subject] for subject in Subject}
    return {subject: members for subject, members in grouped.items() if members}


@cache
def steps() -> dict[Step, tuple[Table, ...]]:
    """Each step with the tables that it fills, in build order."""
    outputs: dict[Step, tuple[Table, ...]] = {}
    for table in tables().values():
        outputs[table.step] = (*outputs.get(table.step, ()), table)
    return outputs


@cache
def macro_files() -> tuple[Path, ...]:
    files = sorted(path for path in own_files() if path.name.endswith(".macros.sql"))
    return tuple(path for package in (SILVER, GOLD) for path in files if path.is_relative_to(package))


@cache
def step_files(step: Step) -> frozenset[Path]:
    """The step's own code with all that it imports, and the part of the build that runs it."""
    runner = Path(__file__).with_name("pieces.py" if isinstance(step, Extract) else "derive.py")
    own = {step.path, *macro_files()} if isinstance(step, Sql) else files_imported_by(code_file(step))
    return files_imported_by(runner) | own


@cache
def step_version(step: Step) -> str:
    """Changes with any code that could change the step's rows, so nobody has to remember to bump it."""
    schemas = [
        (table.name, table.key, table.schema, table.has_defaults, table.partition_by)
        for table in steps()[step]
    ]
    options = {name: getattr(step, name, None) for name in _OPTIONS}
    return digest([repr(schemas), repr(options), library_versions(), files_digest(step_files(step))])
