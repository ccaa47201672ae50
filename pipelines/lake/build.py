"""The build: brings silver and gold up to date with bronze."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from bronze.lake import Lake
from bronze.ledger import SEGMENT_ENTRIES
from bronze.observation import Kind
from bronze.storage import LocalStorage
from pipelines.lake import catalog
from pipelines.lake.backlog import is_worth_sharing
from pipelines.lake.checksums import Checker, DamagedFilesError, stored_stamps
from pipelines.lake.crew import Crew
from pipelines.lake.derive import Deriver
from pipelines.lake.left_out import is_any_readable_now, note_of, set_aside
from pipelines.lake.manifest import Files, LeftOut, Manifest, read_manifest, write_manifest
from pipelines.lake.pieces import Piece, extract, plan, segment_of
from pipelines.lake.unpublished import Unpublished
from silver.contract import Extract

BUILD_LOCK = "build"
LOCK_WAIT_S = 3600
# Fewer fit in one row group, which DuckDB gives to one thread anyway.
SMALL_ROWS = 100_000

# Told the stage ("reading", counted in bytes, then "tables"), how much is done and of how much.
Progress = Callable[[str, int, int], None]


def silently(stage: str, done: int, total: int) -> None:
    pass


def build(
    lake: Lake, progress: Progress = silently, on_damaged: Callable[[str], object] = lambda key: None
) -> Manifest:
    """Readers keep the last build until the new manifest is written. A stopped build's files are reused."""
    lake.create()
    with lake.storage.lock(BUILD_LOCK, LOCK_WAIT_S):
        deleted: set[str] = set()
        while True:
            try:
                return _build(lake, progress)
            except DamagedFilesError as error:
                if deleted.intersection(error.keys):
                    raise
                # What is missing gets made again.
                deleted.update(error.keys)
                lake.storage.delete(error.keys)
                for key in error.keys:
                    on_damaged(key)


def _build(lake: Lake, progress: Progress) -> Manifest:
    length = len(lake.ledger)
    # First, so that nothing is touched if the newest entry is lost.
    head = _head(lake, length)
    is_simulated = bool(length and lake.ledger.is_simulated())
    last, stored = read_manifest(lake.storage), stored_stamps(lake.storage)
    # S3 cannot move a file, so there each is written to its place.
    storage = Unpublished(lake.storage) if isinstance(lake.storage, LocalStorage) else lake.storage
    checker = Checker.at_start(storage, last, stored)
    manifest = _reusable_build(lake, last, length, is_simulated, stored)
    if manifest and _is_complete(manifest) and is_any_readable_now(lake, manifest):
        manifest = replace(manifest, code_version="")
    if not (manifest and manifest.ledger_length == length and _is_complete(manifest)):
        with Crew() as crew:
            first_segment = _first_open_segment(lake, length, manifest)
            known_settings = manifest.settings if manifest and first_segment else None
            pieces, settings = plan(lake, length, first_segment, known_settings)
            extracted, left_out = _extract_all(lake, pieces, first_segment, manifest, crew, progress)
            is_small = sum(sum(files.values()) for files in extracted.values()) < SMALL_ROWS
            deriver = Deriver(storage, is_simulated, manifest, crew, checker, is_small)
            tables = _derive_all(deriver, extracted, progress)
        keys = [key for files in tables.values() for key in files]
        manifest = Manifest(
            tables=tables,
            checksums=checker.checksums_of(keys),
            digests=dict(sorted(deriver.digests.items())),
            built_at=datetime.now(UTC).isoformat(timespec="seconds"),
            code_version=catalog.code_version(),
            ledger_length=length,
            ledger_head=head,
            is_simulated=is_simulated,
            step_versions={name: catalog.step_version(t.step) for name, t in catalog.tables().items()},
            unreadable=[note["reason"] for note in left_out],
            left_out=left_out,
            settings=settings,
            made_from=dict(sorted(deriver.made_from.items())),
            time_ranges=deriver.partitions.ranges_to_keep(tables),
            group_hashes=deriver.partitions.groups.to_keep(tables),
        )
        if isinstance(storage, Unpublished):
            storage.publish(keys)
        stored = stored_stamps(lake.storage)
    stamps = {key: stored.get(key, "") for files in manifest.tables.values() for key in files}
    if stamps != manifest.stamps:
        manifest = replace(manifest, stamps=stamps)
        write_manifest(lake.storage, manifest)
    lake.storage.delete(stored.keys() - stamps.keys())
    return manifest


