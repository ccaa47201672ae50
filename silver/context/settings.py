"""The settings that change results. They are landed, so that the same bronze gives the same gold."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from bronze.observation import Kind, Landed
from silver.context.gpus import identify
from silver.contract import (
    INSTANT,
    INTEGER,
    NUMBER,
    TEXT,
    TEXT_LIST,
    Column,
    Derive,
    Extract,
    Frames,
    LazyFrames,
    Table,
)
from silver.fleet.endpoint_names import latest_names
from silver.logs.engines import VOCABULARIES
from silver.providers import DEFAULT

DEFAULT_THRESHOLDS = {"cold_s": 5.0, "warm_s": 0.3, "idle_timeout_s": DEFAULT.idle_timeout_s}


def read_versions(piece: Sequence[Landed]) -> Frames:
    rows = [
        {
            "landed_at": landed.observation.observed_at,
            "document": landed.text(),
            "source_file": landed.observation.origin,
            "source_sha256": landed.observation.sha256,
        }
        for landed in piece
    ]
    return {SETTINGS_VERSIONS.name: SETTINGS_VERSIONS.frame(rows)}


def settings_in_force(inputs: LazyFrames) -> Frames:
    latest = inputs[SETTINGS_VERSIONS.name].sort("landed_at", "source_sha256").tail(1).collect()
    configs = inputs.get("silver.endpoint_configs")
    names = {} if configs is None else latest_names(configs)
    document = json.loads(latest["document"][0]) if latest.height else {}
    rules = [
        {"rule": number, "file": rule.get("file"), "endpoint_id": rule.get("endpoint"), **_period(rule)}
        | {"facts": json.dumps(rule["set"], sort_keys=True)}
        | {"named_ids": sorted(id_ for id_, name in names.items() if name == rule.get("endpoint"))}
        for number, rule in enumerate(document.get("labels", ()), 1)
    ]
    prices = [
        {"rule": number, "gpu": gpu.name, "gpu_pool": None if gpu.name else gpu.pool, **_period(price)}
        | {"usd_per_hour": price["usd_per_hour"], "provider": price.get("provider") or DEFAULT.provider}
        for number, price in enumerate(document.get("prices", ()), 1)
        for gpu in [identify(price["gpu"])]
    ]
    limits = {"longest_start_s": max(vocabulary.start_limit_s or 0 for vocabulary in VOCABULARIES)}
    return {
        THRESHOLDS.name: THRESHOLDS.frame([DEFAULT_THRESHOLDS | limits | document.get("thresholds", {})]),
        LABEL_RULES.name: LABEL_RULES.frame(rules),
        PRICE_RULES.name: PRICE_RULES.frame(prices),
    }


def _period(rule: dict[str, Any]) -> dict[str, datetime | None]:
    return {
        edge: datetime.fromisoformat(rule[edge]) if rule.get(edge) else None for edge in ("since", "until")
    }


SETTINGS_VERSIONS = Table(
    name="silver.settings_versions",
    grain="landing of the settings in coldstart.toml that change results",
    key=("landed_at", "source_sha256"),
    step=Extract((Kind.SETTINGS,), read_versions),
    columns=(
        Column("landed_at", INSTANT, "When a build landed it. The latest applies to all rows."),
        Column("document", TEXT, "The settings, as JSON."),
        Column("source_file", TEXT, "The settings file."),
        Column("source_sha256", TEXT, "The landed file's name in bronze."),
    ),
)

_IN_FORCE = Derive((SETTINGS_VERSIONS.name, "silver.endpoint_configs"), settings_in_force)
_RULE = Column("rule", INTEGER, "Its place in the file, from 1. A later one wins.")
_PERIOD = (
    Column("since", INSTANT, "The first instant that it covers."),
    Column("until", INSTANT, "The first instant that it no longer covers."),
)

THRESHOLDS = Table(
    name="silver.thresholds",
    grain="lake",
    key=(),
    step=_IN_FORCE,
    has_defaults=True,
    columns=(
        Column("cold_s", NUMBER, "A longer delay is a boot or a queue; a shorter one is fast."),
        Column("warm_s", NUMBER, "The longest delay of a warm worker."),
        Column("idle_timeout_s", NUMBER, "The idle timeout assumed where an endpoint's own is unknown."),
        Column("longest_start_s", NUMBER, "The longest that any known workload lets its start take."),
    ),
)
LABEL_RULES = Table(
    name="silver.label_rules",
    grain="labelling rule in force",
    key=("rule",),
    step=_IN_FORCE,
    columns=(
        _RULE,
        Column("file", TEXT, "A pattern for the end of the landed file's path."),
        Column("endpoint_id", TEXT, "The endpoint that it covers, by id or name."),
        *_PERIOD,
        Column("facts", TEXT, "What it sets, as a JSON object."),
        Column("named_ids", TEXT_LIST, "The polled endpoints that have that name, which it covers too."),
    ),
)
PRICE_RULES = Table(
    name="silver.price_rules",
    grain="price in coldstart.toml",
    key=("rule",),
    step=_IN_FORCE,
    columns=(
        _RULE,
        Column("gpu", TEXT, "The card that it prices, or null for a whole pool."),
        Column("gpu_pool", TEXT, "The pool that it prices."),
        *_PERIOD,
        Column("usd_per_hour", NUMBER, "The price of one GPU."),
        Column("provider", TEXT, "The provider whose price it is."),
    ),
)
