"""Every declared table as an asset, with its checks, and the report.

They are one step, because a build is published whole, and because Dagster spends 0.15 s on each step.
The report is drawn first, since an asset's page shows only what its materialisation carried.
"""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import dagster as dg
import polars as pl

from bronze.observation import Kind
from pipelines.bulk_work import bulk_work
from pipelines.lake import catalog
from pipelines.lake.browsing import telling_rows
from pipelines.lake.checks import CheckResult, describe_failure, run_checks
from pipelines.lake.manifest import folder_of
from pipelines.lake.reader import Snapshot, read_consistently
from pipelines.lake.refresh import refresh, warnings
from pipelines.orchestration.automation import inputs_digest
from pipelines.orchestration.bronze_assets import CLUSTER, CLUSTER_KINDS, FILES, POLL, POLLED_KINDS, WATCH
from pipelines.orchestration.last_report import current_report
from pipelines.orchestration.report_asset import REPORT, chart_metadata, report_result, report_spec
from pipelines.orchestration.resources import LakeResource, plain_failures
from pipelines.orchestration.runs import REFRESHED_TAG
from pipelines.report import GOLD_TABLES, WrittenReport
from silver.contract import Extract, Sql, Table
from silver.export import to_json

PREVIEW_ROWS = 5
PREVIEW_CHARACTERS = 120
FRESHNESS = dg.FreshnessPolicy.time_window(timedelta(days=1), warn_window=timedelta(hours=7))
CAMPAIGN_KINDS = {Kind.REQUESTS, Kind.RUNPOD_POLL, Kind.RUNPOD_LOGS, Kind.CAMPAIGN_JOURNAL}

Result = dg.MaterializeResult[None] | dg.AssetCheckResult


def key_of(table_name: str) -> dg.AssetKey:
    return dg.AssetKey(table_name.split("."))


def table_assets(campaigns: Sequence[dg.AssetKey]) -> dg.AssetsDefinition:
    tables = catalog.tables().values()

    @dg.multi_asset(
        name="build",
        specs=[
            *(_spec(table, campaigns) for table in tables),
            report_spec([*map(key_of, GOLD_TABLES)], FRESHNESS),
        ],
        check_specs=[
            dg.AssetCheckSpec(check.name, asset=key_of(table.name), description=check.promise)
            for table in tables
            for check in table.all_checks
        ],
        can_subset=True,
    )
    def build(context: dg.AssetExecutionContext, lake: LakeResource) -> Iterator[Result]:
        """Brings every table up to date, and reports on those selected."""
        with plain_failures(), bulk_work():
            manifest = refresh(lake.open(), lake.settings())
            # A table's chart comes from the report, and a materialisation without it would hide it.
            is_drawn = context.selected_asset_keys & {REPORT, *map(key_of, GOLD_TABLES)}
            written = current_report(lake.open(), manifest) if is_drawn else None
            yield from read_consistently(
                lake.open(), lambda snapshot: list(_results(context, snapshot, written))
            )
            if written and REPORT in context.selected_asset_keys:
                yield report_result(written)
            if len(context.selected_asset_keys) > len(tables):
                digest = inputs_digest(manifest.ledger_length, lake.settings())
                context.instance.add_run_tags(context.run.run_id, {REFRESHED_TAG: digest})

    return build


def _spec(table: Table, campaigns: Sequence[dg.AssetKey]) -> dg.AssetSpec:
    deps = [key_of(name) for name in table.inputs]
    if isinstance(table.step, Extract):
        kinds = set(table.step.kinds)
        deps += [POLL, WATCH] if kinds & POLLED_KINDS else []
        deps += [CLUSTER] if kinds & CLUSTER_KINDS else []
        deps += [FILES] if kinds - POLLED_KINDS else []
        deps += campaigns if kinds & CAMPAIGN_KINDS else []
    columns = [
        dg.TableColumn(
            column.name, column.type.value, column.meaning + (f" ({column.unit})" if column.unit else "")
        )
        for column in table.stored_columns
    ]
    query = f"\n\n```sql\n{table.step.text}```" if isinstance(table.step, Sql) else ""
    return dg.AssetSpec(
        key_of(table.name),
        deps=deps,
        group_name=table.listed_under.word,
        tags={"layer": table.layer},
        description=f"One row per {table.grain}.{query}",
        kinds={"duckdb" if query else "polars", "parquet"},
        code_version=catalog.step_version(table.step),
        freshness_policy=FRESHNESS if table.layer == "gold" else None,
        metadata={
            "dagster/column_schema": dg.TableSchema(columns),
            "dagster/table_name": table.name,
            "grain": f"One row per {table.grain}",
            "key": ", ".join(table.key),
        },
    )


def _results(
    context: dg.AssetExecutionContext, snapshot: Snapshot, written: WrittenReport | None
) -> Iterator[Result]:
    for warning in warnings(snapshot):
        context.log.warning(warning)
    checked = {key.asset_key for key in context.selected_asset_check_keys}
    for table in catalog.tables().values():
        key = key_of(table.name)
        if key in context.selected_asset_keys:
            version = dg.DataVersion(catalog.digest(snapshot.manifest.tables[table.name]))
            metadata = chart_metadata(written, table.name) | _metadata(snapshot, table)
            yield dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=version)
        for result in run_checks(snapshot, table) if key in checked else ():
            if dg.AssetCheckKey(key, result.check.name) in context.selected_asset_check_keys:
                yield _check_result(snapshot, result)


def _metadata(snapshot: Snapshot, table: Table) -> dict[str, Any]:
    location = snapshot.lake.storage.location
    return {
        "dagster/row_count": snapshot.manifest.n_rows(table.name),
        "dagster/uri": f"{location}/{folder_of(table.name)}",
        "is_simulated": snapshot.manifest.is_simulated,
        "preview": _preview(_ranking_first(telling_rows(snapshot, table, PREVIEW_ROWS), table)),
        "all_rows": f"coldstart show {table.name} --format csv --lake {shlex.quote(location)}",
    }


def _ranking_first(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """The figure that makes a row the worst would otherwise lie beyond the edge of the page."""
    named = [word for word in re.findall(r"\w+", table.worst_first or "") if word in rows.columns]
    return rows.select(list(dict.fromkeys([*named[-1:], *rows.columns])))


def _check_result(snapshot: Snapshot, result: CheckResult) -> dg.AssetCheckResult:
    finding = describe_failure(snapshot, result) if result.n_offenders else None
    metadata: dict[str, Any] = {"n_offenders": result.n_offenders}
    if finding:
        metadata = {"finding": finding, **metadata, "examples": _preview(result.examples)}
    return dg.AssetCheckResult(
        asset_key=key_of(result.table.name),
        check_name=result.check.name,
        passed=result.n_offenders == 0,
        severity=dg.AssetCheckSeverity.WARN if result.check.is_warning else dg.AssetCheckSeverity.ERROR,
        description=finding,
        metadata=metadata,
    )


def _preview(frame: pl.DataFrame) -> dg.TableMetadataValue:
    """A table, not Markdown, so that text from logs stays text. The page has room for few columns."""
    if frame.height:
        frame = frame.drop(column.name for column in frame if column.null_count() == frame.height)
    records = [
        dg.TableRecord({name: _cell(value) for name, value in row.items()})
        for row in json.loads(to_json(frame))
    ]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in frame.columns]))


def _cell(value: Any) -> str | float | bool | None:
    if isinstance(value, float):
        return round(value, 2) if abs(value) >= 1 else float(f"{value:.3g}")
    return value if value is None or isinstance(value, int) else str(value)[:PREVIEW_CHARACTERS]
