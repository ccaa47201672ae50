"""Conditions that several advice rules share."""

import json
from collections.abc import Callable

import polars as pl
from polars import col

from gold.advice.rule import Case
from silver.logs.settings import names_a_hub_model

# A forced start meets another host, and colder caches, than one that follows idling.
LIKE = (
    *("provider", "engine", "engine_version", "model", "gpu", "gpu_count", "tensor_parallel_size"),
    "is_forced",
)
# For whole delays, which the pool decides more than the card does.
LIKE_ON_POOL = ("provider", "engine", "engine_version", "model", "gpu_pool", "gpu_count", "is_forced")
# One-sided 5 %; and 1 % where the worst of several was picked, or many cells are tried.
Z, STRICT_Z = 1.645, 2.326
IS_REMOTE = col("weights_filesystem").str.contains("(?i)fuse|nfs|lustre|ceph|cifs|smb|9p|gpfs|virtiofs")
IS_BAKED = (col("weights") == "baked") | (
    col("weights").is_null()
    & (col("download_s") == 0)
    & (col("weights_filesystem") == "OVERLAY")
    & col("uses_cached_model").is_null()
)
# A boot that failed has a worse problem than its speed.
DID_NOT_FAIL = ~col("has_failed")
NEEDS_VOLUME = "Needs a network volume, which is billed by the GB and ties the endpoint to its data centre."
NEEDS_CLAIM = "Replicas on several nodes need a volume that they can all mount, which is slower to read."


def env_of(case: Case) -> dict[str, str]:
    return {name: str(value) for name, value in json.loads(case["env"] or "{}").items()}


def lacks_volume(case: Case) -> bool:
    has_volume = case["network_volumes"] or case["global_volumes"]
    return case["is_on_platform"] and not has_volume and case["weights_filesystem"] != "FUSE"


def reads_hub_cache(case: Case) -> bool:
    """The others have a folder of their own, or download by other means."""
    if case["engine"] in ("vllm", "sglang", "tensorrt-llm"):
        return True
    return bool(case["fetches_from_hub"]) and case["engine"] in ("handler", "comfyui")


def can_be_cached(case: Case) -> bool:
    """Whether the provider could put this model on the host."""
    is_from_hub = reads_hub_cache(case) and names_a_hub_model(case) and not case["download_dir"]
    return bool(case["is_on_platform"] and is_from_hub and not case["uses_cached_model"])


def is_on_volume(path: str | None, case: Case) -> bool:
    return bool(path and case["volume_path"] and path.startswith(case["volume_path"]))


def is_long(seconds: str, among: pl.Expr, least_s: float) -> pl.Expr:
    """One quick boot among long ones of its kind is no sign that the fault was mended."""
    usual_s = col(seconds).filter(among).median().over("subject", "model")
    return among & (pl.max_horizontal(seconds, usual_s) >= least_s)


def failed_of(*causes: str) -> Callable[[Case], bool]:
    return lambda case: case["cause"] in causes
