"""Reads tables of requests, raw job-status replies, and series files."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import polars as pl

from silver.contract import INSTANT, Column
from silver.imports.cells.conversion import typed_rows
from silver.imports.cells.grid import Grid, Reading
from silver.imports.cells.layout import Layout, plain_name
from silver.imports.cells.totals import without_totals
from silver.imports.columns import REQUEST_FIELDS
from silver.imports.jobs import mapping, measurements, number
from silver.imports.kept_labels import with_kept_labels
from silver.imports.options import ReadOptions

LAYOUT = Layout(
    (
        *REQUEST_FIELDS,
        Column("ended_at", INSTANT, "When the reply came."),
        Column("time", INSTANT, "A time that may be either the request's start or its end."),
    ),
    {
        "job_id": "job request_id id?",
        "submitted_at": "submitted submit_time submit_wall sent_at started_at start_time created_at start?",
        "ended_at": "finished_at completed_at end_time end?",
        "time": "timestamp ts datetime date_time time? date?",
        "status": "job_status status state? status_code http_status",
        "delay_s": "delay_time queue_delay queue_time",
        "execution_s": "execution_time exec exec_time",
        "wall_s": "wall_time latency e2e elapsed total? total_time duration?",
        "provider": "provider_name",
        "endpoint_id": "endpoint",
        "worker_id": "worker",
        "gpu": "gpu_type gpu_type_id gpu_name",
        "gpu_count": "n_gpus num_gpus",
        "data_center": "data_center_id data_centre region",
        "image": "image_name",
        "model": "model_name model_id",
        "usd_per_hour": "price_per_hour cost_per_hour cost_per_hr usd_per_hr rate_hr",
        "intent": "kind?",
        "ttft_s": "time_to_first_token",
        "prompt_tokens": "input_tokens",
        "completion_tokens": "output_tokens",
        "error": "error_message",
        "before_container_s": "placement",
    },
)
_TIMES = ("submitted_at", "ended_at", "time")
# Where an object holds its list of requests.
_WRAPPERS = ("requests", "jobs", "results", "records", "rows", "data", "items")


def are_request_columns(found: Set[str]) -> bool:
    if found & {"delay_s", "execution_s"}:
        return True
    if found & {"wall_s", "ttft_s"}:
        return bool(found & {"status", "intent", *_TIMES})
    return "status" in found and len(found & {"job_id", "submitted_at", "endpoint_id", "intent"}) >= 2


def request_fields(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The requests in a JSON object: itself, or each in its list."""
    for name, value in record.items():
        if isinstance(value, list) and name.lower() in _WRAPPERS and value and isinstance(value[0], dict):
            outer = {key: item for key, item in record.items() if not isinstance(item, dict | list)}
            shared = {key: outer[key] for key in outer if key.lower() not in ("id", "status", "error")}
            yield from ({**shared, **_flat(item)} if isinstance(item, dict) else {} for item in value)
            return
    yield _flat(record)


def _flat(record: Mapping[str, Any]) -> dict[str, Any]:
    nested = {name.lower(): value for name, value in record.items() if isinstance(value, dict | list)}
    if not nested:
        return dict(record)
    # A client's own fields may stand around the reply.
    output = nested.get("output")
    for reply in map(nested.get, ("job", "result", "response")):
        if isinstance(reply, dict):
            record = {name: value for name, value in (*reply.items(), *record.items()) if value is not reply}
            output = output or mapping(reply).get("output")
            break
    beside = measurements(nested) if "usage" in nested or "timeline" in nested else {}
    return {**beside, **measurements(output), **record}


def is_series(record: Mapping[str, Any]) -> bool:
    runs = mapping(record).get("runs")
    return isinstance(runs, list) and any(isinstance(mapping(run).get("cold"), dict) for run in runs)


def series_fields(record: Mapping[str, Any], name: str) -> Iterator[dict[str, Any]]:
    """Each run is a cold request and a warm one. `name` sets its probes apart from other files'."""
    series = mapping(record)
    flashboot = re.search(r"(?i)(?:^|_)(?:flashboot_?|fb)(on|off)(?:_|$)", str(series.get("label")))
    shared = {
        **{key: series.get(key) for key in ("provider", "endpoint", "image", "gpu", "model", "engine")},
        "endpoint_type": series.get("mode"),
        "campaign": series.get("label"),
        "flashboot": series.get("flashboot", flashboot and flashboot[1]),
    }
    for index, run in enumerate(map(mapping, series["runs"] if is_series(series) else [])):
        for intent in ("cold", "warm"):
            if request := mapping(run.get(intent)):
                # The idle time is the pause between runs: what came before the first is not known.
                gap_s = number(series.get("idle_s")) if index and intent == "cold" else None
                placement_s = mapping(request.get("phases_s")).get("schedule_pull_create")
                yield {
                    **shared,
                    **measurements(request),
                    **request,
                    "intent": intent,
                    "probe_id": f"{name}-{index}",
                    "idle_gap_s": gap_s or None,
                    "before_container_s": placement_s,
                }


def read_requests(grid: Grid, options: ReadOptions) -> Reading:
    reading = without_totals(typed_rows(grid, LAYOUT, options), grid)
    reading = with_kept_labels(reading, grid, options.keep)
    rows, notes = reading.rows, reading.notes

    def column(name: str, kind: pl.DataType | type[pl.DataType] = pl.Float64) -> pl.Expr:
        return pl.col(name) if name in rows.columns else pl.lit(None, kind)

    submitted, ended, either = (column(name, pl.Datetime("us", "UTC")) for name in _TIMES)
    if options.times == "end":
        submitted, ended = pl.lit(None, pl.Datetime("us", "UTC")), pl.coalesce(ended, either, submitted)
    else:
        submitted = pl.coalesce(submitted, either)
    if not options.times and set(_TIMES) & set(rows.columns) == {"time"}:
        notes.append(
            "its times were read as when requests were sent: if they are end times, give --times end"
        )

    if "status" not in rows.columns:
        notes.append("it has no status, so a request with a timing and no error counts as completed")
        is_timed = pl.coalesce(column("delay_s"), column("execution_s"), column("wall_s")).is_not_null()
        is_completed = is_timed & column("error", pl.String).is_null()
        rows = rows.with_columns(status=pl.when(is_completed).then(pl.lit("COMPLETED")))

    took_s = pl.coalesce(column("wall_s"), column("delay_s") + column("execution_s"))
    # Beyond this, the subtraction could leave the range of a timestamp.
    took_us = pl.when(took_s < 1e9).then(took_s * 1e6).round().cast(pl.Int64)
    gave_up_s = pl.when(column("status", pl.String) == "IN_QUEUE").then(column("wall_s"))
    rows = rows.with_columns(
        submitted_at=pl.coalesce(submitted, ended - pl.duration(microseconds=took_us)),
        abandoned_after_s=pl.coalesce(column("abandoned_after_s"), gave_up_s),
    )
    return replace(reading, rows=rows.drop("ended_at", "time", strict=False), notes=notes)


def unused_mappings(grids: Sequence[Grid], options: ReadOptions) -> list[str]:
    headers = {plain_name(header) for grid in grids for header in grid.names}
    return [
        f"it has no column {theirs}, so --map {ours}={theirs} did nothing"
        for ours, theirs in options.mapping.items()
        if plain_name(theirs) not in headers
    ]
