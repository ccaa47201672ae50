"""NVIDIA's Triton Inference Server. Newer versions put each message in double quotes."""

from silver.logs.markers import (
    FIRST_LINE,
    READY_LINE,
    Failure,
    Marker,
    Opening,
    Prelude,
    QuietReady,
    Ready,
    Shutdown,
    Span,
    Stage,
    Vocabulary,
)

_STARTS = "The server starts."
_NO_MODELS = "The model repository could not be read. Check --model-repository and each config.pbtxt."

# fmt: off
MARKERS = (
    Prelude("import", r"^Triton Server Version (?P<engine_version>\d\S*)$", step="imports",
        says="NVIDIA's container names its Triton."),
    Opening("pool", r"Pinned memory pool is created at", Stage.BANNER, "device_init", _STARTS),
    Opening("pool", r"Unable to allocate pinned system memory", Stage.BANNER, "device_init", _STARTS),
    Opening("pool", r"Pinned memory pool disabled", Stage.BANNER, "device_init", _STARTS),
    Marker("load_start", r'^"?loading: (?P<item>[\w.-]+):\d+"?$', Stage.LOADING, "weights_read",
        "A model begins to load. Models load side by side.", cue="loading: "),
    Marker("loaded", r"""^"?successfully loaded '(?P<item>(?P<model>[^']+))'""", Stage.LOADED,
        "weights_read", "A model is loaded. The time includes its backend's start and any warm-up.",
        cue="successfully loaded '"),
    Marker("version", r"^\| server_version +\| (?P<engine_version>\d\S*)"),
    QuietReady("grpc", r"Started GRPCInferenceService at", Stage.SERVER, "http_start", "Ready for gRPC."),
    Ready("http", r"Started (?:Sagemaker |Vertex AI )?HTTPService at", Stage.READY, "http_start", "Ready.",
        cue="HTTPService at"),
    Shutdown("shutdown", r"Waiting for in-flight requests to complete"),
    Failure("model_load_failed", r"failed to load '[^']+' version \d+: ",
        says="A model failed to load. Its line gives the backend's reason.", is_general=True),
    Failure("bad_settings", r"Poll failed for model directory", says=_NO_MODELS),
    Failure("model_not_found", r"error: creating server: .*(?:failed to stat file|repository path)",
        says=_NO_MODELS, kind="model_access", is_final=True),
    Failure("port_in_use", r"failed to start (?:HTTP|GRPC|Metrics) service: .*already in use",
        says="Another process holds the port. Set --http-port, --grpc-port or --metrics-port.",
        is_final=True),
    Failure("engine_died", r"error: creating server: ",
        says="The server gave up, and the log gives no cause.", is_boot_only=True, is_specific=False,
        is_final=True),
)
# fmt: on

SPANS = (
    Span("api_server_other", ("loaded",), (READY_LINE,), is_remainder=True),
    Span("imports", (FIRST_LINE,), ("pool",)),
    Span("device_init", ("pool",), ("load_start",)),
    # Each load that ends opens the span again, so that it runs to the last of them.
    Span("weights_read", ("load_start", "loaded"), ("loaded",), is_parallel=True),
)

SETTINGS = {
    "weights_read": "--model-load-thread-count, a model's instance_group and model_warmup, and the storage",
}

TRITON = Vocabulary("triton", MARKERS, "triton", SPANS, SETTINGS, is_host=True)
