"""Log markers of ComfyUI and its Manager. It reads no weights until a job asks for them."""

from silver.logs.engines.handler import NO_SENTENCE, SCRIPT_TAG
from silver.logs.markers import (
    NUMBER,
    SECONDS,
    Caution,
    Failure,
    JobEnd,
    JobStart,
    Launch,
    Marker,
    Opening,
    Placing,
    Ready,
    Span,
    Stage,
    Timer,
    Vocabulary,
)

# A progress bar, the dots of a script that waits, and the tags of a logger or of a handler that relays lines.
_START = (
    r"^(?:.*(?:it/s|s/it)\])?\.*"
    r"(?:[-|] |\[[^\]]{1,40}\]:? *+|[\w.-]{1,30}+(?: std(?:out|err))?(?:: ?| +[-|] )){0,5}"
)
# What a handler starts under ComfyUI's name, which is not ComfyUI itself.
_NO_OTHER_THING = (
    r"(?![-_]|(?: \w+)? (?i:handler|worker|serverless|workflow|job|prompt|generation|execution|inference"
    r"|processing|client|websocket|monitor|health))"
)
_NODE = r"(?:.*[/\\])?(?P<item>[^/\\]+)$"
_FAILED_NODE = "A custom node could not be imported, so workflows that use it will be refused."

# fmt: off
MARKERS = (
    Launch("launch", rf"{SCRIPT_TAG}Starting ComfyUI\b{_NO_OTHER_THING}{NO_SENTENCE}",
        step="imports", says="The start script launches ComfyUI.", cue="Starting ComfyUI"),
    Opening("security_scan", rf"{_START}\[START\] Security scan$", Stage.BANNER, "node_prestartup",
        "The Manager checks the installed packages.", cue="[START] Security scan"),
    Marker("manager_install", rf"{_START}## ComfyUI-Manager: installing dependencies\. ", Stage.BANNER,
        "pip_install", "The Manager installs what it lacks.", cue="Manager: installing dependencies. "),
    Marker("manager_installed", rf"{_START}## ComfyUI-Manager: installing dependencies done",
        step="pip_install", says="The Manager has what it needs.",
        cue="Manager: installing dependencies done"),
    Opening("manager", rf"{_START}\*\* ComfyUI start ?up time: ", Stage.ARGUMENTS, "node_prestartup",
        "The Manager's prestartup script runs. The figure is a time of day.", cue="** ComfyUI start"),
    Marker("prestartup_list", rf"{_START}Prestartup times for custom nodes:$", Stage.CONFIG,
        "node_prestartup", "The custom nodes' prestartup scripts are done.",
        cue="Prestartup times for", is_boot_only=True),
    Marker("torch", rf"{_START}Checkpoint files will always be loaded safely", Stage.ENGINE, "imports",
        "PyTorch is imported.", cue="Checkpoint files will always", is_boot_only=True),
    # Forge prints this too, and a custom node may print it again.
    Marker("device", rf"{_START}Total VRAM \d+ MB, total RAM", step="imports", says="The GPU is found.",
        cue="Total VRAM "),
    Opening("version", rf"{_START}ComfyUI version: v?(?P<engine_version>\d\S*)", Stage.LOADING, "imports",
        "ComfyUI's own imports are done.", cue="ComfyUI version: "),
    Marker("web_root", rf"{_START}\[Prompt Server\] web root", Stage.LOADING, "node_import",
        "The built-in and custom nodes begin to be imported.", cue="[Prompt Server] web root"),
    Caution("node_import_failed", rf"{_START}Cannot import .{{1,300}} module for custom nodes", Stage.LOADING,
        "node_import", _FAILED_NODE, cue=" module for custom nodes"),
    Caution("node_prestartup_failed", rf"{_START}Failed to execute startup-script", step="node_prestartup",
        says="A custom node's prestartup script failed.", cue="Failed to execute startup-script"),
    Marker("import_list", rf"{_START}Import times for custom nodes:$", Stage.WARMING, "node_import",
        "The custom nodes are imported.", cue="Import times for custom", is_boot_only=True),
    Timer("node", rf"{_START} *{SECONDS} seconds: {_NODE}", cue=" seconds: ", is_recurring=True, n_kept=1000,
        placing=Placing.LISTED),
    Timer("node", rf"{_START} *{SECONDS} seconds \((?P<failed>IMPORT|PRESTARTUP) FAILED\): {_NODE}",
        cue=" FAILED): ", placing=Placing.LISTED),
    Ready("listening", rf"{_START}To see the GUI go to: +\[?http", Stage.READY, "http_start",
        "ComfyUI listens, with no model loaded yet.", cue="To see the GUI go to"),
    Caution("registry_fetch", rf"{_START}FETCH ComfyRegistry Data: \d", step="node_import",
        says="The Manager fetches its registry at every start. Set its network_mode to offline.",
        cue="FETCH ComfyRegistry Data: ", is_recurring=True, n_kept=1),

    JobStart("prompt", rf"{_START}got prompt$", cue="got prompt"),
    JobEnd("executed", rf"{_START}Prompt executed in {SECONDS} seconds$", cue="Prompt executed in "),
    JobEnd("executed", rf"{_START}Prompt executed in (?P<bar>\d+:\d\d:\d\d)$", cue="Prompt executed in "),
    Marker("model_requested", rf"{_START}Requested to load (?P<item>\S+)$", step="weights_read",
        cue="Requested to load ", is_recurring=True, n_kept=16),
    *(
        Marker("model_moved", rf"{_START}loaded {how}[;:]? {NUMBER}", step="weights_read",
            cue=f"loaded {how}", is_recurring=True, n_kept=16)
        for how in ("completely", "partially")
    ),
    Marker("import_frame", r'^ *File "[^"]*(?i:comfyui)[/\\]main\.py", line \d+, in <module>', cue="main.py",
        is_recurring=True),
    Failure("bad_settings", r"^main\.py: error: (?:unrecognized arguments|argument --)",
        says="The command line was refused.", is_specific=False),
)
# fmt: on

_BEGUN = ("launch", "security_scan", "manager", "prestartup_list", "torch", "device")

SPANS = (
    Span("process_start_other", _BEGUN, ("import_list", "listening"), is_remainder=True),
    Span("handler_start", ("listening",), ("sdk_start",), is_remainder=True),
    Span(
        "imports",
        ("launch", "prestartup_list", "torch"),
        ("version", "web_root"),
        unless=("prestartup_list",),
    ),
    Span("node_prestartup", ("security_scan", "manager"), ("prestartup_list",)),
    Span("pip_install", ("manager_install",), ("manager_installed",)),
    Span("node_import", ("web_root",), ("import_list",)),
    Span("http_start", ("import_list",), ("listening",)),
    Span(
        "weights_read",
        ("model_requested",),
        ("model_moved",),
        unless=("model_requested", "executed"),
        needs_end=True,
    ),
)

SETTINGS = {
    "imports": "Python's bytecode, if the image lacks it, and the speed of the disk that holds the packages",
    "node_prestartup": "remove ComfyUI-Manager from a serverless image",
    "node_import": "--disable-all-custom-nodes with --whitelist-custom-nodes, or remove unused nodes",
    "pip_install": "install the Manager's and the nodes' requirements when the image is built",
    "download": "keep the models on a volume, or bake them into the image",
}

COMFYUI = Vocabulary(
    "comfyui", MARKERS, "comfyui", SPANS, SETTINGS, starts_by=Stage.ENGINE, starts_with_container=True
)
