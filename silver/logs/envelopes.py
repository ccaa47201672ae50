"""What a platform wraps around a line: its stamp, its sender, JSON. Envelopes can nest.

Stamps leave as ISO 8601 text, with a zone only if they had one, and `--MM-DD` if they had no year.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

_MONTHS = {
    name: f"{n:02d}"
    for n, name in enumerate(
        ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"), 1
    )
}
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_ZONE = r"(?:Z|[+-]\d\d:?\d\d)"
_ANSI = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_][^\x07\x1b]*\x07)|(?:#033|\^\[|\\x1b|\\u001b)\[[\d;]*m|\[\d;\d\d?m"
)


@dataclass(slots=True)
class Line:
    text: str
    # The outermost envelope's name.
    envelope: str | None = None
    stamp: str | None = None
    # What tells this line's writer from others in the same file.
    sender: str | None = None
    worker_id: str | None = None
    endpoint_id: str | None = None
    # "system" or "container", where Runpod's API says.
    source: str | None = None
    # What a JSON logger gives in place of a prefix; a Slurm task's number is a process too.
    clock: str | None = None
    process: str | None = None
    level: str | None = None
    job_id: str | None = None


# Who wrote a line, as vLLM and Ray put it. Ray Data's names nest brackets.
TAG = r"\((?:[\w:.-]+(?:\([\w().:>-]{0,200}\))?(?: rank=\d+)? )?pid=\d+[^)]{0,40}\) ?"
# The names that Compose and Swarm give, which no table in a message would.
_REPLICA = re.compile(r".+[-_]\d+|.+\.\w+@.+")
_UNIT = r"(?P<sender>[\w.-]+ [\w.@/()-]+)\[\d+\]: ?"
# What an exporter puts after its stamp. It tells only which stream the line came on, so it is no level.
_LEVEL_TAG = r"(?:\[(?i:info|error|stdout|stderr) ?\](?: |$))?"
# Tried in order. Groups give the stamp (whole, or in parts), the sender, the worker and the process.
PREFIXES = {
    "journald": rf"(?P<stamp>\d{{4}}-\d\d-\d\dT{_TIME}{_ZONE}) {_UNIT}",
    "cri": rf"(?P<stamp>\d{{4}}-\d\d-\d\dT{_TIME}{_ZONE}) (?:std(?:out|err) [PF]|\d\d[OE]\+?)(?: |$)",
    # "| info | worker | " as it is downloaded, or "[worker] [info] " as it is copied from the page.
    "table": rf"(?P<stamp>\d{{4}}-\d\d-\d\d(?: +{_TIME}|T{_TIME}{_ZONE}?))"
    r"(?: *\| *[a-z]+ *\| *| \[(?=[a-z0-9]{14}\] ?\[[a-z]+\]))"
    r"(?P<worker_id>[a-z0-9][\w-]*)(?: *\| ?|\] ?\[[a-z]+\] ?)",
    "iso": rf"\[?(?P<stamp>\d{{4}}-\d\d-\d\dT{_TIME}{_ZONE}?)\]?(?:[ \t]|$){_LEVEL_TAG}",
    # Docker Desktop, and `ts`. Python's own logging has a comma before its milliseconds.
    "local": r"(?P<stamp>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?)(?: |$)" + _LEVEL_TAG,
    "console": rf"\w{{3}} {_MONTH} (?P<day>\d\d) (?P<year>\d{{4}}) (?P<time>{_TIME}) GMT"
    r"(?P<zone>[+-]\d{4})(?: \([^)]*\))?\s?",
    "syslog": rf"{_MONTH} +(?P<day>\d\d?) (?P<time>{_TIME}) {_UNIT}",
    "kubectl": r"\[(?P<sender>pod/[^\]\s]+)\] ?",
    "compose": r"(?!(?:INFO|WARN|WARNING|ERROR|DEBUG|TRACE)\b)(?P<sender>[A-Za-z][\w.@-]*) +\|(?: |$)",
    "actions": r"(?P<sender>[^\t]+)\t[^\t]+\t\ufeff?(?=\d{4}-\d\d-\d\dT)",
    "slurm": r" *(?P<task>\d{1,5}): ",
    "jenkins": r"\d\d:\d\d:\d\d  ",
    # Through 0.30, vLLM puts its tag before a JSON logger's lines too.
    "tagged": rf'(?P<tags>(?:{TAG}){{1,3}})(?=\{{")',
}
_COMPILED = {name: re.compile(pattern) for name, pattern in PREFIXES.items()}
# One pass finds which prefix fits; most lines fit none.
_ANY = re.compile(
    "|".join(f"(?P<{name}>{re.sub(r'[(][?]P<[a-z_]+>', '(?:', p)})" for name, p in PREFIXES.items())
)
# Most lines of most fleets: Runpod's or Docker's stamp, and then a record or an engine's own prefix.
_PLAIN_ISO = re.compile(rf'(\d{{4}}-\d\d-\d\dT{_TIME}Z) (?=(\{{")|\(\w|INFO |WARNING |Capturing )')
RUNPOD_ENVELOPES = frozenset({"iso", "console", "table", "api"})

# For Polars: what tells senders apart in a raw line, in each envelope that interleaves them.
SENDER_PATTERNS = {
    "api": r'"worker_?[iI]d": ?"([^"]*)"',
    "table": r"^[^|\[]*(?:\|[^|]*\||\[)([^|\]]*)[|\]]",
    "compose": r"^([^|]*)\|",
    "kubectl": r"^\[([^\]]*)\]",
    "actions": r"^([^\t]*)\t",
    "journald": r"(\S+ \S+)\[\d+\]:",
    "syslog": r"(\S+ \S+)\[\d+\]:",
    "json": r'"(?:_SYSTEMD_UNIT|pod_name)" ?: ?"([^"]*)"',
}

_JSON = json.JSONDecoder(strict=False)
_TEXT_KEYS = ("line", "log", "message", "msg", "MESSAGE", "textPayload")
_TIME_KEYS = ("ts", "time", "timestamp", "@timestamp", "asctime", "__REALTIME_TIMESTAMP", "created")
_WRITTEN_TIME = re.compile(rf"(?P<date>(?:\d{{4}}-)?\d\d-\d\d)[T ](?P<time>{_TIME}) ?(?P<zone>{_ZONE})?")


def unwrap(raw: str) -> Line:
    if plain := _PLAIN_ISO.match(raw):
        line = Line(raw[plain.end() :], "iso", plain[1])
        if not (plain[2] or "\x1b" in raw or ') {"' in raw):
            return line
    else:
        line = Line(raw.removeprefix("\ufeff"))
    for _ in range(6):
        if "\x1b" in line.text or "m(" in line.text or "#033" in line.text:
            line.text = _ANSI.sub("", line.text)
        if not (_unwrap_json(line) if line.text.startswith(("{", "data:")) else _unwrap_prefix(line)):
            break
    return line


def _unwrap_prefix(line: Line) -> bool:
    found = _ANY.match(line.text)
    if not found or not (name := found.lastgroup):
        return False
    match = _COMPILED[name].match(line.text)
    assert match
    parts = match.groupdict()
    if name == "compose" and line.envelope:
        if _REPLICA.fullmatch(parts["sender"]) and not line.worker_id:
            line.sender = f"{line.sender or ''} {parts['sender']}".strip()
        elif line.envelope in RUNPOD_ENVELOPES:
            # "name | " is the message's own text.
            return False
    line.text = line.text[match.end() :]
    if name == "tagged":
        line.process = parts["tags"].rstrip(") ").rpartition("(")[2]
        return True
    line.envelope = line.envelope or name
    if "month" in parts:
        date = f"{parts.get('year', '-')}-{_MONTHS[parts['month']]}-{parts['day']:0>2}"
        parts["stamp"] = f"{date}T{parts['time']}{parts.get('zone', '')}"
    if stamp := parts.get("stamp"):
        _date(line, "T".join(stamp.split()))
    if "sender" in parts:
        line.sender = line.sender or parts["sender"]
    elif "task" in parts:
        line.process = f"task{parts['task']}"
    elif name == "table":
        line.worker_id = line.sender = parts["worker_id"]
        line.text = line.text.rstrip().removesuffix("\\n")
        if "%|" in line.text:
            line.text = line.text.replace("\\r", "\r")
    return True


def _date(line: Line, stamp: str) -> None:
    """A second stamp is the writer's own."""
    if line.stamp:
        line.clock = stamp
    else:
        line.stamp = stamp


