from gold.columns import names, taken_from
from gold.endpoint_costs import COST
from gold.endpoint_periods import ENDPOINT_PERIOD, ENDPOINT_PERIODS, HOURS, REAL_REQUESTS, SPAN
from gold.flashboot_hit_rate import FLASHBOOT_HIT_RATE
from gold.promises import rates_are_within_0_and_1
from silver.contract import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

NAME = "gold.endpoint_summary"

ENDPOINT_SUMMARY = Table(
    name=NAME,
    grain="endpoint and period, over all its requests that are not probes",
    key=names(*ENDPOINT_PERIOD),
    subject=Subject.ENDPOINTS,
    worst_first="wait_p95_s desc",
    step=sql_beside(__file__),
    columns=(
        *ENDPOINT_PERIOD,
        Column("endpoint_name", TEXT, "Its latest name, where it was polled."),
        Column("n_requests", INTEGER, "Requests sent in the period, whatever became of them."),
        Column(
            "wait_p50_s",
            NUMBER,
            "The median wait for a worker. An abandoned request counts as long as it waited.",
        ),
        Column("wait_p95_s", NUMBER, "The 95th percentile of that wait, interpolated."),
        Column("wait_p99_s", NUMBER, "The 99th."),
        Column("cold_share", NUMBER, "The share that owned or joined a full boot."),
        Column("failed_share", NUMBER, "The share that failed or was abandoned."),
        Column("main_cause", TEXT, "The cause with the most seconds in gold.wait_causes."),
        Column("main_cause_share", NUMBER, "Its share of all the time lost."),
        *COST,
        Column(
            "evidence",
            TEXT,
            "`requests`: single requests. `metrics`: only the provider's hourly totals, which give no "
            "percentile, cause or hit rate, and count spare workers as cold starts. `logs`: only starts. "
            "`none`: nothing.",
        ),
        Column("is_partial", BOOLEAN, "True where the lake has under nine in ten of the provider's jobs."),
        Column("n_provider_jobs", INTEGER, "Jobs by the provider's count."),
        Column("wait_mean_s", NUMBER, "The mean wait."),
        Column("wait_max_s", NUMBER, "The longest wait."),
        Column(
            "first_job_excess_s",
            NUMBER,
            "What a first job typically adds after the wait, where that is clear.",
        ),
        Column("n_boots", INTEGER, "Full boots that requests met."),
        Column(
            "waited_for_boot_share",
            NUMBER,
            "The share that came before their worker had booted. Without logs, some of them count as queued.",
        ),
        Column("n_failed", INTEGER, "Requests that did not complete."),
        Column("n_abandoned", INTEGER, "Those of them that were given up while waiting for a worker."),
        Column("n_cold", INTEGER, "Completed requests that found the endpoint idle past its timeout."),
        *taken_from(FLASHBOOT_HIT_RATE, "n_fast", "hit_rate", "hit_rate_low", "hit_rate_high"),
        Column("n_logged_starts", INTEGER, "Starts that logs show."),
        Column("n_failed_starts", INTEGER, "Those that failed."),
        Column("container_to_ready_p50_s", NUMBER, "The others' median time from container start to ready."),
        *SPAN,
        *taken_from(ENDPOINT_PERIODS, "covered_from", "covered_to"),
    ),
    checks=(rates_are_within_0_and_1(NAME, "cold_share", "coalesce(waited_for_boot_share, 1)"),),
    lineage=(REAL_REQUESTS, HOURS),
)
