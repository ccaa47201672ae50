"""AUTOMATIC1111's Stable Diffusion web UI, and Forge. They print no clock, but time their own start-up."""

from silver.logs.markers import (
    SECONDS,
    Breakdown,
    Caution,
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

_PARTS = {
    "install": ("prepare environment",),
    "imports": (
        *("launcher", "import torch", "import gradio", "import ldm", "import sgm", "setup paths"),
        *("initialize shared", "other imports", "import libraries"),
    ),
    "extensions": ("list extensions", "load scripts", "load upscalers", "initialize extra networks"),
    "model_config": ("list SD models", "setup codeformer", "setup gfpgan", "refresh VAE"),
    "weights_read": ("load SD checkpoint",),
    "http_start": ("scripts before_ui_callback", "create ui", "gradio launch", "add APIs"),
}
_LAUNCHES = "The environment is prepared, and the program starts."

# fmt: off
MARKERS = (
    Prelude("import", r"^Version: (?:v|(?=f\d))(?P<engine_version>f?\d+\.\d+\.\d\S*)$", step="install"),
    Opening("launcher", r"Install script for stable-diffusion \+ Web UI", Stage.BANNER, "install",
        "The launch script starts."),
    # Other programs print such a line too, so alone it is no boot.
    Marker("commit", r"^Commit hash: (?:[0-9a-f]{40}|.none.)$", Stage.BANNER, "install",
        "The launcher begins to check its packages.", is_boot_only=True),
    Opening("arguments", r"^Launching Web UI with arguments:", Stage.ARGUMENTS, "imports", _LAUNCHES),
    Opening("arguments", r"^Launching API server with arguments:", Stage.ARGUMENTS, "imports", _LAUNCHES),
    Marker("load_start", r"^Loading weights \[\w+\] from (?P<model>.+)", step="weights_read",
        says="The checkpoint begins to load, beside the rest of the start-up."),
    Marker("load_start", r"^Loading Model: \{'checkpoint_info': \{'filename': '(?P<model>[^']+)'",
        step="weights_read", says="A request makes the checkpoint load."),
    Marker("selected", r"^Model selected: \{'checkpoint_info': \{'filename': '(?P<model>[^']+)'", trust=0),
    Caution("checkpoint_hashed", r"^Calculating sha256 for .*(?:Stable-diffusion|checkpoints)[/\\]",
        step="weights_read",
        says="The checkpoint is read once more for its hash. Keep the cache folder, or pass --no-hashing."),
    Timer("model_load", rf"^Model loaded in {SECONDS}s \(", step="weights_read",
        says="The checkpoint is loaded.", column="model_load_s", placing=Placing.ENCLOSING),
    QuietReady("listening", r"^Running on local URL: ", step="http_start", says="The server listens."),
    Breakdown("started", rf"^Startup time: {SECONDS}s \((?P<parts>.*: \d.*)\)", Stage.READY, "http_start",
        "Ready. The line times each part of the start-up.",
        steps={part: step for step, parts in _PARTS.items() for part in parts}),
    Failure("no_gpu", r"Torch is not able to use GPU",
        says="PyTorch sees no GPU. Give the container one, or install a PyTorch that suits the driver.",
        kind="cuda_driver", is_final=True),
    Failure("model_not_found", r"No checkpoints found\. When searching for checkpoints",
        says="No checkpoint was found. Check --ckpt and --ckpt-dir.", kind="model_access"),
    Failure("install_failed", r"^RuntimeError: Couldn't (?:install|clone|fetch|checkout) ",
        says="A package or a repository could not be installed. Install it in the image.", is_final=True),
)
# fmt: on

SPANS = (
    Span("handler_start", ("started",), ("sdk_start",), is_remainder=True),
    Span("install", ("launcher", "commit"), ("arguments",)),
    Span("process_start_other", ("arguments",), ("listening", "started"), is_remainder=True),
)

SETTINGS = {
    "install": "install in the image, and pass --skip-prepare-environment",
    "extensions": "--disable-extra-extensions, or fewer extensions",
    "weights_read": "--no-hashing, and the storage itself",
    "http_start": "--nowebui builds no user interface",
}

A1111 = Vocabulary("a1111", MARKERS, "a1111", SPANS, SETTINGS, loads_lazily=True, starts_with_container=True)
