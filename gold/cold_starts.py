from gold.columns import placement, taken_from
from gold.lineage import behind, same
from gold.request_costs import COSTS
from silver.contract import NUMBER, SOURCE_COLUMNS, TEXT, Column, Subject, Table, sql_beside
from silver.requests.requests import REQUESTS

COLD_STARTS = Table(
    name="gold.cold_starts",
    grain="request that was meant cold, met a boot or was abandoned",
    key=("request_id",),
    subject=Subject.COLD_STARTS,
    worst_first="delay_s desc",
    partition_by="submitted_at",
    step=sql_beside(__file__, needs="silver.requests"),
    columns=(
        *taken_from(REQUESTS, "request_id", "job_id", "submitted_at", "status"),
        *taken_from(REQUESTS, "outcome", "intent", "cold_method", "start_kind", "evidence", "is_fast"),
        *taken_from(REQUESTS, "delay_s", "execution_s", "abandoned_after_s", "idle_gap_s"),
        *taken_from(REQUESTS, "before_create_s", "before_container_s", "engine_boot_s", "host_state"),
        *taken_from(REQUESTS, "endpoint_id", "worker_id", "gpu_pool", "gpu", "data_center", "image"),
        *taken_from(REQUESTS, "variant", "engine", "engine_version"),
        *placement("model", "weights", "flashboot"),
        *taken_from(REQUESTS, "release_version", "campaign", "boot_id", "usd_per_hour"),
        *COSTS,
        *SOURCE_COLUMNS,
        Column("first_job_excess_s", NUMBER, "What loading in the worker's first job added after its delay."),
        *taken_from(REQUESTS, "provider", "is_completed_boot"),
        Column(
            "engine_group", TEXT, "Its engine, or else its image, and its weights. See coldstart_by_engine."
        ),
    ),
    lineage=(behind("silver.requests", same("request_id")),),
)
