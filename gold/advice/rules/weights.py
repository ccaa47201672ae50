"""Weights that are read slowly."""

from typing import Any

from polars import col

from gold.advice.rates import LOCAL_GIB_PER_S, USUAL_READ
from gold.advice.rule import (
    Case,
    Comparison,
    Estimate,
    Option,
    Rule,
    Sentence,
    options_of,
    share_of,
    version_of,
)
from gold.advice.rules.terms import DID_NOT_FAIL, IS_REMOTE, LIKE, can_be_cached
from silver.logs.engines.vllm_settings import can_prefetch, can_read_ahead, has_default_loader
from silver.logs.settings import is_on_cuda, names_a_hub_model

LONG_READ_S = 20

_FROM_A_LOCAL_DISK = Estimate(
    lambda c: c["median_s"] - c["size_gib"] / LOCAL_GIB_PER_S,
    f"if the read then reaches {LOCAL_GIB_PER_S} GiB/s",
)
# Weights that were just downloaded are read from memory.
_READS_STORAGE = col("download_s") == 0
_ON_LIKE_STORAGE = (*LIKE, "weights_filesystem")
_READING_AHEAD = Comparison(
    _READS_STORAGE & col("load_strategy").is_not_null(), "that read ahead", _ON_LIKE_STORAGE
)
_LOCAL: dict[str, Any] = {
    "estimate": _FROM_A_LOCAL_DISK,
    "title": "Read the weights from faster storage",
}


def _reads_ahead(case: Case) -> bool:
    return can_prefetch(case) if (version_of(case) or (0, 22)) >= (0, 22) else can_read_ahead(case)


def _loader(change: str, load_format: str, package: str, share: float, seen: str) -> tuple[Option, ...]:
    return options_of(
        change,
        lambda c: has_default_loader(c) and is_on_cuda(c),
        f"It needs the {package} package in the image. Elsewhere it {seen}.",
        estimate=share_of(share, "going by others' tests"),
        comparison=Comparison(
            _READS_STORAGE & (col("load_format") == load_format), f"that used {load_format}", _ON_LIKE_STORAGE
        ),
    )


_READ = "{boots} read {size_gib:,.1f} GiB of weights"
_RATE = f"in {{typical_s}}, at {{rate:.2f}} GiB/s ({USUAL_READ})."

SLOW_STORAGE = Rule(
    remedy="slow_storage",
    title="Read the weights faster",
    among=DID_NOT_FAIL & (col("read_s") > 0) & col("size_gib").is_not_null(),
    columns={"is_remote": IS_REMOTE},
    # TMPFS is memory: a slow read from it is not the storage's doing.
    is_at_fault=(col("read_s") >= LONG_READ_S)
    & (col("size_gib") / col("read_s") < LOCAL_GIB_PER_S)
    & col("weights_filesystem").ne_missing("TMPFS"),
    seconds=col("read_s"),
    parts=frozenset({"weights"}),
    varies_by_host=True,
    figures={"rate": (col("size_gib") / col("read_s")).median()},
    evidence=(
        Sentence(
            f"{_READ} from a network filesystem ({{weights_filesystem}}) {_RATE}", lambda c: c["is_remote"]
        ),
        Sentence(f"{_READ} from {{weights_filesystem}} {_RATE}", lambda c: c["weights_filesystem"]),
        Sentence(f"{_READ} {_RATE}"),
    ),
    options=(
        *options_of(
            "prefetch_weights",
            _reads_ahead,
            "It needs free RAM for the checkpoint.",
            estimate=Estimate(
                lambda c: _FROM_A_LOCAL_DISK.seconds(c) / 2,
                "which is a guess of half the way to a local disk",
            ),
            comparison=_READING_AHEAD,
        ),
        Option(
            "Point HF_HOME at a fast disk that outlives the container",
            "sglang",
            when=names_a_hub_model,
            note="SGLang's timer includes any download, so the log cannot tell which was slow.",
            **_LOCAL,
        ),
        *_loader("fastsafetensors", "fastsafetensors", "fastsafetensors", 0.45, "cut a load from 32 to 18 s"),
        *_loader("instanttensor", "instanttensor", "instanttensor", 0.45, "cut a load from 72 to 8 s"),
        Option(
            "{cached_model_setting}",
            when=lambda c: c["is_remote"] and can_be_cached(c),
            note="The host's disk then holds the weights. Its rate varied from 0.3 to 3 GiB/s elsewhere.",
            comparison=Comparison(col("uses_cached_model"), "that had a cached model", LIKE),
            **_LOCAL,
        ),
        Option(
            "Keep the weights on the host's own disk",
            when=lambda c: c["is_remote"] and not can_be_cached(c),
            **_LOCAL,
        ),
        Option(
            "Keep the weights on a faster disk, such as local NVMe",
            when=lambda c: not c["is_remote"] and not c["is_on_platform"],
            **_LOCAL,
        ),
        Option("Use a smaller or quantised checkpoint"),
        *_loader(
            "runai_streamer",
            "runai_streamer",
            "runai-model-streamer",
            0.1,
            "halved one start, changed nothing on a network volume, and was slower on eight GPUs "
            "(111 s against 90)",
        ),
    ),
    caveats=(
        Sentence(
            "The size is what the GPUs hold. If the weights are quantised as they load, more was read.",
            lambda c: not c["checkpoint_gib"],
        ),
    ),
)

SLOW_LOAD = Rule(
    remedy="slow_load",
    title="Look at the storage, or for a download",
    among=DID_NOT_FAIL
    & (col("read_s") + col("download_s") == 0)
    & (col("weights_gib") > 0)
    & (col("untimed_load_s") > 0),
    is_at_fault=(col("untimed_load_s") >= LONG_READ_S)
    & (col("size_gib") / col("untimed_load_s") < LOCAL_GIB_PER_S),
    seconds=col("untimed_load_s"),
    parts=frozenset({"weights"}),
    varies_by_host=True,
    figures={"rate": (col("size_gib") / col("untimed_load_s")).median()},
    evidence=(Sentence(f"{{boots}} loaded {{size_gib:,.1f}} GiB of weights {_RATE}"),),
    options=(
        Option(
            "Keep the weights on a fast disk that outlives the container",
            note="Only the whole load was timed, so a slow read cannot be told from a download or repacking.",
        ),
    ),
)
