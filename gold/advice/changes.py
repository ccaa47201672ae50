"""The changes that advice proposes, by name and in a form that a program can apply.

A row of advice names its `remedy`, which is the fault to mend, and its `change`, one way to mend it.
Names are stable. Where engines or versions spell a change differently, it has an entry for each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from silver.logs.engines.worker_vllm_env import WEIGHTS_VARIABLE, variables_for

Version = tuple[int, ...]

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
        if self.engine not in (None, engine):
            return False
        if version:
            return (self.since or ()) <= version and not (self.until and version >= self.until)
        # A flag that came and went is too long a shot for an unknown version.
        return not (self.since and self.until)

    def variables(self, env: Mapping[str, str], **figures: object) -> dict[str, str]:
        """What to set on an endpoint whose environment is `env`. Flags are spelled for worker-vllm."""
        own = {name: value.format_map(figures) for name, value in self.env.items()}
        return own | variables_for(self.flags.format_map(figures), env)


def _kept(name: str, remedy: str, engine: str | None = None, **folders: str) -> Change:
    env = {variable: f"{{volume_path}}/{folder}" for variable, folder in folders.items()}
    return Change(name, remedy, env, engine=engine, needs_volume=True, fills_cache=True)


def _flag(
    name: str,
    remedy: str,
    flags: str,
    since: Version | None = None,
    until: Version | None = None,
    *,
    slows: bool = False,
    needs_package: bool = False,
) -> Change:
    return Change(
        name,
        remedy,
        flags=flags,
        engine="vllm",
        since=since,
        until=until,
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
    _flag("prefetch_weights", "slow_storage", "--safetensors-load-strategy prefetch", (0, 22)),
    _flag("prefetch_weights", "slow_storage", "--safetensors-load-strategy eager", (0, 10, 2), (0, 22)),
    _flag("fastsafetensors", "slow_storage", "--load-format fastsafetensors", (0, 8, 5), needs_package=True),
    _flag("instanttensor", "slow_storage", "--load-format instanttensor", (0, 22), needs_package=True),
    _flag("runai_streamer", "slow_storage", "--load-format runai_streamer", (0, 6, 6), needs_package=True),
    _flag("fewer_graphs", "graph_capture", f"--max-cudagraph-capture-size {_SIZE}", (0, 13), slows=True),
    _flag("fewer_graphs", "graph_capture", f"--cuda-graph-sizes {_SIZE}", (0, 10), (0, 11), slows=True),
    _flag("fixed_kv_cache", "graph_capture", "--kv-cache-memory-bytes {kv_bytes}", (0, 10, 2)),
    _flag("piecewise_graphs", "graph_capture", _PIECEWISE, (0, 10, 2), slows=True),
    _flag("eager", "graph_capture", "--enforce-eager", slows=True),
    _kept("kernel_cache", "kernel_cache", "vllm", **_KERNELS),
    Change("skip_deep_gemm_warmup", "kernel_cache", {"VLLM_DEEP_GEMM_WARMUP": "skip"}, engine="vllm",
        since=(0, 13)),
    Change("skip_deep_gemm_warmup", "kernel_cache", {"VLLM_SKIP_DEEP_GEMM_WARMUP": "1"}, engine="vllm",
        since=(0, 10, 2), until=(0, 11)),
    _flag("skip_autotuning", "autotuning", "--no-enable-flashinfer-autotune", (0, 17), slows=True),
    _flag("skip_mm_profiling", "encoder_profiling", "--skip-mm-profiling", (0, 10, 2)),
    _flag("language_model_only", "encoder_profiling", "--language-model-only", (0, 17)),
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