def _unwrap_json(line: Line) -> bool:
    try:
        record = _JSON.decode(line.text.removeprefix("data:").rstrip().removesuffix(","))
    except (ValueError, RecursionError):
        return False
    if not isinstance(record, dict):
        return False
    if isinstance(record.get("fields"), dict):
        record |= record["fields"]
    # llama.cpp's JSON has a "line" that is a number.
    text = _first(record, _TEXT_KEYS[1:] if isinstance(record.get("line"), int) else _TEXT_KEYS)
    if not isinstance(text, str):
        return False
    line.text = text.rstrip("\r\n")
    if error := _text(record, "exc_info", "exception"):
        line.text += f"\n{error}"
    is_api = "line" in record and isinstance(record["line"], str) and ("ts" in record or "source" in record)
    line.envelope = line.envelope or ("api" if is_api else "json")
    written = _written_time(_first(record, _TIME_KEYS))
    if is_api:
        line.source = _text(record, "source")
        line.worker_id = line.sender = _text(record, "worker_id", "workerId")
        line.endpoint_id = _text(record, "endpoint_id", "endpointId")
        if line.worker_id and (run := _text(record, "container_run")):
            # A pod's log has no line between two runs of its container.
            line.sender = f"{line.worker_id}/{run}"
        if line.source == "system" and record.get("n"):
            # System stamps are whole seconds, so only the poller's count tells a repeat from a copy.
            line.process = f"repeat {record['n']}"
    elif level := _text(record, "levelname", "level"):
        line.level = level.upper()
        line.job_id = _text(record, "requestId")
        own_keys = [key for key in record if key.endswith("_process_name")]
        name = _text(record, *own_keys, "processName", "process_name")
        pid = _first(record, ("process", "pid"))
        if "pid=" not in (line.process or ""):
            line.process = (f"{name or ''} pid={pid}" if pid else name) or line.process
        line.clock = written or line.clock
        return True
    else:
        line.sender = line.sender or _text(record, "_SYSTEMD_UNIT", "pod_name")
    if written:
        _date(line, written)
    return True


