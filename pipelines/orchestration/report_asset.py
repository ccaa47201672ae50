"""The report as an asset, and its charts as metadata of the tables that they draw."""

import base64
import os
from collections.abc import Sequence
from typing import Any

import dagster as dg

from dashboards.export import within
from pipelines.report import WrittenChart, WrittenReport
from pipelines.report_server import URL_VARIABLE

REPORT = dg.AssetKey(["dashboards", "report"])
# What Dagster's dialog shows in a window of 1280 px.
CHART_PX = 900


def report_spec(tables: Sequence[dg.AssetKey], freshness: dg.FreshnessPolicy) -> dg.AssetSpec:
    # Not on the materialisation, which outlives the address.
    url = os.environ.get(URL_VARIABLE)
    link = f"[Open the report]({url}). " if url else ""
    return dg.AssetSpec(
        REPORT,
        deps=tables,
        group_name="dashboards",
        kinds={"python"},
        freshness_policy=freshness,
        description=f"{link}One offline HTML page, with charts as SVG and PNG, tables as CSV, and Markdown.",
        metadata={"link": dg.MetadataValue.url(url)} if url else {},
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
        f"![{chart.title}]({_data_url(chart)})"
        for chart in (written.charts if written else ())
        if chart.tables[0] == table_name
    ]
    return {"chart": dg.MetadataValue.md("\n\n".join(images))} if images else {}


def _data_url(chart: WrittenChart) -> str:
    kind, picture = ("svg+xml", within(chart.svg, CHART_PX).encode()) if chart.svg else ("png", chart.png)
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
