"""Finding damage: bronze is hashed again, and held against the ledger and the built tables."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from bronze.lake import Lake
from bronze.ledger import SEGMENT_ENTRIES, DamagedLedgerError, Entry, checkpoint_key, entry_key, n_segments
from bronze.objects import OBJECTS, DamagedObjectError, object_key, read_object
from bronze.observation import Kind, Observation
from pipelines.lake import catalog
from pipelines.lake.build import BUILD_LOCK, LOCK_WAIT_S, Progress, silently
from pipelines.lake.checks import run_checks
from pipelines.lake.crew import MAX_MEMBERS
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import Snapshot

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
    # A build would remove the files that are being checked.
    with lake.storage.lock(BUILD_LOCK, LOCK_WAIT_S):
        _verify_tables(lake, entries, found)
    return found


def _verify_ledger(lake: Lake, found: Verification) -> list[Entry]:
    found.n_entries = length = len(lake.ledger)
    entries = []
    for segment in range(n_segments(length)):
        copies = {entry.number: entry for entry in lake.ledger.checkpointed(segment) or ()}
        if not copies and length > (segment + 1) * SEGMENT_ENTRIES:
            remedy = "nothing is lost, since the entries are read instead; restore it for faster builds"
            found.damage.append(Damage(checkpoint_key(segment), "is missing or damaged", remedy))
        for number in range(segment * SEGMENT_ENTRIES, min(length, (segment + 1) * SEGMENT_ENTRIES)):
            try:
                entry: Entry | None = lake.ledger.entry(number)
            except DamagedLedgerError:
                entry = None
            copy = copies.get(number)
            if entry is None or entry.number != number or (copy and copy != entry):
                remedy = "builds read its checkpoint instead" if copy else "restore it from a backup"
                found.damage.append(Damage(entry_key(number), "is missing or damaged", remedy))
            if usable := copy or entry:
                entries.append(usable)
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


def _verify_tables(lake: Lake, entries: list[Entry], found: Verification) -> None:
    manifest = read_manifest(lake.storage)
    if manifest is None or manifest.code_version != catalog.code_version():
        found.notes.append(
            "This version has not built the tables, so they were not checked: run `coldstart build`."
        )
        return
    snapshot = Snapshot(lake, manifest)
    found.n_tables = len(manifest.tables)
    found.notes += [f"The last build left out {fault}" for fault in manifest.unreadable]
    if manifest.ledger_length > len(lake.ledger):
        what = f"has {len(lake.ledger)} entries, and had {manifest.ledger_length} at the last build"
        found.damage.append(Damage("bronze/ledger", what, "restore the last entries from a backup"))
    elif manifest.ledger_length < found.n_entries:
        found.notes.append("More has been landed since the last build.")
    if unreadable := list(_damaged_parquet(snapshot)):
        found.damage += unreadable
        return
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


def _damaged_parquet(snapshot: Snapshot) -> Iterator[Damage]:
    for files in snapshot.manifest.tables.values():
        for key, n_rows in files.items():
            try:
                n_read = pl.read_parquet(snapshot.lake.storage.get(key) or b"").height
            except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
                n_read = None
            if n_read != n_rows:
                yield Damage(key, "is missing or damaged", REBUILD)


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
