"""From a file's bytes to the few lines that matter. Polars sifts; Python reads only what is left."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

import polars as pl

from silver.logs.clocks import offset_between
from silver.logs.engines import VOCABULARIES, WORDINGS, cued_by, first_match
from silver.logs.engines.runpod import SYSTEM
from silver.logs.envelopes import RUNPOD_ENVELOPES, SENDER_PATTERNS, Line, rejoin_parts, unwrap
from silver.logs.events import CONTEXT, EDGE, EventRow
from silver.logs.markers import Failure, Opening, Prelude
from silver.logs.prefixes import DATED, Message, messages_in

# The dated lines kept before a boot opens and at a file's end, and the recurring lines kept of one run.
N_CONTEXT_LINES = 64
N_RECURRING_LINES = 64


def _any_of(literals: Iterable[str]) -> str:
    longest_first = sorted(set(literals), key=lambda literal: (-len(literal), literal))
    return "|".join(re.sub(r"[\\.^$*+?{}()\[\]|]", r"\\\g<0>", literal) for literal in longest_first)


_TRAFFIC = _any_of(literal for vocabulary in VOCABULARIES for literal in vocabulary.traffic)
_CUES = _any_of(w.marker.literal for w in WORDINGS)
_ONE_OFF_CUES = _any_of(w.marker.literal for w in WORDINGS if not w.marker.is_recurring)
_OPENING_CUES = _any_of(w.marker.literal for w in WORDINGS if isinstance(w.marker, Opening | Prelude))
_IS_DATED = re.compile(DATED)
_FULL_DATE = re.compile(r"(20\d\d-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)")
_TRACEBACK_SOURCE = re.compile(
    r"(?:\[rank\d+\]: )?(?:\s{2,}(?!Value error|\s*\w*Error)|\s*(?:raise |f?[\"']|File \"))"
)
_WORKER_ID = re.compile(r"(?<![a-z0-9])(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{14}(?![a-z0-9])")


class LogFile(NamedTuple):
    name: str
    sha256: str | None
    labels: Mapping[str, str]
    # `timezone` and `year`.
    options: Mapping[str, str]


class _Found(NamedTuple):
    number: int
    line: Line
    message: Message
    marker: str


def scan(file: LogFile, chunks: Iterable[bytes]) -> list[EventRow]:
    """The events of a file, whose UTF-8 comes in chunks that end at a line's end."""
    found: list[_Found] = []
    n_lines = 0
    for chunk in chunks:
        if not chunk:
            continue
        whole = chunk if b"\n" in chunk[:-1] or n_lines or b"\r" not in chunk else chunk.replace(b"\r", b"\n")
        lines = pl.read_lines(
            rejoin_parts(whole), name="text", row_index_name="number", row_index_offset=n_lines + 1
        )
        n_lines += lines.height
        for number, text, cues, is_edge in _sift(lines).iter_rows():
            found += _read(number, text, tuple(cues or ()), is_edge)
    return _rows(file, found)


def _sift(lines: pl.DataFrame) -> pl.DataFrame:
    """Lines with a cue, dated lines that may place them, and lines that bound each sender's log."""
    text = pl.col("text")
    is_traffic = text.str.contains(_TRAFFIC)
    quiet = lines.lazy().filter(~is_traffic).collect()
    if (redrawn := lines.lazy().filter(text.str.contains("\r", literal=True)).collect()).height:
        quiet = pl.concat([quiet, redrawn.filter(is_traffic)]).sort("number")
    envelope = _envelope_with_senders(lines)
    sender = text.str.extract(SENDER_PATTERNS[envelope]) if envelope else None

    def per_sender(expression: pl.Expr) -> pl.Expr:
        return expression if sender is None else expression.over("sender")

    is_cued, number = pl.col("is_cued"), pl.col("number")
    is_job = text.str.contains("Jobs in progress", literal=True)
    marked = (
        quiet.lazy()
        .with_columns(is_cued=text.str.contains(_CUES), is_dated=text.str.contains(DATED))
        .filter(is_cued | pl.col("is_dated"))
        .with_columns(
            sender=pl.lit(None) if sender is None else sender,
            is_one_off=text.str.contains(_ONE_OFF_CUES),
            wants=pl.when(~is_cued)
            .then(None)
            .when(text.str.contains(_OPENING_CUES))
            .then(N_CONTEXT_LINES)
            .otherwise((~pl.col("is_dated")).cast(pl.Int32)),
            is_job=is_job,
        )
        .with_columns(
            place=per_sender(pl.int_range(pl.len())), run=per_sender(pl.col("is_one_off").cum_sum())
        )
        .with_columns(
            wanted=per_sender(pl.col("wants").backward_fill()).fill_null(N_CONTEXT_LINES),
            distance=per_sender(pl.when(is_cued).then("place").backward_fill().fill_null(pl.len()))
            - pl.col("place"),
            repeat=is_cued.cum_sum().over("sender", "run", "is_job"),
        )
        .filter(
            pl.when(is_cued)
            .then(pl.col("repeat") <= pl.when("is_job").then(1).otherwise(N_RECURRING_LINES))
            .otherwise(pl.col("distance") <= pl.col("wanted"))
        )
        .select(number, text, cues=text.str.extract_all(_CUES))
    )
    edges = _edges(lines, quiet, sender, is_api=envelope == "api")
    return (
        marked.join(edges, on=["number", "text"], how="full", coalesce=True)
        .sort("number")
        .select("number", "text", "cues", "is_edge")
        .collect()
    )


