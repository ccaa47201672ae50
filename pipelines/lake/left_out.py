"""Landed files that could not be read. Each build tries them again alone, and plans nothing else for them."""

from dataclasses import replace

from bronze.lake import Lake
from pipelines.lake import catalog
from pipelines.lake.manifest import LeftOut, Manifest
from pipelines.lake.pieces import Piece, can_read


def note_of(alone: Piece, reason: str) -> LeftOut:
    [seen] = alone.observations
    return LeftOut(
        table=alone.table_names[0], segment=alone.segment, id=seen.id, setting=alone.setting, reason=reason
    )


def is_any_readable_now(lake: Lake, last: Manifest) -> bool:
    """As when a lost object has been restored. The last build must be this version's."""
    for note in last.left_out:
        entries = lake.ledger.segment(note["segment"], last.ledger_length)
        seen = next(seen for entry in entries for seen in entry.observations if seen.id == note["id"])
        names = tuple(table.name for table in catalog.steps()[catalog.tables()[note["table"]].step])
        if can_read(lake, Piece(names, note["segment"], (seen,), last.is_simulated, note["setting"])):
            return True
    return False


def set_aside(pieces: list[Piece], notes: list[LeftOut]) -> tuple[list[Piece], list[LeftOut]]:
    """The pieces without the noted files, and the notes on files that were among them."""
    rest, used = [], []
    for piece in pieces:
        own = {
            note["id"]: note
            for note in notes
            if (note["table"], note["segment"], note["setting"])
            == (piece.table_names[0], piece.segment, piece.setting)
        }
        used += [own[seen.id] for seen in piece.observations if seen.id in own]
        rest.append(replace(piece, observations=tuple(s for s in piece.observations if s.id not in own)))
    return rest, used
