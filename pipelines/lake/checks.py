"""Holding the built tables to the promises in their declarations."""

from dataclasses import dataclass

import polars as pl

from pipelines.lake.reader import Snapshot
from silver.contract import Check, Table

N_EXAMPLES = 5


@dataclass(frozen=True)
class CheckResult:
    table: Table
    check: Check
    n_offenders: int
    examples: pl.DataFrame


def run_checks(snapshot: Snapshot, table: Table) -> list[CheckResult]:
    results = []
    for check in table.all_checks:
        rows = snapshot.query(
            f"select *, count(*) over () as n_offenders from ({check.offenders}\n) limit {N_EXAMPLES}"
        )
        n_offenders = rows["n_offenders"][0] if rows.height else 0
        results.append(CheckResult(table, check, n_offenders, rows.drop("n_offenders")))
    return results
