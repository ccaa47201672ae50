"""Redact a log of any size: a native scan finds the few lines that Python need look at."""

import re
import sys
from collections.abc import Iterable, Iterator

from bronze.redaction.documents import clues, find_clues, has_clue, redact_line
from bronze.redaction.multiline import MultilineSecrets
from bronze.redaction.patterns import ANSI
from bronze.redaction.private_keys import PrivateKeys

# Below these sizes, Python's search is done before Polars could be imported, or called.
WORTH_IMPORTING_BYTES = 512 << 10
WORTH_CALLING_BYTES = 16 << 10


def redact_stream(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Redact UTF-8 that may be cut anywhere. Lines keep their numbers, and JSON stays valid."""
    keys = MultilineSecrets()
    unfinished: list[bytes] = []
    for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            yield _redact_lines(b"".join([*unfinished, chunk[:end]]), keys)
            unfinished.clear()
        if end < len(chunk):
            unfinished.append(chunk[end:])
    if unfinished:
        yield _redact_lines(b"".join(unfinished), keys)


def _redact_lines(chunk: bytes, keys: PrivateKeys) -> bytes:
    parts: list[bytes] = []
    kept_from = position = 0
    for start in [*_suspect_lines(chunk), len(chunk)]:
        while position <= start and position < len(chunk):
            # The further lines of a secret hold no clue: each is looked at.
            position = position if keys.is_open else start
            if position == len(chunk):
                break
            end = chunk.find(b"\n", position)
            end = len(chunk) if end < 0 else end
            line = chunk[position:end].decode(errors="replace")
            if (redacted := redact_line(line, keys)) != line:
                parts += [chunk[kept_from:position], redacted.encode(errors="replace")]
                kept_from = end
            position = end + 1
    return b"".join([*parts, chunk[kept_from:]])


def _suspect_lines(chunk: bytes) -> list[int]:
    """The offsets of the lines that hold a clue."""
    match_ends, is_coloured = find_clues(chunk)
    return _coloured_suspects(chunk) if is_coloured else list(_line_starts(chunk, match_ends))


def _line_starts(chunk: bytes, match_ends: list[int]) -> Iterator[int]:
    line_end = -1
    for end in match_ends:
        if end > line_end:
            yield chunk.rfind(b"\n", 0, end) + 1
            if (line_end := chunk.find(b"\n", end)) < 0:
                return


def _coloured_suspects(chunk: bytes) -> list[int]:
    """A colour code may split a clue, so each line is searched without them."""
    if len(chunk) < (WORTH_CALLING_BYTES if "polars" in sys.modules else WORTH_IMPORTING_BYTES):
        lines = re.finditer(rb"[^\n]+", chunk)
        return [line.start() for line in lines if has_clue(line[0].decode(errors="replace"))]
    import polars as pl

    try:
        text = pl.Series([chunk], dtype=pl.Binary).cast(pl.String)
    except pl.exceptions.PolarsError:
        # One byte for each that is not UTF-8, so that offsets hold.
        return _coloured_suspects(chunk.decode(errors="surrogateescape").encode(errors="replace"))
    size = pl.first().str.len_bytes().cast(pl.Int64) + 1
    is_suspect = pl.first().str.replace_all(ANSI, "").str.contains("|".join(clues()))
    starts = text.str.split("\n").explode().to_frame().select((size.cum_sum() - size).filter(is_suspect))
    return starts.to_series().to_list()