def _first(record: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in record and record[key] is not None:
            return record[key]
    return None


def _text(record: dict[str, Any], *keys: str) -> str | None:
    value = _first(record, keys)
    return value if isinstance(value, str) and value else None


def _written_time(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, str) and (match := _WRITTEN_TIME.match(value)):
        return f"{'--' * (len(match['date']) == 5)}{match['date']}T{match['time']}{match['zone'] or ''}"
    try:
        epoch = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    # Seconds, milliseconds, microseconds or nanoseconds: only one gives a date in this century.
    seconds = next((epoch / unit for unit in (1, 1e3, 1e6, 1e9) if 1e9 < epoch / unit < 4e9), None)
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else None


_CRI_START = re.compile(rb"\S+ std(?:out|err) [PF] ")
_CRI_PARTS = re.compile(rb"(?m)^(?:\S+ std(?:out|err) P .*\n)+.*")
_DOCKER_PARTS = re.compile(rb'(?m)^(?:\{"log":".*(?<!\\n)","stream":.*\n)+\{"log":".*')
_DOCKER_SEAM = re.compile(rb'","stream":[^\n]*\n\{"log":"')
_JOURNAL_BYTES = re.compile(rb'("MESSAGE" ?: ?)\[([\d, ]*)\]')
_SPREAD_JSON = re.compile(rb'\s*(?:\[\s*\{\s*|\{\r?\n\s*)"')
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")
_NO_BREAK_SPACE = "\u00a0".encode()


def _one_record_a_line(text: str) -> str:
    """An array of records, or indented ones, as `jq` and cloud consoles save them."""
    pieces, end = [], 0
    with suppress(ValueError, RecursionError):
        while gap := _BETWEEN_RECORDS.match(text, end):
            _, stop = _JSON.raw_decode(text, gap.end())
            record = text[gap.end() : stop]
            pieces += [
                "\n" * max(gap[0].count("\n"), bool(end)),
                " ".join(part.strip() for part in record.split("\n")),
                "\n" * record.count("\n"),
            ]
            end = stop
    return "".join([*pieces, "\n" * bool(end), text[end:].removeprefix("\n" * bool(end))])


def _spell_out(match: re.Match[bytes]) -> bytes:
    message = bytes(int(number) % 256 for number in re.findall(rb"\d{1,3}", match[2]))
    return match[1] + json.dumps(message.decode(errors="replace")).encode()


def rejoin_parts(chunk: bytes) -> bytes:
    """Make each line whole text again. Blank lines stand in for parts, so that line numbers hold.

    Container runtimes cut long lines in parts, and journald lists a coloured message byte by byte.
    """
    # Text copied from a web page. A search for one byte is much the faster.
    if _NO_BREAK_SPACE[1:] in chunk:
        chunk = chunk.replace(_NO_BREAK_SPACE, b" ")
    if _SPREAD_JSON.match(chunk):
        chunk = _one_record_a_line(chunk.decode(errors="replace")).encode()
    if b'"__REALTIME_TIMESTAMP"' in chunk[:65_536]:
        return _JOURNAL_BYTES.sub(_spell_out, chunk)
    if _CRI_START.match(chunk) and b" P " in chunk:
        parts, seam = _CRI_PARTS, re.compile(rb"\n" + _CRI_START.pattern)
    elif chunk.startswith(b'{"log":"') and 0 < chunk.count(b'\\n","stream":') < chunk.count(b'","stream":'):
        parts, seam = _DOCKER_PARTS, _DOCKER_SEAM
    else:
        return chunk

    def join(match: re.Match[bytes]) -> bytes:
        joined, n_seams = seam.subn(b"", match[0])
        return joined + b"\n" * n_seams

    return parts.sub(join, chunk)
