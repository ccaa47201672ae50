"""SGLang 0.4 to 1.0."""

from silver.logs.markers import (
    FIRST_LINE,
    NUMBER,
    PATH,
    READY_LINE,
    SECONDS,
    Caution,
    Entry,
    Failure,
    Marker,
    Opening,
    Placing,
    Prelude,
    Processes,
    Ready,
    Shutdown,
    Span,
    Stage,
    Timer,
    Vocabulary,
    setting,
)
from silver.logs.settings import Setting, Settings, names_a_hub_model

_ARGUMENTS = (
    r"[('{ ]model_path'?[=:] ?'(?P<model>[^']+)'",
    r"speculative_draft_model_path'?[=:] ?'(?P<draft_model>[^']+)'",
    r"[ ']dtype'?[=:] ?'(?P<dtype>\w+)'",
    r"[ ']quantization'?[=:] ?'(?P<quantization>[\w-]+)'",
    r"[ ']load_format'?[=:] ?'(?P<load_format>\w+)'",
    r"[ ']kv_cache_dtype'?[=:] ?'(?P<kv_cache_dtype>\w+)'",
    r"[ ']context_length'?[=:] ?(?P<context_tokens>\d+),",
    r"[ ']tp_size'?[=:] ?(?P<tensor_parallel_size>\d+),",
    r"[ ']pp_size'?[=:] ?(?P<pipeline_parallel_size>\d+),",
    r"[ ']dp_size'?[=:] ?(?P<data_parallel_size>\d+),",
    r"[ ']attention_backend'?[=:] ?'(?P<attention_backend>\w+)'",
    r"[ ']disable_cuda_graph'?[=:] ?(?P<is_eager>True|False)",
    setting("cuda_graph_max_bs(?:_decode)?", "capture_size", r"\d{1,9}"),
    # SGLang prints no version, but its arguments show whether its graph flags are the reworked ones.
    r"(?P<splits_graph_flags>cuda_graph_max_bs_decode)'?[=:]",
    r"[ ']device'?[=:] ?'(?P<device>[a-z]+)'",
    setting("cpu_offload_gb", "offloads_weights", r"(?:0\.0*)?[1-9]"),
    setting("download_dir", "download_dir", PATH),
    setting("skip_server_warmup", "skips_warmup", "True"),
)
_LOADED = (
    rf"mem usage=(?P<weights_gib>{NUMBER}) GB",
    r" dtype=(?P<dtype>[\w.]+),",
    r" quant=(?P<quantization>[\w-]+),",
)
_POOL = (
    rf"K size: (?P<keys_gib>{NUMBER}) GB, V size: (?P<values_gib>{NUMBER}) GB",
    rf"KV size: (?P<kv_cache_gib>{NUMBER}) GB",
)
_ELAPSED = rf"(?:elapsed=|Time elapsed: ){SECONDS} ?s"
_CAPTURE = r"Capture [\w -]{1,60}"
_READ = "The model is loaded. The time includes any download."
_NO_ROOM = "The weights leave no room for the KV cache. Raise --mem-fraction-static, or use more GPUs."

