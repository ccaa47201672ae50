from gold.columns import taken_from
from gold.endpoint_summary import ENDPOINT_SUMMARY
from gold.lineage import behind, same
from silver.context.objectives import OBJECTIVE_LIMITS
from silver.contract import NUMBER, TEXT, Column, Subject, Table, sql_beside

OBJECTIVES = Table(
    name="gold.objectives",
    grain="limit of an objective in coldstart.toml, and endpoint that it covers",
    key=("rule", "measure", "endpoint_id", "provider"),
    subject=Subject.ENDPOINTS,
    worst_first="state = 'met', state",
    step=sql_beside(__file__),
    columns=(
        *taken_from(OBJECTIVE_LIMITS, "rule", "endpoint", "period", "measure"),
        Column("state", TEXT, "`met`, `breached`, or `unknown` where the lake cannot tell."),
        Column("value", NUMBER, "The endpoint's figure."),
        *taken_from(OBJECTIVE_LIMITS, "limit_value", "is_floor"),
        Column(
            "reason",
            TEXT,
            "Why it is unknown: `no_such_endpoint`, `no_records` in the period, `only_metrics`, `no_cost`, "
            "`no_figure`, or `partial` where a figure within the limit rests on too few of the jobs.",
        ),
        *taken_from(ENDPOINT_SUMMARY, "endpoint_id", "endpoint_name", "provider", "n_requests", "main_cause"),
        *taken_from(ENDPOINT_SUMMARY, "cost_basis", "covered_to"),
    ),
    lineage=(
        behind(OBJECTIVE_LIMITS.name, same("rule", "measure")),
        behind(ENDPOINT_SUMMARY.name, same("provider", "endpoint_id", "period")),
    ),
)
