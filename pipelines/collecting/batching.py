"""Batches results twice: many share one sync of the spool, and many more one landing in the lake."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from bronze.errors import ColdstartError, describe_error
from pipelines.collecting.spool import Spool
from pipelines.notes import OnNote

# About 30,000 results. A file of this size lands without waiting for its turn.
BATCH_BYTES = 8 << 20
RETRY_LANDING_S = 30


@dataclass
class Totals:
    n_landed: int = 0
    n_dated: int = 0
    n_batches: int = 0


class Batcher:
    def __init__(self, spool: Spool, land_every_s: float, on_note: OnNote) -> None:
        self.spool = spool
        self.totals = Totals()
        self.is_landing_failing = False
        self._land_every_s = land_every_s
        self._on_note = on_note
        self._pending: list[bytes] = []
        self._next_write: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        self._has_results = asyncio.Event()
        self._is_full = asyncio.Event()

    async def save(self, lines: bytes, *, is_simulated: bool) -> None:
        """Returns once the lines would survive a kill. Raises OSError."""
        self._pending.append(lines)
        self._next_write = self._next_write or asyncio.create_task(self._write(is_simulated))
        # Others wait on the same write, so one sender's leaving must not cancel it.
        await asyncio.shield(self._next_write)

    async def _write(self, is_simulated: bool) -> None:
        async with self._writing:
            lines, self._pending, self._next_write = b"".join(self._pending), [], None
            await asyncio.to_thread(self.spool.append, lines, is_simulated=is_simulated)
        self._has_results.set()
        if self.spool.n_open_bytes >= BATCH_BYTES:
            self._is_full.set()

    async def keep_landing(self) -> None:
        """A result after a quiet spell lands at once, and those that follow it wait for the interval."""
        if not self.spool.is_empty():
            self._has_results.set()
        while True:
            await self._has_results.wait()
            self._has_results.clear()
            self._is_full.clear()
            try:
                await asyncio.to_thread(self.land)
                self.is_landing_failing = False
            except (ColdstartError, OSError) as error:
                self.is_landing_failing = True
                self._has_results.set()
                self._on_note(f"Landing failed, and will be tried again: {self.describe_failure(error)}")
            pause_s = (
                min(self._land_every_s, RETRY_LANDING_S) if self.is_landing_failing else self._land_every_s
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_full.wait(), pause_s)

    def land(self) -> None:
        for lines in self.spool.land():
            batch = Totals(lines.count(b"\n"), lines.count(b'"is_time_inferred":true'), 1)
            self.totals.n_landed += batch.n_landed
            self.totals.n_dated += batch.n_dated
            self.totals.n_batches += 1
            self._on_note(f"Landed a batch of {describe_results(batch)}.")

    def describe_failure(self, error: Exception) -> str:
        return f"{describe_error(error)}. The results are safe in {self.spool.folder}"


def describe_results(totals: Totals) -> str:
    results = f"{totals.n_landed:,} result{'s' * (totals.n_landed != 1)}"
    return f"{results} ({totals.n_dated:,} with no time, dated by arrival)" if totals.n_dated else results
