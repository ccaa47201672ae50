"""Import files: store them on threads, and commit them in the order given."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby, islice
from pathlib import Path

from bronze.lake import Lake
from bronze.observation import Observation
from pipelines.cores import n_cores
from pipelines.importing.folders import Found
from pipelines.importing.history import History, says_the_same
from pipelines.importing.instructions import Instructions
from pipelines.importing.outcomes import Outcome, Verdict
from pipelines.importing.storing import MOST_TOGETHER, Storer
from silver.imports.first_lines import HEAD_BYTES

MAX_THREADS = 8
# An import that is killed loses at most this much work.
COMMIT_EVERY_S = 10
# Every command parses the ledger's first entry and its last, so none should be long.
COMMIT_EVERY_FILES = 1000
# Imports and withdrawals take turns, since each decides by what the other has landed.
LOCK = "import"
LOCK_WAIT_S = 3600


def import_files(
    lake: Lake,
    files: Sequence[Found],
    instructions: Instructions,
    on_read: Callable[[int], object] = lambda n_bytes: None,
) -> Iterator[Outcome]:
    """What became of each file or member, told once it is committed."""
    with lake.storage.lock(LOCK, LOCK_WAIT_S):
        storer = Storer(lake, instructions, datetime.now(UTC))
        landed: dict[str, str] = {}
        pending: list[Outcome] = []
        committed_at = time.monotonic()
        one_batch = threading.Lock()

        def store(batch: list[Found]) -> list[Outcome]:
            # Small files are all Python's work, so threads would only pass its lock to and fro.
            with one_batch if len(batch) > 1 else nullcontext():
                return storer.store_all(batch, on_read)

        # One more than the cores, as each thread waits on the disk and on Python's lock.
        n_threads = min(n_cores() + 1, MAX_THREADS)
        pool = ThreadPoolExecutor(n_threads)
        try:
            for outcomes in pool.map(store, _batches(files)):
                pending += [_judged(outcome, storer.history, landed) for outcome in outcomes]
                if time.monotonic() - committed_at > COMMIT_EVERY_S or len(pending) >= COMMIT_EVERY_FILES:
                    yield from _commit(lake, pending, bool(storer.is_simulated))
                    pending, committed_at = [], time.monotonic()
        finally:
            storer.is_stopping = True
            pool.shutdown(cancel_futures=True)
        yield from _commit(lake, pending, bool(storer.is_simulated))


def _batches(files: Sequence[Found]) -> Iterator[list[Found]]:
    """Small files in a row share a batch."""
    for is_small, run in groupby(files, lambda file: 0 < file.n_bytes <= HEAD_BYTES):
        while batch := list(islice(run, MOST_TOGETHER if is_small else 1)):
            yield batch


def _judged(outcome: Outcome, history: History, landed: dict[str, str]) -> Outcome:
    """`landed` holds the name of each content that this import has met."""
    new, old = outcome.observation, outcome.earlier
    if new is None:
        return outcome
    if new.sha256 in landed:
        return Outcome(outcome.name, Verdict.SKIPPED, f"it has the same content as {landed[new.sha256]}")
    landed[new.sha256] = outcome.name
    if old:
        return replace(outcome, verdict=Verdict.UNCHANGED if says_the_same(new, old) else Verdict.UPDATED)
    notes = [
        f"other content from this path still counts: `coldstart forget {other.sha256[:12]}` withdraws it"
        for other in history.at(new.origin)[-1:]
        if Path(new.origin).is_absolute()
    ]
    return replace(outcome, notes=[*outcome.notes, *notes])


def _commit(lake: Lake, outcomes: list[Outcome], is_simulated: bool) -> list[Outcome]:
    new: list[Observation] = [
        outcome.observation
        for outcome in outcomes
        if outcome.observation and outcome.verdict in (Verdict.TAKEN, Verdict.UPDATED)
    ]
    if new:
        lake.commit(new, is_simulated=is_simulated)
    return outcomes
