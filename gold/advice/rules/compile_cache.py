"""A compile cache that never hits."""

import polars as pl
from polars import col

from gold.advice.rule import (
    AS_SET,
    Case,
    Comparison,
    Estimate,
    Option,
    Rule,
    Sentence,
    options_of,
    version_of,
)
from gold.advice.rules.terms import DID_NOT_FAIL, LIKE, NEEDS_CLAIM, NEEDS_VOLUME, is_long, lacks_volume

LONG_COMPILE_S = 10
LONG_CACHE_LOAD_S = 20
# Before this release, Dynamo traces the model again on a hit.
_SKIPS_DYNAMO = (0, 13)

_CACHE = ("subject", "model", "gpu", "engine_version", "compile_cache_dir")
_IS_HIT = col("compile_cache_state") == "hit"


def _saved_by_a_hit_s(case: Case) -> float:
    share = 0.5 if (version_of(case) or _SKIPS_DYNAMO) < _SKIPS_DYNAMO else 0.75
    return share * float(case["median_s"])


_A_HIT = Estimate(_saved_by_a_hit_s, "since a hit saved 46 to 97 % of compiling elsewhere")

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
    # A restarted container hits a cache on its own disk, which says nothing of a volume.
    comparison=Comparison(
        _IS_HIT & (col("is_on_volume") | ~col("is_on_platform")), "that hit the cache", LIKE
    ),
    recency=AS_SET,
    estimate=_A_HIT,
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
            "Mount a PersistentVolumeClaim, and point VLLM_CACHE_ROOT at it",
            when=lambda c: c["is_pod"],
            note=NEEDS_CLAIM,
        ),
        Option(
            "Mount lasting storage at {compile_cache_dir}, or point VLLM_CACHE_ROOT at some",
            when=lambda c: (
                not (c["is_on_platform"] or c["is_pod"] or c["is_on_volume"]) and c["compile_cache_dir"]
            ),
        ),
        Option(
            "Point VLLM_CACHE_ROOT at storage that outlives the container",
            when=lambda c: not (c["is_on_platform"] or c["is_pod"] or c["compile_cache_dir"]),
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

SLOW_CACHE_LOAD = Rule(
    remedy="slow_cache_load",
    title="Load the compile cache from a local disk",
    among=DID_NOT_FAIL & (col("cache_load_s") > 0),
    is_at_fault=col("cache_load_s") >= LONG_CACHE_LOAD_S,
    seconds=col("cache_load_s"),
    parts=frozenset({"compile"}),
    varies_by_host=True,
    evidence=(
        Sentence("{boots} hit the compile cache, and took {typical_s} to load it. Under 10 s is usual."),
    ),
    options=(
        Option(
            "Unpack one archive of the cache onto the local disk at start, and point VLLM_CACHE_ROOT there",
            note="The cache is many small files, which shared storage serves slowly.",
        ),
        Option("Bake the cache into the image", note="It suits only this card, model and version."),
    ),
    caveats=(Sentence("Loading also takes CPU time in each rank, which no disk shortens."),),
)
