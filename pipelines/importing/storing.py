"""Read one file, tell its kind, and store what may be kept of it. Several files run at once."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from polars.exceptions import PanicException

from bronze.errors import ColdstartError
from bronze.files.decoding import peek
from bronze.files.limits import NotTextError, UnreadableFileError, whole_text
from bronze.files.opening import Member, open_texts
from bronze.lake import Lake
from bronze.ledger import MixedDataError
from bronze.observation import Kind, Landed, Observation
from bronze.redaction import redact_stream, redact_text
from bronze.searching import Search
from bronze.simulated import SIMULATED_MARK
from pipelines.importing.dropping import NOT_FOR_LOGS, Dropping, unread_notes
from pipelines.importing.folders import Found
from pipelines.importing.history import History, succeeding
from pipelines.importing.instructions import Instructions
from pipelines.importing.overruling import overruled
from silver.imports.cells.grid import Rejection
from silver.imports.kinds import HEAD_BYTES, DamagedJsonError, UnknownKindError, is_log, table_kind
from silver.imports.options import ReadOptions, UnclearTableError
from silver.imports.privacy import without_private_text
from silver.imports.reading import read_text, says_simulated
from silver.pods.documents import UnreadableObjectsError, is_from_kubectl, read_objects
from silver.pods.objects import checked, records_in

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
        outcomes = []
        try:
            for member in open_texts(file.path, encoding=self.instructions.encoding, on_read=on_read):
                outcomes.append(self._attempt(member, is_named=file.is_named and member.name == file.path))
        except UnreadableFileError as error:
            outcomes.append(Outcome(_printable(error.name), Verdict.REFUSED, error.reason))
        return outcomes or [Outcome(_printable(file.path), Verdict.SKIPPED, "it is empty")]

    def _attempt(self, member: Member, *, is_named: bool) -> Outcome:
        name = _printable(member.name)
        try:
            outcome = self._store(name, self._until_stopped(member.chunks()))
            return replace(outcome, notes=[*member.notes, *outcome.notes])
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
            return Outcome(
                name, Verdict.REFUSED, f"reading it failed ({type(error).__name__}: {error})"[:300]
            )

    def _until_stopped(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if self.is_stopping:
                raise InterruptedError
            yield chunk

    def _store(self, name: str, chunks: Iterable[bytes]) -> Outcome:
        start, chunks = peek(chunks, HEAD_BYTES)
        head, kind = start.decode(errors="ignore"), self.instructions.kind
        options = ReadOptions.from_landed(self.instructions.options)
        if kind is None and is_from_kubectl(head):
            with self._one_table:
                return self._store_objects(name, whole_text(name, chunks))
        if start and (kind is Kind.LOG or (kind is None and is_log(head, name, options))):
            stored = self._put(Kind.LOG, name, self._watched(chunks))
            landed = self.lake.read(stored)
            earlier = self.history.earlier(landed) or self.history.less_clean(
                landed, lambda old: redact_stream(old.chunks())
            )
            notes = [NOT_FOR_LOGS] if self.instructions.drop else []
            return Outcome(name, Verdict.TAKEN, "", succeeding(stored, earlier), earlier, notes=notes)
        with self._one_table:
            text = whole_text(name, chunks)
            return self._store_table(
                name, kind if kind and text else table_kind(text, options), text, options
            )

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

    def _store_table(self, name: str, kind: Kind, text: str, options: ReadOptions) -> Outcome:
        """It is read as a build will read it, and stored only if that works."""
        is_simulated = SIMULATED_MARK in text or says_simulated(text)
        dropping = Dropping(self.instructions.drop, self.history.at(redact_text(name)))

        def cleaned(table: str) -> Iterator[bytes]:
            return redact_stream([without_private_text(kind, table, options, dropping.is_dropped).encode()])

        content = b"".join(cleaned(text))
        del text
        draft = Observation(
            kind, redact_text(name), self.now, hashlib.sha256(content).hexdigest(), len(content)
        )
        landed = Landed(draft, lambda: iter([content]))
        earlier = self.history.earlier(landed) or self.history.less_clean(
            landed, lambda old: cleaned(old.text())
        )
        merged = succeeding(replace(draft, options=self.instructions.options), earlier).options
        reading = read_text(kind, content.decode(), ReadOptions.from_landed(merged))
        if reading.rows.is_empty() and reading.rejections:
            line, reason = reading.rejections[0]
            raise UnclearTableError(f"{reason}, and no other row can be read either", line)
        if reading.rows.is_empty():
            raise UnknownKindError("it has no rows")
        dropping.refuse_typos(name, reading.unread)
        self._admit(is_simulated)
        stored = succeeding(self._put(kind, name, content, dropping.options()), earlier)
        notes = [*reading.notes, *overruled(stored.labels, reading.rows)]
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
    ) -> Observation:
        labels, options = self.instructions.labels, {**self.instructions.options, **(dropped or {})}
        return self.lake.store(
            kind, content, origin=name, observed_at=self.now, labels=labels, options=options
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


def _printable(name: str) -> str:
    """A path that is not UTF-8 could be neither printed nor put in a table."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
