"""Searches a lake's stored files for secrets that today's rules remove, before the lake is shared."""

import csv
import io
from collections.abc import Iterator
from itertools import tee, zip_longest

from bronze.lake import Lake
from bronze.ledger import entry_key
from bronze.objects import DamagedObjectError, object_key
from bronze.observation import Kind, Landed, Observation
from bronze.redaction import redact_json, redact_stream, redact_text
from pipelines.lake.build_result import is_built_by_another_version
from pipelines.lake.verify import Damage
from silver.imports.options import ReadOptions
from silver.imports.privacy import without_secret_columns
from silver.imports.reading import LAYOUTS

REWRITE = "revoke it, and rewrite the lake as docs/secrets.md says: `forget` and `build` leave this copy"
NONE_FOUND = "No secret of a known form was found. docs/secrets.md lists the forms that cannot be told."
REPORT_TABLES = "report/tables"


def stored_secrets(lake: Lake) -> Iterator[Damage]:
    """Forgotten and replaced files too, since a copy of the lake holds them. Never gives the secret."""
    searched = set()
    for entry in filter(None, map(lake.ledger.intact_entry, range(lake.ledger.stored_length()))):
        described = [[seen.origin, dict(seen.labels), dict(seen.options)] for seen in entry.observations]
        if redact_json(described) != described:
            yield Damage(entry_key(entry.number), "holds a secret in a file's name or facts", REWRITE)
        for seen in entry.observations:
            if seen.sha256 not in searched and (line := _first_secret_line(lake, seen)):
                what = f"holds a secret, first on line {line:,} (from {redact_text(seen.origin)})"
                yield Damage(object_key(seen.sha256), what, REWRITE)
            searched.add(seen.sha256)
    if any(_has_secret_cell(lake.storage.get(key) or b"") for key in lake.storage.walk(REPORT_TABLES)):
        yield Damage("report", "holds a secret", "run `coldstart report` again, and withdraw earlier copies")
    if is_built_by_another_version(lake):
        yield Damage("silver and gold", "were built under another version's rules", "run `coldstart build`")


def _first_secret_line(lake: Lake, seen: Observation) -> int | None:
    n_lines = 0
    try:
        for stored, redacted in _before_and_after(lake.read(seen)):
            if stored != redacted:
                lines = zip_longest(stored.split(b"\n"), redacted.split(b"\n"))
                return n_lines + next(n for n, (old, new) in enumerate(lines, 1) if old != new)
            n_lines += stored.count(b"\n")
    except DamagedObjectError:
        pass  # `verify` names it as damage.
    return None


def _before_and_after(landed: Landed) -> Iterator[tuple[bytes, bytes]]:
    """Blocks of whole lines, as they are stored and under today's rules."""
    seen = landed.observation
    if seen.kind not in LAYOUTS:
        stored, again = tee(landed.chunks())
        return zip(stored, redact_stream(again), strict=True)
    text = landed.text()
    table = without_secret_columns(Kind(seen.kind), text, ReadOptions.from_landed(seen.options))
    return iter([(text.encode(), b"".join(redact_stream([table.encode()])))])


def _has_secret_cell(table: bytes) -> bool:
    rows = csv.reader(io.StringIO(table.decode(errors="replace")))
    return any(redact_text(cell) != cell for row in rows for cell in row)
