"""Verifies a lake, and writes nothing: hashes bronze, and compares it with the ledger and the tables."""

import hashlib
import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field

import polars as pl

from bronze.lake import Lake
from bronze.ledger import (
    ENTRIES,
    LOST_ENTRY_REMEDY,
    SEGMENT_ENTRIES,
    Entry,
    checkpoint_key,
    entry_key,
    n_segments,
)
from bronze.objects import OBJECTS, DamagedObjectError, object_key, read_object
from bronze.observation import Kind, Observation
from pipelines.lake import catalog
from pipelines.lake.build import Progress, silently
from pipelines.lake.checks import run_checks
from pipelines.lake.checksums import remedy_for, stored_stamps
from pipelines.lake.crew import MAX_MEMBERS
from pipelines.lake.manifest import read_manifest
from pipelines.lake.parquet import checksum
from pipelines.lake.reader import Snapshot, read_consistently

REBUILD = "delete the silver and gold folders and run `coldstart build`"


@dataclass(frozen=True)
class Damage:
    where: str
    what: str
    remedy: str


@dataclass
class Verification:
    n_entries: int = 0
    n_files: int = 0
    n_tables: int = 0
    damage: list[Damage] = field(default_factory=list)
    # Worth knowing, and no fault.
    notes: list[str] = field(default_factory=list)


def verify(lake: Lake, progress: Progress = silently) -> Verification:
    found = Verification()
    stored = set(lake.storage.walk(OBJECTS))
    entries = _verify_ledger(lake, found)
    landed = [seen for entry in entries for seen in entry.observations]
    _verify_objects(lake, landed, found, progress)
    if n_unnamed := len(stored - {object_key(seen.sha256) for seen in landed}):
        found.notes.append(
            f"Files in bronze that no entry names, left by a stopped or running write: {n_unnamed}."
        )
    manifest = read_manifest(lake.storage)
    if manifest is None or manifest.code_version != catalog.code_version():
        found.notes.append(
            "This version has not built the tables, so they were not checked: run `coldstart build`."
        )
        return found
    return read_consistently(lake, lambda snapshot: _with_tables(snapshot, entries, deepcopy(found)))


def _verify_ledger(lake: Lake, found: Verification) -> list[Entry]:
    # In this order, so that an entry that lands meanwhile is not taken for a lost one.
    manifest, n_written = read_manifest(lake.storage), len(lake.ledger)
    found.n_entries = length = lake.ledger.stored_length()
    if n_written > length:
        when = " at the last build" if manifest and manifest.ledger_length == n_written else ""
        what = f"has lost its end, from {entry_key(length)} on: it has {length:,} entries"
        found.damage.append(Damage(ENTRIES, f"{what}, and had {n_written:,}{when}", LOST_ENTRY_REMEDY))
    entries = []
    for segment in range(n_segments(length)):
        copies = {entry.number: entry for entry in lake.ledger.checkpointed(segment) or ()}
        if not copies and length > (segment + 1) * SEGMENT_ENTRIES:
            remedy = "nothing is lost, since the entries are read instead; restore it for faster builds"
            found.damage.append(Damage(checkpoint_key(segment), "is missing or damaged", remedy))
        for number in range(segment * SEGMENT_ENTRIES, min(length, (segment + 1) * SEGMENT_ENTRIES)):
            entry, copy = lake.ledger.intact_entry(number), copies.get(number)
            if entry is None or (copy and copy != entry):
                remedy = "builds read its checkpoint instead" if copy else LOST_ENTRY_REMEDY
                found.damage.append(Damage(entry_key(number), "is missing or damaged", remedy))
            if usable := copy or entry:
                entries.append(usable)
    if n_lost := sum(not entry.observations for entry in entries):
        found.notes.append(f"Ledger entries that were lost, and given up with --accept-loss: {n_lost:,}.")
    return entries


