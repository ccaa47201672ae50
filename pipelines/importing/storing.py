"""Read one file, tell its kind, and store what may be kept of it. Several files run at once."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import TypeVar

from polars.exceptions import PanicException

from bronze.errors import ColdstartError
from bronze.files.decoding import peek
from bronze.files.limits import NotTextError, UnreadableFileError, whole_text
from bronze.files.opening import Member, open_texts
from bronze.lake import Lake
from bronze.ledger import MixedDataError
from bronze.observation import Kind, Observation
from bronze.redaction import redact_stream
from bronze.searching import Search
from bronze.simulated import SIMULATED_MARK
from pipelines.importing.drafts import Draft, draft_of
from pipelines.importing.dropping import NOT_FOR_LOGS, unread_notes
from pipelines.importing.folders import Found
from pipelines.importing.history import History, succeeding
from pipelines.importing.instructions import Instructions
from pipelines.importing.overruling import overruled
from silver.imports.cells.grid import Reading, Rejection
from silver.imports.kinds import HEAD_BYTES, DamagedJsonError, UnknownKindError, is_log, table_kind
from silver.imports.options import ReadOptions, UnclearTableError
from silver.imports.reading import read_text
from silver.imports.small_files import TableText, read_together
from silver.pods.documents import UnreadableObjectsError, is_from_kubectl, read_objects
from silver.pods.objects import checked, records_in

Result = TypeVar("Result")

MOST_TOGETHER = 500

_SIMULATED = Search((), once=[SIMULATED_MARK])


class Verdict(StrEnum):
    TAKEN = "took"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    REFUSED = "refused"


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: Verdict
    # Why it was skipped or refused.
    reason: str = ""
    observation: Observation | None = None
    earlier: Observation | None = None
    # None for a log.
    n_rows: int | None = None
    rejections: list[Rejection] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Storer:
    def __init__(self, lake: Lake, instructions: Instructions, now: datetime) -> None:
        self.lake = lake
        self.instructions = instructions
        self.now = now
        self.history = History(lake)
        self.is_simulated = lake.ledger.is_simulated()
        self.is_stopping = False
        self._deciding = threading.Lock()
        # A table is held in memory several times over, and Polars uses every core for it.
        self._one_table = threading.Lock()

    def store(self, file: Found, on_read: Callable[[int], object]) -> list[Outcome]:
        return self.store_all([file], on_read)

    def store_all(self, files: Sequence[Found], on_read: Callable[[int], object]) -> list[Outcome]:
        """In order. Small tables wait for one another, and are read together."""
        outcomes: list[Outcome] = []
        waiting: list[Outcome | Draft] = []

        def finish() -> None:
            batch: dict[str, bytes] = {}
            outcomes.extend(self._finished(waiting, batch))
            waiting.clear()
            self.lake.storage.put_many(batch)

        for file in files:
            for result in self._members(file, on_read, finish):
                waiting.append(result)
                if len(waiting) >= MOST_TOGETHER:
                    finish()
        finish()
        return outcomes

    def _members(
        self, file: Found, on_read: Callable[[int], object], finish_earlier: Callable[[], None]
    ) -> Iterator[Outcome | Draft]:
        is_empty = True
        try:
            for member in open_texts(file.path, encoding=self.instructions.encoding, on_read=on_read):
                is_empty, is_named = False, file.is_named and member.name == file.path
                name = _printable(member.name)
                yield _attempt(name, partial(self._take, name, member, finish_earlier), is_named=is_named)
        except UnreadableFileError as error:
            yield Outcome(_printable(error.name), Verdict.REFUSED, error.reason)
        else:
            if is_empty:
                yield Outcome(_printable(file.path), Verdict.SKIPPED, "it is empty")

    def _take(self, name: str, member: Member, finish_earlier: Callable[[], None]) -> Outcome | Draft:
        result = self._store(name, self._until_stopped(member.chunks()), finish_earlier)
        return replace(result, notes=[*member.notes, *result.notes])

    def _finished(self, waiting: list[Outcome | Draft], batch: dict[str, bytes]) -> list[Outcome]:
        drafts = {place: each for place, each in enumerate(waiting) if isinstance(each, Draft)}
        tables = [TableText(draft.kind, draft.landed.text(), draft.options) for draft in drafts.values()]
        # If that fails each is read alone, and only the one at fault is refused.
        if isinstance(together := _attempt("", partial(read_together, tables)), Outcome):
            together = {}
        readings = {place: together.get(number) for number, place in enumerate(drafts)}
        return [
            _attempt(each.name, partial(self._store_table, each, readings[place], batch))
            if isinstance(each, Draft)
            else each
            for place, each in enumerate(waiting)
        ]

    def _until_stopped(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if self.is_stopping:
                raise InterruptedError
            yield chunk

    def _store(
        self, name: str, chunks: Iterable[bytes], finish_earlier: Callable[[], None]
    ) -> Outcome | Draft:
        """Earlier files are finished before this one is stored, since the first decides what a lake holds."""
        start, chunks = peek(chunks, HEAD_BYTES)
        head, kind = start.decode(errors="ignore"), self.instructions.kind
        options = ReadOptions.from_landed(self.instructions.options)
        if kind is None and is_from_kubectl(head):
            finish_earlier()
            with self._one_table:
                return self._store_objects(name, whole_text(name, chunks))
        if start and (kind is Kind.LOG or (kind is None and is_log(head, name, options))):
            finish_earlier()
            stored = self._put(Kind.LOG, name, self._watched(chunks))
            landed = self.lake.read(stored)
            earlier = self.history.earlier(landed) or self.history.less_clean(
                landed, lambda old: redact_stream(old.chunks())
            )
            notes = [NOT_FOR_LOGS] if self.instructions.drop else []
            return Outcome(name, Verdict.TAKEN, "", succeeding(stored, earlier), earlier, notes=notes)
        if len(start) < HEAD_BYTES:
            return self._draft(name, whole_text(name, chunks), options)
        finish_earlier()
        with self._one_table:
            return self._store_table(self._draft(name, whole_text(name, chunks), options))

    def _draft(self, name: str, text: str, options: ReadOptions) -> Draft:
        given = self.instructions.kind
        kind = given if given and text else table_kind(text, options)
        return draft_of(name, kind, text, self.instructions, self.history, self.now)

    def _store_objects(self, name: str, text: str) -> Outcome:
        objects = read_objects(text)
        if not objects.items:
            raise UnknownKindError("; ".join(["it lists no pod, event or node", *objects.notes]))
        content = objects.to_lines()
        checked(records_in(content.splitlines(), name))
        self._admit(SIMULATED_MARK in text)
        stored = self._put(Kind.KUBERNETES_OBJECTS, name, content)
        earlier = self.history.earlier(self.lake.read(stored))
        return Outcome(
            name,
            Verdict.TAKEN,
            "",
            succeeding(stored, earlier),
            earlier,
            len(objects.items),
            notes=objects.notes,
        )

    def _store_table(
        self, draft: Draft, reading: Reading | None = None, batch: dict[str, bytes] | None = None
    ) -> Outcome:
        """It is read as a build will read it, and stored only if that works."""
        name, kind, dropping, earlier = draft.name, draft.kind, draft.dropping, draft.earlier
        reading = reading or read_text(kind, draft.landed.text(), draft.options)
        if reading.rows.is_empty() and reading.rejections:
            line, reason = reading.rejections[0]
            raise UnclearTableError(f"{reason}, and no other row can be read either", line)
        if reading.rows.is_empty():
            raise UnknownKindError("it has no rows")
        dropping.refuse_typos(name, reading.unread)
        self._admit(draft.is_simulated)
        stored = succeeding(self._put(kind, name, draft.landed.chunks(), dropping.options(), batch), earlier)
        notes = [*draft.notes, *reading.notes, *overruled(stored.labels, reading.rows)]
        notes += [*dropping.notes(), *unread_notes(kind, reading.unread)]
        return Outcome(
            name, Verdict.TAKEN, "", stored, earlier, reading.rows.height, reading.rejections, notes
        )

    def _put(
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

    def _watched(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Raises before the last chunk is done with, so that a refused log leaves nothing stored."""
        is_simulated = False
        for chunk in chunks:
            is_simulated = is_simulated or _SIMULATED.run(chunk)[1]
            yield chunk
        self._admit(is_simulated)

    def _admit(self, is_simulated: bool) -> None:
        """The first file decides what an empty lake holds."""
        with self._deciding:
            if self.is_simulated is None:
                self.is_simulated = is_simulated
        if is_simulated != self.is_simulated:
            offered, held = ("simulated", "real") if is_simulated else ("real", "simulated")
            raise MixedDataError(
                f"it is {offered}, and this lake holds {held} data: name another with --lake"
            )


def _attempt(name: str, work: Callable[[], Result], *, is_named: bool = True) -> Result | Outcome:
    try:
        return work()
    except NotTextError as error:
        return Outcome(name, Verdict.REFUSED if is_named else Verdict.SKIPPED, error.reason)
    except UnreadableFileError as error:
        return Outcome(name, Verdict.REFUSED, error.reason)
    except UnknownKindError as error:
        return Outcome(name, Verdict.SKIPPED, str(error))
    except UnclearTableError as error:
        return Outcome(name, Verdict.REFUSED, f"line {error.line}: {error}")
    except (DamagedJsonError, MixedDataError, UnreadableObjectsError) as error:
        return Outcome(name, Verdict.REFUSED, str(error))
    except (OSError, MemoryError, ColdstartError):
        raise  # The machine's trouble or the lake's, which the next file would meet too.
    except (Exception, PanicException) as error:
        return Outcome(name, Verdict.REFUSED, f"reading it failed ({type(error).__name__}: {error})"[:300])


def _printable(name: str) -> str:
    """A path that is not UTF-8 could be neither printed nor put in a table."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
