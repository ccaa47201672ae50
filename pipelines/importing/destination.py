"""The lake as one import's destination: what it held before, and whether it takes real or simulated data."""

import threading
from collections.abc import Iterable, Mapping
from datetime import datetime

from bronze.lake import Lake
from bronze.ledger import MixedDataError
from bronze.observation import Kind, Observation
from pipelines.importing.history import History
from pipelines.importing.instructions import Instructions


class Destination:
    def __init__(self, lake: Lake, instructions: Instructions, now: datetime) -> None:
        self.lake = lake
        self.instructions = instructions
        self.now = now
        self.history = History(lake)
        self.is_simulated = lake.ledger.is_simulated()
        self._deciding = threading.Lock()

    def put(
        self,
        kind: Kind,
        name: str,
        content: bytes | Iterable[bytes],
        dropped: Mapping[str, str] | None = None,
        batch: dict[str, bytes] | None = None,
    ) -> Observation:
        labels, options = self.instructions.labels, {**self.instructions.options, **(dropped or {})}
        return self.lake.store(
            kind, content, origin=name, observed_at=self.now, labels=labels, options=options, batch=batch
        )

    def admit(self, is_simulated: bool) -> None:
        """The first file decides what an empty lake holds."""
        with self._deciding:
            if self.is_simulated is None:
                self.is_simulated = is_simulated
        if is_simulated != self.is_simulated:
            offered, held = ("simulated", "real") if is_simulated else ("real", "simulated")
            raise MixedDataError(
                f"it is {offered}, and this lake holds {held} data: name another with --lake"
            )
