"""Decodes bytes in any common encoding into UTF-8 chunks that end at a line's end."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from bronze.files import limits
from bronze.files.limits import NotTextError

HEAD_BYTES = 64 << 10
CUT_NOTE = b" [coldstart cut this line: it is too long]"
LEGACY_NOTE = "it is not UTF-8, and was read as Windows-1252: if its letters look wrong, give --encoding"

# UTF-32 first: its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BINARY_FORMATS = {
    b"%PDF-": "a PDF",
    b"PAR1": "Parquet: save it as CSV",
    b"\xd0\xcf\x11\xe0": "an old Office file, or one with a password: save it as .xlsx or CSV",
    b"7z\xbc\xaf": "a 7z archive: unpack it first",
    b"Rar!\x1a": "a RAR archive: unpack it first",
}
_CONTROL_BYTES = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_JSON_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_WORD_AT_END = re.compile(rb"[\w+/=.\x80-\xff-]*")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("coldstart-windows-1252", _as_windows_1252)


def decode(name: str, blocks: Iterable[bytes], encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    """`encoding` is for text that does not show its own. What was changed on the way is added to `notes`."""
    head, blocks = peek(blocks, HEAD_BYTES)
    encoding = _evident_encoding(head) or encoding or "utf-8"
    if codecs.lookup(encoding).name != "utf-8":
        decoded = codecs.iterdecode(blocks, encoding, "replace")
        head, blocks = peek((text.encode(errors="replace") for text in decoded), HEAD_BYTES)
    _refuse_binary(name, head)

    blocks = chain([next(blocks, b"").removeprefix(codecs.BOM_UTF8)], blocks)
    head = head.removeprefix(codecs.BOM_UTF8)
    if b"\r" in head and b"\n" not in head:
        blocks = (block.replace(b"\r", b"\n") for block in blocks)
    limit = limits.MAX_JSON_LINE_BYTES if _JSON_START.match(head) else limits.MAX_LINE_BYTES
    for chunk in _whole_lines(blocks, limit, notes):
        yield _valid_utf8(chunk, notes)


def peek(blocks: Iterable[bytes], n_bytes: int) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes of a stream, and the whole stream."""
    rest, taken, size = iter(blocks), [], 0
    for block in rest:
        taken.append(block)
        size += len(block)
        if size >= n_bytes:
            break
    start = b"".join(taken)
    return start[:n_bytes], chain([start] if start else [], rest)


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" not in head:
        return None
    # Mostly Latin text in UTF-16 has a zero in every other byte.
    even, odd, n_pairs = head[0::2].count(0), head[1::2].count(0), len(head) // 2
    if max(even, odd) > n_pairs / 2 and min(even, odd) <= n_pairs / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _refuse_binary(name: str, head: bytes) -> None:
    for magic, what in _BINARY_FORMATS.items():
        if head.startswith(magic):
            raise NotTextError(name, f"it is {what}")
    # A log that was truncated while open has one long run of zeros, so count runs, not bytes.
    n_odd = len(head) - len(head.translate(None, _CONTROL_BYTES)) + len(re.findall(rb"\0\0*", head))
    if n_odd > 2 + (len(head) - head.count(0)) / 25 or (head and not head.strip(b"\0")):
        raise NotTextError(name, "it is binary, not text")


def _whole_lines(blocks: Iterable[bytes], limit: int, notes: list[str]) -> Iterator[bytes]:
    """No block is longer than the limit, so only a line that spans blocks can pass it."""
    unfinished: list[bytes] = []
    size = 0
    for block in _at_most(blocks, limit):
        first = block.find(b"\n")
        if size <= limit:
            unfinished.append(block if first < 0 else block[:first])
            size += len(unfinished[-1])
        if first >= 0:
            last = block.rfind(b"\n") + 1
            yield b"".join((_cut(b"".join(unfinished), limit, notes), memoryview(block)[first:last]))
            unfinished, size = [block[last:]], len(block) - last
    if size:
        yield _cut(b"".join(unfinished), limit, notes)


def _at_most(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for block in blocks:
        for start in range(0, len(block), size):
            yield block[start : start + size]


def _cut(line: bytes, limit: int, notes: list[str]) -> bytes:
    if len(line) <= limit:
        return line
    _note(notes, f"a line longer than {limit // limits.MIB} MiB was cut")
    # Half a key would escape redaction, and half a character is not UTF-8.
    word = _WORD_AT_END.match(line[max(limit - 4096, 0) : limit][::-1])
    return line[: limit - (word.end() if word else 0)] + CUT_NOTE


def _valid_utf8(chunk: bytes, notes: list[str]) -> bytes:
    if chunk.isascii():
        return chunk
    try:
        # In slices, most of which are ASCII and so decode several times faster.
        view, position = memoryview(chunk), 0
        while position < len(chunk):
            end = position + HEAD_BYTES
            position += codecs.utf_8_decode(view[position:end], "strict", end >= len(chunk))[1]
    except UnicodeDecodeError:
        _note(notes, LEGACY_NOTE)
        return chunk.decode(errors="coldstart-windows-1252").encode()
    return chunk


def _note(notes: list[str], note: str) -> None:
    if note not in notes:
        notes.append(note)
