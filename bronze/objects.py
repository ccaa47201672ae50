"""Immutable zstd files, each named by the SHA-256 of its redacted content."""

import hashlib
from collections.abc import Iterable, Iterator

import zstandard

from bronze.errors import ColdstartError
from bronze.redaction import redact_stream
from bronze.storage import Storage

OBJECTS = "bronze/objects"
CHUNK_BYTES = 16 << 20


class DamagedObjectError(ColdstartError):
    """A file that the ledger names is missing, or is not what was landed."""


def object_key(sha256: str) -> str:
    return f"{OBJECTS}/{sha256[:2]}/{sha256}.zst"


def put_object(storage: Storage, chunks: Iterable[bytes]) -> tuple[str, int]:
    """Redact and store UTF-8 content, cut anywhere. Returns its hash and size."""
    digest, n_bytes = hashlib.sha256(), 0
    with storage.staged() as path:
        compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
        with path.open("wb") as file, compressor.stream_writer(file) as writer:
            for chunk in redact_stream(chunks):
                digest.update(chunk)
                n_bytes += len(chunk)
                writer.write(chunk)
        # Equal names mean equal content, so overwriting is harmless and mends a damaged copy.
        storage.put(object_key(digest.hexdigest()), path)
    return digest.hexdigest(), n_bytes


def read_object(storage: Storage, sha256: str, n_bytes: int) -> Iterator[bytes]:
    """The content, in chunks that end at a line's end."""
    key, n_read, rest = object_key(sha256), 0, b""
    try:
        with storage.open(key) as file:
            reader = zstandard.ZstdDecompressor().stream_reader(file)
            while block := reader.read(min(CHUNK_BYTES, n_bytes + 1)):
                n_read += len(block)
                whole, newline, tail = block.rpartition(b"\n")
                if newline:
                    yield b"".join((rest, whole, newline))
                    rest = b""
                rest += tail
    except FileNotFoundError:
        raise DamagedObjectError(f"{key} is missing") from None
    except zstandard.ZstdError as error:
        raise DamagedObjectError(f"{key} is damaged: {error}") from None
    if n_read != n_bytes:
        raise DamagedObjectError(f"{key} holds {n_read} bytes where {n_bytes} were landed")
    if rest:
        yield rest
