"""Campaigns' variants and probes, from their journals."""

import json
from collections.abc import Sequence
from typing import Any

from bronze.observation import Kind, Landed
from silver.contract import (
    BOOLEAN,
    INSTANT,
    NUMBER,
    SOURCE_COLUMNS,
    TEXT,
    TEXT_LIST,
    Column,
    Extract,
    Frames,
    Subject,
    Table,
)


def read_journals(piece: Sequence[Landed]) -> Frames:
    variants: list[dict[str, Any]] = []
    probes: list[dict[str, Any]] = []
    for landed in piece:
        observation = landed.observation
        kind, _, name = observation.origin.partition("/")
        if kind != "campaign":
            continue
        record = json.loads(landed.text())
        shared = {
            "campaign": name,
            "recorded_at": observation.observed_at,
            "source_file": observation.origin,
            "source_sha256": observation.sha256,
            "source_line": 1,
        }
        if record["event"] == "planned":
            variants += [shared | _variant(record, variant) for variant in record.get("variants", ())]
        elif record["event"] == "probe_finished" and record["is_done"]:
            told = {key: record[key] for key in ("probe_id", "cell", "cause", "failure")}
            probes.append(shared | told | {"reckoned_usd": record["usd"]})
    return {VARIANTS.name: VARIANTS.frame(variants), PROBES.name: PROBES.frame(probes)}


def _variant(plan: dict[str, Any], variant: dict[str, Any]) -> dict[str, Any]:
    kept = ("variant", "remedy", "network_volume", "data_centers", "idle_timeout_s")
    return {key: variant[key] for key in kept} | {
        "env": json.dumps(variant["env"], sort_keys=True),
        "is_baseline": variant["variant"] == plan["baseline"],
        "endpoint_id": plan["original_id"],
        "is_sequential": plan["is_sequential"],
    }


_JOURNALS = Extract((Kind.CAMPAIGN_JOURNAL,), read_journals)
_CAMPAIGN = Column("campaign", TEXT, "The campaign.")

VARIANTS = Table(
    name="silver.variants",
    grain="variant of a campaign that has several, each time that its plan was recorded",
    key=("campaign", "variant", "source_sha256"),
    step=_JOURNALS,
    columns=(
        _CAMPAIGN,
        Column("variant", TEXT, "The variant's name."),
        Column("is_baseline", BOOLEAN, "True for the one that the others are compared with."),
        Column("remedy", TEXT, "The change of gold.advice that it tries, if it names one."),
        Column("env", TEXT, "The variables that it sets, as a JSON object."),
        Column("network_volume", TEXT, "The volume that it attaches."),
        Column("data_centers", TEXT_LIST, "The data centres that it keeps to."),
        Column("idle_timeout_s", NUMBER, "The idle timeout that it sets."),
        Column("endpoint_id", TEXT, "The endpoint that the campaign copied or borrowed."),
        Column("is_sequential", BOOLEAN, "True where the campaign stops once the verdict is clear."),
        Column("recorded_at", INSTANT, "When the plan was recorded. The latest is in force."),
        *SOURCE_COLUMNS,
    ),
)

PROBES = Table(
    name="silver.probes",
    grain="finished probe of a campaign",
    key=("probe_id", "source_sha256"),
    step=_JOURNALS,
    subject=Subject.COLD_STARTS,
    columns=(
        _CAMPAIGN,
        Column("probe_id", TEXT, "As in silver.requests, where an idle ladder's later jobs add `.1`, `.2`."),
        Column("cell", TEXT, "Its GPU, image, FlashBoot setting and variant, as the campaign names them."),
        Column("cause", TEXT, "Why it was given up, such as crash_loop or abandoned. Null if it was not."),
        Column("failure", TEXT, "The cause with its detail."),
        Column("reckoned_usd", NUMBER, "Its whole time at the list price, which the budget counts."),
        Column("recorded_at", INSTANT, "When it finished."),
        *SOURCE_COLUMNS,
    ),
)
