"""The ledger: numbered, immutable entries, each committing some observations at once.

A writer claims the next number with put-if-absent, so writers need no lock and the numbers have no gaps.
Each full segment of entries is also written as one checkpoint, which is what readers open.
The length is recorded apart from the entries, so that losing the newest leaves a gap like any other.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import zstandard

from bronze.errors import ColdstartError
from bronze.observation import Observation
from bronze.storage import Storage

ENTRIES = "bronze/ledger"
CHECKPOINTS = "bronze/checkpoints"
COUNT = "bronze/count.json"
MANIFEST = "manifest.json"
SEGMENT_ENTRIES = 500
LOST_ENTRY_REMEDY = "restore it from a backup, or go on without it: `coldstart build --accept-loss`"


class MixedDataError(ColdstartError):
    """Simulated data was offered to a lake of real data, or the reverse."""


class DamagedLedgerError(ColdstartError):
    """An entry is missing or unreadable."""


@dataclass(frozen=True)
class Entry:
    number: int
    is_simulated: bool
    observations: tuple[Observation, ...]

    def to_bytes(self) -> bytes:
        observations = [observation.to_json() for observation in self.observations]
        record = {"number": self.number, "is_simulated": self.is_simulated, "observations": observations}
        return json.dumps(record).encode() + b"\n"

    @classmethod
    def from_bytes(cls, line: bytes) -> Self:
        record = json.loads(line)
        observations = tuple(map(Observation.from_json, record["observations"]))
        return cls(record["number"], record["is_simulated"], observations)


def entry_key(number: int) -> str:
    return f"{ENTRIES}/{number // SEGMENT_ENTRIES:06d}/{number:010d}.json"


def checkpoint_key(segment: int) -> str:
    return f"{CHECKPOINTS}/{segment:06d}.jsonl.zst"


class Ledger:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage

    def __len__(self) -> int:
        """Counts lost entries too, so that readers miss them and no writer takes their numbers."""
        # The manifest speaks for a lake that has no count yet, or whose bronze came from an older backup.
        return max(self._recorded_length(COUNT), self._recorded_length(MANIFEST), self.stored_length())

    def _recorded_length(self, key: str) -> int:
        try:
            with self.storage.open(key) as file:
                # A manifest can be megabytes long, and gives the length in its first lines.
                found = re.search(rb'"ledger_length": (\d+)[,}]', file.read(512))
        except FileNotFoundError:
            return 0
        return int(found[1]) if found else 0

    def record_length(self, length: int) -> None:
        self.storage.put(COUNT, json.dumps({"ledger_length": length}).encode() + b"\n")

    def stored_length(self) -> int:
        """Up to the newest entry that is there."""
        for segment in reversed(self.storage.list(ENTRIES)):
            if segment.isdigit():
                stems = [name.removesuffix(".json") for name in self.storage.list(f"{ENTRIES}/{segment}")]
                if numbers := [int(stem) for stem in stems if stem.isdigit()]:
                    return max(numbers) + 1
        return 0

    def is_simulated(self) -> bool | None:
        """What the first entry made this lake; None while it is empty."""
        return self.entry(0).is_simulated if self.storage.exists(entry_key(0)) else None

    def refuse_mixing(self, is_simulated: bool) -> None:
        if self.is_simulated() not in (None, is_simulated):
            offered, held = ("simulated", "real") if is_simulated else ("real", "simulated")
            raise MixedDataError(
                f"this data is {offered}, and the lake at {self.storage.location} holds {held} data. "
                "The two never mix: name another lake with --lake"
            )

    def append(self, observations: Sequence[Observation], *, is_simulated: bool) -> Entry:
        while True:
            entry = Entry(len(self), is_simulated, tuple(observations))
            self.refuse_mixing(is_simulated)
            if entry.number and entry.number % SEGMENT_ENTRIES == 0:
                # Before the entry that opens the next segment, so a crash cannot skip a checkpoint.
                self._checkpoint(entry.number // SEGMENT_ENTRIES - 1)
            if self.storage.put_if_absent(entry_key(entry.number), entry.to_bytes()):
                # The entry has landed whatever happens here. A count that lags only guards less.
                with suppress(OSError):
                    self.record_length(entry.number + 1)
                return entry

    def entry(self, number: int) -> Entry:
        return self._parsed(entry_key(number), self.storage.get(entry_key(number)))

    def intact_entry(self, number: int) -> Entry | None:
        with suppress(DamagedLedgerError):
            if (entry := self.entry(number)).number == number:
                return entry
        return None

    def _parsed(self, key: str, content: bytes | None) -> Entry:
        try:
            return Entry.from_bytes(content or b"")
        except (ValueError, KeyError, TypeError):
            raise DamagedLedgerError(
                f"ledger entry {key} in {self.storage.location} is missing or damaged: {LOST_ENTRY_REMEDY}"
            ) from None

    def segment(self, segment: int, length: int) -> list[Entry]:
        """The entries of one segment, as of a ledger of that length."""
        start = segment * SEGMENT_ENTRIES
        if length >= start + SEGMENT_ENTRIES and (entries := self.checkpointed(segment)):
            return entries
        keys = [entry_key(number) for number in range(start, min(length, start + SEGMENT_ENTRIES))]
        return list(map(self._parsed, keys, self.storage.get_many(keys)))

    def checkpointed(self, segment: int) -> list[Entry] | None:
        """A segment from its checkpoint. None where that is absent or damaged: the entries remain."""
        try:
            lines = zstandard.decompress(self.storage.get(checkpoint_key(segment)) or b"").splitlines()
            return [Entry.from_bytes(line) for line in lines] if len(lines) == SEGMENT_ENTRIES else None
        except (zstandard.ZstdError, ValueError, KeyError, TypeError):
            return None

    def entries(self) -> Iterator[Entry]:
        length = len(self)
        for segment in range(n_segments(length)):
            yield from self.segment(segment, length)

    def newest_first(self) -> Iterator[Entry]:
        """Lazily, for a reader who stops at the first match."""
        length = len(self)
        n_full = length // SEGMENT_ENTRIES
        for number in reversed(range(n_full * SEGMENT_ENTRIES, length)):
            yield self.entry(number)
        for segment in reversed(range(n_full)):
            yield from reversed(self.segment(segment, length))

    def _checkpoint(self, segment: int) -> None:
        entries = self.segment(segment, (segment + 1) * SEGMENT_ENTRIES)
        content = b"".join(entry.to_bytes() for entry in entries)
        self.storage.put(
            checkpoint_key(segment), zstandard.ZstdCompressor(write_checksum=True).compress(content)
        )


def n_segments(length: int) -> int:
    return -(-length // SEGMENT_ENTRIES)
