from gold.columns import placement, taken_from
from gold.endpoint_periods import OF_ENDPOINT
from gold.endpoint_summary import ENDPOINT_SUMMARY
from gold.lineage import behind
from silver.contract import INSTANT, INTEGER, TEXT_LIST, Column, Subject, Table, sql_beside

ENDPOINT_TREND = Table(
    name="gold.endpoint_trend",
    grain="endpoint with real traffic, and step of time with a request or a release",
    key=("endpoint_id", "provider", "from_at"),
    subject=Subject.ENDPOINTS,
    worst_first="wait_p95_s desc",
    step=sql_beside(__file__, needs="gold.endpoint_periods"),
    columns=(
        *placement("endpoint_id", "provider"),
        Column("from_at", INSTANT, "The step's start."),
        Column("step_s", INTEGER, "Its length: an hour to 30 days, by the endpoint's history and traffic."),
        Column("n_requests", INTEGER, "Requests with a known wait, or with none, the provider's jobs."),
        *taken_from(ENDPOINT_SUMMARY, "wait_p50_s", "wait_p95_s", "wait_mean_s", "wait_max_s", "n_boots"),
        Column("n_releases", INTEGER, "Releases and changes of scaling in the step. Null with none."),
        Column("released_at", INSTANT, "When the last of them was made, or first seen."),
        Column("changed_fields", TEXT_LIST, "The settings that they changed."),
    ),
    lineage=(
        behind(
            "silver.requests",
            OF_ENDPOINT,
            "not source.is_probe and floored(source.submitted_at, answer.step_s) = answer.from_at",
        ),
        behind("gold.endpoint_hourly", OF_ENDPOINT, "floored(source.hour, answer.step_s) = answer.from_at"),
        behind(
            "silver.releases",
            "answer.endpoint_id = source.endpoint_id",
            "floored(source.released_at, answer.step_s) = answer.from_at",
        ),
    ),
)
