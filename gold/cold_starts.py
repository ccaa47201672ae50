from gold.columns import taken_from
from gold.lineage import behind, same
from gold.request_costs import COSTS
from silver.contract import BOOLEAN, SOURCE_COLUMNS, TEXT, Column, Table, sql_beside
from silver.requests.requests import REQUESTS

COLD_STARTS = Table(
    name="gold.cold_starts",
    grain="request that was meant cold or met a boot",
    key=("request_id",),
    step=sql_beside(__file__),
    columns=(
        *taken_from(REQUESTS, "request_id", "job_id", "submitted_at", "status"),
        Column("outcome", TEXT, "completed, failed, or abandoned while it waited for a worker."),
        *taken_from(REQUESTS, "intent", "cold_method", "start_kind", "evidence"),
        Column("is_fast", BOOLEAN, "True where the delay was within the threshold. Null if it never ran."),
        *taken_from(REQUESTS, "delay_s", "execution_s", "abandoned_after_s", "idle_gap_s"),
        *taken_from(REQUESTS, "before_create_s", "before_container_s", "engine_boot_s", "host_state"),
        *taken_from(REQUESTS, "endpoint_id", "worker_id", "gpu_pool", "gpu", "data_center", "image"),
        *taken_from(REQUESTS, "variant", "engine", "engine_version", "model", "weights", "flashboot"),
        *taken_from(REQUESTS, "release_version", "campaign", "boot_id", "usd_per_hour"),
        *COSTS,
        *SOURCE_COLUMNS,
    ),
    lineage=(behind("silver.requests", same("request_id")),),
)