def _is_complete(manifest: Manifest) -> bool:
    return manifest.code_version == catalog.code_version()


def _head(lake: Lake, length: int) -> str:
    return catalog.digest([lake.ledger.entry(length - 1).to_bytes().decode()]) if length else ""


def _reusable_build(
    lake: Lake, last: Manifest | None, length: int, is_simulated: bool, stored: Mapping[str, str]
) -> Manifest | None:
    """The last build, if it was made from the start of this very ledger, less any table that lost a file."""
    if not last or last.ledger_length > length or last.is_simulated != is_simulated:
        return None
    if last.ledger_head != _head(lake, last.ledger_length):
        return None
    whole = {name: files for name, files in last.tables.items() if files.keys() <= stored.keys()}
    return last if len(whole) == len(last.tables) else replace(last, tables=whole, code_version="")


def _first_open_segment(lake: Lake, length: int, previous: Manifest | None) -> int:
    """Segments before this one give the same pieces as last time, so they need not be read."""
    if not previous or not _is_complete(previous):
        return 0
    for entry in lake.ledger.newest_first():
        if entry.number < previous.ledger_length:
            break
        if entry.number < length and any(
            seen.replaces or seen.kind == Kind.SETTINGS for seen in entry.observations
        ):
            return 0
    return previous.ledger_length // SEGMENT_ENTRIES


def _extract_all(
    lake: Lake,
    pieces: list[Piece],
    first_segment: int,
    previous: Manifest | None,
    crew: Crew,
    progress: Progress,
) -> tuple[dict[str, Files], list[LeftOut]]:
    known = previous.tables if previous else {}
    notes = previous.left_out if previous and _is_complete(previous) else []
    pieces, left_out = set_aside(pieces, notes)
    left_out += [note for note in notes if note["segment"] < first_segment]
    tables = {
        name: {key: n for key, n in known.get(name, {}).items() if segment_of(key) < first_segment}
        for name, table in catalog.tables().items()
        if isinstance(table.step, Extract)
    }
    pending = []
    for piece in pieces:
        keys = piece.keys
        if all(key in known.get(name, {}) for name, key in keys.items()):
            for name, key in keys.items():
                tables[name][key] = known[name][key]
        else:
            pending.append(piece)
    sizes = [piece.n_bytes for piece in pending]
    done, total = 0, sum(sizes)
    progress("reading", done, total)
    with closing(crew.map(partial(extract, lake), pending, is_large=is_worth_sharing(sizes))) as results:
        for piece, extracted in zip(pending, results, strict=True):
            for name, files in extracted.tables.items():
                tables[name] |= files
            left_out += map(note_of, extracted.left_out, extracted.unreadable)
            done += piece.n_bytes
            progress("reading", done, total)
    left_out.sort(key=lambda note: (note["segment"], note["reason"]))
    return {name: dict(sorted(files.items())) for name, files in tables.items()}, left_out


def _derive_all(deriver: Deriver, extracted: dict[str, Files], progress: Progress) -> dict[str, Files]:
    """Each step starts once its inputs are there, so that one in Python runs beside others in DuckDB."""
    built = dict(extracted)
    waiting = [step for step in catalog.steps() if not isinstance(step, Extract)]
    running: set[Future[dict[str, Files]]] = set()
    with deriver.crew.threads() as threads:
        while waiting or running:
            for step in [step for step in waiting if built.keys() >= set(step.inputs)]:
                waiting.remove(step)
                running.add(threads.submit(deriver.run, step, dict(built)))
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for future in finished:
                built |= future.result()
            progress("tables", len(built), len(catalog.tables()))
    return {name: built[name] for name in catalog.tables()}
