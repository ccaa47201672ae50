"""DuckDB as every step and query gets it: UTC, offline, with the project's macros."""

import re
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from silver.contract import Table

_SESSION = "set timezone = 'UTC'; set python_enable_replacements = false; set enable_progress_bar = false"
# Planning is then most of a query's cost, and these two passes add more to it than they save.
_FOR_LITTLE_DATA: dict[str, Any] = {
    "threads": 1,
    "async_threads": 0,
    "disabled_optimizers": "compressed_materialization,statistics_propagation",
}


def connect(macro_files: Sequence[Path] = (), *, has_one_thread: bool = False) -> duckdb.DuckDBPyConnection:
    # DuckDB makes this folder only when memory runs short. Its default is the working directory.
    spill = str(Path(tempfile.gettempdir(), f"coldstart-{uuid.uuid4().hex}"))
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": spill,
            **(_FOR_LITTLE_DATA if has_one_thread else {}),
        }
    )
    connection.execute(f"{_SESSION}; create schema silver; create schema gold")
    define_macros(connection, macro_files)
    return connection


def define_macros(connection: duckdb.DuckDBPyConnection, files: Sequence[Path]) -> None:
    for path in files:
        connection.execute(path.read_text(encoding="utf-8"))


def names_a_macro(text: str, files: tuple[Path, ...]) -> bool:
    return not _macro_names(files).isdisjoint(re.findall(r"\w+", text.lower()))


@cache
def _macro_names(files: tuple[Path, ...]) -> frozenset[str]:
    texts = (path.read_text(encoding="utf-8") for path in files)
    return frozenset(name for text in texts for name in re.findall(r"create macro (\w+)", text))


def cursor(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """The same views and macros, for another thread."""
    return connection.cursor().execute(_SESSION)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def attach(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    files: Sequence[Path],
    computed: Mapping[str, str] | None = None,
) -> None:
    """`computed` has the SQL of further columns."""
    more = "".join(f', ({value}) as "{column}"' for column, value in (computed or {}).items())
    connection.execute(f"create or replace view {name} as select *{more} from {parquet(files)}")


def parquet(files: Sequence[Path]) -> str:
    # DuckDB takes these characters in a path for a pattern, and `key=value` folders for columns.
    escapes = str.maketrans({"[": "[[]", "*": "[*]", "?": "[?]"})
    paths = ", ".join(literal(str(path).translate(escapes)) for path in files)
    return f"read_parquet([{paths}], hive_partitioning = false)"


def conformed(table: Table, sql: str, *, is_simulated: bool) -> str:
    """The query with exactly the table's columns and types, in key order."""
    return f"{typed(table, sql, is_simulated=is_simulated)} {key_order(table)}"


def typed(table: Table, sql: str, *, is_simulated: bool) -> str:
    columns = ", ".join(
        f'"{column.name}"::{column.type.value} as "{column.name}"' for column in table.columns
    )
    body = sql.rstrip().removesuffix(";")
    return f"select {columns}, {is_simulated} as is_simulated from (\n{body}\n)"


def key_order(table: Table) -> str:
    return "order by " + ", ".join(f'"{name}"' for name in table.key) if table.key else ""
