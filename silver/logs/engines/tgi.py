"""Hugging Face's Text Generation Inference."""

from silver.logs.markers import (
    FIRST_LINE,
    READY_LINE,
    Failure,
    Marker,
    Opening,
    Ready,
    Span,
    Stage,
    Vocabulary,
)

_MODEL = r'model_id: "(?P<model>[^"]+)"'
_DIED = "The server died, and the log gives no cause."

# fmt: off
MARKERS = (
    Opening("arguments", r"(?:^|text_generation_launcher.{0,200})Args \{", Stage.ARGUMENTS, "model_config",
        "The settings that this boot was given.", cue="Args {",
        facts=(_MODEL, r"num_shard: Some\((?P<tensor_parallel_size>\d+)\)")),
    Marker("model", rf"^\s*{_MODEL},$", cue="model_id: "),
    Marker("shards", r"Sharding model on (?P<tensor_parallel_size>\d+) processes"),
    Marker("attention", r"Using attention (?P<attention_backend>\S+) - Prefix caching", step="model_config",
        says="The attention kernels that were chosen."),
    Marker("download_start", r"Starting check and download process for (?P<model>\S+)", Stage.CONFIG,
        "download"),
    Marker("download_start", r"Starting download process\.", Stage.CONFIG, "download"),
    Marker("download_end", r"Successfully downloaded weights", Stage.CONFIG, "download",
        "The weights are on disk."),
    Marker("shard_start", r"Starting shard(?: rank=\d+| \d+)?$", Stage.LOADING, "weights_read",
        "A shard's process starts, and loads the model.", is_boot_only=True),
    Marker("shard_ready", r"Shard (?:\d+ )?ready in ", Stage.LOADED, "weights_read",
        "A shard is loaded. The time includes its process's start.", cue=" ready in "),
    Marker("router_start", r"Starting Webserver", Stage.LOADED, "http_start"),
    Marker("warmup_start", r"Warming up model$", Stage.WARMING, "final_warmup"),
    Marker("warmup_end", r"Setting max batch total tokens to", Stage.INITIALISED, "final_warmup",
        "The warm-up has found how many tokens fit."),
    Marker("context_length", r"Maximum total tokens defaulted to (?P<context_tokens>\d+)"),
    Ready("connected", r"(?:^|text_generation_router.{0,200})Connected$", step="http_start", says="Ready.",
        cue="Connected"),
    Failure("kv_cache_too_small", r"Not enough memory to handle",
        says="The largest batch does not fit. Lower --max-batch-prefill-tokens.", kind="kv_cache_too_small"),
    Failure("model_not_found", r"Download encountered an error", says="The download failed.",
        kind="model_access", is_specific=False, is_final=True),
    Failure("engine_died", r"Shard \d+ failed to start", says=_DIED, cue=" failed to start",
        is_specific=False, is_final=True),
    Failure("engine_died", r"Webserver Crashed", says=_DIED, is_specific=False, is_final=True),
)
# fmt: on

SPANS = (
    Span("model_config", (FIRST_LINE,), ("download_start",)),
    Span("download", ("download_start",), ("download_end",)),
    Span("weights_read", ("shard_start",), ("router_start", "warmup_start")),
    Span("http_start", ("router_start",), (READY_LINE,)),
    Span("final_warmup", ("warmup_start",), ("warmup_end",)),
)

SETTINGS = {
    "weights_read": "the storage itself; --quantize, where weights are quantised as they load",
    "download": "keep HUGGINGFACE_HUB_CACHE on a volume",
    "final_warmup": "--max-batch-prefill-tokens, --cuda-graphs",
}

TGI = Vocabulary(
    "tgi", MARKERS, "tgi", SPANS, SETTINGS, traffic=("time_per_token=",), loggers=("text_generation_",)
)
