"""The columns of the tables that are read from imported files."""

from silver.contract import BOOLEAN, INSTANT, INTEGER, NUMBER, SOURCE_COLUMNS, TEXT, Column

# Every table of this package ends with these.
PROVENANCE = (
    Column("labels", TEXT, "What `import --set` said about the file, as a JSON object."),
    Column("record_index", INTEGER, "The row's position among those of its file, from 0."),
    *SOURCE_COLUMNS,
)

REQUEST_FIELDS = (
    Column("job_id", TEXT, "The provider's id for the job."),
    Column("submitted_at", INSTANT, "When the request was sent, by the sender's clock."),
    Column("status", TEXT, "How it ended, in capitals (COMPLETED, FAILED, IN_QUEUE, …), or an HTTP code."),
    Column("delay_s", NUMBER, "From submission until a worker took the job."),
    Column("execution_s", NUMBER, "From then until the job finished."),
    Column("wall_s", NUMBER, "The whole request, by the sender's timer."),
    Column("abandoned_after_s", NUMBER, "How long the sender waited before giving up on a queued job."),
    Column("provider", TEXT, "The service that ran it, in lower case, such as `runpod`."),
    Column("endpoint_id", TEXT, "The endpoint that it was sent to."),
    Column("endpoint_type", TEXT, "`queue` or `load_balancer`."),
    Column("worker_id", TEXT, "The worker that ran it."),
    Column("gpu", TEXT, "The GPU, as the file spells it."),
    Column("gpu_count", INTEGER, "GPUs per worker."),
    Column("data_center", TEXT, "Where the worker ran."),
    Column("image", TEXT, "The container image, or the file's name for it."),
    Column("variant", TEXT, "A named set of environment, volume and other settings."),
    Column("engine", TEXT, "The inference engine."),
    Column("engine_version", TEXT, "The engine's version."),
    Column("model", TEXT, "The model served."),
    Column("weights", TEXT, "Where the weights come from, such as `baked` or `fetched`."),
    Column("flashboot", TEXT, "`on` or `off`."),
    Column("usd_per_hour", NUMBER, "The worker's price."),
    Column("idle_timeout_s", NUMBER, "How long the endpoint keeps an idle worker."),
    Column("intent", TEXT, "`cold` or `warm`: what the sender meant, which is often not what happened."),
    Column("cold_method", TEXT, "How the sender made the endpoint cold: `forced` or `idled`."),
    Column("host_state", TEXT, "What the file says of the host, such as `image_pulled`."),
    Column("idle_gap_s", NUMBER, "How long the sender left the endpoint idle beforehand."),
    Column("campaign", TEXT, "The campaign or series that sent it."),
    Column("probe_id", TEXT, "Shared by a cold request and the warm ones that follow it."),
    Column("ttft_s", NUMBER, "Time to the first token, by the sender's timer."),
    Column("prompt_tokens", INTEGER, "Tokens read."),
    Column("completion_tokens", INTEGER, "Tokens generated."),
    Column("error", TEXT, "What went wrong."),
    Column("before_container_s", NUMBER, "Submission to the container's start: scheduling, pull and create."),
    Column("engine_boot_s", NUMBER, "From the engine's start until it had booted."),
    Column("container_started_at", INSTANT, "The handler's mark: the container started."),
    Column("handler_started_at", INSTANT, "The handler's mark: its own process started."),
    Column("engine_started_at", INSTANT, "The handler's mark: it started the engine."),
    Column("engine_ready_at", INSTANT, "The handler's mark: the engine answered."),
    Column("sdk_ready_at", INSTANT, "The handler's mark: it began to ask for jobs."),
    Column("first_job_at", INSTANT, "The handler's mark: its first job arrived."),
    Column(
        "is_time_inferred", BOOLEAN, "True where it came with no time, and `collect` dated it by its arrival."
    ),
    Column(
        "kept_labels", TEXT, "The labels named with `--keep`, as a JSON object. In `query` each is a column."
    ),
)

LATENCIES = {
    "ttft": "time to the first token",
    "tpot": "time per output token",
    "e2e": "time from end to end",
}
STATISTICS = {"mean": "Mean", "p50": "Median", "p90": "90th percentile of", "p99": "99th percentile of"}

