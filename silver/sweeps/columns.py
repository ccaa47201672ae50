"""The columns of the measured sweeps' tables."""

from silver.contract import BOOLEAN, INSTANT, INTEGER, NUMBER, TEXT, Column

RUN_FIELDS = (
    Column("run_index", INTEGER, "The run's place in its sweep, from 0."),
    Column("url", TEXT, "Where the requests went."),
    Column("api", TEXT, "`chat` or `completions`."),
    Column("seed", INTEGER, "The seed of the arrival times."),
    Column("max_tokens", INTEGER, "The tokens that each request asked for."),
    Column("n_planned", INTEGER, "Requests in the schedule. More than `n_requests` if the run was stopped."),
    Column("stopped_by", TEXT, "`interrupt` or `time_limit`. Null for a run that reached its end."),
    Column("n_abandoned", INTEGER, "Of `n_failed`, those still in flight when the run was stopped."),
    Column("n_bursts", INTEGER, "Completed requests whose tokens came at once, and so have no `tpot_s`."),
    Column("lag_p50_s", NUMBER, "Median of how late the client sent a request."),
    Column("lag_p99_s", NUMBER, "99th percentile of how late the client sent a request."),
    Column("cap_wait_p99_s", NUMBER, "99th percentile of the wait for the concurrency cap."),
    Column("stalled_s", NUMBER, "How long in all the client was too busy to read replies."),
    Column(
        "is_client_bound", BOOLEAN, "True if the client fell behind, so that the figures include its delay."
    ),
)

REQUEST_FIELDS = (
    Column("sweep", TEXT, "The sweep's name."),
    Column("run_index", INTEGER, "The run's place in its sweep, from 0."),
    Column("request_rate_per_s", NUMBER, "Requests offered each second. Null for an unpaced run."),
    Column("request_index", INTEGER, "The request's place in the run's schedule, from 0."),
    Column("sent_at", INSTANT, "When it was sent."),
    Column("scheduled_s", NUMBER, "When it was due, from the run's start."),
    Column("cap_wait_s", NUMBER, "How long past that the concurrency cap held it back."),
    Column("lag_s", NUMBER, "How much later still the client sent it."),
    Column("ttft_s", NUMBER, "From sending to the first text, reasoning or tool call."),
    Column("tpot_s", NUMBER, "Time per token after the first to arrive. Null for a burst, or with no count."),
    Column("e2e_s", NUMBER, "From sending to the reply's end, or to its failure."),
    Column("prompt_tokens", INTEGER, "Tokens read, as the server counted them."),
    Column("cached_prompt_tokens", INTEGER, "Those that the server says came from its prefix cache."),
    Column("completion_tokens", INTEGER, "Tokens generated, as the server counted them."),
    Column("n_chunks", INTEGER, "Events of the stream that held output."),
    Column("is_burst", BOOLEAN, "True if most of the output came at once, as from a proxy that buffers."),
    Column("http_status", INTEGER, "The reply's status. Null if none came."),
    Column(
        "error",
        TEXT,
        "Null if it completed, else `http_error`, `no_connection`, `out_of_sockets`, `timeout`, "
        "`stream_error`, `cut_stream`, `bad_stream`, `no_tokens` or `abandoned`.",
    ),
    Column("worker_id", TEXT, "The worker that answered, where a load balancer names it."),
)
