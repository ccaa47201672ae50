"""Ollama. Its server listens at once and loads a model on request, so the first load is a mere fact."""

from silver.logs.markers import (
    FIRST_LINE,
    READY_LINE,
    SECONDS,
    Caution,
    Marker,
    Opening,
    Ready,
    Span,
    Stage,
    Timer,
    Vocabulary,
)

_STARTS = "The server starts."

# fmt: off
MARKERS = (
    Opening("config", r"server config\"? env=", Stage.BANNER, "http_start", _STARTS),
    Opening("blobs", r"total blobs: \d+", Stage.ARGUMENTS, "http_start", _STARTS),
    Ready("listening", r"Listening on \S+ \(version (?P<engine_version>[^)]+)\)", Stage.READY, "http_start",
        "Ready, with no model loaded yet."),
    Marker("runner_start", r"starting llama server", Stage.LOADING, "weights_read",
        "A request makes a model load."),
    Marker("runner_start", r"waiting for llama runner to start responding", Stage.LOADING, "weights_read",
        "A request makes a model load."),
    Marker("model",
        r'architecture=\w+ file_type=(?P<quantization>\w+) name="?(?P<model>[^"]*?)"? description=',
        cue=" file_type=", trust=2),
    Timer("runner_ready", rf"llama runner started in {SECONDS} seconds", Stage.LOADED, "weights_read",
        "The first model is loaded.", column="model_load_s"),
    Caution("model_load_failed", r"error loading llama server", step="weights_read",
        says="A model failed to load."),
    Caution("model_load_failed", r"llama runner process has terminated", step="weights_read",
        says="A model failed to load."),
)
# fmt: on

SPANS = (Span("http_start", (FIRST_LINE,), (READY_LINE,)),)

OLLAMA = Vocabulary(
    "ollama",
    MARKERS,
    "ollama",
    SPANS,
    {"weights_read": "OLLAMA_KEEP_ALIVE keeps a model loaded"},
    traffic=("[GIN] ",),
    embeds="llama.cpp",
)