SWEEP_FIELDS = (
    Column("sweep", TEXT, "The name that the file gives its sweep."),
    Column("ran_at", INSTANT, "When the run ended. Null if the file gives local time and no zone was named."),
    Column("endpoint_id", TEXT, "The endpoint under load, from its URL."),
    Column("endpoint_type", TEXT, "`queue` or `load_balancer`, from its URL."),
    Column("engine", TEXT, "The inference engine, where the file records it."),
    Column("gpu", TEXT, "The GPU, where the file records it."),
    Column("model", TEXT, "The model served."),
    Column("variant", TEXT, "A named set of settings, where the file records one."),
    Column("request_rate_per_s", NUMBER, "Requests offered each second. Null for an unpaced run."),
    Column("max_concurrency", INTEGER, "The cap on requests in flight. Null for none."),
    Column("n_requests", INTEGER, "Requests sent."),
    Column("n_completed", INTEGER, "Requests that succeeded."),
    Column("n_failed", INTEGER, "Requests that did not."),
    Column("duration_s", NUMBER, "The run's length."),
    Column("prompt_tokens", INTEGER, "Tokens read in all."),
    Column("completion_tokens", INTEGER, "Tokens generated in all."),
    Column("requests_per_s", NUMBER, "Requests completed each second."),
    Column("output_tokens_per_s", NUMBER, "Tokens generated each second."),
    Column("total_tokens_per_s", NUMBER, "Tokens read and generated each second."),
    *(
        Column(
            f"{latency}_{statistic}_s", NUMBER, f"{word} {meaning}, at the client. Null if none completed."
        )
        for latency, meaning in LATENCIES.items()
        for statistic, word in STATISTICS.items()
    ),
    Column("server_ttft_mean_s", NUMBER, "Mean time to the first token, as the server saw it."),
)

STARTUP_FIELDS = (
    Column("cache_state", TEXT, "`cold` (an empty compile cache, not missing weights) or `warm`."),
    Column("iteration", INTEGER, "Which of the timed starts, from 0."),
    Column("startup_s", NUMBER, "Constructing the engine, with no HTTP server."),
    Column("compile_s", NUMBER, "Compiling, which is part of `startup_s`."),
    Column("encoder_compile_s", NUMBER, "Compiling the encoder."),
    Column("ready_s", NUMBER, "Until the server was ready, where a whole server was timed."),
    Column("first_token_s", NUMBER, "Until its first token, where a whole server was timed."),
)

BATCH_FIELDS = (
    Column("batch_id", TEXT, "The file's id for the batch."),
    Column("recorded_at", INSTANT, "The time that the file gives the batch."),
    Column("backend", TEXT, "The service that ran it."),
    Column("model", TEXT, "The model asked for."),
    Column("variant", TEXT, "The file's label for the settings."),
    Column("gpu", TEXT, "The GPU, as the file spells it."),
    Column("worker_id", TEXT, "The worker that ran it."),
    Column("concurrency", INTEGER, "Requests in flight at once."),
    Column("n_items", INTEGER, "Requests sent."),
    Column("n_ok", INTEGER, "Requests that succeeded."),
    Column("n_parsed", INTEGER, "Requests whose answer was usable."),
    Column("wall_s", NUMBER, "The whole batch."),
    Column("prompt_tokens", INTEGER, "Tokens read in all."),
    Column("completion_tokens", INTEGER, "Tokens generated in all."),
    Column("price_unit", TEXT, "`per_gpu_hour` or `per_m_tokens`. Null for an unpriced backend."),
    Column("usd_per_hour", NUMBER, "The GPU's price."),
    Column("usd_per_m_prompt_tokens", NUMBER, "The price of a million tokens read."),
    Column("usd_per_m_completion_tokens", NUMBER, "The price of a million tokens generated."),
    Column("estimated_cost_usd", NUMBER, "The file's own estimate of the batch's cost."),
)

REJECTION_FIELDS = (Column("reason", TEXT, "Why the row was set aside, and what would let it in."),)
