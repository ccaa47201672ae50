"""What is known about a boot, a step, a container and an image pull."""

from silver.contract import BOOLEAN, INSTANT, INTEGER, NUMBER, SOURCE_COLUMNS, TEXT, TEXT_LIST, Column

BOOT_ID = Column(
    "boot_id", TEXT, "Names the boot. It is derived from its first lines, so a growing log keeps it."
)
WORKER = (
    Column("worker_id", TEXT, "The worker, from the log, its file's name or a label."),
    Column("endpoint_id", TEXT, "The worker's endpoint, from the poll or a label."),
)
IMAGE = Column("image", TEXT, "The container image that the platform's lines name.")
LABELS = Column("labels", TEXT, 'The labels of the landed file, as a JSON object: {"gpu": "4090"}.')

# What a boot was given, as its own lines print it.
GIVEN = (
    Column("capture_size", INTEGER, "The largest batch for which the engine was told to capture a graph."),
    Column("splits_graph_flags", BOOLEAN, "True where prefill and decode graphs have flags of their own."),
    Column("load_strategy", TEXT, "eager or prefetch, where safetensors files are not read lazily."),
    Column("download_dir", TEXT, "The folder for downloads, where one was given."),
    Column("kv_cache_bytes", INTEGER, "The KV cache's size, where it was given and not measured."),
    Column("skips_warmup", BOOLEAN, "True where the server was told to send itself no warm-up request."),
    Column("skips_mm_profiling", BOOLEAN, "True where the multimodal encoder was not to be profiled."),
    Column("offloads_weights", BOOLEAN, "True where some weights stay in RAM, so that the GPUs hold fewer."),
    Column("executor_backend", TEXT, "mp, ray or uni, where the engine was told how to run its GPU workers."),
    Column("device", TEXT, "cuda, rocm, tpu, npu or cpu. A ROCm build may call itself cuda."),
    Column("uses_deep_gemm", BOOLEAN, "True where DeepGEMM's kernels were built or warmed up."),
    Column("uses_cached_model", BOOLEAN, "True where the platform put the model on the host for it."),
    Column("ram_gib", NUMBER, "The RAM that was free as the weights began to be read."),
)

