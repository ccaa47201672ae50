"""NVIDIA's TensorRT-LLM, as `trtllm-serve` or as a library."""

from silver.logs.markers import (
    FIRST_LINE,
    NUMBER,
    READY_LINE,
    SECONDS,
    Failure,
    Marker,
    Opening,
    Placing,
    Prelude,
    QuietReady,
    Span,
    Stage,
    Timer,
    Vocabulary,
)

_ARGUMENTS = (
    r"\bmodel=(?:PosixPath\()?'(?P<model>[^']+)'",
    r" tensor_parallel_size=(?P<tensor_parallel_size>\d+)",
    r" pipeline_parallel_size=(?P<pipeline_parallel_size>\d+)",
)
_DIED = "A worker died, and the log gives no cause."
_SPAWNS = "The GPU workers are started."

# fmt: off
MARKERS = (
    # Each process prints it, and so does any program that imports the library.
    Prelude("import", r"^\[TensorRT-LLM\] TensorRT[ -]LLM version: (?P<engine_version>\S+)", step="imports"),
    Opening("backend", r"Using LLM with (?:PyTorch|TensorRT|AutoDeploy) backend", Stage.BANNER, "imports",
        "Imports are done, and the model is looked up."),
    Opening("spawn", r"using MpiPoolSession to spawn MPI processes", Stage.ARGUMENTS, "worker_spawn",
        _SPAWNS),
    Opening("spawn", r"using MpiCommSession to bind to external MPI", Stage.ARGUMENTS, "worker_spawn",
        _SPAWNS),
    Marker("worker_up", r"ATTENTION RUNTIME FEATURES: ", Stage.WORKERS, "worker_spawn",
        "A GPU worker is up."),
    Marker("load_start", rf"Use (?P<weights_gib>{NUMBER}) GB for model weights", Stage.LOADING,
        "weights_read", "The model is built, and its weights begin to load.", cue=" GB for model weights"),
    Marker("prefetch", rf"Prefetching (?P<checkpoint_gib>{NUMBER}) ?GB checkpoint files", Stage.LOADING,
        "weights_read", "The checkpoint is read into RAM.", cue="GB checkpoint files"),
    Timer("loaded", rf"Model init total -- {SECONDS}s", Stage.LOADED, "weights_read",
        "The model is loaded. The time includes building it.", column="weights_load_s",
        placing=Placing.ENCLOSING, has_no_clock=True),
    Timer("engine_loaded", rf"\[TensorRT-LLM\]\[INFO\] Engine load time (?P<ms>{NUMBER}) ms", Stage.LOADED,
        "weights_read", "A built engine is loaded.", column="weights_load_s", has_no_clock=True),
    Marker("sampler", r"max_seq_len is not specified, using inferred value (?P<context_tokens>\d+)"),
    Marker("sampler", r"Using Sampler: "),
    # The first allocation is a trial that measures memory.
    Marker("kv_trial", r"GiB for max tokens in paged KV cache", step="kv_allocation"),
    Marker("graphs_start", r"Creating CUDA graph instances for \d+ batch sizes", Stage.WARMING,
        "graph_capture"),
    Marker("graphs_last", r"CUDA graph warmup for batch size=1\b", step="graph_capture",
        says="The last and smallest graph is captured.", cue="CUDA graph warmup for batch size=1"),
    Marker("profiled", rf"Estimated max memory in KV cache ?: (?P<kv_cache_gib>{NUMBER}) GiB", Stage.WARMING,
        "memory_profile", "What is left for the KV cache."),
    Marker("settings", r"^model=.* tokenizer_mode=.* skip_tokenizer_init=", cue=" skip_tokenizer_init=",
        facts=_ARGUMENTS),
    QuietReady("initialised", r"get signal from executor worker", Stage.INITIALISED, "engine_handshake",
        "The workers are ready.", unless=("uvicorn_start",)),
    Failure("unsupported_model", r"Unknown architecture for AutoModelForCausalLM",
        says="This version does not know the model's architecture. Use a newer image."),
    Failure("bad_settings", r"The engine plan file is not compatible with this version of TensorRT",
        says="The engine was built with another version of TensorRT. Build it again."),
    Failure("engine_died", r"Executor worker returned error", says=_DIED, is_boot_only=True,
        is_specific=False, is_final=True),
    Failure("engine_died", r"Failed to initialize executor on rank", says=_DIED, is_boot_only=True,
        is_specific=False, is_final=True),
)
# fmt: on

SPANS = (
    Span("process_start_other", ("backend", "spawn"), ("worker_up", "load_start"), is_remainder=True),
    Span("engine_init_other", ("sampler", "kv_trial"), ("initialised", READY_LINE), is_remainder=True),
    Span("api_server_other", ("initialised",), (READY_LINE,), is_remainder=True),
    Span("imports", (FIRST_LINE,), ("backend",)),
    Span("model_config", ("backend",), ("spawn",)),
    Span("worker_spawn", ("spawn",), ("worker_up",)),
    Span("model_build", ("worker_up",), ("load_start",)),
    Span("memory_profile", ("graphs_last",), ("profiled",)),
    Span("autotune", ("autotune_start",), ("autotune_end",)),
    Span("graph_capture", ("graphs_start",), ("graphs_last",)),
)

SETTINGS = {
    "model_config": "a local path for the model, since a download falls here",
    "worker_spawn": "--tp_size; TLLM_WORKER_USE_SINGLE_PROCESS=1 on one GPU",
    "weights_read": "the storage that holds the checkpoint",
    "autotune": "enable_autotuner in --extra_llm_api_options",
    "graph_capture": "cuda_graph_config in --extra_llm_api_options",
}

TENSORRT_LLM = Vocabulary(
    "tensorrt-llm", MARKERS, "tensorrt-llm", SPANS, SETTINGS, ready_at=("uvicorn_ready",)
)
