"""A process pool for a large build, since most of its work holds Python's lock.

The standard pools would import the caller's script again, cannot start from a Dask worker, and outlive a
parent that is killed. A helper here ends when its pipe closes, and what it fails to do is done in the parent.
This module imports no heavy library, so that helpers can start before the parent has loaded its own.
"""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Self, TypeVar

from bronze.redaction import redact_text
from pipelines.bulk_work import bulk_work
from pipelines.cores import n_cores
from pipelines.lake import source_code

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each member holds a piece in memory.
MAX_MEMBERS = 4
LONGEST_ERRORS = 4000

_LOG = logging.getLogger(__name__)


class Helper:
    def __init__(self, *, is_early: bool = False) -> None:
        """An early one loads the tables' code without waiting for work."""
        # A file, since a pipe that nobody reads would fill up and stop the process.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, source_code.code_version(), *["early"] * is_early],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "POLARS_MAX_THREADS": "1"},
        )

    def call(self, function: Callable[[Item], Result], item: Item) -> Result:
        """Raises OSError or EOFError once the process has ended, which any error in it makes it do."""
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(pickle.dumps((function, item)))
        self._process.stdin.flush()
        result: Result = pickle.load(self._process.stdout)
        return result

    def take_errors(self) -> str:
        """The end of what it wrote to standard error, once. Ends the process."""
        self._process.kill()
        self._process.wait()
        self._errors.seek(0)
        written = self._errors.read().decode(errors="replace")
        self._errors.truncate(0)
        return redact_text(written).strip()[-LONGEST_ERRORS:]

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError), self._errors, self._process:
            pass


# Started by `helpers_started_early`, and not yet taken by a crew.
_waiting: list[Helper] = []


@contextmanager
def helpers_started_early() -> Iterator[None]:
    """For the owner of a process, who is about to load its libraries and then to run a large build."""
    with suppress(OSError):
        while len(_waiting) < _usual_size() - 1:
            _waiting.append(Helper(is_early=True))
    try:
        yield
    finally:
        while _waiting:
            _waiting.pop().stop()


def _usual_size() -> int:
    return min(n_cores(), MAX_MEMBERS)


class Crew:
    """This process, and helpers that start when there is first enough work for them."""

    def __init__(self, size: int | None = None) -> None:
        self.size = size or _usual_size()
        self._helpers: list[Helper] = []
        # None stands for this process.
        self._idle: SimpleQueue[Helper | None] = SimpleQueue()
        self._idle.put(None)
        self._hiring = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for helper in self._helpers:
            helper.stop()

    @contextmanager
    def threads(self) -> Iterator[ThreadPoolExecutor]:
        threads = ThreadPoolExecutor(self.size)
        try:
            yield threads
        finally:
            threads.shutdown(cancel_futures=True)

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], *, is_large: bool
    ) -> Generator[Result]:
        """The results in order. The function and the items of large work must be picklable."""
        if is_large and len(items) > 1:
            self._hire()
            function = partial(self._call, function)
        with self.threads() as threads:
            yield from threads.map(function, items)

    def _hire(self) -> None:
        with self._hiring, suppress(OSError):
            while len(self._helpers) < self.size - 1:
                self._helpers.append(_waiting.pop() if _waiting else Helper())
                self._idle.put(self._helpers[-1])

    def _call(self, function: Callable[[Item], Result], item: Item) -> Result:
        member = self._idle.get()
        try:
            if member:
                with suppress(OSError, EOFError, pickle.UnpicklingError):
                    return member.call(function, item)
            result = function(item)
            # Only now: a fault of the work itself has been raised here too.
            if member and (errors := member.take_errors()):
                _LOG.warning(
                    "A helper process failed, and its work was done without it. It wrote:\n%s", errors
                )
            return result
        finally:
            self._idle.put(member)


def _serve(code_version: str, *, is_early: bool) -> None:
    """After an upgrade, a parent that has run for long may have older code than the files do."""
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    with bulk_work(), suppress(EOFError):
        if is_early:
            from pipelines.lake import catalog

            catalog.steps()
        while code_version == source_code.code_version():
            function, item = pickle.load(sys.stdin.buffer)
            results.write(pickle.dumps(function(item)))
            results.flush()


if __name__ == "__main__":
    _serve(sys.argv[1], is_early="early" in sys.argv)
