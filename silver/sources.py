"""The ledger as a table."""

from collections.abc import Sequence

from bronze.observation import Kind, Landed, as_sorted_json
from silver.contract import INSTANT, INTEGER, TEXT, Column, Extract, Frames, Subject, Table


def read_sources(piece: Sequence[Landed]) -> Frames:
    rows = [
        {
            "observation_id": observation.id,
            "kind": observation.kind,
            "source_file": observation.origin,
            "source_sha256": observation.sha256,
            "observed_at": observation.observed_at,
            "n_bytes": observation.n_bytes,
            "labels": as_sorted_json(observation.labels),
            "options": as_sorted_json(observation.options),
        }
        for observation in (landed.observation for landed in piece)
    ]
    return {SOURCES.name: SOURCES.frame(rows)}


SOURCES = Table(
    name="silver.sources",
    grain="landed file that has not been replaced or withdrawn",
    key=("observation_id",),
    subject=Subject.SOURCES,
    step=Extract(
        tuple(kind for kind in Kind if kind is not Kind.WITHDRAWAL), read_sources, reads_content=False
    ),
    columns=(
        Column("observation_id", TEXT, "Its id in the ledger."),
        Column("kind", TEXT, "What the file holds."),
        Column("source_file", TEXT, "Its origin: a path, or the poll or campaign that wrote it."),
        Column("source_sha256", TEXT, "Its name in bronze: the hash of its redacted content."),
        Column("observed_at", INSTANT, "When it was polled or imported."),
        Column("n_bytes", INTEGER, "Its size before compression."),
        Column("labels", TEXT, "The facts given with `import --set`, as a JSON object."),
        Column("options", TEXT, "How it is read, as a JSON object."),
    ),
)
