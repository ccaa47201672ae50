"""Limits on what a file may hold, each well above real use, and the error for a file that cannot be read."""

from collections.abc import Iterable

from bronze.errors import ColdstartError

MIB = 1 << 20

MAX_LINE_BYTES = 1 * MIB
# A JSON document is often saved as one line.
MAX_JSON_LINE_BYTES = 64 * MIB
MAX_JSON_DEPTH = 100
# Tables and JSON documents are read whole; logs are streamed and have no such limit.
MAX_TABLE_BYTES = 512 * MIB

MAX_ARCHIVE_DEPTH = 5
MAX_ARCHIVE_MEMBERS = 100_000
# An archive may expand to the larger of these two.
FREE_EXPANDED_BYTES = 256 * MIB
MAX_EXPANSION = 500


class UnreadableFileError(ColdstartError):
    """One file cannot be read. Others still can."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name}: {reason}")
        self.name = name
        self.reason = reason


class NotTextError(UnreadableFileError):
    """The file is an image, a program or other binary data."""


def whole_text(name: str, chunks: Iterable[bytes]) -> str:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > MAX_TABLE_BYTES:
            size = MAX_TABLE_BYTES // MIB
            raise UnreadableFileError(
                name, f"it is over {size} MiB: split it, or if it is a log give --kind log"
            )
    return content.decode()