def _envelope_with_senders(lines: pl.DataFrame) -> str | None:
    sample = lines["text"].gather_every(max(1, lines.height // 8))
    return next((line.envelope for line in map(unwrap, sample) if line.envelope in SENDER_PATTERNS), None)


def _edges(lines: pl.DataFrame, quiet: pl.DataFrame, sender: pl.Expr | None, *, is_api: bool) -> pl.LazyFrame:
    """Each sender's first and last stamped lines, and a line or two that may give the year."""
    text = pl.col("text")
    is_stamped = text.str.contains("[0-9]:[0-9]{2}:[0-9]") & ~text.str.starts_with("id:")
    if sender is None:
        ends = [
            lines.head(20).lazy().filter(is_stamped).head(1),
            lines.tail(20).lazy().filter(is_stamped).tail(1),
        ]
    else:
        # The API's sources arrive in any order.
        order = text.str.extract(r'"ts": ?"([^"]+)"').str.strip_suffix("Z") if is_api else pl.col("number")
        stamped = lines.lazy().filter(is_stamped).with_columns(sender=sender, order=order).drop_nulls("order")
        by_sender = stamped.group_by("sender")
        ends = [
            by_sender.agg(pl.col("number", "text").get(at)).drop("sender")
            for at in (pl.col("order").arg_min(), pl.col("order").arg_max())
        ]
    with_year = quiet.lazy().filter(text.str.contains("20[0-9]{2}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:"))
    return (
        pl.concat([*ends, with_year.head(1), with_year.tail(1)]).unique("number").with_columns(is_edge=True)
    )


def _read(number: int, text: str, cues: tuple[str, ...], is_edge: bool | None) -> Iterator[_Found]:
    line = unwrap(text)
    wordings = cued_by(cues)
    is_kept = False
    for message in messages_in(line):
        found = first_match(wordings, message.text)
        if (
            found
            and _is_meant(found[0].marker, message)
            and not (found[0].vocabulary is SYSTEM and line.source == "container")
        ):
            yield _Found(number, line, message, found[0].name)
        elif (message.clock or (line.stamp and "text_generation_" in message.text)) and _IS_DATED.search(
            text
        ):
            yield _Found(number, line, message._replace(text=message.text[:200]), CONTEXT)
        else:
            continue
        is_kept = True
    if is_edge and not is_kept:
        date = None if line.stamp else _FULL_DATE.search(line.text)
        if line.stamp or date:
            yield _Found(
                number, line, Message("", f"{date[1]}T{date[2]}" if date else None, None, None), EDGE
            )


def _is_meant(marker: object, message: Message) -> bool:
    """An error's words are no error in advice, in a warning, or in the source that a traceback quotes."""
    if not isinstance(marker, Failure) or marker.is_final:
        return not (
            isinstance(marker, Failure) and _TRACEBACK_SOURCE.match(message.text) and "raise " in message.text
        )
    return (
        message.level not in ("DEBUG", "INFO", "WARN", "WARNING")
        and not _TRACEBACK_SOURCE.match(message.text)
        and "Warning: " not in message.text
    )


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
    for number, line, message, marker in found:
        if line.envelope or "table" not in envelopes:
            worker_id, sender = line.worker_id, line.sender
        worker = worker_id or unnamed
        # The API's lines are exact, so all that a worker sent make one stream, whatever files hold them.
        stream_id = f"worker/{worker}" if worker and line.envelope == "api" else f"{file_id}/{sender or ''}"
        rows.append(
            EventRow(
                stream_id,
                worker,
                line.endpoint_id or labelled_endpoint,
                line.envelope,
                line.source,
                line.stamp,
                message.clock,
                message.process,
                marker,
                message.text,
                timezone,
                year,
                labels,
                file.name,
                file.sha256,
                number,
            )
        )
    return rows


def _table_zone(found: list[_Found]) -> str | None:
    """The endpoint table is in the reader's zone and a container's clock is UTC, so the gap is the zone."""
    return offset_between(
        (item.line.stamp, item.message.clock)
        for item in found
        if item.line.envelope == "table" and item.line.stamp and item.message.clock
    )


def _worker_in(file_name: str) -> str | None:
    stem = PurePosixPath(file_name.replace("\\", "/")).name.partition(".")[0]
    if re.fullmatch(r"[a-z]{14}", stem) and ".jsonl" in file_name:
        return stem
    ids = _WORKER_ID.findall(stem)
    return ids[-1] if ids else None
