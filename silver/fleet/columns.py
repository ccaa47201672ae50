"""Columns that a reading and the table derived from it share."""

from silver.contract import INSTANT, INTEGER, NUMBER, TEXT, TEXT_LIST, Column

ENDPOINT_ID = Column("endpoint_id", TEXT, "The endpoint.")
WORKER_ID = Column("worker_id", TEXT, "The worker. One worker runs many containers in turn.")
OBSERVED_AT = Column("observed_at", INSTANT, "When the reply came, by the provider's clock.")
SEQUENCE = Column("sequence", INTEGER, "Orders the replies that one process got at one instant.")
HOUR = Column("hour", INSTANT, "The start of the hour.")

CONFIGURATION = (
    Column("endpoint_name", TEXT, "The endpoint's name."),
    Column("endpoint_type", TEXT, "`queue` or `load_balancer`."),
    Column("image", TEXT, "The container image."),
    Column("model", TEXT, "The model, from `MODEL_NAME` in the environment."),
    Column("env", TEXT, "The container's environment without its secrets, as a JSON object."),
    Column("gpu_pools", TEXT_LIST, "The GPU pools that workers may be placed in."),
    Column("excluded_gpus", TEXT_LIST, "Cards of those pools that are ruled out."),
    Column("gpu_count", INTEGER, "GPUs per worker."),
    Column("min_cuda_version", TEXT, "The lowest CUDA version that a host may have."),
    Column("data_centers", TEXT_LIST, "Where workers may be placed. Empty means anywhere."),
    Column("network_volumes", TEXT_LIST, "The network volumes attached."),
    Column("global_volumes", TEXT_LIST, "The global volumes attached, which belong to no data centre."),
    Column("flashboot", TEXT, "`on` or `off`. Priority FlashBoot counts as on."),
    Column("idle_timeout_s", NUMBER, "How long an idle worker is kept, and billed."),
    Column("execution_timeout_s", NUMBER, "How long a job may run."),
    Column("min_workers", INTEGER, "Workers kept running at all times."),
    Column("max_workers", INTEGER, "The most workers that may run. 0 pauses the endpoint."),
    Column("scaling", TEXT, "What adds workers: `queue_delay` or `request_count`."),
)

PLACEMENT = (
    Column("gpu", TEXT, "The card, by the provider's id for it, as in `silver.gpu_catalog`."),
    Column("gpu_count", INTEGER, "The worker's GPUs."),
    Column("data_center", TEXT, "Where the worker is placed."),
    Column("image", TEXT, "The image that the worker runs."),
    Column("version", INTEGER, "The endpoint's configuration version that the worker runs."),
)

JOB_COUNTERS = (
    Column("n_completed", INTEGER, "Jobs completed."),
    Column("n_failed", INTEGER, "Jobs failed."),
    Column("n_retried", INTEGER, "Jobs that the platform tried again."),
)

WORKER_STATES = ("running", "idle", "initializing", "throttled", "unhealthy")

RELEASE = (
    ENDPOINT_ID,
    Column("release_id", TEXT, "The release."),
    Column("released_at", INSTANT, "When it was made. Workers take it up as they cycle."),
    Column("version", INTEGER, "The configuration version that it made."),
    Column("trigger", TEXT, "`manual` or `git_build`."),
    Column("build_id", TEXT, "The build behind a `git_build` release."),
    Column("changed_fields", TEXT_LIST, "The settings that it changed, in the provider's words."),
    Column("diff", TEXT, "Each change with its old and new value, without secrets, as a JSON array."),
    Column("image", TEXT, "The image after it. Null if that did not change."),
    Column("previous_image", TEXT, "The image before it. Null if that did not change."),
    Column("gpu_count", INTEGER, "GPUs per worker after it. Null if that did not change."),
    Column("previous_gpu_count", INTEGER, "GPUs per worker before it. Null if that did not change."),
    Column("env", TEXT, "The environment after it, as a JSON object. Null if that did not change."),
    Column("previous_env", TEXT, "The environment before it. Null if that did not change."),
    Column("model", TEXT, "`MODEL_NAME` in `env`."),
    Column("previous_model", TEXT, "`MODEL_NAME` in `previous_env`."),
)

STATISTICS = {
    "min": "The shortest",
    "max": "The longest",
    "total": "The summed",
    "p70": "The 70th percentile of",
    "p90": "The 90th percentile of",
    "p95": "The 95th percentile of",
    "p98": "The 98th percentile of",
}


def _spread(name: str, quantity: str) -> tuple[Column, ...]:
    return tuple(
        Column(f"{name}_{key}_s", NUMBER, f"{words} {quantity}.") for key, words in STATISTICS.items()
    )


METRICS = (
    Column("n_requests", INTEGER, "Jobs that finished, however they ended."),
    *JOB_COUNTERS,
    *_spread("delay", "wait from submission to pickup"),
    *_spread("execution", "time in the handler"),
    Column("n_cold_starts", INTEGER, "Cold starts by the provider's count, which includes spare workers."),
    *_spread("cold_start", "cold start by the provider's measure, which can leave out placement"),
    *(
        Column(f"workers_{state}", NUMBER, f"Workers {state}, as the provider gives it.")
        for state in WORKER_STATES
    ),
)

AMOUNTS = (
    Column("billed_usd", NUMBER, "What the provider bills. It can lag by two hours."),
    Column("gpu_usd", NUMBER, "The part for GPUs."),
    Column("cpu_usd", NUMBER, "The part for CPUs."),
    Column("disk_usd", NUMBER, "The part for disk."),
    Column("fee_usd", NUMBER, "The part for fees."),
)
