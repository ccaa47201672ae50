"""Conditions that several advice rules share."""

import json

import polars as pl
from polars import col

from gold.advice.rule import Case

LIKE = ("provider", "engine", "engine_version", "model", "gpu", "gpu_count", "tensor_parallel_size")
# A boot that failed has a worse problem than its speed.
DID_NOT_FAIL = ~col("has_failed")
NEEDS_VOLUME = "Needs a network volume, which is billed by the GB and ties the endpoint to its data centre."


def env_of(case: Case) -> dict[str, str]:
    return {name: str(value) for name, value in json.loads(case["env"] or "{}").items()}


def lacks_volume(case: Case) -> bool:
    has_volume = case["network_volumes"] or case["global_volumes"]
    return case["is_on_platform"] and not has_volume and case["weights_filesystem"] != "FUSE"


def is_on_volume(path: str | None, case: Case) -> bool:
    return bool(path and case["volume_path"] and path.startswith(case["volume_path"]))


def is_long(seconds: str, among: pl.Expr, least_s: float) -> pl.Expr:
    """One quick boot among long ones of its kind is no sign that the fault was mended."""
    usual_s = col(seconds).filter(among).median().over("subject", "model")
    return among & (pl.max_horizontal(seconds, usual_s) >= least_s)
