from gold.columns import names, placement
from gold.lineage import behind, same
from silver.contract import INSTANT, INTEGER, TEXT, Column, Subject, Table, sql_beside

PERIODS = ("24h", "7d", "30d", "all")
ENDPOINT_PERIOD = (
    *placement("endpoint_id"),
    Column("period", TEXT, f"{', '.join(PERIODS)}. Each ends at the lake's latest request, start or poll."),
    *placement("provider"),
)
SPAN = (
    Column("period_from", INSTANT, "The last instant before the period. Null for `all`."),
    Column("period_to", INSTANT, "Its last instant."),
)
OF_ENDPOINT = same("provider", "endpoint_id")
REAL_REQUESTS = behind(
    "silver.requests", OF_ENDPOINT, "not source.is_probe", "is_in_period(source.submitted_at, answer)"
)
HOURS = behind("gold.endpoint_hourly", OF_ENDPOINT, "is_in_period(source.hour, answer)")

ENDPOINT_PERIODS = Table(
    name="gold.endpoint_periods",
    grain="endpoint that had more than probes, and period",
    key=names(*ENDPOINT_PERIOD),
    subject=Subject.INTERMEDIATE,
    step=sql_beside(__file__),
    columns=(
        *ENDPOINT_PERIOD,
        Column("n_days", INTEGER, "The period's length. Null for `all`."),
        *SPAN,
        Column(
            "covered_from", INSTANT, "The period's start, or the endpoint's first record if that is later."
        ),
        Column("covered_to", INSTANT, "The period's end, or its last record if that is over a day earlier."),
    ),
    lineage=(REAL_REQUESTS, HOURS),
)
