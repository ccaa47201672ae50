"""Tunes the garbage collector and the allocator for gigabytes of work.

It changes the whole process, so only the owner of one uses it: a command, a Dagster step or a build's helper.
"""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

# Rows are made by the million and freed by their counts, so a search for cycles finds next to nothing.
OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def quick_command() -> None:
    """For any command. Loading libraries makes objects by the hundred thousand, and none is garbage."""
    gc.set_threshold(50_000)
    _leave_quickly()


def _leave_quickly() -> None:
    """Or the interpreter searches every loaded library for cycles on its way out."""
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)


@contextmanager
def bulk_work(*, is_frugal: bool = False) -> Iterator[None]:
    """A command that is decorated with it also imports its libraries faster.

    Frugal work gives freed memory back to the system sooner, at some cost in time.
    """
    # Nothing here multiplies matrices, and NumPy's threads for that spin when it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if is_frugal:
        # Polars reads it when it is imported, and would keep freed pages for a second and a half.
        os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:200,muzzy_decay_ms:0")
    _reuse_large_blocks((4 if is_frugal else 31) << 20)
    _leave_quickly()
    thresholds = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@cache
def _reuse_large_blocks(n_bytes: int) -> None:
    """Once it has freed a block this large, glibc reuses smaller ones instead of mapping each afresh."""
    bytes(n_bytes)
