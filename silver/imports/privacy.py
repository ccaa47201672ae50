"""Removes prompts, generated text and secrets from a table or benchmark before it is landed."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby
from typing import Any

from bronze.observation import Kind
from bronze.redaction.names import is_secret_name
from silver.imports.cells.delimited import without_columns
from silver.imports.cells.json_records import is_json, records_in
from silver.imports.cells.layout import plain_name
from silver.imports.jobs import kept_output
from silver.imports.options import ReadOptions
from silver.imports.reading import LAYOUTS, UNREADABLE, headers_in

_PRIVATE = re.compile(
    r"(?:.*(?<!con)text|.*prompt|.*content|(?:openai|job|model|raw)?(?:input|output)|.*response|completion|answer"
    r"|question|query|reply|body|payload|choice|stream|generation|result|reasoning|conversation)s?|messages"
)
_COUNT = re.compile(r"(?i)(?:n|num|max|total)[_ ]")

IsDropped = Callable[[str], bool]


def without_private_text(
    kind: Kind, text: str, options: ReadOptions, is_dropped: IsDropped = lambda name: False
) -> str:
    """Every row stays on its line. JSON is landed as one record, or one array of them, a line."""
    mapped = {plain_name(name) for name in options.mapping.values()}
    if is_json(text):
        return _json_lines(text, mapped, is_dropped)
    return _emptied(
        kind,
        text,
        options,
        lambda name: is_dropped(name) or _is_private(name, mapped) or is_secret_name(name),
    )


def without_secret_columns(kind: Kind, text: str, options: ReadOptions) -> str:
    """A line of JSON carries its names, so redaction finds them. A row of CSV does not."""
    return text if is_json(text) else _emptied(kind, text, options, is_secret_name)


def _emptied(kind: Kind, text: str, options: ReadOptions, is_dropped: IsDropped) -> str:
    headers = headers_in(text, LAYOUTS[kind], options)
    return without_columns(text, headers[0], is_dropped, headers[1:]) if headers else text


def _is_private(name: str, mapped: set[str]) -> bool:
    plain = plain_name(name[-100:])
    return _is_private_word(plain) and plain not in mapped and not _COUNT.match(name)


@lru_cache(maxsize=4096)
def _is_private_word(plain: str) -> bool:
    return bool(_PRIVATE.fullmatch(plain))


def _json_lines(text: str, mapped: set[str], is_dropped: IsDropped) -> str:
    parts, reached = [], 1
    for line, records in groupby(records_in(text), lambda record: record.line):
        kept = [
            {UNREADABLE: record.fault}
            if record.fields is None
            else _pruned(record.fields, mapped, is_dropped)
            for record in records
        ]
        parts += ["\n" * (line - reached), json.dumps(kept if len(kept) > 1 else kept[0])]
        reached = line
    return "".join([*parts, "\n"])


def _pruned(value: Any, mapped: set[str], is_dropped: IsDropped) -> Any:
    if isinstance(value, list):
        return [_pruned(item, mapped, is_dropped) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        if is_dropped(name):
            continue
        if (
            not isinstance(item, str | list | dict)
            or not _is_private(name, mapped)
            or _holds_jobs(name, item)
        ):
            kept[name] = _pruned(item, mapped, is_dropped)
        elif output := kept_output(item):
            kept[name] = output
    return kept


def _holds_jobs(name: str, value: Any) -> bool:
    """A client may keep a status reply as its `response`, or its requests as `results`."""
    if name.lower() == "results":
        return isinstance(value, list) and all(isinstance(item, dict) for item in value)
    is_reply = isinstance(value, dict) and ("delayTime" in value or {"id", "status"} <= value.keys())
    return is_reply and name.lower() in ("response", "result")


def is_private_name(name: str) -> bool:
    """Whether a column of this name is taken for a prompt or generated text."""
    return _is_private(name, set())
