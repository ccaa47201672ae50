"""From a file's bytes to its events: the few messages that matter, each with its stream."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from silver.logs.clocks import offset_between
from silver.logs.engines import (
    ENGINES,
    LOGGERS,
    N_REMEMBERED_MESSAGES,
    WORDINGS,
    Wording,
    cued_by,
    first_match,
)
from silver.logs.engines.runpod import SYSTEM
from silver.logs.envelopes import RUNPOD_ENVELOPES, Line, rejoin_parts, unwrap
from silver.logs.events import CONTEXT, EDGE, OWN, EventRow
from silver.logs.markers import Entry, Failure, Launch, Opening
from silver.logs.own_markers import FIRST, READY, OwnMarker, marks_from, marks_of
from silver.logs.pasted import without_markup
from silver.logs.prefixes import DATED, Message, messages_in
from silver.logs.sift import Sifted, sift

# Small chunks are sifted together until they reach this size.
_BATCH_BYTES = 2 << 20
# A user's marker may match a line of every job. So many are kept at each end of a container's life.
N_OWN_LINES = 64
# So much is kept of a message with no known wording.
_LONGEST_UNKNOWN = 200

_IS_DATED = re.compile(DATED)
_FULL_DATE = re.compile(r"(20\d\d-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)")
_TRACEBACK_SOURCE = re.compile(
    r"(?:\[rank\d+\]: )?(?:\s{2,}(?!Value error|\s*(?:\w*Error|\d+: |Could not ))"
    r"|\s*(?:raise |f?[\"']|File \"))"
)
_QUOTED_PRINT = re.compile(r"\s{2,}(?:print|[\w.]*log\w*\.\w+)\(|\++ echo ")
_CALM_LEVELS = ("DEBUG", "INFO", "WARN", "WARNING")
_WARNING = re.compile(r"Warning: |^(?:- )?(?:WARN|INFO)|[Rr]etrying")
# A script, or Markdown with a title and a block of code, such as a README. A container's signs are only
# quoted there. Badges may come before the title. A program's error report holds its own log.
_DOCUMENT = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:#!/|(?:\s*+(?:<[a-z/!]|\[?!\[).*\n)*+\s*+"
    rb"(?:# (?!.*Error Report)\S|[A-Za-z].{0,80}\n(?:={3,}|-{3,})\r?\n)(?s:.*?)\n *```)"
)
_SIGNS = {
    w.name for w in WORDINGS if not w.vocabulary.engine or ENGINES[w.vocabulary.engine].starts_with_container
}
_STARTS = {w.name for w in WORDINGS if isinstance(w.marker, Entry | Launch | Opening)}
_STARTS |= {"runpod.start", "runpod-sdk.sdk_start"}
_WORKER_ID = re.compile(r"(?<![a-z0-9])(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{14}(?![a-z0-9])")


class LogFile(NamedTuple):
    name: str
    sha256: str | None
    labels: Mapping[str, str]
    # `timezone` and `year`.
    options: Mapping[str, str]


@dataclass(slots=True)
class _Found:
    number: int
    line: Line
    text: str
    clock: str | None
    process: str | None
    marker: str
    own_marks: str | None = None
    is_after_silence: bool = False
    is_before_silence: bool = False


def scan(file: LogFile, chunks: Iterable[bytes], markers: Sequence[OwnMarker] = ()) -> list[EventRow]:
    """The events of a file, whose UTF-8 comes in chunks that end at a line's end."""
    [rows] = scan_each([(file, chunks)], markers)
    return rows


def scan_each(
    files: Sequence[tuple[LogFile, Iterable[bytes]]], markers: Sequence[OwnMarker] = ()
) -> list[list[EventRow]]:
    """As `scan` gives for each, and faster where they are small."""
    found: list[list[_Found]] = [[] for _ in files]
    n_lines = [0] * len(files)
    documents = set()
    for batch in _batches(chunks for _, chunks in files):
        kept = sift([text for _, text in batch], markers)
        candidates = (unwrap(line.text) for _, sifted in kept for line in sifted if line.may_be_own)
        marks = (
            marks_of(markers, (m.text for line in candidates for m in messages_in(line))) if markers else {}
        )
        for (owner, chunk), (n_read, sifted) in zip(batch, kept, strict=True):
            if not n_lines[owner] and _DOCUMENT.match(chunk, 0, 65_536):
                documents.add(owner)
            for line in sifted:
                found[owner] += _read(n_lines[owner] + line.place + 1, line, marks)
            n_lines[owner] += n_read
            if marks:
                found[owner] = _without_own_repeats(found[owner])
    for owner in documents:
        found[owner] = [item for item in found[owner] if item.marker not in (*_SIGNS, OWN)]
    return [_rows(file, own) for (file, _), own in zip(files, found, strict=True)]


def _batches(files: Iterable[Iterable[bytes]]) -> Iterator[list[tuple[int, bytes]]]:
    """Chunks, each with its file's number."""
    batch, n_bytes = [], 0
    for owner, chunks in enumerate(files):
        for number, chunk in enumerate(filter(None, chunks)):
            has_only_returns = not number and chunk.find(b"\n") in (-1, len(chunk) - 1)
            text = chunk.replace(b"\r", b"\n") if has_only_returns else chunk
            batch.append((owner, rejoin_parts(text if number else without_markup(text))))
            if (n_bytes := n_bytes + len(chunk)) >= _BATCH_BYTES:
                yield batch
                batch, n_bytes = [], 0
    if batch:
        yield batch


