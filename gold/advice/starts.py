"""The frame that rules read: a row for each start, with its boot, its request and its endpoint's settings.

A few warm requests and resumes are rows too, for the rules that compare with them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from silver.context.models import canonical_names
from silver.contract import POLARS_TYPES, LazyFrames
from silver.logs.boot import Boot
from silver.logs.columns import BOOT, GIVEN, ITEM
from silver.pods.columns import PROBES, SPLIT
from silver.providers import DEFAULT, PROVIDERS, kubernetes

INPUTS = (
    "gold.failed_starts",
    "gold.fastest_setups",
    "gold.first_job_excess",
    "gold.start_costs",
    "silver.boot_items",
    "silver.boot_steps",
    "silver.boots",
    "silver.endpoint_configs",
    "silver.request_phases",
    "silver.requests",
    "silver.starts",
)
# Enough for a median, whatever the traffic.
MAX_WARM_REQUESTS = 200
# A pod's image is a thing of the past once this many starts have followed its last.
_SUPERSEDED_AFTER = 10

_TIMED = {
    "download_s": ("download",),
    "read_s": ("weights_read",),
    "compiling_s": ("dynamo", "inductor", "compile_cache_load", "compile_artifacts"),
    "capture_s": ("graph_capture", "graph_estimate"),
    "estimate_s": ("graph_estimate",),
    "tuning_s": ("autotune",),
    "kernels_s": ("kernel_warmup", "first_run", "xla_compile"),
    "cache_load_s": ("compile_cache_load",),
    "importing_s": ("imports", "engine_spawn", "worker_spawn"),
    "unnamed_start_s": ("process_start_other",),
    "spawning_s": ("worker_spawn",),
    "installing_s": ("pip_install", "apt_install", "git_clone", "install"),
    "copying_s": ("model_copy",),
    "untimed_load_s": ("model_setup_other",),
    "encoder_s": ("encoder_profile",),
}
_OF_BOOT = (
    *("boot_id", "engine", "wrapper", "outcome", "failure_cause", "observed_s", "compile_cache_state"),
    *("compile_cache_dir", "graph_passes", "graph_mode", "is_eager", "load_format", "weights_filesystem"),
    *("weights_gib", "checkpoint_gib", "tensor_parallel_size", "kv_cache_gib", "warnings"),
    *("pipeline_parallel_size", "data_parallel_size", "failure_message", "first_job_loading_s"),
    "first_job_s",
    *(column.name for column in GIVEN),
)
_PLACE = (
    *("endpoint_id", "worker_id", "gpu", "gpu_pool", "gpu_count", "image", "variant", "engine_version"),
    *("model", "weights", "flashboot", "usd_per_hour", "source_file", "source_line"),
    *("provider", "is_provider_assumed"),
)
_OF_REQUEST = (
    *(
        "request_id",
        "start_kind",
        "is_completed_boot",
        "cold_reason",
        "cold_method",
        "delay_s",
        "execution_s",
        "idle_gap_s",
        "effective_idle_timeout_s",
    ),
    *("before_container_s", "engine_boot_s", "completion_tokens", "submitted_at"),
)
_OF_CONFIG = (
    *("env", "network_volumes", "global_volumes", "min_cuda_version", "min_workers"),
    *("data_centers", "gpu_pools"),
)
_OF_POD = (*(column.name for column in (*SPLIT, *PROBES)), "container_to_ready_s")
_SETUP = ("provider", "gpu_pool", "unpooled_gpu", "image", "variant", "model")
_WORKLOAD = ("endpoint_id", *_SETUP)
# What only a lake knows, so far as the rules on boots read it.
_UNKNOWN_TO_A_LOG = {
    **dict.fromkeys(("start_id", "request_id", "gpu", "gpu_pool", "variant", "weights"), pl.String()),
    **dict.fromkeys(("env", "min_cuda_version", "cold_method"), pl.String()),
    **dict.fromkeys(("usd_per_hour", "engine_boot_s", "delay_s", "excess_s"), pl.Float64()),
    "gpu_count": pl.Int64(),
    **dict.fromkeys(("network_volumes", "global_volumes"), pl.List(pl.String)),
}


def starts_in_lake(tables: LazyFrames) -> pl.DataFrame:
    boots = tables["silver.boots"]
    requests = _requests(tables)
    owners = requests.filter(pl.col("start_kind") == "boot").drop_nulls("start_id").sort("request_id")
    failures = tables["gold.failed_starts"].select("start_id", "lost_s", "cause")
    costs = tables["gold.start_costs"].select("start_id", "billable_s")
    logged = (
        tables["silver.starts"]
        .with_columns(model="canonical_model")
        .select(
            "start_id",
            "boot_id",
            "has_failed",
            "is_crash_loop",
            *_PLACE,
            *_OF_POD,
            named="engine",
            at="began_at",
        )
        .join(boots.select(_OF_BOOT), on="boot_id", how="left")
        .join(_step_seconds(tables["silver.boot_steps"]), on="boot_id", how="left")
        .join(_named_work(tables["silver.boot_items"]), on="boot_id", how="left")
        .join(failures, on="start_id", how="left")
        .join(costs, on="start_id", how="left")
        .collect()
        .join(owners.drop(*_PLACE, "named").unique("start_id", keep="first"), on="start_id", how="left")
    )
    unlogged = requests.join(logged.select("request_id"), on="request_id", how="anti").with_columns(
        at="submitted_at", start_id=pl.lit(None, pl.String), has_failed=False
    )
    configs = (
        tables["silver.endpoint_configs"]
        .sort("valid_from")
        .unique("endpoint_id", keep="last")
        .select(
            "endpoint_id",
            *_OF_CONFIG,
            flashboot_now="flashboot",
            idle_timeout_now_s="idle_timeout_s",
            provider=pl.lit(DEFAULT.provider),
        )
    )
    excesses = (
        tables["gold.first_job_excess"]
        .filter("is_clear")
        .rename({"gpu": "unpooled_gpu"})
        .select(
            *_WORKLOAD, "excess_s", "excess_low_s", "excess_high_s", "later_job_p50_s", "n_first", "n_later"
        )
    )
    ranks = tables["gold.fastest_setups"].rename({"gpu": "unpooled_gpu"})
    is_wrapped = pl.col("named") == "worker-vllm"
    return _in_order(
        pl.concat([logged, unlogged], how="diagonal")
        .join(configs.collect(), on=["provider", "endpoint_id"], how="left")
        .with_columns(unpooled_gpu=pl.when(pl.col("gpu_pool").is_null()).then("gpu"))
        .join(excesses.collect(), on=_WORKLOAD, how="left", nulls_equal=True)
        .join(
            ranks.select(*_SETUP, "is_image_slower", "is_pool_slower").collect(),
            _SETUP,
            "left",
            nulls_equal=True,
        )
        .with_columns(
            engine=pl.coalesce("engine", pl.when(is_wrapped).then(pl.lit("vllm")), "named"),
            wrapper=pl.coalesce("wrapper", pl.when(is_wrapped).then("named")),
            n_attempts=pl.lit(1),
        )
    )


def starts_of_boots(boots: Sequence[Boot], pods: Sequence[Mapping[str, Any]] = ()) -> pl.DataFrame:
    """`boot_id` is the boot's place in the sequence."""
    types = {column.name: POLARS_TYPES[column.type] for column in BOOT}
    names = {*_OF_BOOT, *_PLACE, "started_at"} & set(boots[0].fields) - {
        "boot_id",
        "source_file",
        "source_line",
    }
    rows = pl.DataFrame(
        [pl.Series(name, [boot[name] for boot in boots], types[name]) for name in sorted(names)]
    ).with_columns(
        boot_id=pl.int_range(pl.len()).cast(pl.String),
        source_line=pl.int_range(pl.len()),
        source_file=pl.Series([boot["source_file"] for boot in boots], dtype=pl.String),
        n_attempts=pl.Series([max(1, sum(e.marker.name == "start" for e in boot.events)) for boot in boots]),
    )
    of_pods = pl.DataFrame(
        list(pods) or [{}] * len(boots),
        schema=dict.fromkeys((*_OF_POD, "lost_s"), pl.Float64())
        | {"provider": pl.String(), "is_crash_loop": pl.Boolean()},
    )
    steps = pl.LazyFrame(
        [(str(place), step.step, step.seconds) for place, boot in enumerate(boots) for step in boot.steps],
        schema={"boot_id": pl.String, "step": pl.String, "seconds": pl.Float64},
        orient="row",
    )
    items = pl.LazyFrame(
        [(str(place), *item) for place, boot in enumerate(boots) for item in boot.items],
        schema={"boot_id": pl.String} | {one.name: POLARS_TYPES[one.type] for one in ITEM[1:]},
        orient="row",
    )
    return _in_order(
        rows.hstack(of_pods)
        .join(_step_seconds(steps).collect(), on="boot_id", how="left")
        .join(_named_work(items).collect(), on="boot_id", how="left")
        .with_columns(
            *(pl.lit(None, kind).alias(name) for name, kind in _UNKNOWN_TO_A_LOG.items()),
            at="started_at",
            model=pl.col("model").replace(canonical_names(rows["model"].drop_nulls())),
            provider=pl.col("provider").fill_null(DEFAULT.provider),
            is_provider_assumed=pl.col("provider").is_null(),
            has_failed=pl.col("outcome") == "failed",
            is_crash_loop=pl.col("is_crash_loop").fill_null(False),
            cause="failure_cause",
            lost_s=pl.coalesce("lost_s", "observed_s"),
            billable_s="observed_s",
        )
    )


