"""Objectives: the limits that coldstart.toml sets on the columns of gold.endpoint_summary."""

import json

from silver.context.settings import SETTINGS_VERSIONS
from silver.contract import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    SOURCE_COLUMNS,
    TEXT,
    Column,
    Derive,
    Frames,
    LazyFrames,
    Table,
)

CEILINGS = (
    *(f"wait_{statistic}_s" for statistic in ("p50", "p95", "p99", "mean", "max")),
    *("cold_share", "waited_for_boot_share", "failed_share"),
    *("cost_usd_per_month", "cost_per_job_usd", "cost_usd"),
    *("first_job_excess_s", "container_to_ready_p50_s"),
    *("n_boots", "n_failed", "n_abandoned", "n_failed_starts"),
)
FLOORS = ("hit_rate", "work_share")
MEASURES = (*CEILINGS, *FLOORS)
DEFAULT_PERIOD = "24h"


def is_share(measure: str) -> bool:
    return measure.endswith(("_share", "_rate"))


def limits_in_force(inputs: LazyFrames) -> Frames:
    latest = inputs[SETTINGS_VERSIONS.name].sort("landed_at", "source_sha256").tail(1).collect()
    rows = [
        {"rule": number, "measure": measure, "limit_value": objective[measure], "is_floor": measure in FLOORS}
        | {"endpoint": objective.get("endpoint"), "period": objective.get("period", DEFAULT_PERIOD)}
        | {"source_file": landed["source_file"], "source_sha256": landed["source_sha256"], "source_line": 1}
        for landed in latest.iter_rows(named=True)
        for number, objective in enumerate(json.loads(landed["document"]).get("objectives", ()), 1)
        for measure in MEASURES
        if measure in objective
    ]
    return {OBJECTIVE_LIMITS.name: OBJECTIVE_LIMITS.frame(rows)}


OBJECTIVE_LIMITS = Table(
    name="silver.objective_limits",
    grain="limit of an objective in coldstart.toml",
    key=("rule", "measure"),
    step=Derive((SETTINGS_VERSIONS.name,), limits_in_force),
    columns=(
        Column("rule", INTEGER, "The objective's place in the file, from 1."),
        Column("endpoint", TEXT, "The id or name that it gives. Null for every endpoint."),
        Column("period", TEXT, "The period of gold.endpoint_summary that it judges."),
        Column("measure", TEXT, "The column of gold.endpoint_summary that it limits."),
        Column("limit_value", NUMBER, "The limit, in that column's unit. A value equal to it is within it."),
        Column("is_floor", BOOLEAN, "True where the limit is the least allowed, and not the most."),
        *SOURCE_COLUMNS,
    ),
)
