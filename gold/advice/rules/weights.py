"""Weights that are downloaded at every start, or read slowly."""

import polars as pl
from polars import col

from gold.advice.rule import AS_SET, Case, Comparison, Option, Rule, Sentence
from gold.advice.rules.terms import DID_NOT_FAIL, LIKE, NEEDS_VOLUME, is_long, is_on_volume, lacks_volume

LONG_DOWNLOAD_S = 10
# A shorter "download" only looked in the cache.
CACHE_CHECK_S = 3
LONG_READ_S = 20
SLOW_READ_GIB_PER_S = 1

_IS_REMOTE = col("weights_filesystem").str.contains("(?i)fuse|nfs|lustre|ceph|cifs|smb|9p|gpfs|virtiofs")
_WEIGHTS_S = col("download_s") + col("read_s")


def _has_default_loader(case: Case) -> bool:
    return case["load_format"] in (None, "auto", "safetensors")


def _reads_hf_home(case: Case) -> bool:
    """The others have a folder of their own, or download by other means."""
    return case["engine"] not in ("tei", "tgi", "cog", "a1111")


def _uses_wrappers_home(case: Case) -> bool:
    return bool(case["wrapper"]) and '"HF_HOME"' not in (case["env"] or "")


def _can_read_ahead(case: Case) -> bool:
    fits = case["ram_gib"] is None or case["ram_gib"] > case["size_gib"]
    return fits and _has_default_loader(case) and not case["load_strategy"]


_DOWNLOADS = (
    pl.when("has_log").then(col("download_s") >= CACHE_CHECK_S).otherwise(col("weights") == "fetched")
)

_SAME_MODEL = ("subject", "model", "variant")

WEIGHTS_DOWNLOAD = Rule(
    remedy="weights_download",
    title="Stop downloading the weights at every start",
    # With no logs, the `weights` label and the handler's own timer tell. SGLang does not time its download.
    among=DID_NOT_FAIL
    & pl.when(col("has_log").any().over("subject"))
    .then((col("download_s") > 0) | ((col("engine") == "vllm") & (col("read_s") > 0)))
    .otherwise(col("weights").is_not_null() & col("engine_boot_s").is_not_null()),
    columns={
        "downloads": _DOWNLOADS,
        "fetching_s": pl.coalesce("download_s", "engine_boot_s"),
        "fills_cache": col("has_log")
        & pl.struct(_SAME_MODEL).is_first_distinct()
        & (_IS_REMOTE.fill_null(False) | (~col("downloads")).shift(-1, fill_value=False).over(_SAME_MODEL)),
    },
    is_at_fault=is_long("fetching_s", col("downloads"), LONG_DOWNLOAD_S) & ~col("fills_cache"),
    seconds=col("fetching_s"),
    parts=frozenset({"weights"}),
    # Weights that were just downloaded are read from memory, so the read counts too.
    comparison=Comparison(
        ~col("downloads"),
        "that had their weights",
        (*LIKE, "has_log"),
        seconds=pl.coalesce(_WEIGHTS_S, "engine_boot_s"),
        is_needed=~col("has_log"),
    ),
    recency=AS_SET,
    evidence=(
        Sentence("{boots} fetched the weights, and the engine took {typical_s}.", lambda c: not c["has_log"]),
        Sentence(
            "{boots} downloaded {checkpoint_gib:,.1f} GiB of weights, in {typical_s}.",
            lambda c: c["checkpoint_gib"],
        ),
        Sentence("{boots} downloaded the weights, in {typical_s}."),
    ),
    options=(
        Option(
            "Move --download-dir from {download_dir} to storage that outlives the container",
            when=lambda c: c["download_dir"] and not is_on_volume(c["download_dir"], c),
        ),
        Option(
            "Attach a network volume: {wrapper} keeps its weights in {volume_path}",
            when=lambda c: c["wrapper"] and lacks_volume(c),
        ),
        Option(
            "HF_HOME={volume_path}/huggingface-cache",
            when=lambda c: (
                c["is_on_platform"]
                and not c["download_dir"]
                and not _uses_wrappers_home(c)
                and _reads_hf_home(c)
            ),
        ),
        Option(
            "Point HF_HOME at storage that outlives the container",
            when=lambda c: not c["is_on_platform"] and not c["download_dir"] and _reads_hf_home(c),
        ),
        Option(
            "Keep HUGGINGFACE_HUB_CACHE (/data) on storage that outlives the container",
            when=lambda c: c["engine"] in ("tei", "tgi"),
        ),
        Option("Bake the weights into the image", note="A host without that image pulls for longer."),
        Option(
            "Set HF_TOKEN",
            when=lambda c: "unauthenticated_download" in (c["warnings"] or ()),
            note="It only lifts the Hub's rate limits.",
        ),
    ),
    caveats=(
        Sentence(NEEDS_VOLUME, lacks_volume),
        Sentence(
            "A network volume can be slower to read than weights that are baked in or just downloaded.",
            lambda c: c["is_on_platform"],
        ),
        Sentence(
            "If this was the first boot and its cache lasts, the next one will download nothing.",
            lambda c: c["n_boots_seen"] == 1 and not c["is_on_platform"],
        ),
    ),
)

