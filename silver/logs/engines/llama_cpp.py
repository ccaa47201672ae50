"""llama.cpp's server."""

from silver.logs.markers import (
    FIRST_LINE,
    NUMBER,
    READY_LINE,
    SECONDS,
    Failure,
    Marker,
    Opening,
    Prelude,
    Ready,
    Span,
    Stage,
    Timer,
    Vocabulary,
)

_BUILD = "The server starts, and names its build."
_ABORTED = "The server aborted."
_OUT_OF_MEMORY = "The model does not fit. Lower --n-gpu-layers or --ctx-size."

# fmt: off
MARKERS = (
    Prelude("import", r"ggml_cuda_init: found", step="imports", says="The GPUs are found."),
    Opening("build", r"\bbuild ?: (?P<engine_version>\d+) \(\w+\) with", Stage.BANNER, "imports", _BUILD,
        cue="build: "),
    Opening("build", r"build_info: b(?P<engine_version>\d+)", Stage.BANNER, "imports", _BUILD),
    Opening("build", r"build info.{0,200} build=(?P<engine_version>\d+)", Stage.BANNER, "imports", _BUILD),
    # Newer builds name their build, and each part of the load, only when verbose.
    Opening("verbosity", r"log_info: verbosity = \d", Stage.ARGUMENTS, "imports", "The server starts."),
    Opening("verbosity", r"common_params_print_info: verbosity = \d", Stage.ARGUMENTS, "imports",
        "The server starts."),
    Opening("build", r"common_params_print_info: build (?P<engine_version>\d+) \(", Stage.BANNER, "imports",
        _BUILD),
    Marker("load_start", r"main: loading model$", Stage.LOADING, "model_build",
        "The model begins to load. The port is open, and answers 503.", is_boot_only=True),
    Marker("load_start", r"load_model: loading model '(?P<model>.+)'", Stage.LOADING, "model_build",
        "The model's file."),
    Marker("metadata", r"llama_model_loader: loaded meta data with .* from (?P<model>.+?) \(version",
        Stage.LOADING, trust=0),
    Timer("fitted", rf"fitting params to free memory took {SECONDS} seconds", step="memory_profile",
        says="The settings are fitted to the free memory."),
    Marker("format", r"print_info: file type += (?P<quantization>\w+)"),
    Marker("format", r"llm_load_print_meta: model ftype += (?P<quantization>\w+)"),
    Marker("size", rf"print_info: file size += (?P<checkpoint_gib>{NUMBER}) GiB"),
    Marker("tensors", r"load_tensors: loading model tensors", Stage.LOADING, "weights_read"),
    Marker("loaded", r"llama_context: constructing llama_context", Stage.LOADED, "kv_allocation"),
    Marker("context_length", r": n_ctx += (?P<context_tokens>\d+)$"),
    Marker("kv_size",
        rf"llama_kv_cache\w{{0,20}}: size = +(?P<kv_cache_mib>{NUMBER}) MiB.* K \((?P<kv_cache_dtype>\w+)\)",
        Stage.WARMING, "kv_allocation", "The KV cache's size."),
    Marker("warmup_start", r"warming up the model with an empty run", Stage.WARMING, "final_warmup"),
    Marker("slots", r"initializing slots", step="final_warmup", says="The warm-up is done."),
    Marker("slots", r"load_model: initializing, n_slots", step="final_warmup", says="The warm-up is done."),
    Ready("model_loaded", r"main: model loaded", Stage.READY, "http_start", "Ready."),
    Ready("model_loaded", r"(?:^|\] |llama_server: )model loaded\b", step="http_start", says="Ready.",
        cue="model loaded"),
    Failure("gpu_out_of_memory", r"unable to allocate \w+ buffer", says=_OUT_OF_MEMORY, kind="out_of_memory"),
    Failure("gpu_out_of_memory", r"failed to allocate buffer for kv cache", says=_OUT_OF_MEMORY,
        kind="out_of_memory"),
    Failure("model_not_found", r"failed to open GGUF file", says="The model's file cannot be opened.",
        kind="model_access"),
    Failure("port_in_use", r"t bind HTTP server socket", says="Another process holds the port. Set --port."),
    Failure("unsupported_model", r"unknown model architecture",
        says="This build does not know the model's architecture."),
    Failure("engine_died", r"GGML_ASSERT\(.*\) failed", says=_ABORTED, is_specific=False, is_final=True),
    Failure("engine_died", r" in ggml_abort \(", says=_ABORTED, is_specific=False, is_final=True),
    Failure("engine_died", r"exiting due to model loading error", says="The model did not load.",
        is_specific=False, is_final=True),
    Failure("engine_died", r"error loading model", says="The model did not load.", is_specific=False),
)
# fmt: on

SPANS = (
    Span("imports", (FIRST_LINE,), ("load_start",)),
    Span("model_build", ("load_start",), ("tensors",)),
    Span(
        "weights_read", ("load_start",), ("warmup_start", "slots", READY_LINE), unless=("metadata", "tensors")
    ),
    Span("weights_read", ("tensors",), ("loaded",)),
    Span("kv_allocation", ("loaded",), ("warmup_start",)),
    Span("http_start", ("slots",), (READY_LINE,)),
    Span("final_warmup", ("warmup_start",), ("slots",)),
)

SETTINGS = {
    "memory_profile": "--fit off",
    "weights_read": "--n-gpu-layers, --no-mmap, and the storage itself",
    "kv_allocation": "--ctx-size, --cache-type-k",
    "final_warmup": "--no-warmup",
}

LLAMA_CPP = Vocabulary(
    "llama.cpp", MARKERS, "llama.cpp", SPANS, SETTINGS, traffic=("update_slots", "log_server_r")
)