# fmt: off
MARKERS = (
    Entry("entry", r"^== SGLang ==$"),
    Prelude("import", r"^SGLang Version (?P<engine_version>\d\S*)$", step="imports",
        says="NVIDIA's container names its SGLang."),
    Opening("arguments", r"server_args=(?:ServerArgs\(|\{)", Stage.ARGUMENTS, "model_config",
        "The settings that this boot was given.", facts=_ARGUMENTS, trust=0),
    Marker("distributed_start", r"Init torch distributed begin", Stage.WORKERS, "distributed_init"),
    Marker("distributed_start", r"Init parallel begin", Stage.WORKERS, "distributed_init"),
    Marker("distributed_end", r"Init torch distributed ends", Stage.WORKERS, "distributed_init",
        "The ranks are connected."),
    Marker("distributed_end", r"Init parallel ends", Stage.WORKERS, "distributed_init",
        "The ranks are connected."),
    Marker("load_start", r"Load weight begin", Stage.LOADING, "weights_read", "The model begins to load.",
        is_boot_only=True),
    Timer("loaded", rf"Load weight end\. {_ELAPSED}", Stage.LOADED, "weights_read", _READ, facts=_LOADED,
        column="weights_load_s", placing=Placing.ENCLOSING),
    Marker("loaded", r"Load weight end", Stage.LOADED, "weights_read", _READ, facts=_LOADED),
    Marker("kv_dtype", r"Using KV cache dtype: (?P<kv_cache_dtype>[\w.]+)"),
    Marker("kv_size", r"KV Cache is allocated\..*#tokens: (?P<kv_cache_tokens>\d+)", Stage.WARMING,
        "kv_allocation", facts=_POOL, trust=0),
    Marker("kv_size", r"Post-capture KV sizing: KV cache allocated", Stage.WARMING, "kv_allocation",
        facts=_POOL),
    Marker("pool_end", r"Memory pool end", Stage.WARMING, "kv_allocation"),
    Caution("deep_gemm_compiled", r"Entering DeepGEMM JIT Pre-?[Cc]ompile session", step="kernel_warmup",
        says="DeepGEMM builds each kernel that its cache lacks, which can take many minutes."),
    Marker("capture_start", rf"{_CAPTURE} begin\b", Stage.WARMING, "graph_capture"),
    Timer("captured", rf"{_CAPTURE} end\..{{0,2000}}?{_ELAPSED}", Stage.WARMING, "graph_capture",
        column="graph_capture_s"),
    Marker("capture_end", rf"{_CAPTURE} end\.", Stage.WARMING, "graph_capture"),
    Marker("initialised", r"max_total_num_tokens=(?P<kv_cache_tokens>\d+),", Stage.INITIALISED,
        "kv_allocation", "The scheduler is up, with this many tokens of KV cache.",
        facts=(r"context_len=(?P<context_tokens>\d+)",)),
    Ready("fired_up", r"The server is fired up and ready to roll", Stage.READY, "warmup_request",
        "Ready: the warm-up request was answered."),
    Shutdown("shutdown", r"Gracefully exiting"),
    Failure("kv_cache_too_small", r"Not enough memory\. Please try to increase --mem-fraction-static",
        says=_NO_ROOM, kind="kv_cache_too_small"),
    Failure("kv_cache_too_small", r"Loaded weights leave no GPU memory", says=_NO_ROOM,
        kind="kv_cache_too_small"),
    Failure("graph_capture_failed", r"Capture cuda graph failed(?!.*out of memory)",
        says="Capture failed. Lower --mem-fraction-static or --cuda-graph-max-bs.", is_final=True),
    Failure("engine_died", r"Scheduler hit an exception",
        says="The scheduler died, and the log gives no cause.", is_specific=False, is_final=True),
    Failure("engine_died", r"Received sigquit from a child process",
        says="A child process died, and the log gives no cause.", is_specific=False, is_final=True),
)
# fmt: on

SPANS = (
    Span("engine_init_other", ("loaded",), ("initialised",), is_remainder=True),
    Span("api_server_other", ("initialised",), (READY_LINE,), is_remainder=True),
    Span("model_config", (FIRST_LINE,), ("arguments",), unless=("import",)),
    Span("imports", ("import",), ("arguments",)),
    Span("worker_spawn", ("arguments",), ("distributed_start",)),
    Span("device_init", ("distributed_end",), ("load_start",)),
    Span("distributed_init", ("distributed_start",), ("distributed_end",)),
    Span("kv_allocation", ("loaded",), ("pool_end",), unless=("load_start", "capture_start")),
    Span("weights_read", ("load_start",), ("loaded",)),
    Span("graph_capture", ("capture_start",), ("captured", "capture_end")),
    Span("autotune", ("autotune_start",), ("autotune_end",)),
    Span("http_start", ("initialised",), ("uvicorn_ready",)),
    Span("warmup_request", ("uvicorn_ready",), (READY_LINE,)),
)

SETTINGS: dict[str, Settings] = {
    "worker_spawn": "Python's bytecode, if the image lacks it: compile it there, or keep PYTHONPYCACHEPREFIX",
    "distributed_init": "--tp-size",
    "weights_read": (
        Setting("the storage itself"),
        Setting("a lasting HF_HOME", names_a_hub_model),
        Setting("--load-format"),
    ),
    "kv_allocation": "--mem-fraction-static, --context-length",
    "graph_capture": (
        Setting(
            "--cuda-graph-max-bs; --disable-cuda-graph skips it and slows serving",
            lambda boot: not boot["splits_graph_flags"],
        ),
        Setting(
            "--cuda-graph-max-bs-decode, --cuda-graph-max-bs-prefill", lambda boot: boot["splits_graph_flags"]
        ),
    ),
    "kernel_warmup": "run python -m sglang.compile_deep_gemm once, and keep ~/.cache/deep_gemm",
    "warmup_request": "--skip-server-warmup leaves it to the first request",
}

SGLANG = Vocabulary(
    "sglang",
    MARKERS,
    "sglang",
    SPANS,
    SETTINGS,
    traffic=("Decode batch", "Prefill batch"),
    processes=Processes(several=r"nnodes=(?:[2-9]|\d\d)", later_node="node_rank=[1-9]"),
)
