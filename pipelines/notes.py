"""Notes for the user, collected instead of printed: they come back in a result, or on the error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pipelines.safe_text import safe_text

OnNote = Callable[[str], object]


def ignore(note: str) -> None:
    pass


@contextmanager
def collected_notes() -> Iterator[tuple[list[str], OnNote]]:
    """The notes so far, and the way to add one. A skipped file may be why the work then fails."""
    notes: list[str] = []
    try:
        yield notes, lambda note: notes.append(safe_text(note))
    except Exception as error:
        for note in notes:
            error.add_note(note)
        raise
