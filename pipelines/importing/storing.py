"""Read one file, tell its kind, and store what may be kept of it. Several files run at once."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from bronze.files.decoding import peek
from bronze.files.limits import UnreadableFileError, whole_text
from bronze.files.opening import Member, open_texts
from bronze.lake import Lake
from bronze.observation import Kind
from bronze.redaction import redact_stream
from bronze.searching import Search
from bronze.simulated import SIMULATED_MARK
from pipelines.importing.destination import Destination
from pipelines.importing.folders import Found
from pipelines.importing.history import succeeding
from pipelines.importing.instructions import Instructions
from pipelines.importing.outcomes import Outcome as Outcome
from pipelines.importing.outcomes import Verdict as Verdict
from pipelines.importing.outcomes import attempt
from silver.imports.first_lines import HEAD_BYTES, is_plainly_log
from silver.pods.documents import is_from_kubectl

if TYPE_CHECKING:
    from pipelines.importing.drafts import Draft
    from pipelines.importing.tables import TableStorer

MOST_TOGETHER = 1000
NOT_FOR_LOGS = "--drop is for tables, and this log is stored whole"

_SIMULATED = Search((), once=[SIMULATED_MARK])


class Storer(Destination):
    def __init__(self, lake: Lake, instructions: Instructions, now: datetime) -> None:
        super().__init__(lake, instructions, now)
        self.is_stopping = False
        # A table is held in memory several times over, and Polars uses every core for it.
        self._one_table = threading.Lock()

    @cached_property
    def _tables(self) -> "TableStorer":
        """Loading Polars and the readers of tables takes as long as importing 200 MB of logs."""
        from pipelines.importing.tables import TableStorer

        return TableStorer(self)

    def store(self, file: Found, on_read: Callable[[int], object]) -> list[Outcome]:
        return self.store_all([file], on_read)

    def store_all(self, files: Sequence[Found], on_read: Callable[[int], object]) -> list[Outcome]:
        """In order. Small tables wait for one another, and are read together."""
        outcomes: list[Outcome] = []
        waiting: list[Outcome | Draft] = []

        def finish() -> None:
            done = [each for each in waiting if isinstance(each, Outcome)]
            outcomes.extend(done if len(done) == len(waiting) else self._tables.store_together(waiting))
            waiting.clear()

        for file in files:
            for result in self._members(file, on_read, finish):
                waiting.append(result)
                if len(waiting) >= MOST_TOGETHER:
                    finish()
        finish()
        return outcomes

    def _members(
        self, file: Found, on_read: Callable[[int], object], finish_earlier: Callable[[], None]
    ) -> Iterator["Outcome | Draft"]:
        is_empty = True
        try:
            for member in open_texts(file.path, encoding=self.instructions.encoding, on_read=on_read):
                is_empty, is_named = False, file.is_named and member.name == file.path
                name = _printable(member.name)
                yield attempt(name, partial(self._take, name, member, finish_earlier), is_named=is_named)
        except UnreadableFileError as error:
            yield Outcome(_printable(error.name), Verdict.REFUSED, error.reason)
        else:
            if is_empty:
                yield Outcome(_printable(file.path), Verdict.SKIPPED, "it is empty")

    def _take(self, name: str, member: Member, finish_earlier: Callable[[], None]) -> "Outcome | Draft":
        result = self._store(name, self._until_stopped(member.chunks()), finish_earlier)
        return replace(result, notes=[*member.notes, *result.notes]) if member.notes else result

    def _until_stopped(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if self.is_stopping:
                raise InterruptedError
            yield chunk

    def _store(
        self, name: str, chunks: Iterable[bytes], finish_earlier: Callable[[], None]
    ) -> "Outcome | Draft":
        """Earlier files are finished before this one is stored, since the first decides what a lake holds."""
        start, chunks = peek(chunks, HEAD_BYTES)
        head, kind = start.decode(errors="ignore"), self.instructions.kind
        is_whole = len(start) < HEAD_BYTES
        if kind is None and is_from_kubectl(head):
            finish_earlier()
            with self._one_table:
                return self._tables.store_objects(name, whole_text(name, chunks))
        if kind is None:
            kind = (
                Kind.LOG
                if is_plainly_log(head, name)
                else self._tables.kind_of(name, head, is_whole=is_whole)
            )
        if start and kind is Kind.LOG:
            finish_earlier()
            return self._store_log(name, chunks)
        if is_whole:
            return self._tables.draft(name, kind, whole_text(name, chunks))
        finish_earlier()
        with self._one_table:
            return self._tables.store(self._tables.draft(name, kind, whole_text(name, chunks)))

    def _store_log(self, name: str, chunks: Iterable[bytes]) -> Outcome:
        stored = self.put(Kind.LOG, name, self._watched(chunks))
        landed = self.lake.read(stored)
        earlier = self.history.earlier(landed) or self.history.less_clean(
            landed, lambda old: redact_stream(old.chunks())
        )
        notes = [NOT_FOR_LOGS] if self.instructions.drop else []
        return Outcome(name, Verdict.TAKEN, "", succeeding(stored, earlier), earlier, notes=notes)

    def _watched(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Raises before the last chunk is done with, so that a refused log leaves nothing stored."""
        is_simulated = False
        for chunk in chunks:
            is_simulated = is_simulated or _SIMULATED.run(chunk)[1]
            yield chunk
        self.admit(is_simulated)


def _printable(name: str) -> str:
    """A path that is not UTF-8 could be neither printed nor put in a table."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
