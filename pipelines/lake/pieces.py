"""Extraction: bronze is cut into independent pieces, each read again only if it or its parser changes."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import polars as pl

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.ledger import Entry, n_segments
from bronze.observation import Kind, Landed, Observation
from bronze.redaction import redact_text
from bronze.redaction.frames import redact_frame
from pipelines.lake import catalog
from pipelines.lake.manifest import Files
from pipelines.lake.parquet import conform, count_rows, file_key, reuse, write_frame
from silver.contract import Extract, Frames, Table

# Every poll redoes the last piece, and every query opens a file per piece: this balances the two.
PIECE_BYTES = 32 << 20
# A small file costs more than its bytes.
PIECE_FILES = 2000
# Until a segment is full, it is cut after every so many entries as well, and after so many bytes.
OPEN_PIECE_ENTRIES = 50
OPEN_PIECE_BYTES = 2 << 20


@dataclass(frozen=True)
class Piece:
    table_names: tuple[str, ...]
    segment: int
    observations: tuple[Observation, ...]
    is_simulated: bool
    # As JSON, the landed setting that the step reads by.
    setting: str | None = None

    @property
    def tables(self) -> list[Table]:
        return [catalog.tables()[name] for name in self.table_names]

    @property
    def step(self) -> Extract:
        step = self.tables[0].step
        assert isinstance(step, Extract)
        return step

    @property
    def n_bytes(self) -> int:
        return sum(seen.n_bytes for seen in self.observations) if self.step.reads_content else 0

    @cached_property
    def keys(self) -> dict[str, str]:
        """Kept, so that a helper process is sent them and need not digest the code again."""
        made_from = [catalog.step_version(self.step), str(self.is_simulated), self.setting or ""]
        name = catalog.digest([*made_from, *(observation.id for observation in self.observations)])
        return {table.name: file_key(table, f"{self.segment:06d}-{name}") for table in self.tables}


@dataclass(frozen=True)
class Extracted:
    tables: dict[str, Files]
    unreadable: list[str] = field(default_factory=list)
    # For each of those, a piece of that file alone.
    left_out: list[Piece] = field(default_factory=list)


def segment_of(key: str) -> int:
    return int(key.rpartition("/")[2].partition("-")[0])


def share_of(piece: Piece, n_shares: int) -> int:
    """Which of several readers takes the piece. They agree without talking, even while the ledger grows."""
    return int(piece.observations[0].id, 16) % n_shares if piece.observations else 0


def plan_pieces(lake: Lake, length: int, first_segment: int = 0, settings: str | None = None) -> list[Piece]:
    """The pieces of a ledger of that length. Landing more data changes only those of its last segment."""
    return plan(lake, length, first_segment, settings)[0]


def plan(lake: Lake, length: int, first_segment: int, settings: str | None) -> tuple[list[Piece], str]:
    """The pieces, and the settings in force as JSON, which are searched for unless they are given."""
    numbers = range(first_segment if settings else 0, n_segments(length))
    segments = {segment: lake.ledger.segment(segment, length) for segment in numbers}
    settings = settings or _settings_in(lake, chain.from_iterable(segments.values()))
    in_force = json.loads(settings)
    spans = [
        (segment, landed)
        for segment in range(first_segment, n_segments(length))
        for landed in _spans(segments[segment], is_open=n_segments(length + 1) == segment + 1)
    ]
    replaced = {old for _, landed in spans for seen in landed for old in seen.replaces}
    is_simulated = bool(length and lake.ledger.is_simulated())
    pieces = []
    for step, tables in catalog.steps().items():
        if not isinstance(step, Extract):
            continue
        names, kinds = tuple(table.name for table in tables), frozenset(step.kinds)
        setting = json.dumps(in_force[step.setting]) if step.setting in in_force else None
        if first_segment == 0:
            # A piece with nothing in it gives a table its columns before there is any data.
            pieces.append(Piece(names, 0, (), is_simulated))
        for segment, landed in spans:
            current = [seen for seen in landed if seen.kind in kinds and seen.id not in replaced]
            runs = _cut(current, PIECE_BYTES if step.reads_content else math.inf)
            pieces += [Piece(names, segment, run, is_simulated, setting) for run in runs]
    return pieces, settings


def _settings_in(lake: Lake, entries: Iterable[Entry]) -> str:
    landed = [seen for entry in entries for seen in entry.observations if seen.kind == Kind.SETTINGS]
    latest = max(landed, key=lambda seen: (seen.observed_at, seen.sha256), default=None)
    return lake.read(latest).text() if latest else "{}"


def _spans(entries: Sequence[Entry], *, is_open: bool) -> Iterator[list[Observation]]:
    """An observation that was committed twice is in the first span that has it."""
    ids: set[str] = set()
    span: dict[str, Observation] = {}
    n_bytes = 0
    for number, entry in enumerate(entries, 1):
        span |= {seen.id: seen for seen in entry.observations}
        n_bytes += sum(seen.n_bytes for seen in entry.observations)
        is_full = number % OPEN_PIECE_ENTRIES == 0 or n_bytes >= OPEN_PIECE_BYTES
        if number == len(entries) or (is_open and is_full):
            yield [seen for id_, seen in span.items() if id_ not in ids]
            ids.update(span)
            span, n_bytes = {}, 0


def _cut(observations: Sequence[Observation], most_bytes: float) -> Iterator[tuple[Observation, ...]]:
    start = n_bytes = 0
    for index, observation in enumerate(observations):
        if index - start == PIECE_FILES or (n_bytes and n_bytes + observation.n_bytes > most_bytes):
            yield tuple(observations[start:index])
            start, n_bytes = index, 0
        n_bytes += observation.n_bytes
    if observations:
        yield tuple(observations[start:])


def extract(lake: Lake, piece: Piece) -> Extracted:
    """Write the piece's files unless they exist. A file that cannot be read is left out and named."""
    keys = piece.keys
    if reuse(lake.storage, keys.values()):
        return Extracted({name: {key: count_rows(lake.storage, key)} for name, key in keys.items()})
    frames = _read(lake, piece)
    if not isinstance(frames, BaseException):
        written = {name: {key: write_frame(lake.storage, key, frames[name])} for name, key in keys.items()}
        return Extracted(written)
    alone = {seen.id: _read(lake, replace(piece, observations=(seen,))) for seen in piece.observations}
    faults = {id_: fault for id_, fault in alone.items() if isinstance(fault, BaseException)}
    if not faults:
        raise frames
    readable = tuple(seen for seen in piece.observations if seen.id not in faults)
    reasons = [
        f"{seen.origin}: {_reason(faults[seen.id])}" for seen in piece.observations if seen.id in faults
    ]
    left_out = [replace(piece, observations=(seen,)) for seen in piece.observations if seen.id in faults]
    return Extracted(extract(lake, replace(piece, observations=readable)).tables, reasons, left_out)


def can_read(lake: Lake, piece: Piece) -> bool:
    return not isinstance(_read(lake, piece), BaseException)


def _read(lake: Lake, piece: Piece) -> Frames | BaseException:
    try:
        files = [Landed(seen, lake.read(seen).chunks, piece.setting) for seen in piece.observations]
        frames = piece.step.read(files) if files else {}
        # Bronze was redacted by the rules of its day.
        return {
            table.name: redact_frame(conform(table, frames.get(table.name), is_simulated=piece.is_simulated))
            for table in piece.tables
        }
    except (OSError, MemoryError):
        raise  # The machine's trouble, not the file's.
    except (Exception, pl.exceptions.PanicException) as fault:
        return fault


def _reason(fault: BaseException) -> str:
    text = str(fault) if isinstance(fault, ColdstartError) else f"{type(fault).__name__}: {fault}"
    return redact_text(text).partition("\n")[0][:300]
