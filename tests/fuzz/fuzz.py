"""Fuzz a reader with atheris.

    python tests/fuzz/fuzz.py READER SEED_DIR -max_total_time=60

READER is one of the functions below. Any exception other than a reader's own refusal is a finding,
as is a broken promise.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import atheris
import polars as pl

with atheris.instrument_imports(include=["bronze", "silver", "pipelines.sweep", "dateutil"]):
    from bronze.files.limits import UnreadableFileError
    from bronze.files.opening import open_texts
    from bronze.redaction import redact_stream, redact_text, stream
    from bronze.runpod.log_stream import LogSource, event_data, line_in
    from pipelines.sweep.reply import Record, Reply
    from silver.fleet.readings import read_polls
    from silver.imports.arrivals import read_arrivals
    from silver.imports.cells import conversion
    from silver.imports.cells.instants import Times
    from silver.imports.cells.numbers import DecimalMarks, parse_number
    from silver.imports.jobs import job_record
    from silver.imports.kinds import DamagedJsonError, UnknownKindError, is_log, table_kind
    from silver.imports.options import ReadOptions, UnclearTableError
    from silver.imports.privacy import without_private_text
    from silver.imports.reading import read_text, says_simulated
    from silver.logs.parse import boots_in


def opening(data):
    """Whatever comes out is UTF-8."""
    with tempfile.NamedTemporaryFile() as file, contextlib.suppress(UnreadableFileError):
        Path(file.name).write_bytes(data)
        for member in open_texts(file.name):
            with contextlib.suppress(UnreadableFileError):
                for chunk in member.chunks():
                    chunk.decode()


def tables(data):
    """Reading cell by cell and all at once give the same rows."""
    text, options = data.decode(errors="replace"), ReadOptions()
    is_log(text, "file", options)
    says_simulated(text)
    with contextlib.suppress(UnclearTableError):
        read_arrivals(text)
    with contextlib.suppress(UnclearTableError, UnknownKindError, DamagedJsonError):
        kind = table_kind(text, options)
        landed = redact_text(without_private_text(kind, text, options))
        readings = []
        for conversion.FEW_ROWS in (0, 10_000):
            readings.append(read_text(kind, landed, options))
        assert readings[0].rows.equals(readings[1].rows)
        assert readings[0].rejections == readings[1].rejections


def cells(data):
    """A cell is read or refused."""
    text = data.decode(errors="replace")
    column = pl.Series([text])
    for parse in (
        Times(column, ReadOptions(year="2025", timezone="Europe/Berlin"), is_utc=False).parse,
        lambda text: parse_number(text, DecimalMarks([column], ";", "comma")),
        lambda text: job_record(json.loads(f'{{"output": {text}}}')),
    ):
        with contextlib.suppress(ValueError, RecursionError):
            parse(text)


def redaction(data):
    """Lines keep their numbers, JSON stays valid, and the native scan misses nothing."""
    text = data.decode(errors="replace")
    redacted = redact_text(text)
    assert redacted.count("\n") == text.count("\n")
    stream.WORTH_CALLING_BYTES = 0
    assert b"".join(redact_stream([text.encode()])).decode() == redacted
    json.loads(redact_text(json.dumps({"line": text})))
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return
    json.loads(redacted)


def logs(data):
    """Any text gives boots whose steps are positive and add up."""
    for boot in boots_in(data.decode(errors="replace")):
        json.dumps(boot.to_json(), allow_nan=False)
        assert all(step.seconds > 0 for step in boot.steps)
        assert boot["observed_s"] is None or abs(sum(boot.phases.values()) - boot["observed_s"]) < 0.01


def log_stream(data):
    """Where the network cuts a stream makes no difference."""
    events = list(event_data([data]))
    assert events == list(event_data(_pieces(data)))
    for event in events:
        if line := line_in(event, LogSource("endpoint", "worker", "container")):
            assert line.at.tzinfo


def sweep_reply(data):
    """Where the network cuts a reply makes no difference, and it always ends."""
    whole, cut = Reply(Record(0, 0, 0)), Reply(Record(0, 0, 0))
    for reply, pieces in ((whole, [data]), (cut, _pieces(data))):
        for piece in pieces:
            reply.feed(piece, 1)
        reply.close(1)
    assert whole.is_over
    assert whole.record == cut.record


def poll_replies(data):
    """Whatever JSON a route answers with fits the tables."""
    try:
        route, body = json.loads(data)
    except (ValueError, TypeError, RecursionError):
        return
    if isinstance(route, str):
        reply = {"route": route, "body": body, "observed_at": "2026-01-01T00:00:00+00:00", "sequence": 0}
        text = json.dumps({**reply, "endpoint_id": "endpoint"})
        read_polls(
            [SimpleNamespace(observation=SimpleNamespace(origin="poll", sha256=""), text=lambda: text)]
        )


def _pieces(data):
    size = len(data) % 7 + 1
    return [data[start : start + size] for start in range(0, len(data), size)]


if __name__ == "__main__":
    readers = (opening, tables, cells, redaction, logs, log_stream, sweep_reply, poll_replies)
    target = {reader.__name__: reader for reader in readers}[sys.argv.pop(1)]
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
