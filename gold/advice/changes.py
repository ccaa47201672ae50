"""The changes that advice proposes, by name and in a form that a program can apply.

A row of advice names its `remedy`, which is the fault to mend, and its `change`, one way to mend it.
Names are stable. Where engines or versions spell a change differently, it has an entry for each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from silver.logs.engines.vllm_settings import CACHES_AUTOTUNING, releases_with
from silver.logs.engines.worker_vllm_env import WEIGHTS_VARIABLE, variables_for
from silver.logs.settings import Version, is_within

SMALL_CAPTURE_SIZE = 64


@dataclass(frozen=True)
class Change:
    """Its values are templates: `{volume_path}`, and figures of the endpoint's boots such as `{kv_bytes}`."""

    name: str
    remedy: str
    env: Mapping[str, str] = field(default_factory=dict)
    # For the engine's command line.
    flags: str = ""
    # Settings of the endpoint, by their names in `silver.endpoint_configs`.
    endpoint: Mapping[str, str] = field(default_factory=dict)
    engine: str | None = None
    since: Version | None = None
    # The first version without it.
    until: Version | None = None
    needs_volume: bool = False
    # True where the image must be rebuilt, or must hold a package that it may lack.
    needs_image_change: bool = False
    # True where only the provider's console can make it.
    needs_console: bool = False
    # True where the first boot fills a cache, and only later ones gain.
    fills_cache: bool = False
    slows_serving: bool = False

    def fits(self, engine: str | None, version: Version | None) -> bool:
        return self.engine in (None, engine) and is_within(version, self.since, self.until)

    def variables(self, env: Mapping[str, str], **figures: object) -> dict[str, str]:
        """What to set on an endpoint whose environment is `env`. Flags are spelled for worker-vllm."""
        own = {name: value.format_map(figures) for name, value in self.env.items()}
        return own | variables_for(self.flags.format_map(figures), env)


def _kept(name: str, remedy: str, engine: str | None = None, **folders: str) -> Change:
    env = {variable: f"{{volume_path}}/{folder}" for variable, folder in folders.items()}
    return Change(name, remedy, env, engine=engine, needs_volume=True, fills_cache=True)


def _of_vllm(
    name: str, remedy: str, setting: str, *, slows: bool = False, needs_package: bool = False
) -> Change:
    """`setting` is flags, or one NAME=value."""
    variable, _, value = setting.partition("=")
    env, flags = ({}, setting) if setting.startswith("--") else ({variable: value}, "")
    since, until = releases_with(setting)
    return Change(
        name,
        remedy,
        env,
        flags,
        {},
        "vllm",
        since,
        until,
        slows_serving=slows,
        needs_image_change=needs_package,
    )


_HUB = {"HF_HOME": "huggingface-cache", WEIGHTS_VARIABLE: "huggingface-cache/hub"}
# vLLM keeps DeepGEMM's kernels under its own root.
_KERNELS = {"VLLM_CACHE_ROOT": "vllm-cache", "TRITON_CACHE_DIR": "triton", "FLASHINFER_WORKSPACE_BASE": "jit"}
_SIZE = SMALL_CAPTURE_SIZE
_PIECEWISE = """--compilation-config '{{"cudagraph_mode": "PIECEWISE"}}'"""

# fmt: off
CHANGES = (
    _kept("compile_cache", "compile_cache", "vllm", VLLM_CACHE_ROOT="vllm-cache"),
    _kept("bytecode_cache", "python_imports", PYTHONPYCACHEPREFIX="pycache"),
    Change("baked_bytecode", "python_imports", needs_image_change=True),
    Change("cached_model", "weights_download", needs_console=True),
    _kept("weights_on_volume", "weights_download", **_HUB),
    Change("baked_weights", "weights_download", needs_image_change=True),
    _of_vllm("single_process", "worker_process", "--distributed-executor-backend uni"),
    _of_vllm("prefetch_weights", "slow_storage", "--safetensors-load-strategy prefetch"),
    _of_vllm("prefetch_weights", "slow_storage", "--safetensors-load-strategy eager"),
    _of_vllm("fastsafetensors", "slow_storage", "--load-format fastsafetensors", needs_package=True),
    _of_vllm("instanttensor", "slow_storage", "--load-format instanttensor", needs_package=True),
    _of_vllm("runai_streamer", "slow_storage", "--load-format runai_streamer", needs_package=True),
    _of_vllm("fewer_graphs", "graph_capture", f"--max-cudagraph-capture-size {_SIZE}", slows=True),
    _of_vllm("fewer_graphs", "graph_capture", f"--cuda-graph-sizes {_SIZE}", slows=True),
    _of_vllm("fixed_kv_cache", "graph_capture", "--kv-cache-memory-bytes {kv_bytes}"),
    _of_vllm("piecewise_graphs", "graph_capture", _PIECEWISE, slows=True),
    _of_vllm("eager", "graph_capture", "--enforce-eager", slows=True),
    _kept("kernel_cache", "kernel_cache", "vllm", **_KERNELS),
    _of_vllm("skip_deep_gemm_warmup", "kernel_cache", "VLLM_DEEP_GEMM_WARMUP=skip"),
    _of_vllm("skip_deep_gemm_warmup", "kernel_cache", "VLLM_SKIP_DEEP_GEMM_WARMUP=1"),
    replace(_kept("autotuning_cache", "autotuning", "vllm", VLLM_CACHE_ROOT="vllm-cache"),
        since=CACHES_AUTOTUNING),
    _of_vllm("skip_autotuning", "autotuning", "--no-enable-flashinfer-autotune", slows=True),
    _of_vllm("skip_mm_profiling", "encoder_profiling", "--skip-mm-profiling"),
    _of_vllm("language_model_only", "encoder_profiling", "--language-model-only"),
    Change("idle_timeout", "flashboot_misses", endpoint={"idle_timeout_s": "{timeout_s:.0f}"}),
    Change("flashboot", "flashboot_off", endpoint={"flashboot": "on"}),
)
# fmt: on
NAMES = tuple(dict.fromkeys(change.name for change in CHANGES))


def change_named(name: str, engine: str | None, version: Version | None) -> Change | None:
    """None where this engine and version have no such change."""
    return next((change for change in CHANGES if change.name == name and change.fits(engine, version)), None)


def spellings_of(name: str) -> tuple[Change, ...]:
    return tuple(change for change in CHANGES if change.name == name)
