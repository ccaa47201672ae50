"""Open a file, or each member of an archive, as a stream of UTF-8. Nothing is unpacked to a named file."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any

import zstandard

from bronze.files import limits
from bronze.files.decoding import decode, peek
from bronze.files.limits import MIB, UnreadableFileError
from bronze.files.workbook import sheets

STANDARD_INPUT = "-"
# Between an archive's path and a member's name. With the slash, a member's own name is its path's last part.
MEMBER_SEPARATOR = "!/"
BLOCK_BYTES = MIB

_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    NotImplementedError,
    zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


@dataclass(frozen=True)
class Member:
    """One text. Read it once, before asking for the next."""

    name: str
    # UTF-8 that ends at a line's end. Raises `UnreadableFileError` where this member cannot be read.
    chunks: Callable[[], Iterator[bytes]]
    # What reading changed, such as a line that was cut. Complete once the chunks are.
    notes: list[str] = field(default_factory=list)


def open_texts(
    path: str | Path,
    *,
    encoding: str | None = None,
    on_read: Callable[[int], object] | None = None,
    measure_first: bool = False,
) -> Iterator[Member]:
    """The texts in a file, or in standard input for "-". `on_read` is told the size of each read from disk.

    `encoding` is for text that does not show its own. `measure_first` is for a slow reader, such as a parser:
    an archive past the limits is refused before any of it is given out. Raises `UnreadableFileError`.
    """
    name = str(path)
    with _explained(name), ExitStack() as stack:
        file: IO[bytes]
        if name == STANDARD_INPUT:
            name, file = "standard input", sys.stdin.buffer
        else:
            file = stack.enter_context(open(path, "rb"))  # noqa: PTH123
        if measure_first:
            file = stack.enter_context(_measured(name, file))
        yield from _Unpacking(encoding, on_read).members_of(name, file)


@contextmanager
def _measured(name: str, file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Unpacks the file for nothing but the limits, and gives it back unread."""
    measuring = _Unpacking(None, None, is_measuring=True)
    if file.seekable():
        start = file.tell()
        deque(measuring.members_of(name, file), maxlen=0)
        file.seek(start)
        yield file
        return
    with tempfile.SpooledTemporaryFile(64 * MIB) as copy:

        def copied() -> Iterator[bytes]:
            for block in _blocks(file):
                copy.write(block)
                yield block

        deque(measuring.members_of(name, _as_file(copied())), maxlen=0)
        copy.seek(0)
        yield _as_file(chain(_blocks(copy), _blocks(file)))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableFileError(name, error.strerror) from None
        raise UnreadableFileError(name, f"it is damaged or cut short ({error}): copy it again") from None


