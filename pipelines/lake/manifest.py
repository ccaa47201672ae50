"""Which Parquet files make up the last finished build."""

import json
from dataclasses import asdict, dataclass, field

from bronze.storage import Storage

MANIFEST = "manifest.json"

# The keys of a table's files, each with its number of rows.
Files = dict[str, int]


@dataclass(frozen=True)
class Manifest:
    built_at: str
    code_version: str
    ledger_length: int
    ledger_head: str
    is_simulated: bool
    tables: dict[str, Files]
    step_versions: dict[str, str]
    # Landed files that were left out, each with the reason.
    unreadable: list[str] = field(default_factory=list)

    def n_rows(self, table: str) -> int:
        return sum(self.tables[table].values())


def read_manifest(storage: Storage) -> Manifest | None:
    """None also where it is damaged or from another version: it is derived, so a build replaces it."""
    try:
        return Manifest(**json.loads(storage.get(MANIFEST) or b""))
    except (ValueError, TypeError):
        return None


def write_manifest(storage: Storage, manifest: Manifest) -> None:
    storage.put(MANIFEST, json.dumps(asdict(manifest), indent=1).encode())


def folder_of(table: str) -> str:
    return table.replace(".", "/")
