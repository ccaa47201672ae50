"""A compile cache that never hits."""

import polars as pl
from polars import col

from gold.advice.rule import AS_SET, Comparison, Option, Rule, Sentence, options_of
from gold.advice.rules.terms import DID_NOT_FAIL, LIKE, NEEDS_VOLUME, is_long, lacks_volume

LONG_COMPILE_S = 10

_CACHE = ("subject", "model", "gpu", "engine_version", "compile_cache_dir")
_IS_HIT = col("compile_cache_state") == "hit"

COMPILE_CACHE = Rule(
    remedy="compile_cache",
    title="Keep the compile cache between boots",
    among=DID_NOT_FAIL & (col("compile_cache_state").is_in(["hit", "miss", "disabled"]) | col("is_eager")),
    columns={
        "is_off": col("compile_cache_state") == "disabled",
        "is_on_volume": col("compile_cache_dir").str.starts_with(col("volume_path")).fill_null(False),
        # Even a cache that lasts misses once, on each model, card and version.
        "fills_cache": (col("compile_cache_state") == "miss")
        & pl.struct(*_CACHE, "compile_cache_state").is_first_distinct()
        & (col("is_on_volume") | _IS_HIT.any().over(_CACHE)),
    },
    is_at_fault=is_long("compiling_s", ~_IS_HIT, LONG_COMPILE_S) & ~col("fills_cache"),
    seconds=col("compiling_s"),
    parts=frozenset({"compile"}),
    comparison=Comparison(_IS_HIT, "that hit the cache", LIKE),
    recency=AS_SET,
    evidence=(
        Sentence("{boots} compiled for {typical_s}, with the compile cache off.", lambda c: c["is_off"]),
        Sentence(
            "{boots} missed the compile cache in {compile_cache_dir} and compiled for {typical_s}.",
            lambda c: c["compile_cache_dir"],
        ),
        Sentence("{boots} missed the compile cache and compiled for {typical_s}."),
    ),
    options=(
        Option("Unset VLLM_DISABLE_COMPILE_CACHE", when=lambda c: c["is_off"]),
        Option(
            "Attach a network volume: without one, {compile_cache_dir} goes with the container",
            when=lambda c: c["is_on_volume"] and lacks_volume(c),
            change="compile_cache",
        ),
        Option(
            "Keep the image and the engine's arguments the same from boot to boot: they are the cache's key",
            when=lambda c: c["is_on_volume"],
        ),
        *options_of("compile_cache", lambda c: c["is_on_platform"] and not c["is_on_volume"]),
        Option(
            "Mount lasting storage at {compile_cache_dir}, or point VLLM_CACHE_ROOT at some",
            when=lambda c: not c["is_on_platform"] and not c["is_on_volume"] and c["compile_cache_dir"],
        ),
        Option(
            "Point VLLM_CACHE_ROOT at storage that outlives the container",
            when=lambda c: not c["is_on_platform"] and not c["compile_cache_dir"],
        ),
    ),
    caveats=(
        Sentence(NEEDS_VOLUME, lambda c: lacks_volume(c) and not c["is_off"]),
        Sentence(
            "If this was the first boot and that folder lasts, the next one will hit with no change.",
            lambda c: c["n_boots_seen"] == 1 and not c["is_on_platform"] and not c["is_off"],
        ),
    ),
)