_READ = "{boots} read {size_gib:,.1f} GiB of weights"
_RATE = "in {typical_s}, at {rate:.2f} GiB/s."

SLOW_STORAGE = Rule(
    remedy="slow_storage",
    title="Read the weights from faster storage",
    among=DID_NOT_FAIL & (col("read_s") > 0) & pl.coalesce("checkpoint_gib", "weights_gib").is_not_null(),
    columns={
        "size_gib": pl.coalesce(
            "checkpoint_gib", col("weights_gib") * pl.coalesce("tensor_parallel_size", "gpu_count", 1)
        ),
        "is_remote": _IS_REMOTE,
    },
    # TMPFS is memory: a slow read from it is not the storage's doing.
    is_at_fault=(col("read_s") >= LONG_READ_S)
    & (col("size_gib") / col("read_s") < SLOW_READ_GIB_PER_S)
    & col("weights_filesystem").ne_missing("TMPFS"),
    seconds=col("read_s"),
    parts=frozenset({"weights"}),
    comparison=Comparison(
        (col("download_s") == 0) & (~col("is_remote") | col("load_strategy").is_not_null()),
        "that read a local disk or read ahead",
        LIKE,
    ),
    figures={"rate": (col("size_gib") / col("read_s")).median()},
    evidence=(
        Sentence(
            f"{_READ} from a network filesystem ({{weights_filesystem}}) {_RATE}", lambda c: c["is_remote"]
        ),
        Sentence(f"{_READ} from {{weights_filesystem}} {_RATE}", lambda c: c["weights_filesystem"]),
        Sentence(f"{_READ} {_RATE}"),
    ),
    options=(
        Option(
            "--safetensors-load-strategy prefetch",
            "vllm",
            since=(0, 22),
            # On these two, vLLM prefetches unasked.
            when=lambda c: (
                _can_read_ahead(c) and not (c["weights_filesystem"] or "").startswith(("NFS", "LUSTRE"))
            ),
            note="It needs free RAM for the whole checkpoint.",
        ),
        Option(
            "--safetensors-load-strategy eager",
            "vllm",
            since=(0, 10, 2),
            until=(0, 22),
            when=_can_read_ahead,
            note="It needs free RAM for each file of the checkpoint.",
        ),
        Option(
            "Point HF_HOME at a fast disk that outlives the container",
            "sglang",
            when=lambda c: not (c["model"] or "").startswith("/"),
            note="SGLang's timer includes any download, so the log cannot tell which was slow.",
        ),
        Option(
            "--load-format runai_streamer",
            "vllm",
            when=_has_default_loader,
            note="It needs the runai-model-streamer package in the image.",
        ),
        Option(
            "Keep the weights on the host's own disk, as by baking them in", when=lambda c: c["is_remote"]
        ),
        Option("Keep the weights on a faster disk, such as local NVMe", when=lambda c: not c["is_remote"]),
    ),
)

SLOW_LOAD = Rule(
    remedy="slow_load",
    title="Look at the storage, or for a download",
    among=DID_NOT_FAIL
    & (col("read_s") + col("download_s") == 0)
    & (col("weights_gib") > 0)
    & (col("untimed_load_s") > 0),
    columns={"size_gib": col("weights_gib") * pl.coalesce("tensor_parallel_size", 1)},
    is_at_fault=(col("untimed_load_s") >= LONG_READ_S)
    & (col("size_gib") / col("untimed_load_s") < SLOW_READ_GIB_PER_S),
    seconds=col("untimed_load_s"),
    parts=frozenset({"weights"}),
    figures={"rate": (col("size_gib") / col("untimed_load_s")).median()},
    evidence=(Sentence(f"{{boots}} loaded {{size_gib:,.1f}} GiB of weights {_RATE}"),),
    options=(
        Option(
            "Keep the weights on a fast disk that outlives the container",
            note="Only the whole load was timed, so a slow read cannot be told from a download or repacking.",
        ),
    ),
)