def _step_seconds(steps: pl.LazyFrame) -> pl.LazyFrame:
    sums = {
        name: pl.col("seconds").filter(pl.col("step").is_in(names)).sum() for name, names in _TIMED.items()
    }
    return steps.filter(pl.col("step").is_in(sum(_TIMED.values(), ()))).group_by("boot_id").agg(**sums)


def _named_work(items: pl.LazyFrame) -> pl.LazyFrame:
    """Each boot's slowest custom node, and what it downloaded."""
    step, name, seconds = pl.col("step"), pl.col("name"), pl.col("seconds")
    is_node, is_download = step.is_in(["node_import", "node_prestartup"]), step == "download"
    return (
        items.with_columns(
            node_s=pl.when(is_node).then(seconds.filter(is_node).sum().over("boot_id", "name"))
        )
        .group_by("boot_id")
        .agg(
            pl.col("node_s").max(),
            node=name.filter(pl.col("node_s") == pl.col("node_s").max()).min(),
            job_download_s=seconds.filter(is_download, "is_in_first_job").sum(),
            fetches_from_hub=(is_download & name.str.contains("^Fetching |^Downloading shards")).any(),
        )
    )


def _requests(tables: LazyFrames) -> pl.DataFrame:
    """Requests that own a boot or were spared one, and the latest warm ones."""
    requests = tables["silver.requests"].with_columns(model="canonical_model")
    kind = pl.col("start_kind")
    warm = (
        requests.filter(kind == "warm", outcome="completed")
        .group_by("endpoint_id", "gpu", "image", "model")
        .agg(pl.col("request_id").top_k_by(["submitted_at", "request_id"], MAX_WARM_REQUESTS))
        .explode("request_id")
        .collect()["request_id"]
    )
    joined = requests.filter(kind == "joined_boot").select("owner_request_id").collect().to_series()
    seconds, phase = pl.col("seconds"), pl.col("phase")
    phases = (
        tables["silver.request_phases"]
        .filter(phase.is_in(["placement", "waiting_for_host", "image_pull"]))
        .group_by("request_id")
        .agg(
            pull_s=seconds.filter(phase == "image_pull").sum(),
            host_s=seconds.filter(phase != "image_pull").sum(),
        )
    )
    return (
        requests.filter(
            pl.col("is_completed_boot")
            | ((pl.col("cold_reason") == "idled") & kind.is_in(["resume", "fast", "warm"]))
            | pl.col("request_id").is_in(warm.implode())
        )
        .select(
            *_OF_REQUEST,
            *_PLACE,
            "start_id",
            pl.col("outcome").alias("outcome_of_request"),
            named="engine",
            was_joined=pl.col("request_id").is_in(joined.implode()),
        )
        .join(phases, on="request_id", how="left")
        .collect()
    )


