"""Hugging Face's Text Embeddings Inference. Its wordings are TGI's, so its logger's name is the cue."""

from silver.logs.markers import (
    FIRST_LINE,
    READY_LINE,
    Caution,
    Failure,
    Marker,
    Opening,
    Ready,
    Span,
    Stage,
    Vocabulary,
)

_ROUTER = "text_embeddings_router"
_NO_BACKEND = "No backend could run the model."

# fmt: off
MARKERS = (
    # The model's name is printed with most of its letters masked.
    Opening("arguments", r"Args \{ model_id: ", Stage.ARGUMENTS, "model_config",
        "The settings that this boot was given.", cue=_ROUTER,
        facts=(r'model_id: "(?P<model>[^"]+)"', r" dtype: Some\((?P<dtype>\w+)\)")),
    Marker("download_start", r"(?:^|: )Starting download$", Stage.CONFIG, "download",
        cue="text_embeddings_core"),
    Marker("download_end", r"Model artifacts downloaded in ", Stage.CONFIG, "download",
        "The configuration and the tokenizer are on disk."),
    Marker("context_length", r"Maximum number of tokens per request: (?P<context_tokens>\d+)", Stage.CONFIG),
    Marker("backend_start", r"Starting model backend$", Stage.LOADING, "download",
        "The weights are fetched, or found in the cache.", cue=_ROUTER, is_boot_only=True),
    Caution("hub_request_failed", r"Could not download `.*error sending request", Stage.LOADING, "download",
        "A request to the Hub got no answer. Each can wait for minutes: give --model-id a local folder.",
        cue="text_embeddings_backend"),
    Marker("fetching", r"(?:Downloading|Could not download) `", Stage.LOADING, "download",
        cue="text_embeddings_backend"),
    Marker("fetched", r"Model (?:ONNX )?weights downloaded in ", Stage.LOADING, "download",
        "The weights are on disk.", cue=" weights downloaded in "),
    Marker("load_start", r"Starting (?:\w+ model on |Python backend)", Stage.LOADING, "weights_read",
        "The model begins to load.", cue="text_embeddings_backend"),
    Marker("warmup_start", r"Warming up model$", Stage.WARMING, "final_warmup", cue=_ROUTER),
    Marker("listening", r"Starting (?:HTTP|gRPC) server: ", Stage.SERVER, "http_start", cue=_ROUTER),
    Ready("ready", r"(?:^|: )Ready$", Stage.READY, "http_start", "Ready.", cue=_ROUTER),
    Failure("model_not_found", r"^Error: Could not download model artifacts",
        says="The model could not be fetched. Check its name, the network and HF_TOKEN.", kind="model_access",
        is_final=True, is_general=True),
    Failure("model_gated", r"HTTP status client error \(403 Forbidden\) for url \(https://huggingface",
        says="The model is gated. Accept its licence, and set HF_TOKEN.", kind="model_access"),
    Failure("hub_unreachable",
        r"^ *(?:\d+: )?request error: error sending request for url \(https://huggingface",
        says="The Hugging Face Hub could not be reached.", cue="request error: error sending",
        kind="model_access"),
    Failure("unsupported_gpu", r"Runtime compute cap \d+ is not compatible",
        says="The image was built for another GPU. Use the tag for this one.", kind="cuda_driver"),
    Failure("unsupported_model", r"Could not start Candle backend: .*(?:unknown variant|is not supported)",
        says="This version does not know the model's architecture. Use a newer image."),
    Failure("engine_died", r"^Error: Could not create backend", says=_NO_BACKEND, is_specific=False,
        is_final=True),
    Failure("engine_died", r"^Error: Model backend is not healthy", says=_NO_BACKEND, is_specific=False,
        is_final=True),
)
# fmt: on

_FETCHING = ("fetching", "hub_request_failed")
_LOADING = ("load_start", "warmup_start", "listening", READY_LINE)

SPANS = (
    # With no line between them, the fetch and the load cannot be told apart.
    Span("model_setup_other", ("backend_start",), _LOADING, is_remainder=True),
    Span("model_config", (FIRST_LINE,), ("backend_start",)),
    Span("download", ("download_start",), ("download_end",)),
    Span("download", ("backend_start", *_FETCHING), (*_FETCHING, "fetched")),
    Span("weights_read", ("fetched", "load_start"), _LOADING, unless=("fetching",)),
    Span("final_warmup", ("warmup_start",), ("listening", READY_LINE)),
    Span("http_start", ("listening",), (READY_LINE,)),
)

SETTINGS = {
    "download": "keep HUGGINGFACE_HUB_CACHE on a volume, or give --model-id a local folder",
    "weights_read": "--dtype, and the storage itself",
    "final_warmup": "--max-batch-tokens",
}

TEI = Vocabulary(
    "tei",
    MARKERS,
    "tei",
    SPANS,
    SETTINGS,
    traffic=("tokenization_time", "text_embeddings_core::infer"),
    loggers=("text_embeddings_",),
)
