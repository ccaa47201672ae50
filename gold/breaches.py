from gold.columns import taken_from
from gold.lineage import behind, same
from gold.objectives import OBJECTIVES
from silver.contract import INSTANT, INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

OBJECTIVE, CRASH_LOOP, IDLE_WORKER = KINDS = ("objective", "crash_loop", "idle_worker")

BREACHES = Table(
    name="gold.breaches",
    grain="limit not met, crash loop, or endpoint that bills with no work, as of the latest observation",
    key=("kind", "endpoint_id", "provider", "rule", "measure"),
    subject=Subject.ENDPOINTS,
    worst_first="state",
    step=sql_beside(__file__),
    columns=(
        Column("kind", TEXT, f"{', '.join(KINDS)}."),
        Column("state", TEXT, "`breached`, or `unknown` where the lake cannot tell."),
        *taken_from(OBJECTIVES, "endpoint_id", "endpoint_name", "provider"),
        *taken_from(OBJECTIVES, "rule", "endpoint", "period", "measure", "value", "limit_value", "is_floor"),
        Column(
            "reason",
            TEXT,
            "As in gold.objectives. For a crash loop, its latest cause, or `unhealthy` where only polls "
            "show it. For an idle worker, `always_on`, `jobs_waiting` or `no_jobs`, or `no_health` where the "
            "job counters were not read.",
        ),
        *taken_from(OBJECTIVES, "n_requests", "main_cause", "cost_basis"),
        Column("n_failed_starts", INTEGER, "The crash loop's failed starts. Null for a stuck pod."),
        Column("n_workers", INTEGER, "The workers that crash, or that run with no work."),
        Column("first_at", INSTANT, "When that was first seen. Polls are searched two days back."),
        Column("last_at", INSTANT, "When it was last seen. For an objective, the end of its records."),
        Column("duration_s", NUMBER, "From the one to the other."),
    ),
    lineage=(
        behind(OBJECTIVES.name, same("rule", "measure", "endpoint_id", "provider")),
        behind(
            "gold.failed_starts",
            f"answer.kind = '{CRASH_LOOP}'",
            same("endpoint_id", "provider"),
            "source.began_at between answer.first_at and answer.last_at",
        ),
        *(
            behind(
                polls,
                same("endpoint_id"),
                f"answer.kind != '{OBJECTIVE}'",
                "source.observed_at between coalesce(answer.first_at, answer.last_at) and answer.last_at",
            )
            for polls in ("silver.health_snapshots", "silver.worker_listings")
        ),
    ),
)
