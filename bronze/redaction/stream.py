"""Redact a log of any size: a native scan finds the few lines that Python need look at."""

import re
import sys
from collections.abc import Iterable, Iterator

from bronze.redaction.documents import clues, has_clue, redact_line
from bronze.redaction.patterns import ANSI
from bronze.redaction.private_keys import PrivateKeys

# Below these sizes, Python's scan is done before Polars could be imported, or called.
WORTH_IMPORTING_BYTES = 512 << 10
WORTH_CALLING_BYTES = 16 << 10
FEW_BACKSLASHES = 100

_SPELLED_COLOUR = re.compile(ANSI.encode())


def redact_stream(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Redact UTF-8 that may be cut anywhere. Lines keep their numbers, and JSON stays valid."""
    keys = PrivateKeys()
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
            # A private key's lines hold no clue: each is looked at.
            position = position if keys.is_open else start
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
    if len(chunk) >= (WORTH_CALLING_BYTES if "polars" in sys.modules else WORTH_IMPORTING_BYTES):
        return _scan_natively(chunk)
    lines = re.finditer(rb"[^\n]+", chunk)
    return [line.start() for line in lines if has_clue(line[0].decode(errors="replace"))]


def _scan_natively(chunk: bytes) -> list[int]:
    import polars as pl

    try:
        text = pl.Series([chunk], dtype=pl.Binary).cast(pl.String)
    except pl.exceptions.PolarsError:
        # One byte for each that is not UTF-8, so that offsets hold.
        return _scan_natively(chunk.decode(errors="surrogateescape").encode(errors="replace"))

    if b"\x1b" in chunk or (_may_spell_colours(chunk) and text.str.contains(ANSI).item()):
        size = pl.first().str.len_bytes().cast(pl.Int64) + 1
        is_suspect = pl.first().str.replace_all(ANSI, "").str.contains(clues())
        lines = text.str.split("\n").explode().to_frame()
        return lines.select((size.cum_sum() - size).filter(is_suspect)).to_series().to_list()

    # Without colour codes, one pass over the whole chunk is thrice as fast. It gives text, not offsets.
    starts, position = [], 0
    for line_end in text.str.extract_all(rf"(?:{clues()})[^\n]*")[0].cast(pl.Binary):
        found = chunk.find(line_end, position)
        starts.append(chunk.rfind(b"\n", 0, found) + 1)
        position = found + len(line_end)
    return starts


def _may_spell_colours(chunk: bytes) -> bool:
    """Where backslashes are few, a look at each is quicker than another pass."""
    position = 0
    for _ in range(FEW_BACKSLASHES):
        if not (position := chunk.find(b"\\", position) + 1):
            return False
        if _SPELLED_COLOUR.match(chunk, position - 1):
            break
    return True