def _term(name: str) -> pl.Expr:
    values = {provider: getattr(terms, name) for provider, terms in PROVIDERS.items()}
    return pl.col("provider").replace_strict(values, default=None, return_dtype=pl.String)


def _in_order(starts: pl.DataFrame) -> pl.DataFrame:
    has_terms = pl.col("provider").is_in(list(PROVIDERS))
    # Remedies that name volumes, FlashBoot or a console are in this provider's words, and for it alone.
    is_default_provider = pl.col("provider") == DEFAULT.provider
    n_ranks = pl.coalesce("tensor_parallel_size", "gpu_count", 1) * pl.coalesce("pipeline_parallel_size", 1)
    in_gpus_gib = pl.when(pl.col("offloads_weights").is_null()).then(pl.col("weights_gib") * n_ranks)
    # A bare engine's log may be a laptop's, and gets no provider's settings.
    is_a_worker = pl.any_horizontal(pl.col("wrapper", "endpoint_id", "worker_id").is_not_null())
    name = pl.concat_str(
        pl.coalesce("wrapper", "engine"), pl.coalesce("model", "image"), separator=" ", ignore_nulls=True
    )
    is_start = pl.col("start_id").is_not_null() & pl.col("image").is_not_null()
    return (
        starts.with_columns(pl.col("model").str.strip_chars_end("/"))
        .with_columns(
            subject=pl.concat_str(
                pl.when(pl.col("provider") != DEFAULT.provider).then("provider"),
                pl.coalesce("endpoint_id", name.replace("", "unnamed")),
                separator=": ",
                ignore_nulls=True,
            ),
            has_log=pl.col("outcome").is_not_null(),
            has_terms=has_terms,
            is_pod=pl.col("provider") == kubernetes.PROVIDER,
            is_default_provider=is_default_provider,
            is_forced=pl.col("cold_method").eq_missing("forced"),
            size_gib=pl.coalesce("checkpoint_gib", in_gpus_gib),
            cached_model_setting=_term("cached_model_setting"),
            is_on_platform=is_default_provider & (~pl.col("is_provider_assumed") | is_a_worker),
            volume_path=_term("volume_path"),
            min_cuda_setting=_term("min_cuda_setting"),
            min_workers_setting=_term("min_workers_setting").fill_null("the minimum number of workers"),
        )
        .sort("at", "source_file", "source_line", "start_id", "request_id")
        .with_columns(n_since=(is_start.sum() - is_start.cum_sum()).over("subject"))
        .with_columns(
            is_superseded=pl.col("is_pod")
            & pl.col("image").is_not_null()
            & (pl.col("n_since").min().over("subject", "image") >= _SUPERSEDED_AFTER)
        )
    )
