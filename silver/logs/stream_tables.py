"""The lines that matter, and what each stream shows by itself. `tables` merges the streams."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import polars as pl

from bronze.observation import Kind, Landed, Observation
from silver.contract import (
    BOOLEAN,
    INTEGER,
    SOURCE_COLUMNS,
    TEXT,
    TEXT_LIST,
    Column,
    Derive,
    Extract,
    Frames,
    LazyFrames,
    Table,
)
from silver.logs import columns
from silver.logs.containers import Container
from silver.logs.engines.runpod import SYSTEM
from silver.logs.events import Event, EventRow
from silver.logs.own_markers import markers_from
from silver.logs.scan import LogFile, scan_each
from silver.logs.sightings import completeness
from silver.logs.streams import Stream, streams_in

Row = tuple[Any, ...]
_boot_fields = itemgetter(*(column.name for column in columns.BOOT))


def _frame(table: Table, rows: Sequence[Row]) -> pl.DataFrame:
    schema = {c.name: table.schema[c.name] for c in table.columns if c not in columns.OF_THE_BOOT}
    # By column, which Polars takes several times faster than by row.
    values = zip(*rows, strict=True) if rows else ((),) * len(schema)
    return pl.DataFrame(dict(zip(schema, values, strict=True)), schema=schema)


def with_their_boot(parts: pl.DataFrame, boots: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """Adds `columns.OF_THE_BOOT`."""
    facts = boots.select(*on, boot_worker_id="worker_id", boot_started_at="started_at")
    return parts.join(facts, on=on, maintain_order="left")


def _read(files: Sequence[Landed]) -> Frames:
    markers = markers_from(json.loads(files[0].setting or "[]")) if files else ()
    scanned = scan_each([(_log_file(landed.observation), landed.chunks()) for landed in files], markers)
    rows = [(*row, position) for own in scanned for position, row in enumerate(own)]
    return {LOG_EVENTS.name: _frame(LOG_EVENTS, rows)}


def _log_file(seen: Observation) -> LogFile:
    return LogFile(seen.origin, seen.sha256, seen.labels, seen.options)


def _assemble(inputs: LazyFrames) -> Frames:
    events = inputs[LOG_EVENTS.name].sort("stream_id", "source_file", "source_sha256", "labels", "position")
    rows: dict[str, list[Row]] = defaultdict(list)
    for stream in streams_in(_event_rows(events.select(EventRow._fields).collect())):
        for table, row in _rows_of(stream):
            rows[table.name].append((stream.stream_id, *row))
    frames = {table.name: _frame(table, rows[table.name]) for table in ASSEMBLED}
    return frames | {t.name: with_their_boot(frames[t.name], frames[BOOTS.name], SIGHTING) for t in PARTS}


def _event_rows(events: pl.DataFrame) -> Iterator[EventRow]:
    # By column again, and a slice at a time.
    for part in events.iter_slices():
        yield from map(EventRow._make, zip(*(column.to_list() for column in part), strict=True))


def _rows_of(stream: Stream) -> Iterator[tuple[Table, Row]]:
    instant = stream.calendar.instant
    for index, boot in enumerate(stream.boots):
        yield BOOTS, (index, completeness(boot), boot.fingerprints, *_boot_fields(boot.fields))
        for table, parts in (
            (STEPS, boot.steps),
            (SILENCES, boot.silences),
            (ITEMS, boot.items),
            (JOBS, boot.jobs),
        ):
            for position, part in enumerate(parts):
                yield table, (index, position, *part)
    for position, container in enumerate(stream.containers):
        yield CONTAINERS, (*_container_row(container, stream), position)
    for position, pull in enumerate(stream.pulls):
        times = (instant(pull.first.at), instant(pull.last.at) if pull.last else None)
        yield PULLS, (*_worker(pull.first), pull.image, pull.method, *times, *_source(pull.first), position)
    times_seen = [event.at for event in stream.events if event.at is not None]
    if stream.events[0].row.worker_id:
        has_system_lines = any(e.vocabulary is SYSTEM or e.row.source == "system" for e in stream.events)
        span = (instant(min(times_seen, default=None)), instant(max(times_seen, default=None)))
        named = next((event for event in stream.events if event.row.endpoint_id), stream.events[0])
        yield SPANS, (*_worker(named), *span, has_system_lines)


def _container_row(container: Container, stream: Stream) -> Row:
    first = (
        container.events[0]
        if container.has("create", "start") or not container.boots
        else container.boots[0].events[0]
    )
    moments = (
        ("create",),
        ("start",),
        ("sdk_start",),
        ("checks_passed",),
        ("job", "job_started"),
        ("stop", "signalled"),
        ("remove",),
    )
    return (
        stream.boots.index(container.boots[-1]) if container.boots else None,
        *_worker(first),
        container.image,
        *(stream.calendar.instant(container.at(*names)) for names in moments),
        container.error.row.message if container.error else None,
        container.is_crash_loop,
        first.row.labels,
        *_source(first),
    )


def _worker(event: Event) -> Row:
    return event.row.worker_id, event.row.endpoint_id


def _source(event: Event) -> Row:
    return event.row.source_file, event.row.source_sha256, event.row.source_line


STREAM_ID = Column(
    "stream_id", TEXT, "One writer's lines: a sender in a file, or a worker in all that Runpod's API sent."
)
BOOT_INDEX = Column("boot_index", INTEGER, "The boot's place in its stream, from 0.")
SIGHTING = (STREAM_ID.name, BOOT_INDEX.name)
_POSITION = Column("position", INTEGER, "Its place among its stream's, from 0.")

LOG_EVENTS = Table(
    "silver.log_events",
    "log message that tells about a boot, a container or the span of a log",
    key=(),
    step=Extract((Kind.LOG, Kind.RUNPOD_LOGS, Kind.KUBERNETES_LOGS), _read, setting="markers"),
    columns=(
        STREAM_ID,
        *columns.WORKER,
        Column("envelope", TEXT, "What was wrapped around the line, such as api, console, table or cri."),
        Column("source", TEXT, "system or container, where Runpod's API says."),
        Column(
            "stamp", TEXT, "The envelope's time, in ISO 8601. It has a year and a zone only if the log did."
        ),
        Column("clock", TEXT, "The writer's own time, in the same form, or +seconds since it started."),
        Column("process", TEXT, "The process or rank that wrote the message."),
        Column(
            "marker",
            TEXT,
            "The wording, such as vllm.download; own for a user's; context or edge if kept for its time.",
        ),
        Column("message", TEXT, "The text, without envelope or prefix."),
        Column(
            "timezone", TEXT, "The zone of times that have none: as given at import, or as the file shows."
        ),
        Column("year", INTEGER, "The year given at import, for a log that shows none."),
        columns.LABELS,
        *SOURCE_COLUMNS,
        Column("job_id", TEXT, "The job that the SDK's line is about."),
        Column(
            "is_after_silence", BOOLEAN, "True where a long silence, or the file's start, comes before it."
        ),
        Column("is_before_silence", BOOLEAN, "True where a long silence, or the file's end, follows it."),
        Column("own_marks", TEXT, "What the [[markers]] of coldstart.toml say of it, as a JSON array."),
        Column("position", INTEGER, "The message's place among its file's, from 0."),
    ),
)

_ASSEMBLE = Derive((LOG_EVENTS.name,), _assemble, by="stream_id")

BOOTS = Table(
    "silver.stream_boots",
    "boot as one stream shows it",
    key=SIGHTING,
    partition_by="started_at",
    step=_ASSEMBLE,
    columns=(
        STREAM_ID,
        BOOT_INDEX,
        Column(
            "completeness", INTEGER, "Ranks the streams that show one boot. The highest fills silver.boots."
        ),
        Column(
            "fingerprints",
            TEXT_LIST,
            "Digests of the boot's first line and its timers, which match it across streams.",
        ),
        *columns.BOOT,
    ),
)


def _parts(name: str, grain: str, own: tuple[Column, ...]) -> Table:
    return Table(
        name,
        f"{grain} of a boot as one stream shows it",
        (*SIGHTING, "position"),
        _ASSEMBLE,
        (STREAM_ID, BOOT_INDEX, *own, *columns.OF_THE_BOOT),
        partition_by="boot_started_at",
    )


STEPS = _parts("silver.stream_steps", "step", columns.STEP)
SILENCES = _parts("silver.stream_silences", "long silence", columns.SILENCE)
ITEMS = _parts("silver.stream_items", "timed item", columns.ITEM)
JOBS = _parts("silver.stream_jobs", "early job", columns.JOB)
CONTAINERS = Table(
    "silver.stream_containers",
    "container start or attempt as one stream shows it",
    ("stream_id", "position"),
    _ASSEMBLE,
    (STREAM_ID, BOOT_INDEX, *columns.CONTAINER, _POSITION),
    partition_by="started_at",
)
PULLS = Table(
    "silver.stream_pulls",
    "image pull as one stream shows it",
    ("stream_id", "position"),
    _ASSEMBLE,
    (STREAM_ID, *columns.IMAGE_PULL, _POSITION),
    partition_by="started_at",
)
SPANS = Table(
    "silver.stream_spans",
    "stream of a known worker",
    ("stream_id",),
    _ASSEMBLE,
    (STREAM_ID, *columns.WORKER_LOG),
    partition_by="first_line_at",
)
PARTS = (STEPS, SILENCES, ITEMS, JOBS)
ASSEMBLED = (BOOTS, *PARTS, CONTAINERS, PULLS, SPANS)
