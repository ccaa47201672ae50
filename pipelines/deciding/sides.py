"""Reads the starts and requests that each side of a comparison names: in files, or in the lake."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from bronze.errors import ColdstartError, MisuseError
from bronze.files.decoding import peek
from bronze.files.limits import NotTextError
from bronze.files.opening import STANDARD_INPUT, Member, open_texts
from bronze.lake import Lake
from gold.comparison import pods, samples, selection, traffic
from gold.comparison.samples import BOOT, DELAY, START
from pipelines.importing.folders import Found, files_under
from pipelines.lake.browsing import state_notes
from pipelines.lake.reader import NotBuiltError, Snapshot, read_consistently
from pipelines.notes import OnNote, ignore
from pipelines.settings_file import read_markers
from silver.fleet.endpoint_names import Names, latest_names
from silver.imports.kept_labels import KEPT_LABELS
from silver.imports.kinds import HEAD_BYTES, is_log
from silver.imports.options import ReadOptions
from silver.logs.parse import boots_in_files

# A side's starts, for each measure that its source has, and its real requests.
Starts = dict[str, pl.DataFrame]
_REQUESTS = "requests"
_NO_LABELS = pl.lit(None, pl.String).alias(KEPT_LABELS)
# Image names have slashes too, but none of these.
_LIKE_A_PATH = re.compile(r"^[./~]|[*?]|/$|\.(log|txt|gz|zst|zip)$")


@dataclass(frozen=True)
class Sides:
    measure: str
    # Starts, or for a measure of traffic, requests.
    a: pl.DataFrame
    b: pl.DataFrame
    is_simulated: bool
    # Whether both sides have starts by another measure too, as `other_measures` lists.
    has_other_measure: bool
    # A's and B's real requests, where they are to be compared.
    requests: tuple[pl.DataFrame, pl.DataFrame] | None = None
    # A's and B's starts, by each measure that both sources have.
    starts: tuple[tuple[pl.DataFrame, pl.DataFrame], ...] = ()
    other_measures: tuple[str, ...] = ()
    names: Names = field(default_factory=dict)


def read_sides(
    texts: Sequence[str],
    where: Sequence[str],
    measure: str | None,
    open_lake: Callable[[], Lake],
    note: OnNote = ignore,
) -> Sides:
    files = [_files_named(text) for text in texts]
    if measure not in (None, BOOT) and any(files):
        whose = "pod" if measure == START else "request"
        raise MisuseError(f"a log does not show a {whose}'s {measure}: import it, or use --measure boot")
    in_lake: Starts = {}
    names: Names = {}
    is_simulated = False
    if selectors := [text for text, found in zip(texts, files, strict=True) if not found]:
        wants_requests = measure not in samples.MEANINGS and not any(files)
        in_lake, names, is_simulated = _read_lake(open_lake(), selectors[0], wants_requests, note)
    sides = [_read_logs(found, note) if found else in_lake for found in files]
    known = pl.concat(
        rows.select(*samples.FACTS, KEPT_LABELS).unique() for side in sides for rows in side.values()
    )
    for place, text in enumerate(texts):
        for selector in [*where] if files[place] else [*where, text]:
            is_picked = selection.condition(selector, known, names)
            sides[place] = {name: rows.filter(is_picked) for name, rows in sides[place].items()}

    def n_timed(side: Starts, name: str) -> int:
        if name not in side:
            return 0
        return (traffic.dated if name == _REQUESTS else samples.timed)(side[name]).height

    a, b = sides
    smaller = {name: min(n_timed(side, name) for side in sides) for name in (START, BOOT, DELAY)}
    usable = [name for name in smaller if name in a and name in b and (name != START or smaller[START])]
    starts = tuple((a[name], b[name]) for name in usable)
    has_traffic = min(n_timed(side, _REQUESTS) for side in sides) >= traffic.FEWEST_REQUESTS
    if not measure and has_traffic and not any(smaller.values()):
        measure = traffic.WAIT
    if measure in traffic.MEASURES:
        for text, side in zip(texts, sides, strict=True):
            if not n_timed(side, _REQUESTS):
                raise ColdstartError(f"'{text}' has no real request with a time: probes do not count")
        requests = a[_REQUESTS], b[_REQUESTS]
        return Sides(measure, *requests, is_simulated, False, requests, starts, names=names)
    # Most of what sets a cluster apart from another provider comes before the engine's boot.
    if not measure and smaller[DELAY] >= pods.FEWEST_STARTS and pods.is_across_providers(a[DELAY], b[DELAY]):
        measure = DELAY
    if not measure:
        measure = max(usable, key=lambda name: (smaller[name], sum(n_timed(side, name) for side in sides)))
    for text, side in zip(texts, sides, strict=True):
        if not n_timed(side, measure):
            n_untimed = len(side.get(measure, ()))
            why = f": its {n_untimed} failed, or were not seen whole" if n_untimed else ""
            raise ColdstartError(f"'{text}' has no start with a time for {samples.MEANINGS[measure]}{why}")
    shown = (a[_REQUESTS], b[_REQUESTS]) if has_traffic else None
    others = tuple(name for name, n in smaller.items() if n and name != measure)
    return Sides(measure, a[measure], b[measure], is_simulated, bool(others), shown, starts, others, names)


def _files_named(text: str) -> list[Found]:
    """Empty where the text is not a file, a folder, a pattern, or a list of those with commas."""
    if text == STANDARD_INPUT:
        return files_under([text])
    if not text.strip():
        raise MisuseError("a side is empty: name logs, or starts in the lake, such as image=app:2")
    if found := _expanded(text):
        return found
    parts = {part: _expanded(part) if part else [] for part in text.split(",")}
    if selection.is_selector(text) or not (any(parts.values()) or _LIKE_A_PATH.search(text)):
        return []
    if missing := [part for part, found in parts.items() if not found]:
        raise ColdstartError(f"{missing[0]}: no such file or folder")
    return [file for found in parts.values() for file in found]


def _expanded(text: str) -> list[Found]:
    # `Path.glob` takes no absolute pattern.
    if not (os.path.lexists(text) or glob.glob(text, recursive=True)):  # noqa: PTH207
        return []
    if not (files := files_under([text])):
        raise ColdstartError(f"{text}: the folder has no files")
    return files


def _read_logs(files: list[Found], note: OnNote) -> Starts:
    def chunks_of(member: Member, file: Found) -> Iterator[bytes]:
        try:
            head, chunks = peek(member.chunks(), HEAD_BYTES)
            # A folder's README may quote a boot's lines.
            if file.is_named or is_log(head.decode(errors="ignore"), member.name, ReadOptions()):
                yield from chunks
            else:
                note(f"Skipped {member.name}: it is not a log")
        except NotTextError as error:
            note(f"Skipped {error}")

    def texts() -> Iterator[tuple[str, Iterator[bytes]]]:
        for file in files:
            try:
                for member in open_texts(file.path, measure_first=True):
                    yield member.name.encode(errors="replace").decode(), chunks_of(member, file)
            except NotTextError as error:
                note(f"Skipped {error}")

    boots = boots_in_files(texts(), markers=read_markers())
    return {BOOT: samples.from_boots(boots).with_columns(_NO_LABELS)}


def _with_labels(rows: pl.DataFrame, requests: pl.LazyFrame) -> pl.DataFrame:
    """Only requests have labels, so a label picks no boot."""
    if KEPT_LABELS not in requests.collect_schema():
        return rows.with_columns(_NO_LABELS)  # An earlier release built this lake.
    labels = requests.select(KEPT_LABELS, sample_id="request_id").drop_nulls().collect()
    return rows.join(labels, on="sample_id", how="left", maintain_order="left")


def _read_lake(lake: Lake, side: str, wants_requests: bool, note: OnNote) -> tuple[Starts, Names, bool]:
    def read(snapshot: Snapshot) -> tuple[Starts, Names, bool]:
        tables = {name: snapshot.scan(name) for name in samples.INPUTS}
        has_pods = "silver.pods" in snapshot.manifest.tables
        rows = {name: samples.from_lake(tables, name) for name in (BOOT, DELAY, *[START] * has_pods)}
        # An earlier release's build lacks the columns, and `state_notes` asks for a new one.
        if wants_requests and "gold.endpoint_summary" in snapshot.manifest.tables:
            rows[_REQUESTS] = snapshot.query(traffic.REQUESTS.text)
        rows = {name: _with_labels(found, tables["silver.requests"]) for name, found in rows.items()}
        return rows, latest_names(snapshot.scan("silver.endpoint_configs")), snapshot.manifest.is_simulated

    try:
        found = read_consistently(lake, read)
    except NotBuiltError as error:
        if selection.is_selector(side):
            raise
        raise ColdstartError(f"'{side}' is no file or folder, and {error}") from None
    for text in state_notes(lake):
        note(text)
    return found
