"""Runs the checks that the tables declare, and words their failures."""

from dataclasses import dataclass

import polars as pl

from pipelines.lake.reader import Snapshot
from silver.contract import Check, Table, tables_named_in

N_EXAMPLES = 5


@dataclass(frozen=True)
class CheckResult:
    table: Table
    check: Check
    n_offenders: int
    examples: pl.DataFrame


def run_checks(snapshot: Snapshot, table: Table) -> list[CheckResult]:
    return [_run(snapshot, table, check) for check in table.all_checks]


def _run(snapshot: Snapshot, table: Table, check: Check) -> CheckResult:
    built, names = snapshot.manifest, tables_named_in(check.offenders)
    # Empty tables hold no offender, and planning the query is nearly all of its cost.
    if names and all(name in built.tables and not built.n_rows(name) for name in names):
        return CheckResult(table, check, 0, pl.DataFrame())
    rows = snapshot.query(
        f"select *, count(*) over () as n_offenders from ({check.offenders}\n) limit {N_EXAMPLES}"
    )
    return CheckResult(table, check, rows["n_offenders"][0] if rows.height else 0, rows.drop("n_offenders"))


def describe_failure(snapshot: Snapshot, result: CheckResult) -> str:
    check = result.check
    if not check.sentences:
        rows = "1 row breaks" if result.n_offenders == 1 else f"{result.n_offenders:,} rows break"
        return f"{rows} this check of {result.table.name}: {check.promise}"
    found = snapshot.query(f"with offenders as ({check.offenders}\n) from ({check.sentences}\n)")
    sentences = found.to_series().drop_nulls().unique(maintain_order=True).to_list()
    more = [f"And {len(sentences) - N_EXAMPLES:,} more."] if len(sentences) > N_EXAMPLES else []
    return " ".join([*sentences[:N_EXAMPLES], *more])
