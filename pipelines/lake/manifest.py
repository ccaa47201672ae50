"""The manifest: which Parquet files make up the last finished build."""

import json
from dataclasses import dataclass, field
from typing import TypedDict

from bronze.ledger import MANIFEST
from bronze.storage import Storage

# The keys of a table's files, each with its number of rows.
Files = dict[str, int]
# By time column and file, the first and the last hour since 1970 that the file holds.
TimeRanges = dict[str, dict[str, list[int]]]
# By column and file, a hash of each value that the file holds, in base64.
GroupHashes = dict[str, dict[str, str]]


class LeftOut(TypedDict):
    """A landed file that a step could not read, with what it takes to try again."""

    table: str
    segment: int
    id: str
    setting: str | None
    reason: str


@dataclass(frozen=True)
class Manifest:
    built_at: str
    code_version: str
    # The ledger looks for this at the start of the file.
    ledger_length: int
    ledger_head: str
    is_simulated: bool
    tables: dict[str, Files]
    step_versions: dict[str, str]
    # Landed files that were left out, each with the reason.
    unreadable: list[str] = field(default_factory=list)
    # For each table that is made from tables, a digest of its content.
    digests: dict[str, str] = field(default_factory=dict)
    # For each file, its checksum, and the storage's stamp when that was taken. A copy has other stamps.
    checksums: dict[str, str] = field(default_factory=dict, repr=False)
    stamps: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    # The landed settings that were in force, as JSON.
    settings: str = "{}"
    # For each table that is made from tables, a digest of its code and inputs.
    made_from: dict[str, str] = field(default_factory=dict, repr=False)
    time_ranges: TimeRanges = field(default_factory=dict, repr=False)
    group_hashes: GroupHashes = field(default_factory=dict, repr=False, compare=False)
    left_out: list[LeftOut] = field(default_factory=list, repr=False)

    def n_rows(self, table: str) -> int:
        return sum(self.tables[table].values())


def with_rows(files: Files) -> Files:
    """The files worth opening. Where all are empty, one of them still gives the columns."""
    return {key: n_rows for key, n_rows in files.items() if n_rows} or {min(files): 0}


def read_manifest(storage: Storage) -> Manifest | None:
    """None also where it is damaged or from another version: it is derived, so a build replaces it."""
    try:
        return Manifest(**json.loads(storage.get(MANIFEST) or b""))
    except (ValueError, TypeError):
        return None


def write_manifest(storage: Storage, manifest: Manifest) -> None:
    # A line for each field. With `indent`, Python does without its fast encoder.
    lines = (f' "{name}": {json.dumps(value)}' for name, value in vars(manifest).items())
    storage.put(MANIFEST, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def folder_of(table: str) -> str:
    return table.replace(".", "/")