def _verify_objects(lake: Lake, landed: list[Observation], found: Verification, progress: Progress) -> None:
    def fault_of(seen: Observation) -> str | None:
        digest = hashlib.sha256()
        try:
            for chunk in read_object(lake.storage, seen.sha256, seen.n_bytes):
                digest.update(chunk)
        except DamagedObjectError as error:
            return str(error).removeprefix(f"{object_key(seen.sha256)} ")
        return None if digest.hexdigest() == seen.sha256 else "does not match its hash"

    files = list({seen.sha256: seen for seen in landed}.values())
    found.n_files, done, total = len(files), 0, sum(seen.n_bytes for seen in files)
    with ThreadPoolExecutor(MAX_MEMBERS) as threads:
        for seen, fault in zip(files, threads.map(fault_of, files), strict=True):
            if fault:
                remedy = (
                    "restore it from a backup, import the file again, or withdraw it with `coldstart forget`"
                )
                found.damage.append(Damage(object_key(seen.sha256), f"{fault} (from {seen.origin})", remedy))
            done += seen.n_bytes
            progress("hashing", done, total)


def _with_tables(snapshot: Snapshot, entries: list[Entry], found: Verification) -> Verification:
    manifest = snapshot.manifest
    found.n_tables = len(manifest.tables)
    found.notes += [f"The last build left out {fault}" for fault in manifest.unreadable]
    if manifest.ledger_length < found.n_entries:
        found.notes.append("More has been landed since the last build.")
    if damaged := list(_damaged_parquet(snapshot)):
        if read_manifest(snapshot.lake.storage) != manifest:
            raise FileNotFoundError("a newer build has removed these files, so start again on that one")
        found.damage += damaged
        return found
    if len(built_from := [e for e in entries if e.number < manifest.ledger_length]) == manifest.ledger_length:
        found.damage += _unreconciled(snapshot, built_from)
    for table in catalog.tables().values():
        for result in run_checks(snapshot, table):
            what = (
                f"breaks its check {result.check.name} in {result.n_offenders:,} rows: {result.check.promise}"
            )
            if result.n_offenders and result.check.is_warning:
                found.notes.append(f"{table.name} {what}")
            elif result.n_offenders:
                found.damage.append(Damage(table.name, what, f"{REBUILD}; if it recurs, it is a bug"))
    return found


def _damaged_parquet(snapshot: Snapshot) -> Iterator[Damage]:
    """The store's own copies, whatever this machine has cached."""
    storage, manifest = snapshot.lake.storage, snapshot.manifest
    stored = stored_stamps(storage)
    for key, expected in manifest.checksums.items():
        if checksum(io.BytesIO(storage.get(key) or b"")) != expected:
            yield Damage(key, "is missing or damaged", remedy_for(manifest, key, stored))


def _unreconciled(snapshot: Snapshot, entries: list[Entry]) -> Iterator[Damage]:
    landed = [seen for entry in entries for seen in entry.observations]
    replaced = {old for seen in landed for old in seen.replaces}
    current = {seen.id: seen for seen in landed if seen.id not in replaced and seen.kind != Kind.WITHDRAWAL}
    built = dict(
        snapshot.scan("silver.sources").select("observation_id", "source_file").collect().iter_rows()
    )
    for id_ in sorted(current.keys() - built.keys()):
        yield Damage("silver.sources", f"lacks {current[id_].origin}, which the ledger names", REBUILD)
    for id_ in sorted(built.keys() - current.keys()):
        what = f"has no entry for {built[id_]} as it was at the last build"
        yield Damage("bronze/ledger", what, "restore the ledger from a backup, or import the file again")
    hashes = pl.Series([seen.sha256 for seen in current.values()], dtype=pl.String).implode()
    for table in catalog.tables().values():
        if table.name != "silver.sources" and "source_sha256" in table.schema:
            strays = snapshot.scan(table.name).filter(~pl.col("source_sha256").is_in(hashes))
            if n_strays := strays.select(pl.len()).collect().item():
                yield Damage(
                    table.name, f"has {n_strays:,} rows from files that the ledger does not name", REBUILD
                )
