"""Stores tables, benchmark results and kubectl's objects, each read whole and checked first."""

from collections.abc import Sequence
from functools import partial

from bronze.observation import Kind
from bronze.simulated import SIMULATED_MARK
from pipelines.importing.destination import Destination
from pipelines.importing.drafts import Draft, draft_of
from pipelines.importing.dropping import unread_notes
from pipelines.importing.history import succeeding
from pipelines.importing.outcomes import Outcome, Verdict, attempt
from pipelines.importing.overruling import overruled
from silver.imports.cells.grid import Reading
from silver.imports.kinds import UnknownKindError, evident_json_kind, is_log, table_kind
from silver.imports.options import UnclearTableError
from silver.imports.reading import read_text
from silver.imports.small_files import TableText, read_together
from silver.pods.documents import read_objects
from silver.pods.objects import checked, records_in


class TableStorer:
    def __init__(self, destination: Destination) -> None:
        self._to = destination
        self._options = destination.instructions.read_options

    def kind_of(self, name: str, head: str, *, is_whole: bool) -> Kind | None:
        """None for a table whose kind only its whole text can tell."""
        if is_whole and (kind := evident_json_kind(head, self._options)):
            return kind
        return Kind.LOG if head and is_log(head, name, self._options) else None

    def draft(self, name: str, kind: Kind | None, text: str) -> Draft:
        kind = kind if kind and text else table_kind(text, self._options)
        return draft_of(name, kind, text, self._to.instructions, self._to.history, self._to.now)

    def store_together(self, waiting: Sequence[Outcome | Draft]) -> list[Outcome]:
        """An outcome stays as it is, in its place."""
        drafts = {place: each for place, each in enumerate(waiting) if isinstance(each, Draft)}
        tables = [TableText(draft.kind, draft.landed.text(), draft.options) for draft in drafts.values()]
        # If that fails each is read alone, and only the one at fault is refused.
        if isinstance(together := attempt("", partial(read_together, tables)), Outcome):
            together = {}
        readings = {place: together.get(number) for number, place in enumerate(drafts)}
        batch: dict[str, bytes] = {}
        outcomes = [
            attempt(each.name, partial(self.store, each, readings[place], batch))
            if isinstance(each, Draft)
            else each
            for place, each in enumerate(waiting)
        ]
        self._to.lake.storage.put_many(batch)
        return outcomes

    def store_objects(self, name: str, text: str) -> Outcome:
        objects = read_objects(text)
        if not objects.items:
            raise UnknownKindError("; ".join(["it lists no pod, event or node", *objects.notes]))
        content = objects.to_lines()
        checked(records_in(content.splitlines(), name))
        self._to.admit(SIMULATED_MARK in text)
        stored = self._to.put(Kind.KUBERNETES_OBJECTS, name, content)
        earlier = self._to.history.earlier(self._to.lake.read(stored))
        return Outcome(
            name,
            Verdict.TAKEN,
            "",
            succeeding(stored, earlier),
            earlier,
            len(objects.items),
            notes=objects.notes,
        )

    def store(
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
        self._to.admit(draft.is_simulated)
        stored = succeeding(
            self._to.put(kind, name, draft.landed.chunks(), dropping.options(), batch), earlier
        )
        notes = [*draft.notes, *reading.notes, *overruled(stored.labels, reading.rows)]
        notes += [*dropping.notes(), *unread_notes(kind, reading.unread)]
        return Outcome(
            name, Verdict.TAKEN, "", stored, earlier, reading.rows.height, reading.rejections, notes
        )
