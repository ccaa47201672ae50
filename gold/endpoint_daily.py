from gold.columns import placement, taken_from
from gold.lineage import behind, same
from silver.contract import BOOLEAN, DATE, INTEGER, NUMBER, Column, Subject, Table, sql_beside
from silver.fleet.history import ENDPOINT_CONFIGS

_POLLED_THAT_DAY = same("endpoint_id", day="day_of(source.observed_at)")

ENDPOINT_DAILY = Table(
    name="gold.endpoint_daily",
    grain="endpoint and UTC day, with its last configuration",
    key=("endpoint_id", "day", "provider"),
    subject=Subject.ENDPOINTS,
    step=sql_beside(__file__),
    columns=(
        *placement("endpoint_id"),
        Column("day", DATE, "The UTC day."),
        *taken_from(ENDPOINT_CONFIGS, "endpoint_name", "endpoint_type", "version", "image", "model"),
        *taken_from(ENDPOINT_CONFIGS, "gpu_pools", "flashboot", "idle_timeout_s"),
        *taken_from(ENDPOINT_CONFIGS, "min_workers", "max_workers"),
        Column("n_polls", INTEGER, "Readings of its list of workers. What happens between them is missed."),
        Column("n_workers_seen", INTEGER, "Different workers listed."),
        Column("max_active_workers", INTEGER, "The most that were running at one poll."),
        Column("n_appearances", INTEGER, "Times that a worker was listed which the poll before lacked."),
        Column("n_jobs", INTEGER, "Jobs that ended, completed or failed: the sum of the day's hours."),
        Column("n_completed", INTEGER, "How far the counter of completed jobs moved between two polls."),
        Column("n_failed", INTEGER, "The same for failed jobs."),
        Column("n_retried", INTEGER, "The same for retried jobs."),
        Column(
            "has_counter_reset", BOOLEAN, "True if the counters began again, so those three are lower bounds."
        ),
        Column("billed_usd", NUMBER, "The day's hourly bills so far, summed."),
        *placement("provider"),
    ),
    lineage=(
        behind("silver.worker_listings", _POLLED_THAT_DAY),
        behind("silver.job_counts", _POLLED_THAT_DAY),
        behind("gold.endpoint_hourly", same("endpoint_id", "provider", day="day_of(source.hour)")),
        behind(
            "silver.endpoint_configs",
            same("endpoint_id"),
            "day_of(source.valid_from) <= answer.day",
            "source.valid_to is null or day_of(source.valid_to) > answer.day",
        ),
    ),
)