class _Unpacking:
    """One file on its way through any layers of compression and archiving, which share its limits."""

    def __init__(
        self, encoding: str | None, on_read: Callable[[int], object] | None, *, is_measuring: bool = False
    ) -> None:
        self.is_measuring = is_measuring
        self.encoding = encoding
        self.on_read = on_read or (lambda n_bytes: None)
        self.n_packed = self.n_expanded = self.n_members = 0

    def members_of(self, name: str, file: IO[bytes]) -> Iterator[Member]:
        if file.seekable():
            start = file.tell()
            is_zip = file.read(4) == b"PK\x03\x04"
            if is_zip:
                self.n_packed = file.seek(0, os.SEEK_END)
                yield from self._zip_members(name, file, 1)
                self.on_read(self.n_packed)
                return
            file.seek(start)
        yield from self._members(name, self._from_disk(name, file), 0)

    def _from_disk(self, name: str, file: IO[bytes]) -> Iterator[bytes]:
        with _explained(name):
            while block := file.read(BLOCK_BYTES):
                self.n_packed += len(block)
                self.on_read(len(block))
                yield block

    def _expanded(self, name: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
        with _explained(name):
            for block in blocks:
                self._count(name, len(block))
                yield block

    def _count(self, name: str, n_bytes: int) -> None:
        self.n_expanded += n_bytes
        if self.n_expanded > max(limits.FREE_EXPANDED_BYTES, limits.MAX_EXPANSION * self.n_packed):
            reason = (
                f"it expands to over {limits.MAX_EXPANSION} times its size: if it is real, unpack it first"
            )
            raise UnreadableFileError(name, reason)

    def _members(self, name: str, blocks: Iterable[bytes], depth: int) -> Iterator[Member]:
        if depth > limits.MAX_ARCHIVE_DEPTH:
            raise UnreadableFileError(
                name, f"it is packed more than {limits.MAX_ARCHIVE_DEPTH} layers deep: unpack it first"
            )
        head, blocks = peek(blocks, 512)
        if unpacked := _decompressed(head, blocks):
            yield from self._members(name, self._expanded(name, unpacked), depth + 1)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            # A zip file is read from its end.
            with tempfile.SpooledTemporaryFile(64 * MIB) as copy:
                for block in blocks:
                    copy.write(block)
                yield from self._zip_members(name, copy, depth + 1)
        elif head[257:263] in (b"ustar\0", b"ustar "):
            yield from self._tar_members(name, blocks, depth + 1)
        elif self.is_measuring:
            # Plain text has no limit, so only what came out of an archive is read on.
            deque(blocks if depth else (), maxlen=0)
        else:
            notes: list[str] = []
            yield Member(name, lambda: decode(name, blocks, self.encoding, notes), notes)

    def _inside(self, archive: str, member: str, blocks: Iterable[bytes], depth: int) -> Iterator[Member]:
        """A member that cannot be opened fails when it is read, so that those after it are still reached."""
        self.n_members += 1
        if self.n_members > limits.MAX_ARCHIVE_MEMBERS:
            reason = f"it holds more than {limits.MAX_ARCHIVE_MEMBERS:,} files: unpack it first"
            raise UnreadableFileError(archive, reason)
        if re.search(r"(^|/)(__MACOSX/|\._|\.DS_Store$)", member):
            return
        name = f"{archive}{MEMBER_SEPARATOR}{member}"
        try:
            with _explained(name):
                yield from self._members(name, blocks, depth)
        except UnreadableFileError as error:
            yield _failing(error)
        self._count(archive, 0)

    def _tar_members(self, name: str, blocks: Iterable[bytes], depth: int) -> Iterator[Member]:
        with tarfile.open(fileobj=_as_file(blocks), mode="r|") as archive:
            for entry in archive:
                if entry.isfile() and (file := archive.extractfile(entry)):
                    content = self._expanded(f"{name}{MEMBER_SEPARATOR}{entry.name}", _blocks(file))
                    yield from self._inside(name, entry.name.removeprefix("./"), content, depth)

    def _zip_members(self, name: str, file: IO[bytes], depth: int) -> Iterator[Member]:
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
            # Python unpacks the other methods with no bound on memory.
            if any(
                entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries
            ):
                raise UnreadableFileError(
                    name, "it is zipped by a method other than deflate: unpack it first"
                )
            if "xl/workbook.xml" in archive.namelist():
                self._count(name, sum(entry.file_size for entry in entries))
                found = [] if self.is_measuring else sheets(name, file)
                for title, content in found:
                    sheet = name if len(found) == 1 else f"{name}{MEMBER_SEPARATOR}{title}"
                    yield Member(sheet, [content].__iter__)
                return
            for entry in entries:
                blocks = self._expanded(
                    f"{name}{MEMBER_SEPARATOR}{entry.filename}", _unzipped(archive, entry)
                )
                yield from self._inside(name, entry.filename, blocks, depth)


def _failing(error: UnreadableFileError) -> Member:
    def chunks() -> Iterator[bytes]:
        raise error

    return Member(error.name, chunks)


def _decompressed(head: bytes, blocks: Iterable[bytes]) -> Iterator[bytes] | None:
    if head.startswith(b"\x1f\x8b"):
        return _blocks(gzip.GzipFile(fileobj=_as_file(blocks)))
    # The second is a frame that readers skip, which pzstd writes first.
    if head.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):
        return _from_zstd(blocks)
    if head.startswith(b"\xfd7zXZ\0"):
        return _blocks(lzma.LZMAFile(_as_file(blocks)))
    if re.match(rb"BZh[1-9]1AY&SY", head):
        return _blocks(bz2.BZ2File(_as_file(blocks)))
    return None


def _from_zstd(blocks: Iterable[bytes]) -> Iterator[bytes]:
    # The library's stream reader takes a file that was cut short for a whole one.
    decompressor, frame = zstandard.ZstdDecompressor(), None
    file, output = _as_file(blocks), bytearray()
    # Small steps, since each byte may expand 30,000 times.
    while data := file.read(1024):
        while data:
            frame = frame or decompressor.decompressobj()
            output += frame.decompress(data)
            data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
        if len(output) >= BLOCK_BYTES:
            yield bytes(output)
            output.clear()
    if frame:
        raise EOFError("the last zstd frame has no end")
    yield bytes(output)


def _unzipped(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    if entry.flag_bits & 1:
        raise OSError(0, "it has a password: unpack it first")
    with archive.open(entry) as file:
        yield from _blocks(file)


def _blocks(file: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK_BYTES), b"")


def _as_file(blocks: Iterable[bytes]) -> IO[bytes]:
    return io.BufferedReader(_BlockReader(blocks), 64 << 10)


class _BlockReader(io.RawIOBase):
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self.blocks = filter(None, blocks)
        self.unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.unread = self.unread or memoryview(next(self.blocks, b""))
        size = min(len(buffer), len(self.unread))
        buffer[:size], self.unread = self.unread[:size], self.unread[size:]
        return size
