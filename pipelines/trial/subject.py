"""The endpoint that a trial is for: its settings, from the account or the lake, and what its logs show."""

import json
from dataclasses import dataclass, field

import polars as pl
from polars import col

from bronze.errors import MisuseError
from bronze.lake import Lake
from bronze.runpod.marks import unmarked
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Json
from gold.trials.judging import NOT_APPLIED
from pipelines.lake.reader import Snapshot, read_consistently
from pipelines.toml_file import suggestion
from silver.fleet.endpoint_names import endpoint_id_of

# Enough to tell the card that it usually gets.
LATEST_STARTS = 50


@dataclass(frozen=True)
class Observed:
    """What the lake knows of an endpoint. All of it is unknown for one that was never polled."""

    # The `remedy` and `changes` of its rows of `gold.advice`, best first.
    advice: list[Json] = field(default_factory=list)
    # The changes whose trial came to an end, with the change in effect.
    tried: frozenset[str] = frozenset()
    gpu: str | None = None
    engine: str | None = None
    engine_version: str | None = None
    wrapper: str | None = None
    # The least that its boots on that card had for the KV cache.
    kv_cache_gib: float | None = None


def endpoint_in_account(reader: Reader, which: str) -> Json:
    if not (found := _named(reader.endpoints()["endpoints"], which, "this account")):
        raise MisuseError(f"this account has no endpoint, so none is called '{which}'")
    return reader.endpoint(found["id"])


def endpoint_in_lake(lake: Lake, which: str) -> Json | None:
    """As last polled, in the API's shape, without its secrets. None if the lake has no endpoint at all."""
    if not lake.exists():
        return None
    configs = read_consistently(lake, lambda snapshot: snapshot.table("silver.endpoint_configs"))
    latest = configs.sort("valid_from").unique("endpoint_id", keep="last", maintain_order=True)
    return _named(
        [_as_in_api(row) for row in latest.to_dicts()], which, f"the lake at {lake.storage.location}"
    )


def _named(endpoints: list[Json], which: str, place: str) -> Json | None:
    names = {endpoint["id"]: unmarked(endpoint.get("name") or endpoint["id"]) for endpoint in endpoints}
    endpoint_id = endpoint_id_of(which, names)
    if endpoints and endpoint_id not in names:
        raise MisuseError(f"{place} has no endpoint '{which}'; {suggestion(which, names.values())}")
    return next((endpoint for endpoint in endpoints if endpoint["id"] == endpoint_id), None)


def _as_in_api(config: Json) -> Json:
    gpu = {
        "pools": config["gpu_pools"],
        "excludedTypes": config["excluded_gpus"],
        "count": config["gpu_count"],
    }
    return {
        "id": config["endpoint_id"],
        "name": config["endpoint_name"],
        "type": (config["endpoint_type"] or "queue").upper(),
        "image": config["image"],
        "env": json.loads(config["env"] or "{}"),
        "gpu": gpu if config["gpu_pools"] else None,
        "networkVolumes": [*(config["network_volumes"] or ()), *(config["global_volumes"] or ())],
    }


def observed_in(lake: Lake, endpoint_id: str) -> Observed:
    return (
        read_consistently(lake, lambda snapshot: _observed(snapshot, endpoint_id))
        if lake.exists()
        else Observed()
    )


def _observed(snapshot: Snapshot, endpoint_id: str) -> Observed:
    rows = snapshot.scan("gold.advice").filter(endpoint_id=endpoint_id).sort("rank")
    advice = rows.select("remedy", col("changes").fill_null([])).collect().to_dicts()
    trials = snapshot.scan("gold.trials").filter(
        "is_settled", col("verdict") != NOT_APPLIED, endpoint_id=endpoint_id
    )
    tried = frozenset(trials.collect()["remedy"].drop_nulls())
    boots = snapshot.scan("silver.boots").select(
        "boot_id", "engine", "engine_version", "wrapper", "kv_cache_gib"
    )
    starts = (
        snapshot.scan("silver.starts")
        .filter("is_ready", col("variant").is_null(), endpoint_id=endpoint_id)
        .select("boot_id", "gpu", "began_at")
        .join(boots, on="boot_id")
        .sort("began_at", "boot_id")
        .tail(LATEST_STARTS)
        .collect()
    )
    if starts.is_empty():
        return Observed(advice, tried)
    gpu = starts["gpu"].drop_nulls().mode().sort().first()
    on_card = col("gpu").eq_missing(pl.lit(gpu, pl.String))
    facts = starts.select(
        col("gpu").filter(on_card).last(),
        # A log that was caught late may show only the handler's lines.
        col("engine", "engine_version", "wrapper")
        .sort_by(col("engine") != "handler", maintain_order=True)
        .last(),
        col("kv_cache_gib").filter(on_card).min(),
    )
    return Observed(advice, tried, **facts.row(0, named=True))
