"""Immutable zstd files, each named by the SHA-256 of its redacted content."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import TypeVar

import zstandard

from bronze.errors import ColdstartError
from bronze.redaction import redact_stream
from bronze.storage import Storage

OBJECTS = "bronze/objects"
CHUNK_BYTES = 16 << 20
# Past this size, a file is hashed and compressed on a second thread while its next chunk is redacted.
LARGE_BYTES = 16 << 20
# A small table of long matches stays in the processor's cache: on logs, 60 % of level 3's time.
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(2, hash_log=14, min_match=7, write_checksum=1)

Coder = TypeVar("Coder")
# Making one takes longer than a small object's own work.
_idle_compressors: list[zstandard.ZstdCompressor] = []
_idle_decompressors: list[zstandard.ZstdDecompressor] = []


class DamagedObjectError(ColdstartError):
    """A file that the ledger names is missing, or is not what was landed."""


def object_key(sha256: str) -> str:
    return f"{OBJECTS}/{sha256[:2]}/{sha256}.zst"


@contextmanager
def _borrowed(idle: list[Coder], make: Callable[[], Coder]) -> Iterator[Coder]:
    """One that was left in the middle of its work is not used again."""
    try:
        coder = idle.pop()
    except IndexError:
        coder = make()
    yield coder
    idle.append(coder)


def put_object(
    storage: Storage, chunks: Iterable[bytes], batch: dict[str, bytes] | None = None
) -> tuple[str, int]:
    """Redact and store UTF-8 content, cut anywhere. Returns its hash and size.

    Given a `batch`, a small object is only added to it, and the caller stores it with `Storage.put_many`.
    """
    borrowing = _borrowed(
        _idle_compressors, partial(zstandard.ZstdCompressor, compression_params=_COMPRESSION)
    )
    redacted = redact_stream(chunks)
    start = list(islice(redacted, 2))
    if len(start) < 2:
        # With no scratch file, which is most of what a small object costs.
        content = b"".join(start)
        sha256 = hashlib.sha256(content).hexdigest()
        put = storage.put if batch is None else batch.__setitem__
        with borrowing as compressor:
            put(object_key(sha256), compressor.compress(content))
        return sha256, len(content)
    digest = hashlib.sha256()
    with storage.staged() as path:
        with path.open("wb") as file, borrowing as compressor, compressor.stream_writer(file) as writer:

            def keep(chunk: bytes) -> None:
                digest.update(chunk)
                writer.write(chunk)

            n_bytes = _feed(keep, chain(start, redacted))
        # Equal names mean equal content, so overwriting is harmless and mends a damaged copy.
        storage.put(object_key(digest.hexdigest()), path)
    return digest.hexdigest(), n_bytes


def _feed(keep: Callable[[bytes], None], chunks: Iterable[bytes]) -> int:
    n_bytes, keeping = 0, None
    with ThreadPoolExecutor(1) as second_thread:
        for chunk in chunks:
            if keeping:
                keeping.result()
            if n_bytes < LARGE_BYTES:
                keep(chunk)
            else:
                keeping = second_thread.submit(keep, chunk)
            n_bytes += len(chunk)
        if keeping:
            keeping.result()
    return n_bytes


def read_object(storage: Storage, sha256: str, n_bytes: int) -> Iterator[bytes]:
    """The content, in chunks that end at a line's end."""
    key, n_read, rest = object_key(sha256), 0, b""
    try:
        with storage.open(key) as file, _borrowed(_idle_decompressors, zstandard.ZstdDecompressor) as coder:
            reader = coder.stream_reader(file)
            while block := reader.read(min(CHUNK_BYTES, n_bytes + 1)):
                n_read += len(block)
                if end := block.rfind(b"\n") + 1:
                    is_whole = end == len(block) and not rest
                    yield block if is_whole else b"".join((rest, memoryview(block)[:end]))
                    rest = b""
                rest += block[end:]
    except FileNotFoundError:
        raise DamagedObjectError(f"{key} is missing") from None
    except zstandard.ZstdError as error:
        raise DamagedObjectError(f"{key} is damaged: {error}") from None
    if n_read != n_bytes:
        raise DamagedObjectError(f"{key} holds {n_read} bytes where {n_bytes} were landed")
    if rest:
        yield rest
