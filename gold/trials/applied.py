"""Checks that a variant took effect: the sign that each setting leaves in a boot, and what rules it out."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from silver.logs.engines.worker_vllm_env import (
    UNLISTED,
    WEIGHTS_VARIABLE,
    flags_passed,
    ignored_variables,
)
from silver.providers import DEFAULT

# A row of `silver.boots`.
Boot = Mapping[str, Any]
Env = Mapping[str, str]

# A shorter "download" only looked in the cache.
_CACHE_CHECK_S = 3
_WEIGHTS_VARIABLES = {WEIGHTS_VARIABLE, "HF_HUB_CACHE", "HF_HOME"}


class Sign(NamedTuple):
    # Given the boot and the value that was set. None where this boot cannot tell.
    shows: Callable[[Boot, str], bool | None]
    # Each completes "5 of 5 boots …".
    present: str
    absent: str


def _stated(column: str, what: str) -> Sign:
    """vLLM prints the settings that it was given. It works out a value such as `8k` or `auto`."""

    def shows(boot: Boot, value: str) -> bool | None:
        if value.lower() in ("auto", "lazy", "-1") or (value[:1].isdigit() and not value.isdigit()):
            return None
        return str(boot[column]).lower().removeprefix("loadformat.") == value.lower()

    return Sign(shows, f"had the new {what}", f"did not have the new {what}")


def _has_graph_mode(boot: Boot, config: str) -> bool | None:
    wanted = re.search(r"cudagraph_mode\W+([a-z_]+)", config, re.IGNORECASE)
    return boot["graph_mode"] == wanted[1].upper() if wanted and boot["graph_mode"] else None


def has_downloaded(boot: Boot) -> bool:
    return bool((boot["weights_download_s"] or 0) >= _CACHE_CHECK_S)


def _switch(column: str, what: str) -> Sign:
    def shows(boot: Boot, value: str) -> bool:
        return bool(boot[column]) == (value in ("true", "1", "yes"))

    return Sign(shows, f"had {what} as set", f"did not have {what} as set")


def _hits(boot: Boot, _: str) -> bool | None:
    return (
        None
        if boot["compile_cache_state"] is None or boot["is_eager"]
        else boot["compile_cache_state"] in ("hit", "partial")
    )


_CACHE = Sign(_hits, "hit the compile cache", "missed the compile cache")
_WEIGHTS = Sign(
    lambda boot, _: not has_downloaded(boot), "downloaded no weights", "still downloaded the weights"
)
_OF_FLAGS = {
    "enforce-eager": _switch("is_eager", "eager mode"),
    "skip-mm-profiling": _switch("skips_mm_profiling", "the encoder's profiling"),
    "language-model-only": _switch("skips_mm_profiling", "the encoder's profiling"),
    "enable-flashinfer-autotune": _switch("autotune_s", "kernel autotuning"),
    "max-cudagraph-capture-size": _stated("capture_size", "largest graph size"),
    "kv-cache-memory-bytes": _stated("kv_cache_bytes", "KV cache size"),
    "safetensors-load-strategy": _stated("load_strategy", "load strategy"),
    "load-format": _stated("load_format", "loader"),
    "max-model-len": _stated("context_tokens", "context length"),
    "compilation-config": Sign(_has_graph_mode, "had the new graph mode", "did not have the new graph mode"),
}
BOOT_COLUMNS = (
    *("engine", "wrapper", "is_start_missing", "compile_cache_state", "weights_download_s", "is_eager"),
    *("skips_mm_profiling", "autotune_s", "capture_size", "kv_cache_bytes", "load_strategy", "load_format"),
    *("context_tokens", "graph_mode"),
)


def paths_on_volume(env: Env) -> list[str]:
    return [name for name, value in sorted(env.items()) if DEFAULT.volume_path in value]


def obstacles(env: Env, *, has_volume: bool, is_worker_vllm: bool) -> list[str]:
    """Why these variables cannot work, as far as is known before any boot."""
    lost = [] if has_volume else paths_on_volume(env)
    return [
        *(
            f"{name} points into {DEFAULT.volume_path}, and no network volume is attached, so what is "
            "written there goes with the container."
            for name in lost
        ),
        *(ignored_variables(env).values() if is_worker_vllm else ()),
    ]


def signs_in(boot: Boot, env: Env, before: Env, *, attaches_volume: bool) -> dict[Sign, bool]:
    """Whether the boot shows each sign that setting `env` over `before` should leave, where it can tell."""
    if boot["engine"] != "vllm" or boot["is_start_missing"]:
        return {}
    shown = {sign: sign.shows(boot, value) for sign, value in _expected(env, before, attaches_volume)}
    return {sign: is_shown for sign, is_shown in shown.items() if is_shown is not None}


def _expected(env: Env, before: Env, attaches_volume: bool) -> Iterator[tuple[Sign, str]]:
    # An ignored variable still says what its author meant.
    meant = {name.lower().replace("_", "-"): env[name].lower() for name in UNLISTED & env.keys()}
    # A flag that was there already proves nothing.
    flags = dict(sorted((meant | flags_passed(env)).items() - flags_passed(before).items()))
    yield from ((_OF_FLAGS[flag], value) for flag, value in flags.items() if flag in _OF_FLAGS)
    if "VLLM_CACHE_ROOT" in env:
        yield _CACHE, ""
    if _WEIGHTS_VARIABLES & env.keys() or "download-dir" in flags or (attaches_volume and not env):
        yield _WEIGHTS, ""
