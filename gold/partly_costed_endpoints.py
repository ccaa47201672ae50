"""The one fact of all history that gold.endpoint_hourly needs, so that it can be patched by the hour."""

from gold.columns import placement
from gold.lineage import behind, same
from silver.contract import Subject, Table, sql_beside

PARTLY_COSTED_ENDPOINTS = Table(
    name="gold.partly_costed_endpoints",
    grain="endpoint with a request whose billable cost is unknown",
    key=("endpoint_id",),
    subject=Subject.INTERMEDIATE,
    step=sql_beside(__file__, needs="gold.request_costs"),
    columns=placement("endpoint_id"),
    lineage=(behind("gold.request_costs", same("endpoint_id"), "source.billable_cost_usd is null"),),
)
