"""Validates a posted job result, and reduces it to the fields that are kept."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from bronze.redaction import redact_text
from pipelines.importing.keeping import OWN_COLUMNS
from silver.imports.cells.instants import EARLIEST
from silver.imports.cells.words import is_nothing, status, tidy
from silver.imports.jobs import measurements, number

LONGEST_TEXT = 200
LONGEST_DURATION_S = 30 * 86_400
# Every period ends at the lake's latest request, so one time in the future would empty them all.
CLOCK_AHEAD = timedelta(hours=1)
# A handler's own error may quote its input, so only the platform's are kept.
_PLATFORM_ERROR = re.compile(r"executionTimeout exceeded|job timed out after \d{1,3} retries")


class BadResultError(ValueError):
    """The message names the field, and never quotes its value."""


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float) or len(str(value)) > LONGEST_TEXT:
        raise ValueError(f"must be a number, or text of at most {LONGEST_TEXT} characters")
    if not isinstance(value, str):
        return json.dumps(value)
    return redact_text(tidy(value.encode(errors="replace").decode()))


def _status(value: Any) -> str:
    if not re.fullmatch(r"[A-Z_]{1,30}|[1-5]\d\d", word := status(_text(value))):
        raise ValueError("must be a word such as COMPLETED or FAILED, or an HTTP code")
    return word


def _seconds(value: Any, per_second: int = 1) -> float:
    amount = number(value)
    if amount is None or not 0 <= amount / per_second <= LONGEST_DURATION_S:
        unit = "seconds" if per_second == 1 else "milliseconds"
        raise ValueError(f"must be a number of {unit}, from 0 to 30 days")
    return round(amount / per_second, 6)


def _count(value: Any) -> int:
    if not _is_count(amount := number(value)):
        raise ValueError("must be a whole number, 0 or more")
    return int(amount or 0)


def _is_count(amount: float | None) -> bool:
    return amount is not None and 0 <= amount < 1e15 and amount == int(amount)


def _instant(value: Any) -> datetime:
    try:
        if (unix := number(value)) is None:
            instant = datetime.fromisoformat(value)
        else:
            # As seconds, this would be past the year 5000.
            instant = datetime.fromtimestamp(unix / 1000 if unix > 1e11 else unix, UTC)
        if instant >= EARLIEST:
            return instant.astimezone(UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        pass
    raise ValueError(
        "must be Unix seconds or milliseconds, or ISO 8601 with a time zone, since the year 2000"
    )


# Each field that is read: its column, and its parser. Of two names for one column, the later wins.
_FIELDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "id": ("job_id", _text),
    "workerId": ("worker_id", _text),
    "delayTime": ("delay_s", partial(_seconds, per_second=1000)),
    "executionTime": ("execution_s", partial(_seconds, per_second=1000)),
    "status": ("status", _status),
    **{name: (name, _text) for name in ("job_id", "endpoint_id", "worker_id")},
    **{name: (name, _seconds) for name in ("delay_s", "execution_s", "wall_s", "ttft_s")},
    **{name: (name, _count) for name in ("prompt_tokens", "completion_tokens")},
    **{name: (name, _instant) for name in ("submitted_at", "ended_at")},
}


def kept_record(result: Any, keep: Mapping[str, str], received_at: datetime) -> dict[str, Any]:
    """A row of `silver.request_records`, ready for `json.dumps`. `keep` has each label's field."""
    if not isinstance(result, dict):
        raise BadResultError("a result must be a JSON object")
    record = _measured(result) | {
        column: _parsed(name, result[name], parse)
        for name, (column, parse) in _FIELDS.items()
        if result.get(name) not in (None, "")
    }
    if is_nothing(record.get("job_id", "").strip()):
        raise BadResultError("a result needs an `id`, by which a retry is counted once")
    if is_nothing(record.get("endpoint_id", "").strip()):
        raise BadResultError(
            "a result needs an endpoint: post to /results/ENDPOINT_ID, or give `endpoint_id`"
        )
    if "status" not in record:
        record["status"] = _implied_status(result, record)
    if _PLATFORM_ERROR.fullmatch(str(result.get("error"))):
        record["error"] = result["error"]
    labels = {
        label: text
        for label, field in keep.items()
        if result.get(field) is not None and (text := _parsed(field, result[field], _text))
    }
    record |= {name: labels.pop(name) for name in OWN_COLUMNS if name in labels}
    return _dated(record, received_at) | ({"kept_labels": labels} if labels else {})


def _parsed(name: str, value: Any, parse: Callable[[Any], Any]) -> Any:
    try:
        return parse(value)
    except ValueError as error:
        raise BadResultError(f"`{name}` {error}") from None


def _measured(result: Mapping[str, Any]) -> dict[str, Any]:
    """Usage and marks. An output is the handler's own affair, so a count that is none is no fault."""
    found = measurements([result]) | measurements(result.get("output"))
    counts = {name: found.pop(name) for name in list(found) if name.endswith("_tokens")}
    return found | {name: int(value) for name, value in counts.items() if _is_count(value)}


def _implied_status(result: Mapping[str, Any], record: Mapping[str, Any]) -> str:
    if result.get("error"):
        return "FAILED"
    if record.keys() & {"delay_s", "execution_s", "wall_s"}:
        return "COMPLETED"
    raise BadResultError("a result needs a `status` or a timing, such as `delayTime`")


def _dated(record: dict[str, Any], received_at: datetime) -> dict[str, Any]:
    """A result with no time is taken to have ended as it arrived."""
    submitted_at, ended_at = record.pop("submitted_at", None), record.pop("ended_at", None)
    if (submitted_at or ended_at or received_at) > received_at + CLOCK_AHEAD:
        raise BadResultError("its time is over an hour ahead of the collector's clock")
    took_s = record.get("wall_s", record.get("delay_s", 0) + record.get("execution_s", 0))
    return record | {
        "submitted_at": (submitted_at or (ended_at or received_at) - timedelta(seconds=took_s)).isoformat(),
        "is_time_inferred": not (submitted_at or ended_at),
        "received_at": received_at.isoformat(),
    }
