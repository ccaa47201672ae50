"""Starts with round figures, and the advice on them. A boot is healthy unless a test says otherwise."""

from collections import defaultdict
from itertools import count

from gold.advice.table import ADVICE
from gold.fastest_setups import FASTEST_SETUPS, fastest_setups
from pipelines.lake import catalog
from tests.gold.given import CELL, dated, request, start

_numbers = count(1)
HEALTHY_STEPS = {"weights_read": 4.0, "compile_cache_load": 2.0, "graph_capture": 8.0}
HEALTHY_BOOT = {
    "engine": "vllm",
    "wrapper": "worker-vllm",
    "outcome": "ready",
    "compile_cache_state": "hit",
    "compile_cache_dir": "/runpod-volume/vllm-cache",
    "checkpoint_gib": 16.0,
    "weights_filesystem": "OVERLAY",
}
MISS = {"compile_cache_state": "miss", "compile_cache_dir": "/root/.cache/vllm"}


def boot(steps=None, *, lost_s=None, cause=None, items=(), **facts):
    """Each call makes a later one."""
    number = next(_numbers)
    name, line = f"b{number:06}", {"source_line": 100 * number}
    placing = {*_schema("silver.starts")} - {"engine"}
    of_start = {key: facts.pop(key) for key in placing & {*facts}}
    place = {"engine_version": "0.30.0", "has_failed": cause is not None} | of_start
    model = place.get("model", CELL["model"])
    rows = {
        "silver.starts": [start(name, 1000 * number, boot_id=name, **place) | {"canonical_model": model}],
        "silver.boots": [dated(boot_id=name, **HEALTHY_BOOT | facts | line)],
        "silver.boot_steps": [
            {"boot_id": name, "step": step, "seconds": seconds}
            for step, seconds in (HEALTHY_STEPS | (steps or {})).items()
        ],
        "silver.boot_items": [
            {
                "boot_id": name,
                "step": step,
                "name": item,
                "seconds": seconds,
                "is_in_first_job": step == "download",
            }
            for step, item, seconds in items
        ],
    }
    if cause:
        rows["gold.failed_starts"] = [{"start_id": name, "cause": cause, "lost_s": lost_s}]
        rows["gold.start_costs"] = [{"start_id": name, "billable_s": lost_s - 2}]
    return rows


def waited(delay_s, start_kind="boot", *, placement_s=None, **facts):
    """A request with no log."""
    facts = {"submitted_at": next(_numbers)} | facts
    row = request(delay_s, start_kind, before_container_s=placement_s, **facts)
    phase = {"request_id": row["request_id"], "phase": "placement", "seconds": placement_s}
    return {"silver.requests": [row], "silver.request_phases": [phase] if placement_s else []}


def requested(logged, delay_s=100.0, **facts):
    """The boot, and the request that waited for it."""
    [start_row] = logged["silver.starts"]
    place = {name: start_row[name] for name in ("start_id", "endpoint_id")}
    return logged | waited(delay_s, **place | facts)


def config(**settings):
    return {"silver.endpoint_configs": [dated(endpoint_id="e1", valid_from=0, **settings)]}


def _schema(name):
    return catalog.tables()[name].schema


def advice_on(*given):
    rows = defaultdict(list)
    for tables in given:
        for name, more in tables.items():
            rows[name] += more
    frames = {name: catalog.tables()[name].frame(rows[name]).lazy() for name in ADVICE.inputs}
    frames[FASTEST_SETUPS.name] = fastest_setups(frames)[FASTEST_SETUPS.name].lazy()
    return ADVICE.step.compute(frames)[ADVICE.name].to_dicts()


def pick(row, *names):
    return tuple(row[name] for name in names)
