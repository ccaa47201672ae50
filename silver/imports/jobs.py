"""A job's status reply, reduced to what is kept: timings, usage and the handler's timeline marks."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from bronze.redaction import redact_text
from silver.imports.cells.instants import EARLIEST, LATEST

MAX_ERROR_LENGTH = 500

# A handler's marks, in Unix seconds under `output.timeline.marks`, and the column that each fills.
MARKS = {
    "container_start": "container_started_at",
    "worker_start": "handler_started_at",
    "serve_spawned": "engine_started_at",
    "serve_healthy": "engine_ready_at",
    "sdk_ready": "sdk_ready_at",
    "first_job": "first_job_at",
}
_USAGE = {
    "prompt_tokens": ("prompt_tokens", "input_tokens", "input"),
    "completion_tokens": ("completion_tokens", "output_tokens", "output"),
}


def job_record(reply: Mapping[str, Any]) -> dict[str, Any]:
    """The reply as columns of `silver.request_records`, ready for `json.dumps`. What it lacks is left out."""
    delay_ms, execution_ms = number(reply.get("delayTime")), number(reply.get("executionTime"))
    record = {
        "job_id": reply.get("id"),
        "status": reply.get("status"),
        "delay_s": None if delay_ms is None else delay_ms / 1000,
        "execution_s": None if execution_ms is None else execution_ms / 1000,
        "worker_id": reply.get("workerId"),
        "error": redact_text(str(reply["error"]))[:MAX_ERROR_LENGTH] if reply.get("error") else None,
        **measurements(reply.get("output")),
    }
    return {name: value for name, value in record.items() if value is not None}


def kept_output(output: Any) -> dict[str, Any]:
    """A job's output without anything that was generated."""
    usage: dict[str, float] = {}
    marks: dict[str, float] = {}
    for part in _parts(output):
        if "usage" in part and (counts := mapping(part["usage"])):
            for ours, names in _USAGE.items():
                for name in names:
                    if name in counts and (count := number(counts[name])) is not None:
                        usage[ours] = count
                        break
        if "timeline" in part:
            written = mapping(mapping(part["timeline"]).get("marks"))
            marks |= {name: at for name, value in written.items() if (at := number(value)) is not None}
    return ({"usage": usage} if usage else {}) | ({"timeline": {"marks": marks}} if marks else {})


def measurements(output: Any) -> dict[str, Any]:
    """The columns that a job's output fills."""
    kept = kept_output(output)
    if "timeline" not in kept:
        return dict(kept.get("usage", {}))
    marks = kept["timeline"]["marks"]
    marks = {name: at for name, at in marks.items() if EARLIEST.timestamp() <= at <= LATEST.timestamp()}
    found = {
        MARKS[name]: datetime.fromtimestamp(marks[name], UTC).isoformat() for name in MARKS if name in marks
    }
    if "serve_spawned" in marks and marks.get("engine_boot", 0) >= marks["serve_spawned"]:
        found["engine_boot_s"] = round(marks["engine_boot"] - marks["serve_spawned"], 3)
    return {**kept.get("usage", {}), **found}


def mapping(value: Any) -> dict[str, Any]:
    """An object with its names in lower case; empty for anything else."""
    # Asking for a `dict` first is several times quicker.
    is_object = isinstance(value, (dict, Mapping))
    return {str(name).lower(): item for name, item in value.items()} if is_object else {}


def number(value: Any) -> float | None:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", value):
        return float(value)
    return value if type(value) in (int, float) and abs(value) < 1e18 else None


def _parts(output: Any) -> Iterator[dict[str, Any]]:
    """An output is one object, a list of them, or the pieces of an event stream, cut anywhere."""
    parts = output if isinstance(output, list) else [output]
    yield from map(mapping, parts)
    if not (stream := "".join([part for part in parts if isinstance(part, str)])):
        return
    # Generated text inside the stream has its quotes escaped, so it cannot match.
    counts = re.findall(r'[{,] ?"(prompt_tokens|completion_tokens)": ?([0-9]{1,15})', stream)
    yield {"usage": {name: int(count) for name, count in counts}}
