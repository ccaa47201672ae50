"""From rows of a table to the rows behind them, and on to the landed lines that those were read from."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from bronze.errors import MisuseError
from bronze.objects import read_object
from bronze.observation import Kind
from bronze.redaction import redact_stream
from gold.lineage import ONWARD
from pipelines.lake.catalog import tables
from pipelines.lake.reader import Snapshot
from silver.contract import SOURCE_COLUMNS, Table
from silver.imports.options import ReadOptions
from silver.imports.privacy import without_secret_columns
from silver.imports.reading import LAYOUTS
from silver.sql import literal

_SOURCE = [column.name for column in SOURCE_COLUMNS]
_PAIR = re.compile(r"(?P<column>\w+)=(?P<value>[^'=]*)")
_JOINED = re.compile(r"\s(and|or)\s", re.IGNORECASE)


@dataclass(frozen=True)
class Behind:
    """Rows of one silver table, each with the landed text in `lines`."""

    table: Table
    n_rows: int
    rows: pl.DataFrame


@dataclass(frozen=True)
class Trace:
    answers: pl.DataFrame
    sources: list[Behind]


def trace(
    snapshot: Snapshot, table: Table, conditions: Sequence[str], *, limit: int | None, n_lines: int
) -> Trace:
    """`limit` caps the rows taken from each table behind; `n_lines` is how many lines each one shows."""
    asked = rows_where(table, conditions)
    queries = source_queries(table, asked)
    if not queries:
        raise MisuseError(f"{table.name} does not say where its rows come from: trace a table that it reads")
    answers = snapshot.query(asked)
    sources = []
    for name, query in queries.items():
        order = ", ".join(f'"{column}"' for column in ("source_file", "source_line", *tables()[name].key))
        cap = "" if limit is None else f"limit {limit}"
        rows = snapshot.query(f"select *, count(*) over () as _n from ({query}) order by {order} {cap}")
        if rows.height:
            with_lines = _with_lines(snapshot, rows.drop("_n"), n_lines)
            sources.append(Behind(tables()[name], rows["_n"][0], with_lines))
    return Trace(answers, sources)


def rows_where(table: Table, conditions: Sequence[str]) -> str:
    """A condition is SQL, or `column=value` with no quotes, where no value means null."""
    columns = {column.name for column in table.stored_columns}
    clauses = ["true"]
    for condition in conditions:
        pair = _PAIR.fullmatch(condition)
        if (
            pair
            and pair["column"] in columns
            and pair["value"] not in columns
            and not _JOINED.search(condition)
        ):
            test = f"= {literal(pair['value'])}" if pair["value"] else "is null"
            clauses.append(f'"{pair["column"]}" {test}')
        else:
            clauses.append(f"({condition}\n)")
    return f"select * from {table.name} where {' and '.join(clauses)}"


def source_queries(table: Table, rows: str) -> dict[str, str]:
    """For each silver table that names its files, a query for its rows behind those of `rows`."""
    paths = defaultdict(list)
    for name, query in _follow(table, rows):
        paths[name].append(f"({query})")
    return {name: " union ".join(queries) for name, queries in paths.items()}


def _follow(table: Table, rows: str) -> Iterator[tuple[str, str]]:
    if not table.lineage and set(_SOURCE) <= set(table.schema):
        yield table.name, rows
    for link in (*table.lineage, *ONWARD.get(table.name, ())):
        yield from _follow(
            tables()[link.table],
            f"select * from {link.table} as source"
            f" where exists (select 1 from ({rows}) as answer where {link.condition})",
        )


def _with_lines(snapshot: Snapshot, rows: pl.DataFrame, n_lines: int) -> pl.DataFrame:
    named = snapshot.scan("silver.sources").filter(
        pl.col("source_sha256").is_in(rows["source_sha256"].implode())
    )
    files = {file["source_sha256"]: file for file in named.collect().iter_rows(named=True)}
    places = rows.select("source_sha256", "source_line").rows()
    wanted: dict[str, set[int]] = defaultdict(set)
    for sha256, first in places:
        if sha256 in files and first is not None:
            wanted[sha256].update(range(first, first + n_lines))
    found = {
        sha256: _lines_at(_redacted(snapshot, files[sha256]), numbers) for sha256, numbers in wanted.items()
    }
    lines = [
        [found[sha256][n] for n in range(first, first + n_lines) if n in found[sha256]]
        if sha256 in found and first is not None
        else []
        for sha256, first in places
    ]
    return rows.with_columns(pl.Series("lines", lines, pl.List(pl.String)))


def _redacted(snapshot: Snapshot, file: Mapping[str, Any]) -> Iterator[bytes]:
    """A landed file under today's rules, which may know more secrets than those that it was landed under."""
    chunks = read_object(snapshot.lake.storage, file["source_sha256"], file["n_bytes"])
    if file["kind"] not in LAYOUTS:
        return redact_stream(chunks)
    text, options = b"".join(chunks).decode(errors="replace"), json.loads(file["options"])
    table = without_secret_columns(Kind(file["kind"]), text, ReadOptions.from_landed(options))
    return redact_stream(block.encode() for block in _in_blocks(table))


def _in_blocks(text: str, size: int = 1 << 20) -> Iterator[str]:
    """So that redaction stops where reading does."""
    return (text[start : start + size] for start in range(0, len(text), size))


def _lines_at(chunks: Iterable[bytes], numbers: Collection[int]) -> dict[int, str]:
    """Lines by their number, from 1. Reading stops at the last one wanted."""
    found, n_before, last = {}, 0, max(numbers)
    for chunk in chunks:
        lines = chunk.removesuffix(b"\n").split(b"\n")
        for number in numbers:
            if n_before < number <= n_before + len(lines):
                found[number] = lines[number - n_before - 1].decode(errors="replace").rstrip("\r")
        n_before += len(lines)
        if n_before >= last:
            break
    return found
