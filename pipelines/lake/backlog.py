"""Tells whether a build has enough to read for helper processes to pay. It imports no heavy library."""

from collections.abc import Sequence
from itertools import islice

from bronze.lake import Lake
from bronze.ledger import DamagedLedgerError
from pipelines.lake.manifest import read_manifest

# Less is read sooner than another process could start.
LARGE_BYTES = 128 << 20
# An import commits every few seconds, so a large one shows in its last entries.
NEWEST_ENTRIES = 3


def is_worth_sharing(sizes: Sequence[int]) -> bool:
    """One huge file is one piece, and no help shortens it."""
    return sum(sizes) - max(sizes, default=0) >= LARGE_BYTES


def has_large_backlog(lake: Lake) -> bool:
    """A quick guess. If it misses one, the build starts its helpers later."""
    try:
        newest = list(islice(lake.ledger.newest_first(), NEWEST_ENTRIES))
    except DamagedLedgerError:
        return False  # The build reports it.
    sizes = [(entry.number, seen.n_bytes) for entry in newest for seen in entry.observations]
    if not is_worth_sharing([n_bytes for _, n_bytes in sizes]):
        return False
    n_built = last.ledger_length if (last := read_manifest(lake.storage)) else 0
    return is_worth_sharing([n_bytes for number, n_bytes in sizes if number >= n_built])
