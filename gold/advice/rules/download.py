"""Weights that are downloaded or copied at every start, and whether keeping them elsewhere would gain."""

from typing import Any

import polars as pl
from polars import col

from gold.advice.rates import HOST_DISK_GIB_PER_S, USUAL_DOWNLOAD, VOLUME_GIB_PER_S
from gold.advice.rule import (
    AS_SET,
    NEARLY_ALL,
    Case,
    Comparison,
    Estimate,
    Option,
    Rule,
    Sentence,
    options_of,
    share_of,
)
from gold.advice.rules.terms import (
    DID_NOT_FAIL,
    IS_BAKED,
    IS_REMOTE,
    LIKE,
    LIKE_ON_POOL,
    NEEDS_CLAIM,
    NEEDS_VOLUME,
    Z,
    can_be_cached,
    env_of,
    is_long,
    is_on_volume,
    lacks_volume,
    reads_hub_cache,
)
from silver.logs.engines.libraries import CACHE_CHECK_S
from silver.logs.engines.worker_vllm_env import weights_dir

LONG_DOWNLOAD_S = 10
LEAST_GAIN_S = 5

_DOWNLOADS = (
    pl.when("has_log").then(col("download_s") >= CACHE_CHECK_S).otherwise(col("weights") == "fetched")
)
_SAME_MODEL = ("subject", "model", "variant")
_READS_A_VOLUME = ~col("downloads") & (IS_REMOTE | (col("weights") == "volume"))
_READS_A_CACHED_MODEL = ~col("downloads") & (col("uses_cached_model") | (col("weights") == "cached"))
_USUAL = {"volume": VOLUME_GIB_PER_S, "host": HOST_DISK_GIB_PER_S}


def _own_rate(reads: pl.Expr) -> pl.Expr:
    """Of any model: the storage sets it."""
    return (col("size_gib") / col("read_s")).filter(reads & (col("read_s") > 0)).median().over("provider")


def _against(is_control: pl.Expr, controls: str) -> Comparison:
    """Weights that were just downloaded are read from memory, so the read counts too."""
    seconds = pl.coalesce(col("download_s") + col("read_s"), "engine_boot_s")
    return Comparison(is_control, controls, (*LIKE, "has_log"), seconds, is_needed=~col("has_log"))


def _gain_s(case: Case, storage: str) -> float:
    if not case["size_gib"]:
        return float(case["median_s"] / 2)
    return float(case["getting_s"] - case[f"{storage}_read_s"])


def _gains(case: Case, storage: str) -> bool:
    return bool(case["is_measured"] or (case["has_log"] and _gain_s(case, storage) >= LEAST_GAIN_S))


def _read_from(storage: str) -> Estimate:
    return Estimate(lambda case: _gain_s(case, storage), f"{{{storage}_why}}")


def _figures_of(storage: str) -> dict[str, pl.Expr]:
    own = col(f"{storage}_rate").last()
    rate = own.fill_null(_USUAL[storage])
    read_s = col("size_gib").last() / rate
    whose = pl.when(own.is_null()).then(pl.lit("the usual")).otherwise(pl.lit("your own boots'"))
    why = pl.format(
        "since a read at {} {} GiB/s takes {} s, against {} s to download and read now",
        whose,
        rate.round(2),
        read_s.round().cast(pl.Int64, strict=False),
        _GETTING_S.round().cast(pl.Int64),
    )
    return {
        f"{storage}_read_s": read_s,
        f"{storage}_why": why.fill_null("which is a guess of half, since the log gives no size"),
    }


def _suits_a_volume(case: Case) -> bool:
    return case["is_on_platform"] and _gains(case, "volume")


def _suits_a_disk(case: Case) -> bool:
    return not (case["is_on_platform"] or case["is_pod"]) and _gains(case, "host")


def _has_its_home_on_the_volume(case: Case) -> bool:
    return case["wrapper"] == "worker-vllm" and is_on_volume(weights_dir(env_of(case)), case)


