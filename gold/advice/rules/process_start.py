"""What comes before the model loads: installing packages, importing Python, and custom nodes."""

import polars as pl
from polars import col

from gold.advice.rule import AS_SET, NEARLY_ALL, Comparison, Option, Rule, Sentence, options_of, share_of
from gold.advice.rules.terms import DID_NOT_FAIL, LIKE, NEEDS_VOLUME, lacks_volume
from silver.logs.settings import is_on_one_gpu

LONG_IMPORTS_S = 20
LONG_SPAWN_S = 8
LONG_INSTALL_S = 10
SLOW_NODE_S = 5

_COMPILE_ALL = "python -m compileall -q -j 0 on its site-packages"
_STARTED = DID_NOT_FAIL & col("has_log")

PYTHON_IMPORTS = Rule(
    remedy="python_imports",
    title="Keep Python's bytecode",
    among=DID_NOT_FAIL & (col("importing_s") > 0),
    # Where vLLM's log has gaps, its later processes' imports have no lines of their own.
    columns={
        "python_s": col("importing_s") + pl.when(col("engine") == "vllm").then("unnamed_start_s").otherwise(0)
    },
    is_at_fault=(col("python_s") >= LONG_IMPORTS_S)
    & ~col("env").str.contains('"PYTHONPYCACHEPREFIX"', literal=True).fill_null(False),
    seconds=col("python_s"),
    parts=frozenset({"imports"}),
    varies_by_host=True,
    estimate=share_of(0.4, "if the bytecode is missing now: keeping it saved a quarter of a boot elsewhere"),
    evidence=(Sentence("{boots} spent {typical_s} starting Python's processes and importing."),),
    options=(
        Option(
            f"When the image is built, run {_COMPILE_ALL}",
            when=lambda c: c["is_on_platform"],
            change="baked_bytecode",
        ),
        *options_of(
            "bytecode_cache",
            lambda c: c["is_on_platform"],
            "It needs no new image. Python then reads many small files from the volume, which can be slower.",
        ),
        Option(
            f"Keep the Python environment on a local disk or in the image, and run {_COMPILE_ALL}",
            when=lambda c: not c["is_on_platform"],
            change="baked_bytecode",
        ),
    ),
    caveats=(
        Sentence(NEEDS_VOLUME, lambda c: c["change"] == "bytecode_cache" and lacks_volume(c)),
        Sentence(
            "No log shows whether the bytecode is missing. Look for torch/__pycache__ in a fresh container: "
            "if it is full, only a faster disk or CPU helps."
        ),
    ),
)

WORKER_PROCESS = Rule(
    remedy="worker_process",
    title="Start no worker process for one GPU",
    among=_STARTED & (col("engine") == "vllm") & col("importing_s").is_not_null(),
    is_at_fault=(col("spawning_s") >= LONG_SPAWN_S) & (col("executor_backend") == "mp"),
    seconds=col("spawning_s"),
    parts=frozenset({"imports"}),
    recency=AS_SET,
    estimate=share_of(0.75, "since that process's imports go and its set-up stays"),
    comparison=Comparison(
        col("executor_backend") == "uni", "that ran in one process", LIKE, seconds=col("importing_s")
    ),
    evidence=(Sentence("{boots} used one GPU, and took {typical_s} to start a separate process for it."),),
    options=options_of("single_process", is_on_one_gpu, "Undo it if you add GPUs."),
)

START_INSTALLS = Rule(
    remedy="start_installs",
    title="Install packages when the image is built",
    among=_STARTED,
    is_at_fault=col("installing_s") >= LONG_INSTALL_S,
    seconds=col("installing_s"),
    parts=frozenset({"setup"}),
    recency=AS_SET,
    estimate=NEARLY_ALL,
    evidence=(Sentence("{boots} installed packages or cloned repositories for {typical_s}."),),
    options=(
        Option("Launch it once as the image is built, and then with --skip-prepare-environment", "a1111"),
        Option(
            "Move the start script's pip, apt and git commands into the Dockerfile",
            when=lambda c: c["engine"] != "a1111",
        ),
        Option("Install ComfyUI-Manager's and the custom nodes' requirements there too", "comfyui"),
    ),
    caveats=(
        Sentence(
            "If this was the first boot and its disk lasts, the next one will install little.",
            lambda c: c["n_boots_seen"] == 1 and not c["is_on_platform"],
        ),
    ),
)

SLOW_NODE = Rule(
    remedy="slow_node",
    title="Remove a slow custom node",
    among=DID_NOT_FAIL & (col("engine") == "comfyui"),
    columns={"is_manager": col("node").str.contains("(?i)comfyui.manager")},
    is_at_fault=col("node_s") >= SLOW_NODE_S,
    seconds=col("node_s"),
    parts=frozenset({"setup"}),
    varies_by_host=True,
    estimate=share_of(0.75, "since other nodes may import some of the same libraries"),
    evidence=(Sentence("{boots} took {typical_s} to load a custom node, {node}."),),
    options=(
        Option(
            "Remove {node} from the image",
            when=lambda c: c["is_manager"],
            note="It only installs nodes, and no workflow needs it.",
        ),
        Option(
            "Remove {node}, if no workflow uses it",
            when=lambda c: not c["is_manager"],
            note="If one does, see whether the node installs or downloads something as it is imported.",
        ),
    ),
)
