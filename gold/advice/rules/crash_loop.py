"""Starts that fail again and again."""

import polars as pl
from polars import col

from gold.advice.rule import LATELY, NEARLY_ALL, Option, Rule, Sentence
from gold.advice.rules.terms import failed_of
from silver.providers.kubernetes import PROBE_KILLS

FAILURES_IN_A_LOOP = 3

_DRIVER = ("driver_too_old", "container_exited", "crash_loop")
_WORKER = ("subject", "place")


CRASH_LOOP = Rule(
    remedy="crash_loop",
    title="End the crash loop",
    among=col("has_log") | col("start_id").is_not_null(),
    columns={
        "place": pl.coalesce("worker_id", "source_file"),
        "run": col("has_failed").rle_id().over(_WORKER),
        "n_in_run": col("n_attempts").sum().over(*_WORKER, "run"),
    },
    is_at_fault=col("has_failed")
    # Those have a remedy of their own.
    & ~col("cause").is_in([*PROBE_KILLS, "no_capacity"]).fill_null(False)
    & (col("is_crash_loop") | (col("n_in_run") >= FAILURES_IN_A_LOOP)),
    seconds=col("lost_s"),
    parts=frozenset({"failed_starts"}),
    billed_share=col("billable_s") / col("lost_s"),
    recency=LATELY,
    estimate=NEARLY_ALL,
    figures={"n_in_run": col("n_in_run").max()},
    evidence=(
        Sentence(
            "The container was restarted again and again, the last time after {cause}.",
            lambda c: c["is_pod"] and c["cause"] not in _DRIVER,
        ),
        Sentence("The container exits again and again, and no log gives the cause.", lambda c: c["is_pod"]),
        Sentence(
            "Up to {n_in_run:,} containers in a row died with no output, as on a host with an old driver.",
            failed_of("container_exited", "crash_loop"),
        ),
        Sentence(
            "Up to {n_in_run:,} starts in a row failed, the last of them with an uncaught exception.",
            failed_of("exception"),
        ),
        Sentence("Up to {n_in_run:,} starts in a row failed, the last of them with {cause}."),
    ),
    options=(
        Option(
            "Set the endpoint's {min_cuda_setting} to the image's CUDA version",
            when=lambda c: c["cause"] in _DRIVER and c["is_on_platform"] and not c["min_cuda_version"],
        ),
        Option(
            "Check {min_cuda_setting} ({min_cuda_version} now) against the image's CUDA, "
            "and the start command",
            when=lambda c: c["cause"] in _DRIVER and c["min_cuda_version"],
        ),
        Option(
            "Lower {max_model_len}, or raise {gpu_memory_utilization}",
            "vllm",
            when=failed_of("kv_cache_too_small"),
        ),
        Option("Raise --mem-fraction-static", "sglang", when=failed_of("kv_cache_too_small")),
        Option(
            "Use a GPU with more memory, or a quantised model",
            when=failed_of("kv_cache_too_small", "gpu_out_of_memory"),
        ),
        Option(
            "Raise the container's resources.limits.memory",
            when=lambda c: c["is_pod"] and c["cause"] == "host_out_of_memory",
        ),
        Option("Check the model's name and HF_TOKEN", when=failed_of("model_gated", "model_not_found")),
        Option("Enlarge the container's disk or the volume", when=failed_of("disk_full")),
        Option("Raise VLLM_STARTUP_TIMEOUT", when=lambda c: c["cause"] == "startup_timeout" and c["wrapper"]),
        Option("Check the image's name and the registry's credentials", when=failed_of("image_pull_failed")),
        Option(
            "Mend the error that ends each start: {failure_message:.200}",
            when=lambda c: c["failure_message"] and c["cause"] in ("exception", "script_failed"),
        ),
        Option(
            "Read `kubectl logs --previous`, and scale to zero until it is mended: the pod holds its node",
            when=lambda c: c["is_pod"],
        ),
        Option(
            "Stop the workers until the cause is mended: a container is billed while it crashes",
            when=lambda c: not c["is_pod"],
        ),
    ),
)