# Where the read has no timer of its own, it is in the rest of the load.
_READ_S = pl.when(col("read_s") > 0).then("read_s").otherwise("untimed_load_s")
_GETTING_S = (col("download_s") + pl.min_horizontal(_READ_S, "usual_read_s")).median()
_SLOW_VOLUME = "In one published test, a network volume was slower than both downloading and a cached model."
_ON_VOLUME: dict[str, Any] = {
    "note": _SLOW_VOLUME,
    "estimate": _read_from("volume"),
    "comparison": _against(_READS_A_VOLUME, "that read a network volume"),
}
_ON_DISK: dict[str, Any] = {
    "estimate": _read_from("host"),
    "comparison": _against(
        ~col("downloads") & ~col("is_on_platform") & ~IS_BAKED.fill_null(False), "that had kept their weights"
    ),
}

WEIGHTS_DOWNLOAD = Rule(
    remedy="weights_download",
    title="Stop downloading the weights at every start",
    # With no logs, the `weights` label and the handler's own timer tell. SGLang does not time its download.
    among=DID_NOT_FAIL
    & pl.when(col("has_log").any().over("subject"))
    .then((col("download_s") > 0) | (col("engine").is_in(["vllm", "handler"]) & (col("read_s") > 0)))
    .otherwise(col("weights").is_not_null() & col("engine_boot_s").is_not_null()),
    columns={
        "downloads": _DOWNLOADS,
        "fetching_s": pl.coalesce("download_s", "engine_boot_s"),
        "fills_cache": col("has_log")
        & pl.struct(_SAME_MODEL).is_first_distinct()
        & (IS_REMOTE.fill_null(False) | (~col("downloads")).shift(-1, fill_value=False).over(_SAME_MODEL)),
        # One slow host's read is no reason to move the weights.
        "usual_read_s": _READ_S.filter(col("downloads")).quantile(0.5, "lower").over(_SAME_MODEL),
        "volume_rate": _own_rate(_READS_A_VOLUME),
        "host_rate": _own_rate(_READS_A_CACHED_MODEL),
    },
    is_at_fault=is_long("fetching_s", col("downloads"), LONG_DOWNLOAD_S) & ~col("fills_cache"),
    seconds=col("fetching_s"),
    parts=frozenset({"weights"}),
    recency=AS_SET,
    figures={
        "getting_s": _GETTING_S,
        "rate": (col("size_gib") / col("download_s")).median(),
        **_figures_of("volume"),
        **_figures_of("host"),
    },
    evidence=(
        Sentence("{boots} fetched the weights, and the engine took {typical_s}.", lambda c: not c["has_log"]),
        Sentence(
            "{boots} spent {typical_s} on requests to the Hub, and some got no answer.",
            lambda c: "hub_request_failed" in (c["warnings"] or ()),
        ),
        Sentence(
            "{boots} downloaded {size_gib:,.1f} GiB of weights in {typical_s}, at {rate:.2f} GiB/s "
            f"({USUAL_DOWNLOAD}).",
            lambda c: c["size_gib"] and c["rate"],
        ),
        Sentence("{boots} downloaded the weights, in {typical_s}."),
    ),
    options=(
        Option(
            "Give --model-id a local folder that holds the model",
            when=lambda c: "hub_request_failed" in (c["warnings"] or ()),
            estimate=NEARLY_ALL,
        ),
        Option(
            "{cached_model_setting}",
            when=lambda c: can_be_cached(c) and _gains(c, "host"),
            note="The host's disk then holds the weights, and its rate varies: "
            "elsewhere 14 GiB took 5 to 46 s to read.",
            change="cached_model",
            estimate=_read_from("host"),
            comparison=_against(_READS_A_CACHED_MODEL, "that had a cached model"),
        ),
        Option(
            "Move --download-dir from {download_dir} to {volume_path}",
            when=lambda c: (
                c["download_dir"] and not is_on_volume(c["download_dir"], c) and _suits_a_volume(c)
            ),
            **_ON_VOLUME,
        ),
        Option(
            "Attach a network volume: {wrapper} keeps its weights in {volume_path}",
            when=lambda c: _has_its_home_on_the_volume(c) and lacks_volume(c) and _suits_a_volume(c),
            change="weights_on_volume",
            **_ON_VOLUME,
        ),
        *options_of(
            "weights_on_volume",
            lambda c: (
                reads_hub_cache(c)
                and not (c["download_dir"] or _has_its_home_on_the_volume(c))
                and _suits_a_volume(c)
            ),
            **_ON_VOLUME,
        ),
        Option(
            "Mount a PersistentVolumeClaim, and point HF_HOME (or --download-dir) at it",
            when=lambda c: c["is_pod"] and reads_hub_cache(c) and _gains(c, "volume"),
            note=NEEDS_CLAIM,
            estimate=_read_from("volume"),
        ),
        Option(
            "Mount a hostPath on the node's disk, and point HF_HOME (or --download-dir) at it",
            when=lambda c: c["is_pod"] and reads_hub_cache(c) and _gains(c, "host"),
            note="It helps only on a node that has run this model before.",
            estimate=_read_from("host"),
        ),
        Option(
            "Move --download-dir from {download_dir} to a local disk that outlives the container",
            when=lambda c: c["download_dir"] and _suits_a_disk(c),
            **_ON_DISK,
        ),
        Option(
            "Point HF_HOME at a local disk that outlives the container",
            when=lambda c: reads_hub_cache(c) and not c["download_dir"] and _suits_a_disk(c),
            **_ON_DISK,
        ),
        Option(
            "Keep HUGGINGFACE_HUB_CACHE (/data) on storage that outlives the container",
            when=lambda c: c["engine"] in ("tei", "tgi") and _gains(c, "host"),
            **_ON_DISK,
        ),
        Option(
            "Bake the weights into the image",
            when=lambda c: _gains(c, "host"),
            note="A host without that image pulls for longer, which can cost more than this saves.",
            change="baked_weights",
            estimate=_read_from("host"),
            # The longer pull is part of the remedy.
            comparison=Comparison(
                IS_BAKED & ~col("downloads"),
                "that had them baked in, by the whole delay",
                LIKE_ON_POOL,
                col("delay_s"),
                Z,
                is_needed=~col("has_log"),
            ),
        ),
        Option(
            "Keep the files in {volume_path}, and download only those that are missing",
            when=lambda c: (
                not reads_hub_cache(c) and c["engine"] not in ("tei", "tgi") and _suits_a_volume(c)
            ),
            **_ON_VOLUME,
        ),
        Option(
            "Set HF_TOKEN",
            when=lambda c: "unauthenticated_download" in (c["warnings"] or ()) and _gains(c, "host"),
            note="It only lifts the Hub's rate limits.",
            estimate=share_of(0, "unless the Hub is limiting this download"),
        ),
    ),
    caveats=(
        Sentence(NEEDS_VOLUME, lambda c: c["change"] == "weights_on_volume" and lacks_volume(c)),
        Sentence(
            "A network volume would not gain, {volume_why}.",
            lambda c: (
                c["is_on_platform"]
                and c["has_log"]
                and c["change"] != "weights_on_volume"
                and _gain_s(c, "volume") < LEAST_GAIN_S
            ),
        ),
        Sentence(
            "If this was the first boot and its cache lasts, the next one will download nothing.",
            lambda c: c["n_boots_seen"] == 1 and not c["is_on_platform"],
        ),
    ),
)

MODEL_COPY = Rule(
    remedy="model_copy",
    title="Stop copying the models at every start",
    among=DID_NOT_FAIL & col("has_log"),
    is_at_fault=col("copying_s") >= LONG_DOWNLOAD_S,
    seconds=col("copying_s"),
    parts=frozenset({"setup"}),
    recency=AS_SET,
    evidence=(Sentence("{boots} copied models for {typical_s} before starting."),),
    options=(
        Option(
            "Link to the models where they lie, or copy only those that jobs use",
            note="A model that a job uses is still read once from that storage.",
        ),
        Option("Bake the models into the image", note="A host without that image pulls for longer."),
    ),
)
