"""Replicate's Cog: its Python server, and the Rust one, coglet. The logger's name is the cue."""

from silver.logs.markers import (
    FIRST_LINE,
    SECONDS,
    Failure,
    Marker,
    Opening,
    Placing,
    Ready,
    Span,
    Stage,
    Timer,
    Vocabulary,
)

_RUNNER = "cog.server.runner"
_SETUP = "The predictor's setup() begins. The port is open, and takes no prediction yet."
_FAILED = "The predictor's setup() failed."

# fmt: off
MARKERS = (
    Opening("banner", r"\bcoglet (?P<engine_version>\d\S*) \(", Stage.BANNER, "imports", "The server starts.",
        cue="coglet"),
    Opening("spawn", r"Spawning worker subprocess", Stage.ARGUMENTS, "imports",
        "The predictor's process starts, and imports.", cue="coglet"),
    Opening("setup_start", r"(?:^|\] )starting setup\b", Stage.ARGUMENTS, "predictor_setup", _SETUP,
        cue=_RUNNER),
    Marker("setup_start", r"Running setup$", Stage.LOADING, "predictor_setup", _SETUP, cue="coglet"),
    # What pget prints, and the helper around it that most predictors copy.
    Timer("download", rf"\[ Complete \] .*total_elapsed={SECONDS}s", step="download"),
    Timer("download", rf"^downloading took: +{SECONDS}", step="download", column="weights_download_s",
        placing=Placing.ENCLOSING, has_no_clock=True),
    Ready("setup_end", r"(?:^|\] )setup succeeded\b", Stage.READY, "predictor_setup", "Ready.", cue=_RUNNER),
    Ready("setup_end", r"Setup complete, now accepting requests", Stage.READY, "predictor_setup", "Ready."),
    # The probes are set up once setup() has succeeded. Early versions print nothing else for it.
    Ready("setup_end", r"Not running in Kubernetes: disabling probe", Stage.READY, "predictor_setup",
        "Ready."),
    Failure("startup_timeout", r"(?:Setup|worker setup) timed out",
        says="setup() outlasted COG_SETUP_TIMEOUT.", cue="coglet", is_final=True),
    Failure("engine_died", r"(?:^|\] )(?:setup failed|caught exception while running setup)", says=_FAILED,
        cue=_RUNNER, is_boot_only=True, is_specific=False, is_final=True),
    Failure("engine_died", r"Setup failed|Worker initialization failed", says=_FAILED, cue="coglet",
        is_boot_only=True, is_specific=False, is_final=True),
)
# fmt: on

SPANS = (
    Span("process_start_other", (FIRST_LINE,), ("setup_start",), is_remainder=True),
    Span("imports", ("spawn",), ("setup_start",)),
    Span("predictor_setup", ("setup_start",), ("setup_end",)),
    Span("handler_start", ("setup_end",), ("sdk_start",), is_remainder=True),
)

SETTINGS = {
    "download": "bake the weights into the image, or keep them on a volume",
    "predictor_setup": "the predictor's setup()",
}

COG = Vocabulary(
    "cog",
    MARKERS,
    "cog",
    SPANS,
    SETTINGS,
    traffic=("starting prediction", "started prediction", "prediction succeeded"),
    is_host=True,
    starts_with_container=True,
)
