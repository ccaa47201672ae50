"""The report as an asset. Each chart is also shown on the table that it draws."""

import base64
from collections import defaultdict

import dagster as dg

from pipelines.orchestration.resources import LakeResource, plain_failures
from pipelines.orchestration.table_assets import FRESHNESS, key_of
from pipelines.report import GOLD_TABLES, write_report


@dg.asset(
    key=["dashboards", "report"],
    deps=[key_of(name) for name in GOLD_TABLES],
    group_name="dashboards",
    kinds={"python"},
    freshness_policy=FRESHNESS,
    description="One offline HTML page, with each chart as SVG and PNG, each table as CSV, and Markdown.",
)
def report(context: dg.AssetExecutionContext, lake: LakeResource) -> dg.MaterializeResult[None]:
    with plain_failures():
        written = write_report(lake.open())
    pictures = defaultdict(list)
    for chart in written.charts:
        address = f"data:image/png;base64,{base64.b64encode(chart.png).decode()}"
        pictures[chart.tables[0]].append(f"![{chart.title}]({address})")
    for table, images in pictures.items():
        context.log_event(
            dg.AssetObservation(key_of(table), metadata={"chart": dg.MetadataValue.md("\n\n".join(images))})
        )
    return dg.MaterializeResult(
        metadata={
            "page": dg.MetadataValue.path(written.page),
            "n_charts": len(written.charts),
            "empty_sections": ", ".join(written.empty_sections),
            "is_simulated": written.is_simulated,
        }
    )
