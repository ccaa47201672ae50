from gold.columns import placement, taken_from
from gold.lineage import behind, same
from silver.contract import BOOLEAN, FIRST_CHANGED, INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside
from silver.fleet.history import BILLING, ENDPOINT_METRICS

KEY = ("endpoint_id", "hour")
_HOURLY = ("gold.endpoint_hourly", "gold.request_costs", "silver.billing", "silver.endpoint_terms")
# The end of the longest of the query's spans.
_PAID_TO = (
    "greatest(plus_seconds(billable_from, greatest(billable_s + coalesce(spare_idle_s, 0), held_s)), "
    "plus_seconds(serving_from, serving_s))"
)

ENDPOINT_HOURLY = Table(
    name="gold.endpoint_hourly",
    grain="endpoint and hour",
    key=(*KEY, "provider"),
    subject=Subject.ENDPOINTS,
    partition_by="hour",
    step=sql_beside(
        __file__,
        by_group={
            **dict.fromkeys(_HOURLY, "hour_of(hour)"),
            "silver.starts": "hour_of(began_at)",
            "silver.job_counts": "hour_of(observed_at)",
        },
        look_ups={
            "silver.billable_time": "select unnest("
            f"hours_from(least(billable_from, serving_from), {_PAID_TO})) from changed",
            # A reading after a pause is not counted if the metrics of the hours before it are there.
            "silver.endpoint_metrics": "select hour from changed union all "
            "select hour_of(counts.observed_at) from silver.job_counts as counts "
            "join changed using (endpoint_id) "
            "where hour >= hour_of(previous_at) and hour < counts.observed_at",
        },
        look_back={
            "silver.billable_time": f"{_PAID_TO} >= {FIRST_CHANGED}",
            "silver.endpoint_metrics": f"hour >= least({FIRST_CHANGED}, (select hour_of(min(previous_at)) "
            f"from silver.job_counts where observed_at >= {FIRST_CHANGED}))",
        },
    ),
    columns=(
        *taken_from(ENDPOINT_METRICS, *KEY),
        Column("n_jobs", INTEGER, "Jobs that ended, completed or failed."),
        Column(
            "jobs_basis", TEXT, "What counts them: the provider's metrics or counters, or known requests."
        ),
        *taken_from(ENDPOINT_METRICS, "n_requests", "n_completed", "n_failed", "n_retried", "n_cold_starts"),
        Column("n_boots", INTEGER, "Starts that logs show. Null where they show none."),
        Column("n_failed_boots", INTEGER, "Those that failed."),
        Column("n_known_requests", INTEGER, "Requests in this lake that a worker took in the hour."),
        Column("n_known_boots", INTEGER, "Those that own a boot."),
        Column("delay_mean_s", NUMBER, "The mean wait, by the provider's metrics, which have no median."),
        *taken_from(ENDPOINT_METRICS, "delay_p70_s", "delay_p90_s", "delay_p98_s", "delay_max_s"),
        Column("execution_mean_s", NUMBER, "The mean time in the handler."),
        *taken_from(ENDPOINT_METRICS, "execution_p90_s", "execution_total_s"),
        Column("cold_start_mean_s", NUMBER, "The mean cold start by the provider's measure."),
        *taken_from(ENDPOINT_METRICS, "cold_start_p70_s", "cold_start_p90_s", "cold_start_max_s"),
        *taken_from(ENDPOINT_METRICS, "workers_running", "workers_throttled", "workers_unhealthy"),
        *taken_from(BILLING, "billed_usd"),
        Column("is_bill_settled", BOOLEAN, "True where the bill was read two hours or more after the hour."),
        Column("billed_per_job_usd", NUMBER, "The bill, shared evenly among `n_jobs`."),
        Column("usd_per_hour", NUMBER, "The price of the hour's workers."),
        Column("billable_s", NUMBER, "Worker time that the provider's rules would bill: a model."),
        Column("billable_cost_usd", NUMBER, "That time, priced."),
        Column(
            "billable_basis",
            TEXT,
            "`requests`: every job is known. `jobs`: so too, but starts are by the provider's timer. "
            "`metrics`: starts and the provider's totals, with idle time estimated. `uneven`: no figure, as "
            "the metrics belie that estimate. `unlogged_failures`: no figure, as a worker was unhealthy and "
            "no start was logged. `starts`: no job is known to have run. `pods`: the time that pods "
            "held their GPUs.",
        ),
        Column("billable_per_job_usd", NUMBER, "The modelled cost, shared evenly among `n_jobs`."),
        Column("billing_gap_usd", NUMBER, "Billed less modelled: what the model does not explain."),
        Column("billing_gap_share", NUMBER, "The gap over the bill. Negative where the model is higher."),
        *placement("provider"),
    ),
    lineage=(
        behind("silver.endpoint_metrics", same(*KEY)),
        behind("silver.billing", same(*KEY)),
        behind("silver.job_counts", same("endpoint_id", hour="hour_of(source.observed_at)")),
        *(
            behind(
                costs,
                same("endpoint_id", "provider"),
                f"answer.hour between hour_of({began}) and hour_of({ended})",
            )
            for costs, began, ended in (
                (
                    "gold.request_costs",
                    "least(source.hour, source.billable_from)",
                    "greatest(source.hour, plus_seconds(source.billable_from, source.billable_s))",
                ),
                ("gold.start_costs", "source.began_at", "greatest(source.began_at, source.ended_at)"),
            )
        ),
    ),
)
