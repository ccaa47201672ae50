"""Parses logs into boots, with no lake. This is the code that fills the lake's tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from silver.logs.boot import Boot
from silver.logs.clocks import zone_named
from silver.logs.events import EventRow
from silver.logs.own_markers import OwnMarker, unmatched_notes
from silver.logs.scan import LogFile, scan
from silver.logs.sightings import completeness, merge
from silver.logs.streams import streams_in

_LINES_A_CHUNK = 100_000


def boots_in(
    lines: str | Iterable[str],
    *,
    name: str = "",
    timezone: str | None = None,
    year: int | None = None,
    markers: Sequence[OwnMarker] = (),
) -> list[Boot]:
    """The boots in a log, given whole or as lines. Redact it first if the boots are to be shown."""
    return boots_in_files(
        [(name, _chunks([lines] if isinstance(lines, str) else lines))],
        timezone=timezone,
        year=year,
        markers=markers,
    )


def boots_in_files(
    files: Iterable[tuple[str, Iterable[bytes]]],
    *,
    timezone: str | None = None,
    year: int | None = None,
    markers: Sequence[OwnMarker] = (),
    on_note: Callable[[str], object] = lambda note: None,
) -> list[Boot]:
    """The boots of named files, in order. Each file is UTF-8, in chunks that end at a line's end."""
    if timezone:
        zone_named(timezone)
    options = {key: str(value) for key, value in (("timezone", timezone), ("year", year)) if value}
    rows: list[EventRow] = []
    places: dict[str, int] = {}
    for name, chunks in files:
        places.setdefault(name, len(places))
        rows += scan(LogFile(name, None, {}, options), chunks, markers)
    for note in unmatched_notes(markers, (row.own_marks for row in rows if row.own_marks)):
        on_note(note)
    rows.sort(key=lambda row: row.stream_id)
    seen = [(stream.stream_id, boot) for stream in streams_in(rows) for boot in stream.boots]
    sightings = [
        boot.fields
        | {"stream_id": stream_id, "completeness": completeness(boot), "fingerprints": boot.fingerprints}
        for stream_id, boot in seen
    ]
    boots = []
    for (_, boot), merged in zip(seen, merge(sightings), strict=True):
        if merged.pop("is_best"):
            boot.fields |= merged
            boots.append(boot)
    # Within a stream, time gives the order; streams take turns by where their boots begin in the file.
    lines: dict[tuple[str, str], list[int]] = {}
    for boot in boots:
        lines.setdefault((boot.events[0].row.stream_id, boot["source_file"]), []).append(boot["source_line"])
    turns = {key: iter(sorted(numbers)) for key, numbers in lines.items()}
    return sorted(
        boots,
        key=lambda b: (places[b["source_file"]], next(turns[b.events[0].row.stream_id, b["source_file"]])),
    )


def _chunks(lines: Iterable[str]) -> Iterator[bytes]:
    remaining = iter(lines)
    while batch := list(islice(remaining, _LINES_A_CHUNK)):
        yield "".join(line if line.endswith("\n") else f"{line}\n" for line in batch).encode(errors="replace")
