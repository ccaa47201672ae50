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
_FAILED = "A model failed to load."
_TIMED_OUT = "The load timed out. Raise OLLAMA_LOAD_TIMEOUT, or keep the model on faster storage."
_NO_ROOM = "The model does not fit in memory. Use a smaller one, or lower OLLAMA_CONTEXT_LENGTH."
_TOO_OLD = "This version does not know the model's architecture. Use a newer image."

# fmt: off
MARKERS = (
    Opening("config", r"server config\"? env=", Stage.BANNER, "http_start", _STARTS),
    Opening("blobs", r"total blobs: \d+", Stage.ARGUMENTS, "http_start", _STARTS),
    Ready("listening", r"Listening on \S+ \(version (?P<engine_version>[^)]+)\)", Stage.READY, "http_start",
        "Ready, with no model loaded yet."),
    *(
        Marker("runner_start", wording, Stage.LOADING, "weights_read", "A request makes a model load.")
        for wording in (
            "starting llama server",
            "starting llama-server",
            "waiting for llama runner to start responding",
            "waiting for llama-server to start responding",
        )
    ),
    Marker("model",
        r'architecture=\w+ file_type=(?P<quantization>\w+) name="?(?P<model>[^"]*?)"? description=',
        cue=" file_type=", trust=2),
    *(
        Timer("runner_ready", rf"{runner} started in {SECONDS} seconds", Stage.LOADED, "weights_read",
            "The first model is loaded.", column="model_load_s")
        for runner in ("llama runner", "llama-server")
    ),
    *(
        Caution("model_load_failed", wording, step="weights_read", says=says)
        for wording, says in (
            (r"timed out waiting for llama[ -](?:runner|server) to start", _TIMED_OUT),
            (r"process has terminated: .*(?:out of memory|unable to allocate)", _NO_ROOM),
            (r"model requires more system memory", _NO_ROOM),
            (r"model request too large for system", _NO_ROOM),
            (r"process has terminated: .*unknown model architecture", _TOO_OLD),
            (r"error loading llama[ -]server", _FAILED),
            (r"llama runner process has terminated", _FAILED),
            (r"llama-server process has terminated", _FAILED),
        )
    ),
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
    loads_lazily=True,
)