def _without_own_repeats(found: list[_Found]) -> list[_Found]:
    """Exports may be newest first, so the lines at both ends of a run are kept."""
    runs: dict[tuple[object, ...], list[int]] = defaultdict(list)
    n_starts: dict[str | None, int] = defaultdict(int)
    for place, item in enumerate(found):
        sender, marks = item.line.sender, marks_from(item.own_marks) if item.own_marks else ()
        if item.marker in _STARTS or any(mark.role in (FIRST, READY) for mark in marks):
            n_starts[sender] += 1
        elif (
            marks and item.marker in (OWN, CONTEXT) and not (item.is_after_silence or item.is_before_silence)
        ):
            runs[sender, n_starts[sender], marks[0].rule, marks[0].role].append(place)
    dropped = {place for run in runs.values() for place in run[N_OWN_LINES:-N_OWN_LINES]}
    return [item for place, item in enumerate(found) if place not in dropped]


def _read(number: int, sifted: Sifted, marks: Mapping[str, str]) -> list[_Found]:
    _, raw, cues, is_edge, is_after_silence, is_before_silence, _ = sifted
    line = unwrap(raw)
    found, words = [], ""
    for message in messages_in(line):
        text, clock, process, _ = message
        words = text or words
        wording = _wording_of(text, cues) if cues else None
        # A traceback quotes the source that prints a line.
        own = marks.get(text) if marks and not _QUOTED_PRINT.match(text) else None
        if wording and _is_meant(wording, line, message):
            found.append(_Found(number, line, text, clock, process, wording.name, own))
        elif (clock or (line.stamp and any(name in text for name in LOGGERS))) and _IS_DATED.search(raw):
            found.append(_Found(number, line, text[:_LONGEST_UNKNOWN], clock, process, CONTEXT, own))
        elif own:
            found.append(_Found(number, line, text[:_LONGEST_UNKNOWN], clock, process, OWN, own))
    if is_edge and not found:
        if line.stamp:
            found.append(_Found(number, line, words[:_LONGEST_UNKNOWN], None, None, EDGE))
        elif date := _FULL_DATE.search(line.text):
            found.append(_Found(number, line, "", f"{date[1]}T{date[2]}", None, EDGE))
    if found:
        found[0].is_after_silence, found[-1].is_before_silence = is_after_silence, is_before_silence
    return found


@lru_cache(maxsize=N_REMEMBERED_MESSAGES)
def _wording_of(message: str, cues: tuple[str, ...]) -> Wording | None:
    found = first_match(cued_by(cues), message)
    return found[0] if found else None


def _is_meant(wording: Wording, line: Line, message: Message) -> bool:
    """An error's words are no error in advice, in a warning, or in the source that a traceback quotes."""
    marker = wording.marker
    if wording.vocabulary is SYSTEM:
        return line.source != "container"
    if not isinstance(marker, Failure):
        return True
    # A logger may put its whole message in quotes.
    if _TRACEBACK_SOURCE.match(message.text.removeprefix('"') if message.level else message.text):
        return False
    return marker.is_final or not (message.level in _CALM_LEVELS or _WARNING.search(message.text))


def _rows(file: LogFile, found: list[_Found]) -> list[EventRow]:
    labels = json.dumps(dict(file.labels), sort_keys=True)
    identity = json.dumps([file.name, file.sha256, labels, sorted(file.options.items())])
    file_id = hashlib.sha256(identity.encode()).hexdigest()[:16]
    year = int(file.options["year"]) if file.options.get("year") else None
    timezone = file.options.get("timezone") or _table_zone(found)
    labelled_endpoint = file.labels.get("endpoint_id")
    # A line that lost its envelope belongs to the sender before it, and a bare one to the file's worker.
    envelopes = {item.line.envelope for item in found}
    unnamed = file.labels.get("worker_id") or (
        _worker_in(file.name) if envelopes & RUNPOD_ENVELOPES else None
    )
    rows = []
    worker_id = sender = None
    for item in found:
        line = item.line
        if line.envelope or "table" not in envelopes:
            worker_id, sender = line.worker_id, line.sender
        worker = worker_id or unnamed
        # The API's lines are exact, so all that a worker sent make one stream, whatever files hold them.
        is_exact = worker and line.envelope == "api"
        stream_id = f"worker/{sender or worker}" if is_exact else f"{file_id}/{sender or ''}"
        rows.append(
            EventRow(
                stream_id,
                worker,
                line.endpoint_id or labelled_endpoint,
                line.envelope,
                line.source,
                line.stamp,
                item.clock,
                item.process,
                item.marker,
                item.text,
                timezone,
                year,
                labels,
                file.name,
                file.sha256,
                item.number,
                line.job_id,
                item.is_after_silence,
                item.is_before_silence,
                item.own_marks,
            )
        )
    return rows


def _table_zone(found: list[_Found]) -> str | None:
    """The endpoint table is in the reader's zone and a container's clock is UTC, so the gap is the zone."""
    return offset_between(
        (item.line.stamp, item.clock)
        for item in found
        if item.line.envelope == "table" and item.line.stamp and item.clock
    )


def _worker_in(file_name: str) -> str | None:
    stem = PurePosixPath(file_name.replace("\\", "/")).name.partition(".")[0]
    if re.fullmatch(r"[a-z]{14}", stem) and ".jsonl" in file_name:
        return stem
    ids = _WORKER_ID.findall(stem)
    return ids[-1] if ids else None
