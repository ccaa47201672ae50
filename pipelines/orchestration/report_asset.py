"""The report as an asset, and its charts as metadata of the tables that they draw."""

import base64
from collections.abc import Sequence
from typing import Any

import dagster as dg

from pipelines.report import WrittenReport

REPORT = dg.AssetKey(["dashboards", "report"])


def report_spec(tables: Sequence[dg.AssetKey], freshness: dg.FreshnessPolicy) -> dg.AssetSpec:
    return dg.AssetSpec(
        REPORT,
        deps=tables,
        group_name="dashboards",
        kinds={"python"},
        freshness_policy=freshness,
        description="One offline HTML page, with each chart as SVG and PNG, each table as CSV, and Markdown.",
    )


def report_result(written: WrittenReport) -> dg.MaterializeResult[None]:
    metadata: dict[str, Any] = {
        "page": dg.MetadataValue.path(written.page),
        "n_charts": len(written.charts),
        "empty_sections": ", ".join(written.empty_sections),
        "is_simulated": written.is_simulated,
    }
    return dg.MaterializeResult(asset_key=REPORT, metadata=metadata)


def chart_metadata(written: WrittenReport | None, table_name: str) -> dict[str, dg.MarkdownMetadataValue]:
    images = [
        f"![{chart.title}](data:image/png;base64,{base64.b64encode(chart.png).decode()})"
        for chart in (written.charts if written else ())
        if chart.tables[0] == table_name
    ]
    return {"chart": dg.MetadataValue.md("\n\n".join(images))} if images else {}
