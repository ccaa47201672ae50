"""Tell what a file is by its content."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from bronze.observation import Kind
from silver.imports import batches, benchmarks, requests
from silver.imports.cells.delimited import DELIMITERS, MAX_TITLE_LINES, cells_of
from silver.imports.cells.json_records import records_in
from silver.imports.first_lines import HEAD_BYTES as HEAD_BYTES
from silver.imports.first_lines import (
    LOG_LINE,
    N_LINES_PAST_TITLE,
    is_json,
    is_log_line,
    is_markdown,
    reads_as_log,
)
from silver.imports.first_lines import DamagedJsonError as DamagedJsonError
from silver.imports.first_lines import UnknownKindError as UnknownKindError
from silver.imports.options import ReadOptions
from silver.imports.reading import header_in

_LOG_FIELDS = {"line", "message", "msg", "log", "textpayload"}
_JOB_STATUSES = ("IN_QUEUE", "IN_PROGRESS", "COMPLETED", "FAILED", "CANCELLED", "TIMED_OUT")


def is_log(head: str, name: str, options: ReadOptions) -> bool:
    """The name counts only where the content leaves it open."""
    lines = [line for line in head.split("\n") if line.strip()]
    if is_json(head):
        if (first := _first_record(head)) is None:
            return bool(re.search(r'"line": ?"', head))
        if _json_kind(first, options):
            return False
        is_frame = any(field.lower() in _LOG_FIELDS and isinstance(first[field], str) for field in first)
        others = [line for line in lines if not re.match(r'\s*[]["{}]', line)]
        return is_frame or bool(re.search(r'"line": ?"', head)) or any(map(LOG_LINE.search, others))
    if _table_kind(head, options):
        return False
    if names := _other_header(lines):
        return bool(_LOG_FIELDS.intersection(map(str.lower, names)))
    if reads_as_log(lines, name):
        return True
    # A handler's output may have neither clocks nor levels.
    return "`" * 3 not in head and _holds_a_start(head)


def _first_record(text: str) -> dict[str, Any] | None:
    return next((record.fields for record in islice(records_in(text), 5) if record.fields), None)


def evident_json_kind(text: str, options: ReadOptions) -> Kind | None:
    """A short cut for a whole text: where it gives a kind, so does `table_kind`, and `is_log` is false."""
    first = _first_record(text) if is_json(text) else None
    return _json_kind(first, options) if first else None


def _holds_a_start(text: str) -> bool:
    from silver.logs.parse import boots_in

    return any(not boot["is_start_missing"] or boot.jobs for boot in boots_in(text))


def table_kind(text: str, options: ReadOptions) -> Kind:
    """For a text that is not a log. Raises `UnknownKindError`."""
    if not text.strip():
        raise UnknownKindError("it is empty")
    if is_json(text):
        records = list(islice(records_in(text), 100))
        kinds = (_json_kind(record.fields, options) for record in records if record.fields)
        if kind := next(filter(None, kinds), None):
            return kind
        if records[0].fault:
            raise DamagedJsonError(f"line {records[0].line}: {records[0].fault}")
        raise UnknownKindError(
            "it is JSON of an unknown kind: if it holds requests, name their fields with --map"
        )
    if kind := _table_kind(text, options):
        return kind
    lines = [line for line in text[:HEAD_BYTES].split("\n") if line.strip()]
    if _other_header(lines) and not is_markdown(lines):
        raise UnknownKindError(
            "it is a table with no delay or execution time: if it holds requests, name columns with --map"
        )
    raise UnknownKindError("it is neither a log nor a table: if it is a log, give --kind log")


def _json_kind(record: Mapping[str, Any], options: ReadOptions) -> Kind | None:
    if requests.is_series(record):
        return Kind.SERIES
    if benchmarks.is_sweep(record):
        return Kind.SWEEP
    if any(benchmarks.startup_fields(record)):
        return Kind.STARTUP_BENCHMARK
    for fields in islice(requests.request_fields(record), 100):
        if kind := _kind_of_columns(list(fields), options):
            return kind
        if fields.keys() <= {"id", "status", "error", "input"} and fields.get("status") in _JOB_STATUSES:
            return Kind.REQUESTS
    return None


def _table_kind(text: str, options: ReadOptions) -> Kind | None:
    # A log may print a table, or a list that passes for a header. A title holds few times, and a header none.
    lines = text[:HEAD_BYTES].split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    timed = [n for n, line in enumerate(lines) if is_log_line(line)]
    top = "\n".join(
        "" if n in timed else line
        for n, line in enumerate(lines[: min(timed[N_LINES_PAST_TITLE - 1 :], default=None)])
    )
    headers = (header_in(top, layout, options) for layout in (requests.LAYOUT, batches.LAYOUT))
    for header in filter(None, headers):
        # A sentence with commas is no header.
        if sum(bool(re.search(r"[`*]|.{60}", name)) for name in header.names) > len(header.names) / 4:
            continue
        if kind := _kind_of_columns(header.names, options):
            return kind
    return None


def _kind_of_columns(names: Sequence[str], options: ReadOptions) -> Kind | None:
    found = requests.LAYOUT.found_in(names, options.mapping)
    if "delay_s" not in found and batches.are_batch_columns(batches.LAYOUT.found_in(names, options.mapping)):
        return Kind.BATCHES
    # A structured log's line may say how long something took.
    is_logged = _LOG_FIELDS.intersection(map(str.lower, names)) and not found & {"delay_s", "execution_s"}
    return Kind.REQUESTS if requests.are_request_columns(found) and not is_logged else None


def _other_header(lines: Sequence[str]) -> list[str] | None:
    """The names of a table that is none of ours: a line of words, then rows of as many cells."""
    for index, line in enumerate(lines[:10]):
        if is_log_line(line):
            break
        for delimiter in DELIMITERS:
            names = [name.strip() for name in cells_of(line, delimiter)]
            widths = [len(cells_of(row, delimiter)) for row in lines[index + 1 : index + 21]]
            are_names = all(re.fullmatch(r"[\w @.()/%$-]{0,40}", name) for name in names)
            is_table = len(names) > 1 or (delimiter == "," and requests.LAYOUT.found_in(names, {}))
            if is_table and are_names and widths and widths.count(len(names)) >= 0.8 * len(widths):
                return names
    return None