BOOT = (
    BOOT_ID,
    *WORKER,
    IMAGE,
    Column(
        "engine",
        TEXT,
        "The workload, such as vllm or comfyui; handler for any other. Null where nothing ran.",
    ),
    Column("engine_version", TEXT, "As printed, with no leading v. For llama.cpp, the build number."),
    Column("wrapper", TEXT, "worker-vllm or worker-comfyui, where its own lines surround the engine's."),
    Column("model", TEXT, "The model's name or path, as printed."),
    Column("outcome", TEXT, "ready (even if it crashed later), failed, or incomplete (the log stops first)."),
    Column("failure_kind", TEXT, "out_of_memory, kv_cache_too_small, model_access, cuda_driver or other."),
    Column("failure_cause", TEXT, "The finer cause, such as gpu_occupied, disk_full or image_pull_failed."),
    Column("failure_message", TEXT, "The line that gives the cause."),
    Column("failure_line", INTEGER, "That line's number in its file, from 1."),
    Column(
        "started_at", INSTANT, "The boot's first dated line. Instants are null where the year is unknown."
    ),
    Column("ready_at", INSTANT, "When the engine could serve."),
    Column("ended_at", INSTANT, "When the boot ended: ready, its fatal error, or its last dated line."),
    Column("container_created_at", INSTANT, "The first `create container` of the boot's container."),
    Column("container_started_at", INSTANT, "The `start container` before the boot."),
    Column("first_job_at", INSTANT, "When the worker took its first job after the boot."),
    Column("is_start_missing", BOOLEAN, "True where the log begins after the boot did."),
    Column(
        "is_timezone_assumed", BOOLEAN, "True where nothing gave the stamps' zone, so they are read as UTC."
    ),
    Column("is_year_inferred", BOOLEAN, "True where the year comes from other lines or an option."),
    Column("start_to_ready_s", NUMBER, "Start to ready. Null unless the log has both."),
    Column("observed_s", NUMBER, "The span of the boot that the log shows. Its phases add up to this."),
    Column("remainder_s", NUMBER, "The part of observed_s that neither a timer nor two marker lines back."),
    Column("start_to_weights_loaded_s", NUMBER, "From the start until the model was in memory."),
    Column("ready_to_first_job_s", NUMBER, "From ready until the first job was taken."),
    Column(
        "weights_download_s", NUMBER, "The printed download time. Timers nest, and are the slowest rank's."
    ),
    Column("weights_load_s", NUMBER, "The printed time to read the weights, main and draft summed."),
    Column("model_load_s", NUMBER, "The printed model load, which contains the download and the weights."),
    Column("compile_s", NUMBER, "The printed torch.compile total."),
    Column("dynamo_s", NUMBER, "The part of compiling that traced Python bytecode."),
    Column("inductor_s", NUMBER, "The part of compiling that generated kernels."),
    Column("compile_cache_load_s", NUMBER, "The printed time to load compiled graphs from the cache."),
    Column("compile_cache_hit", BOOLEAN, "True if every graph came from the cache, false if none did."),
    Column("compile_cache_state", TEXT, "hit, miss, partial or disabled."),
    Column("compile_cache_dir", TEXT, "Where the compile cache lies."),
    Column("graph_capture_s", NUMBER, "The printed CUDA graph capture, all passes summed."),
    Column("graph_passes", INTEGER, "Finished capture passes of one rank."),
    Column("autotune_s", NUMBER, "Kernel autotuning, from its first line to its last."),
    Column(
        "warmup_s", NUMBER, "Profiling runs and kernel warm-up, apart from compiling, autotuning and capture."
    ),
    Column("init_engine_s", NUMBER, "The printed engine initialisation, which contains compile and capture."),
    Column("dtype", TEXT, "The weights' data type."),
    Column("quantization", TEXT, "The quantisation method."),
    Column("load_format", TEXT, "The weights' loader."),
    Column("draft_model", TEXT, "The draft model of speculative decoding."),
    Column("tensor_parallel_size", INTEGER, "Tensor-parallel ranks."),
    Column("pipeline_parallel_size", INTEGER, "Pipeline-parallel ranks."),
    Column("data_parallel_size", INTEGER, "Data-parallel engines."),
    Column("context_tokens", INTEGER, "The longest sequence that the engine accepts."),
    Column("kv_cache_dtype", TEXT, "The KV cache's data type."),
    Column("kv_cache_gib", NUMBER, "Memory for the KV cache, on the rank with least."),
    Column("kv_cache_tokens", INTEGER, "Tokens that the KV cache holds, on the rank with fewest."),
    Column("max_concurrency", NUMBER, "Requests of full length that fit in the KV cache at once."),
    Column("attention_backend", TEXT, "The attention backend."),
    Column("graph_mode", TEXT, "The CUDA graph mode, such as FULL_AND_PIECEWISE."),
    Column("is_eager", BOOLEAN, "True where the engine was told to capture no graphs."),
    Column("weights_gib", NUMBER, "The weights in the largest rank's memory, as printed."),
    Column("checkpoint_gib", NUMBER, "The checkpoint's size on disk."),
    Column("n_weight_shards", INTEGER, "The checkpoint's files."),
    Column("weights_filesystem", TEXT, "The filesystem under the checkpoint, such as OVERLAY, NFS or FUSE."),
    Column("download_gib_per_s", NUMBER, "The checkpoint's size over its download time."),
    Column(
        "load_gib_per_s",
        NUMBER,
        "The checkpoint's size, or else all ranks' weights, over the read time, or else over the whole load.",
    ),
    Column(
        "warnings", TEXT_LIST, "Warnings that matter, such as default_fp8_scales or unauthenticated_download."
    ),
    *GIVEN,
    Column("image_pull_s", NUMBER, "The image pull before the boot. It is no part of observed_s."),
    Column("first_job_s", NUMBER, "The first job, as the workload printed it, or else from the SDK's lines."),
    Column("later_job_s", NUMBER, "The second job. Jobs differ, so one boot's difference measures nothing."),
    Column("first_job_loading_s", NUMBER, "The downloads and loads that lines show inside the first job."),
    Column("crash_cause", TEXT, "Why it died within five minutes of ready, or in its first job."),
    Column("crash_message", TEXT, "The line that gives that cause."),
    Column("ready_to_crash_s", NUMBER, "From ready until that line."),
    LABELS,
    *SOURCE_COLUMNS,
)

