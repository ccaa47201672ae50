"""JSON as people save it: lines, arrays, or documents one after another."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from bronze.files.limits import MAX_JSON_DEPTH
from silver.imports.cells.grid import Grid, Rejection
from silver.imports.cells.slices import N_SLICE_ROWS, PackedColumns, Slices
from silver.imports.first_lines import JSON_COMMENT
from silver.imports.first_lines import is_json as is_json

_BETWEEN = re.compile(rf"(?:[\s,\[\]\ufeff]|{JSON_COMMENT})*+")
_NEXT_RECORD = re.compile(r"\n(?=[ \t]{0,4}\{)")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Record:
    line: int
    # None where the text is not a JSON object.
    fields: dict[str, Any] | None
    fault: str = ""


def records_in(text: str) -> Iterator[Record]:
    """Each object at the top level, or in an array there. After a fault, reading resumes at the next."""
    position, line, counted = 0, 1, 0
    while (position := _skip(text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        record, position = _record_at(text, position, line)
        yield record


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def _record_at(text: str, start: int, line: int) -> tuple[Record, int]:
    try:
        value, end = _decode(text, start)
        if not isinstance(value, dict):
            fault = "it is not a JSON object"
        elif text.count("{", start, end) + text.count("[", start, end) > MAX_JSON_DEPTH and _is_deep(value):
            return Record(line, None, f"it is nested more than {MAX_JSON_DEPTH} deep"), end
        else:
            return Record(line, value), end
    except json.JSONDecodeError as error:
        where = f" on line {line + error.lineno - 1}" if error.lineno > 2 else ""
        fault = f"it is not valid JSON{where}: {error.msg.removesuffix(' at')}"
    except RecursionError:
        fault = f"it is nested more than {MAX_JSON_DEPTH} deep"
    except ValueError:
        fault = "it holds a number that is too long"
    following = _NEXT_RECORD.search(text, start)
    return Record(line, None, fault), following.end() if following else len(text)


def _decode(text: str, start: int) -> tuple[Any, int]:
    """From a window, since each error counts every line before it."""
    size = 4096
    while True:
        window = text[start : start + size]
        try:
            value, length = _DECODER.raw_decode(window)
            return value, start + length
        except json.JSONDecodeError as error:
            is_cut = error.pos > size - 20 or error.msg.startswith("Unterminated")
            if not is_cut or len(window) < size:
                raise
        size *= 8


def _is_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        inside = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    return bool(level)


def grid_of(rows: Iterable[tuple[int, Mapping[str, Any]]], rejections: list[Rejection]) -> Grid:
    """From each row's line and fields."""
    numbers: dict[str, int] = {}
    slices, lines, remaining = Slices(), pl.Series(dtype=pl.Int64), iter(rows)
    while some := list(islice(remaining, N_SLICE_ROWS)):
        columns: dict[str, list[str | None]] = {}
        for place, (_, fields) in enumerate(some):
            for name, value in fields.items():
                if value is not None:
                    if name not in columns:
                        columns[name] = [None] * len(some)
                    columns[name][place] = as_text(value)
        numbered = {str(numbers.setdefault(name, len(numbers))): cells for name, cells in columns.items()}
        slices.add(pl.DataFrame(numbered, dict.fromkeys(numbered, pl.String)), len(some))
        lines.append(pl.Series([line for line, _ in some], dtype=pl.Int64))
    return Grid(PackedColumns(list(numbers), slices), lines, rejections)


def as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return (value if value.isascii() else value.encode(errors="replace").decode()).strip() or None
    return json.dumps(value) if isinstance(value, dict | list) else str(value)
