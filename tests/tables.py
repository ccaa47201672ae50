"""Given-and-expect tests of a table, through the real build steps, DuckDB and Parquet."""

import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from bronze.storage import LocalStorage
from pipelines.lake import catalog
from pipelines.lake.derive import Deriver
from pipelines.lake.parquet import conform, file_key, scan, write_empty, write_frame
from silver import sql
from silver.contract import Extract

START = datetime(2026, 3, 2, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


@cache
def _shared_connection():
    """Connecting takes longer than most queries. Each build replaces the views that it reads."""
    return sql.connect(catalog.macro_files(), has_one_thread=True)


def frames_of(names, given):
    """Builds tables from the rows in `given`, by way of any tables between. Other sources are empty."""
    with tempfile.TemporaryDirectory() as folder:
        storage, built = LocalStorage(Path(folder)), {}
        deriver = Deriver(storage, is_simulated=False, previous=None)
        deriver._connection = _shared_connection()

        def ensure(name):
            table = catalog.tables()[name]
            if name in built:
                return
            if name in given or isinstance(table.step, Extract):
                key = file_key(table, "given")
                if rows := given.get(name):
                    frame = conform(table, table.frame(rows), is_simulated=False)
                    built[name] = {key: write_frame(storage, key, frame)}
                else:
                    built[name] = {key: write_empty(storage, key, table)}
                return
            for source in table.inputs:
                ensure(source)
            built.update({k: v for k, v in deriver.run(table.step, built).items() if k not in given})

        for name in names:
            ensure(name)
        return {name: scan(storage, built[name]).collect() for name in names}


def rows_of(name, given):
    return frames_of([name], given)[name].to_dicts()
