"""Recovery from lost ledger entries that have no backup: each is replaced by an empty one."""

from dataclasses import dataclass

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.ledger import MANIFEST, Entry, entry_key, n_segments
from pipelines.lake.build import BUILD_LOCK, LOCK_WAIT_S
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import DamagedTableError, NotBuiltError, read_tables


@dataclass(frozen=True)
class Loss:
    entries: list[str]
    # What those entries had landed, as far as the last build knew.
    origins: list[str]

    def sentences(self) -> list[str]:
        if not self.entries:
            return ["No ledger entry is lost."]
        return [
            f"Ledger entries given up as lost: {len(self.entries):,}.",
            *(f"No longer counted: {origin}" for origin in self.origins),
            "Import any lost files again. A file that a lost entry had withdrawn counts again.",
        ]


def accept_loss(lake: Lake) -> Loss:
    """The next build leaves out what the entries held. One that a checkpoint holds is restored instead."""
    if not lake.exists():
        return Loss([], [])
    storage, ledger = lake.storage, lake.ledger
    with storage.lock(BUILD_LOCK, LOCK_WAIT_S):
        length = len(ledger)
        intact = {number: entry for number in range(length) if (entry := ledger.intact_entry(number))}
        copies = {e.number: e for n in range(n_segments(length)) for e in ledger.checkpointed(n) or ()}
        for number in copies.keys() - intact.keys():
            _replace(lake, copies[number])
        kept = copies | intact
        lost = [number for number in range(length) if number not in kept]
        if not lost:
            return Loss([], [])
        witness = next(iter(kept.values()), None) or read_manifest(storage)
        if witness is None:
            raise ColdstartError(f"no entry is left in {storage.location}: name a new lake with --lake")
        origins = _built_without(lake, {seen.id for entry in kept.values() for seen in entry.observations})
        ledger.record_length(length)
        # A build trusts what the last one read from entries that it has seen.
        storage.delete([MANIFEST])
        for number in lost:
            _replace(lake, Entry(number, witness.is_simulated, ()))
        return Loss([entry_key(number) for number in lost], origins)


def _replace(lake: Lake, entry: Entry) -> None:
    key = entry_key(entry.number)
    if remains := lake.storage.get(key):
        lake.storage.put(f"{key}.damaged", remains)
    lake.storage.put(key, entry.to_bytes())


def _built_without(lake: Lake, ids: set[str]) -> list[str]:
    """The origins of what the last build read, and is not among these observations."""
    try:
        [sources] = read_tables(lake, ["silver.sources"]).values()
    except (NotBuiltError, DamagedTableError):
        return []
    built = sources.select("observation_id", "source_file").iter_rows()
    return sorted({origin for id_, origin in built if id_ not in ids})