# They place a boot's parts in files. Their own names leave a join with `silver.boots` unambiguous.
OF_THE_BOOT = (
    Column("boot_worker_id", TEXT, "The boot's worker."),
    Column("boot_started_at", INSTANT, "The boot's first dated line."),
)

PHASE = Column("phase", TEXT, "One of the exclusive phases, from setup_script to unattributed.")
STEP = (
    Column("position", INTEGER, "The step's place in the boot, from 0."),
    PHASE,
    Column("step", TEXT, "What the engine was doing, such as imports, dynamo or autotune."),
    Column("offset_s", NUMBER, "From the boot's start to the step's. Null in a log with no stamps."),
    Column("seconds", NUMBER, "The step's length. No two steps overlap."),
    Column("backing", TEXT, "timer (the engine printed it), markers (two lines bound it) or remainder."),
)

SILENCE = (
    Column("position", INTEGER, "The silence's rank in its boot, from 0 for the longest."),
    Column("offset_s", NUMBER, "From the boot's start to the silence's."),
    Column("seconds", NUMBER, "From the line before to the line after."),
    Column("remainder_s", NUMBER, "The part of it that neither a timer nor two marker lines explain."),
    Column("line_before", INTEGER, "The number of the line before, in its file."),
    Column("text_before", TEXT, "That line's first 200 characters."),
    Column("line_after", INTEGER, "The number of the line after."),
    Column("text_after", TEXT, "That line's first 200 characters."),
)

ITEM = (
    Column("position", INTEGER, "The item's place in its boot, from 0."),
    Column("step", TEXT, "The kind of work, such as node_import, download or weights_read."),
    Column("name", TEXT, "The custom node, file, model or progress bar, where the line names it."),
    Column("seconds", NUMBER, "Its time. Items may overlap, and contain each other."),
    Column("has_failed", BOOLEAN, "True for a custom node that could not be loaded."),
    Column("is_in_first_job", BOOLEAN, "True inside the first job, false before ready."),
    Column("source_line", INTEGER, "The line that names it."),
)

JOB = (
    Column("position", INTEGER, "The job's place among its container's, from 0."),
    Column("job_id", TEXT, "The platform's id, where the SDK's lines give the job."),
    Column("started_at", INSTANT, "When it began."),
    Column("ended_at", INSTANT, "When it ended, whether or not it succeeded."),
    Column("seconds", NUMBER, "Its duration. Null if it did not end, or overlaps others and has no id."),
    Column("backing", TEXT, "timer (the workload printed it) or markers (two lines bound it)."),
    *SOURCE_COLUMNS,
)

CONTAINER = (
    *WORKER,
    IMAGE,
    Column("created_at", INSTANT, "The first `create container`. Null for a restart of the same container."),
    Column("started_at", INSTANT, "The `start container` line."),
    Column("sdk_started_at", INSTANT, "When Runpod's SDK announced itself."),
    Column("checks_passed_at", INSTANT, "When the SDK's fitness checks had passed."),
    Column("first_job_at", INSTANT, "When the container took its first job."),
    Column("stopped_at", INSTANT, "The `stop container` line, or else the wrapper's shutdown line."),
    Column("removed_at", INSTANT, "The `remove container` line."),
    Column("error", TEXT, "The platform's or the SDK's line on why the container could not run."),
    Column(
        "is_crash_loop", BOOLEAN, "True for each failed attempt of three or more in a row that never served."
    ),
    LABELS,
    *SOURCE_COLUMNS,
)

IMAGE_PULL = (
    *WORKER,
    IMAGE,
    Column(
        "method",
        TEXT,
        "registry (layers were fetched) or cache (the image was loaded from the host's cache).",
    ),
    Column("started_at", INSTANT, "The pull's first line."),
    Column("ended_at", INSTANT, "Its last line. Null if the log stops first."),
    *SOURCE_COLUMNS,
)

WORKER_LOG = (
    *WORKER,
    Column("first_line_at", INSTANT, "The first instant that the worker's logs cover."),
    Column("last_line_at", INSTANT, "The last instant that they cover."),
    Column(
        "has_system_lines", BOOLEAN, "True where they hold the platform's lines, and so show every start."
    ),
)
