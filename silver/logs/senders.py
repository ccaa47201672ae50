"""Splits a chunk of a log by sender, where its envelope interleaves the lines of several."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from silver.logs.envelopes import SENDER_PATTERNS, unwrap
from silver.logs.lines import Lines

# The lines at each end of a chunk among which a stamp is looked for.
N_END_LINES = 20
_STAMP = r"[0-9]:[0-9]{2}:[0-9]|_TIMESTAMP"
_TEXT = pl.col("text")


class Chunk(NamedTuple):
    text: bytes
    lines: Lines
    # The envelope, if it interleaves senders.
    envelope: str | None
    is_stamped: bool
    is_newest_first: bool


class Sender(NamedTuple):
    lines: Lines
    # Each line's place in the chunk.
    places: Sequence[int]
    # Its own first and last stamped line.
    ends: list[int]


def chunk_of(text: bytes) -> Chunk:
    """A few lines tell how all are written."""
    lines = Lines(text)
    sample = dict.fromkeys((*lines.span[:4], *lines.span[:: max(1, len(lines.span) // 4)]))
    seen = [unwrap(lines[place]) for place in sample]
    envelope = next((line.envelope for line in seen if line.envelope in SENDER_PATTERNS), None)
    is_stamped = all(line.stamp and line.stamp[0] != "-" for line in seen)
    stamps = [line.stamp for _, line in sorted(zip(sample, seen, strict=True)) if line.stamp]
    is_newest_first = bool(stamps) and stamps[0] > stamps[-1] and stamps == sorted(stamps, reverse=True)
    return Chunk(text, lines, envelope, is_stamped, is_newest_first)


def senders_in(chunks: Sequence[Chunk]) -> Iterator[tuple[int, Sender]]:
    """Each with its chunk's number. The chunks share the cost of calling Polars."""
    shared: dict[str, dict[int, bytes]] = defaultdict(dict)
    for number, chunk in enumerate(chunks):
        if chunk.envelope:
            shared[chunk.envelope][number] = chunk.text
        else:
            yield number, Sender(chunk.lines, chunk.lines.span, [*_ends(chunk.lines)])
    for envelope, texts in shared.items():
        yield from _split(texts, envelope)


def _ends(lines: Lines) -> Iterator[int]:
    for end in (lines.span[:N_END_LINES], lines.span[::-1][:N_END_LINES]):
        yield from islice((place for place in end if re.search(_STAMP, lines[place])), 1)


def _split(texts: dict[int, bytes], envelope: str) -> Iterator[tuple[int, Sender]]:
    order = pl.col("order")
    lines = (
        pl.DataFrame({"chunk": list(texts), "text": list(texts.values())})
        .with_columns(_TEXT.cast(pl.String).str.strip_suffix("\n").str.split("\n"))
        .with_columns(place=pl.int_ranges(_TEXT.list.len()))
        .explode("text", "place")
        .with_columns(
            sender=_TEXT.str.extract(SENDER_PATTERNS[envelope]),
            # The API's sources arrive in any order. Null for a line with no stamp.
            order=_TEXT.str.extract(r'"ts": ?"([^"Z]+)')
            if envelope == "api"
            else pl.when(_TEXT.str.contains(_STAMP)).then(pl.lit("")),
        )
    )
    senders = lines.group_by("chunk", "sender").agg(
        _TEXT.str.join("\n").cast(pl.Binary),
        "place",
        first=order.arg_min(),
        last=pl.len() - 1 - order.reverse().arg_max(),
    )
    for number, _, text, places, *ends in senders.iter_rows():
        yield number, Sender(Lines(text + b"\n"), places, [end for end in ends if end is not None])
