"""A table that is cleaned and not yet stored. A large one is compressed, to leave memory for reading."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

import zstandard

from bronze.files.limits import MIB
from bronze.observation import Kind, Landed, Observation
from bronze.redaction import redact_stream, redact_text
from bronze.simulated import SIMULATED_MARK
from pipelines.importing.dropping import Dropping
from pipelines.importing.history import History, succeeding
from pipelines.importing.instructions import Instructions
from silver.imports.options import ReadOptions
from silver.imports.privacy import without_private_text
from silver.imports.reading import says_simulated
from silver.imports.small_files import SMALL_BYTES

_compress = partial(zstandard.compress, level=1)


@dataclass(frozen=True)
class Draft:
    name: str
    kind: Kind
    landed: Landed
    earlier: Observation | None
    # Those given now, over those of the earlier import.
    options: ReadOptions
    dropping: Dropping
    is_simulated: bool
    notes: list[str] = field(default_factory=list)


def draft_of(
    name: str, kind: Kind, text: str, instructions: Instructions, history: History, now: datetime
) -> Draft:
    origin, options = redact_text(name), instructions.read_options
    is_simulated = SIMULATED_MARK in text or says_simulated(text)
    dropping = Dropping(instructions.drop, history.at(origin))

    def cleaned(table: str) -> Iterator[bytes]:
        kept = without_private_text(kind, table, options, dropping.is_dropped)
        return redact_stream(kept[start : start + MIB].encode() for start in range(0, len(kept), MIB))

    # A small table takes longer to compress than to read.
    pack, unpack = (bytes, bytes) if len(text) <= SMALL_BYTES else (_compress, zstandard.decompress)
    digest, n_bytes, packed = hashlib.sha256(), 0, []
    for chunk in cleaned(text):
        digest.update(chunk)
        n_bytes += len(chunk)
        packed.append(pack(chunk))
    seen = Observation(kind, origin, now, digest.hexdigest(), n_bytes)
    landed = Landed(seen, partial(map, unpack, packed))
    earlier = history.earlier(landed) or history.less_clean(landed, lambda old: cleaned(old.text()))
    if earlier or instructions.options:
        options = ReadOptions.from_landed(
            succeeding(replace(seen, options=instructions.options), earlier).options
        )
    return Draft(name, kind, landed, earlier, options, dropping, is_simulated)
