"""Each endpoint's figures and first remedy, as `coldstart status` and the report's cards both give them."""

from dashboards.wording import Row, usd
from gold.whatif.match import GOOD, POOR
from silver.providers import kubernetes
from silver.sql import literal

DEFAULT_PERIOD = "7d"

_SUMMARIES = """
    select summary.*, remedy, title as remedy_title, setting as remedy_setting, saving as remedy_saving,
        saving_usd_per_month as remedy_saving_usd_per_month,
        (
            select any_value(replay_match) from gold.whatif_policies as policies
            where policies.endpoint_id = summary.endpoint_id and policies.provider = summary.provider
        ) as replay_match
    from gold.endpoint_summary as summary
    left join gold.advice as advice
        on summary.endpoint_id = advice.endpoint_id and summary.provider = advice.provider and rank = 1
    where period = {period}
    order by coalesce(wait_p95_s, wait_mean_s) desc nulls last, summary.endpoint_id, summary.provider
"""


def summaries_query(period: str) -> str:
    """Rows of gold.endpoint_summary with their first remedy, the longest wait first."""
    return _SUMMARIES.format(period=literal(period))


def remedy(title: str, setting: str | None) -> str:
    return f"{title}. {setting or ''}".rstrip(". ") + "."


def first_remedy(row: Row) -> str:
    """Of a row of `summaries_query`."""
    if not row["remedy"] and row["n_requests"] == 0:
        return "No requests, and no change found."
    if not row["remedy"]:
        return f"No change found{_why_scaling_is_unjudged(row)}."
    said = remedy(row["remedy_title"], row["remedy_setting"])
    if saving := row["remedy_saving_usd_per_month"]:
        return f"{said[:-1]}, for about {usd(abs(saving))} a month {'less' if saving > 0 else 'more'}."
    return said


def _why_scaling_is_unjudged(row: Row) -> str:
    if row["replay_match"] == GOOD or row["provider"] == kubernetes.PROVIDER:
        return ""
    if row["replay_match"] == POOR:
        why = "its replay matches what happened poorly"
    elif row["cost_usd_per_month"] is None:
        why = "its cost is unknown"
    else:
        why = "too little of its traffic could be replayed"
    return f", but its scaling was not judged, as {why}. See `coldstart whatif`"
