"""vLLM's settings: the releases that have each, and the steps that they govern."""

from collections.abc import Callable
from math import inf

from silver.logs.engines.worker_vllm_env import WEIGHTS_VARIABLE
from silver.logs.settings import (
    Facts,
    Setting,
    Settings,
    Version,
    always,
    is_on_cuda,
    is_on_one_gpu,
    names_a_hub_model,
)

# The earliest sampled release that has it, and the first that does not. Others are in every release.
_RELEASES: dict[str, tuple[Version, Version | None]] = {
    "--cuda-graph-sizes": ((0, 9, 2), (0, 11, 1)),
    "--max-cudagraph-capture-size": ((0, 11, 1), None),
    "cudagraph_mode": ((0, 10, 2), None),
    "--distributed-executor-backend uni": ((0, 9, 2), None),
    "--kv-cache-memory-bytes": ((0, 10, 2), None),
    "--language-model-only": ((0, 17), None),
    "--load-format fastsafetensors": ((0, 8, 5), None),
    "--load-format instanttensor": ((0, 22), None),
    "--load-format runai_streamer": ((0, 6, 6), None),
    "--no-enable-flashinfer-autotune": ((0, 17), None),
    "--safetensors-load-strategy eager": ((0, 10, 2), (0, 22)),
    "--safetensors-load-strategy prefetch": ((0, 22), None),
    "--skip-mm-profiling": ((0, 10, 2), None),
    "VLLM_DEEP_GEMM_WARMUP": ((0, 12), None),
    "VLLM_ENABLE_STARTUP_PLAN": ((0, 28), None),
    "VLLM_SKIP_DEEP_GEMM_WARMUP": ((0, 10, 2), (0, 11)),
}
# From these releases, VLLM_CACHE_ROOT also keeps what was learnt of the model's class, and of autotuning.
CACHES_MODEL_INFO, CACHES_AUTOTUNING = (0, 12), (0, 25)


def releases_with(text: str) -> tuple[Version | None, Version | None]:
    """The versions between which the flag or variable in `text` exists."""
    return next((limits for name, limits in _RELEASES.items() if name in text), (None, None))


def _one(text: str, when: Callable[[Facts], object] = always) -> Setting:
    return Setting(text, when, *releases_with(text))


def _missed(boot: Facts) -> object:
    return boot["compile_cache_state"] != "hit"


def _is_on_tpu(boot: Facts) -> object:
    return boot["device"] == "tpu"


def has_default_loader(boot: Facts) -> bool:
    return boot["load_format"] in (None, "auto", "safetensors")


def can_read_ahead(boot: Facts) -> bool:
    fits = (boot["ram_gib"] or inf) > (boot["checkpoint_gib"] or 0)
    return fits and is_on_cuda(boot) and has_default_loader(boot) and not boot["load_strategy"]


def can_prefetch(boot: Facts) -> bool:
    """On NFS and Lustre, vLLM prefetches unasked."""
    return can_read_ahead(boot) and not (boot["weights_filesystem"] or "").startswith(("NFS", "LUSTRE"))


_LASTING = "on storage that outlives the container"
_CACHE = f"keep VLLM_CACHE_ROOT {_LASTING}"
_BYTECODE = _one("Python's bytecode, if the image lacks it: compile it there, or keep PYTHONPYCACHEPREFIX")
_XLA = _one(f"keep VLLM_XLA_CACHE_PATH {_LASTING}", _is_on_tpu)
_KERNELS = _one(f"keep ~/.cache/flashinfer, ~/.triton and VLLM_CACHE_ROOT {_LASTING}", is_on_cuda)
_DEEP_GEMM = "leaves DeepGEMM's share to the first requests"

SETTINGS: dict[str, Settings] = {
    "imports": (_BYTECODE,),
    "model_config": (
        _one("HF_HUB_OFFLINE=1 once the model is cached", names_a_hub_model),
        Setting(f"{_CACHE}: it holds what was learnt of the model's class", since=CACHES_MODEL_INFO),
    ),
    "engine_spawn": (_BYTECODE,),
    "worker_spawn": (
        _one(
            "--distributed-executor-backend uni starts no second process",
            lambda boot: is_on_one_gpu(boot) and boot["executor_backend"] in ("mp", "ray"),
        ),
        _BYTECODE,
    ),
    "distributed_init": (
        _one("--tensor-parallel-size, --pipeline-parallel-size", lambda boot: not is_on_one_gpu(boot)),
    ),
    "download": (
        _one("keep HF_HOME or --download-dir", lambda boot: not boot["wrapper"]),
        _one(f"Runpod's cached model, or a volume under {WEIGHTS_VARIABLE}", lambda boot: boot["wrapper"]),
        _one("or bake the weights into the image"),
    ),
    "weights_read": (
        _one("the storage itself"),
        _one("--safetensors-load-strategy eager", can_read_ahead),
        _one("--safetensors-load-strategy prefetch", can_prefetch),
        _one("--load-format"),
    ),
    "model_setup_other": "the storage that the weights are read from, or a download that printed no timer",
    "weights_postprocess": "--quantization, --kv-cache-dtype",
    "dynamo": (_one(_CACHE, _missed), _one("--enforce-eager skips it and slows serving")),
    "inductor": _CACHE,
    "compile_cache_load": "the speed of the storage under VLLM_CACHE_ROOT",
    "compile_artifacts": (_one(_CACHE, _missed),),
    "xla_compile": (_XLA,),
    "encoder_profile": (_one("--skip-mm-profiling"), _one("--language-model-only")),
    "memory_profile": (
        _one("--max-num-batched-tokens sets the dummy batch's size"),
        _one("--kv-cache-memory-bytes skips the measuring, and not the run", is_on_cuda),
    ),
    "first_run": (_KERNELS,),
    "graph_estimate": (_one("--kv-cache-memory-bytes"), _one("VLLM_ENABLE_STARTUP_PLAN=1")),
    "graph_capture": (
        _one("--cuda-graph-sizes"),
        _one("--max-cudagraph-capture-size"),
        _one("--enforce-eager skips it and slows serving"),
    ),
    "kv_allocation": "--max-model-len, --kv-cache-dtype, --gpu-memory-utilization",
    "kernel_warmup": (
        _XLA,
        _KERNELS,
        _one(f"VLLM_DEEP_GEMM_WARMUP=skip {_DEEP_GEMM}", lambda boot: boot["uses_deep_gemm"]),
        _one(f"VLLM_SKIP_DEEP_GEMM_WARMUP=1 {_DEEP_GEMM}", lambda boot: boot["uses_deep_gemm"]),
    ),
    "autotune": (Setting(_CACHE, since=CACHES_AUTOTUNING), _one("--no-enable-flashinfer-autotune")),
}
