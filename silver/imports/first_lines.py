"""Recognises JSON and plain logs by their first lines. It loads no Polars, which logs can do without."""

import re
from collections.abc import Sequence

from bronze.observation import Kind

TABLE_KINDS = (Kind.REQUESTS, Kind.SERIES, Kind.SWEEP, Kind.STARTUP_BENCHMARK, Kind.BATCHES)
# Enough to tell any file but a JSON document.
HEAD_BYTES = 64 << 10
# So many log lines end the search for a table's header.
N_LINES_PAST_TITLE = 3

JSON_COMMENT = r"(?://|#|```)[^\n]*+"
_JSON_START = re.compile(rf'(?:\s|{JSON_COMMENT})*+(?:\[\s*+)?\{{(?:\s|{JSON_COMMENT})*+"')
_CLOCK = r"\d\d:\d\d:\d\d"
LOG_LINE = re.compile(
    rf"^.{{0,100}}?{_CLOCK}|^.{{0,60}}?\b(?:INFO|WARN|WARNING|ERROR|DEBUG)\b|^data: ?\{{|^Traceback \("
    r"|^(?:llama|llm|ggml|load|print)_\w+: |^(?:create|start|stop|remove) container|^\w{12} Pull"
    r'|^\{.*"(?:line|message|msg|log)": ?"'
)


class UnknownKindError(ValueError):
    """The file is nothing that can be imported. The message says what it looks like."""


class DamagedJsonError(ValueError):
    """The file begins as JSON, and no record of it can be read."""


def is_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def is_log_line(line: str) -> bool:
    return bool(LOG_LINE.search(line[:1000]))


def is_plainly_log(head: str, name: str) -> bool:
    """True only where `kinds.is_log` is: the text opens with log lines, which leave no place for a header."""
    lines = head.split("\n")
    if is_json(head) or not all(map(is_log_line, lines[:N_LINES_PAST_TITLE])):
        return False
    return reads_as_log([line for line in lines if line.strip()], name)


def reads_as_log(lines: Sequence[str], name: str) -> bool:
    """For the lines that are not blank, of a text that is neither JSON nor a table."""
    if lines and re.search(r"(?i)\.log(\.\w+)*$", name):
        return True
    return sum(map(is_log_line, lines)) > len(lines) * (0.5 if is_markdown(lines) else 0.05)


def is_markdown(lines: Sequence[str]) -> bool:
    return any(re.match(r"#{1,3} \w", line) for line in lines[:3])
