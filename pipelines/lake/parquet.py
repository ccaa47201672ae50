"""A table's Parquet files. Each is named by what it was made from, so it is written once."""

import hashlib
import io
from collections.abc import Iterable
from functools import cache

import polars as pl

from bronze.storage import Storage
from pipelines.lake.manifest import Files, folder_of
from silver.contract import Table

# What Polars raises on a file that it cannot decode.
READ_ERRORS = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


def file_key(table: Table, name: str) -> str:
    return f"{folder_of(table.name)}/{name}.parquet"


def conform(table: Table, frame: pl.DataFrame | None, *, is_simulated: bool) -> pl.DataFrame:
    typed = table.frame() if frame is None else frame.select(table.schema.names()).cast(table.schema)
    return typed.with_columns(is_simulated=pl.lit(is_simulated))


def write_frame(storage: Storage, key: str, frame: pl.DataFrame) -> int:
    if not storage.exists(key):
        put(storage, key, encoded(frame))
    return frame.height


def write_empty(storage: Storage, key: str, table: Table) -> int:
    put(storage, key, _encoded_empty(table))
    return 0


def encoded(frame: pl.DataFrame) -> memoryview:
    # Through memory, because Polars reports a full disk as a fault in the file's format.
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getbuffer()


@cache
def _encoded_empty(table: Table) -> bytes:
    return bytes(encoded(conform(table, None, is_simulated=False)))


def put(storage: Storage, key: str, content: bytes | memoryview) -> None:
    with storage.staged() as path:
        path.write_bytes(content)
        storage.put(key, path)


def scan(storage: Storage, keys: Iterable[str]) -> pl.LazyFrame:
    return pl.scan_parquet(list(storage.local_paths(keys)), glob=False, hive_partitioning=False)


def in_key_order(rows: pl.LazyFrame, table: Table, files: Files) -> pl.LazyFrame:
    """Each partition is in key order, but they follow one another by time."""
    if not (table.partition_by and table.key and len(files) > 1):
        return rows
    if table.key[0] != table.partition_by:
        return rows.sort(table.key, nulls_last=True)
    # Only the rows with no time are out of place: they are in the first partition.
    time = pl.col(table.partition_by)
    return pl.concat([rows.filter(time.is_not_null()), rows.filter(time.is_null())])


def count_rows(storage: Storage, key: str) -> int:
    return int(scan(storage, [key]).select(pl.len()).collect().item())


def is_readable(storage: Storage, key: str) -> bool:
    """Decodes every page. For a file that has no checksum to be compared with."""
    # Outside the `try`, since a store that cannot be reached is no fault of the file's.
    rows = scan(storage, [key])
    try:
        for _ in rows.collect_batches():
            pass
    except READ_ERRORS:
        return False
    return True


def reuse(storage: Storage, keys: Iterable[str]) -> bool:
    """Whether an earlier run left all these files. Those that are damaged are deleted."""
    wanted = list(keys)
    stored = [key for key in wanted if storage.exists(key)]
    storage.evict(stored)
    if damaged := [key for key in stored if not is_readable(storage, key)]:
        storage.delete(damaged)
    return stored == wanted and not damaged


def content_digest(storage: Storage, key: str) -> str:
    """Of this machine's copy."""
    [path] = storage.local_paths([key])
    with path.open("rb") as file:
        return checksum(file)


def checksum(file: io.BytesIO | io.BufferedReader) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()[:20]
