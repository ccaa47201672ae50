"""A view of a lake that skips what is damaged, so that a damaged lake cannot keep a worker running."""

from collections.abc import Collection
from contextlib import suppress

from bronze.lake import Lake
from bronze.ledger import SEGMENT_ENTRIES, DamagedLedgerError, Entry, Ledger
from bronze.objects import DamagedObjectError
from bronze.observation import Kind, Observation
from bronze.storage import Storage


class SalvagedLake(Lake):
    def __init__(self, storage: Storage) -> None:
        super().__init__(storage)
        # What was skipped, each as its error's message.
        self.damage: set[str] = set()
        self.ledger = _SalvagedLedger(storage, self.damage)

    def observations(self, kinds: Collection[str] | None = None) -> list[Observation]:
        return [
            o for o in super().observations(kinds) if o.kind != Kind.CAMPAIGN_JOURNAL or self._is_whole(o)
        ]

    def _is_whole(self, observation: Observation) -> bool:
        try:
            self.read(observation).text()
        except DamagedObjectError as error:
            self.damage.add(str(error))
            return False
        return True


class _SalvagedLedger(Ledger):
    def __init__(self, storage: Storage, damage: set[str]) -> None:
        super().__init__(storage)
        self._damage, self._strict = damage, Ledger(storage)

    def is_simulated(self) -> bool | None:
        for number in range(len(self)):
            with suppress(DamagedLedgerError):
                return self._strict.entry(number).is_simulated
        return None

    def entry(self, number: int) -> Entry:
        try:
            return self._strict.entry(number)
        except DamagedLedgerError as error:
            self._damage.add(str(error))
            return Entry(number, False, ())

    def segment(self, segment: int, length: int) -> list[Entry]:
        with suppress(DamagedLedgerError):
            return self._strict.segment(segment, length)
        start = segment * SEGMENT_ENTRIES
        return [self.entry(number) for number in range(start, min(length, start + SEGMENT_ENTRIES))]

    def _checkpoint(self, segment: int) -> None:
        # A checkpoint made of this view would hide the damage for good. Readers can do without one.
        with suppress(DamagedLedgerError):
            self._strict._checkpoint(segment)
