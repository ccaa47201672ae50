"""Withdraw imports. Bronze is never rewritten: a withdrawal is landed, and builds leave the files out."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

from bronze.errors import ColdstartError
from bronze.files.opening import MEMBER_SEPARATOR
from bronze.lake import Lake
from bronze.observation import Kind, Observation
from pipelines.importing.folders import absolute
from pipelines.importing.history import IMPORTED_KINDS
from pipelines.importing.landing import LOCK, LOCK_WAIT_S


def forget(lake: Lake, patterns: Sequence[str], *, is_dry_run: bool = False) -> list[Observation]:
    """Withdraws nothing unless every pattern matches."""
    if not lake.exists():
        raise ColdstartError(f"there is no lake at {lake.storage.location}: name one with --lake")
    with lake.storage.lock(LOCK, LOCK_WAIT_S):
        imported = lake.observations(IMPORTED_KINDS)
        chosen = {seen.id: seen for pattern in patterns for seen in _matching(imported, pattern)}
        if chosen and not is_dry_run:
            content = json.dumps([{"origin": seen.origin, "sha256": seen.sha256} for seen in chosen.values()])
            withdrawal = lake.store(
                Kind.WITHDRAWAL,
                content.encode(),
                origin="forget",
                observed_at=datetime.now(UTC),
                replaces=list(chosen),
            )
            lake.commit([withdrawal], is_simulated=bool(lake.ledger.is_simulated()))
        return list(chosen.values())


def _matching(imported: Sequence[Observation], pattern: str) -> list[Observation]:
    """By path, folder or archive; failing that by hash; failing that by glob, on the path or the name."""
    path = str(absolute(pattern))
    inside = (str(Path(path, "x"))[:-1], path + MEMBER_SEPARATOR)
    found = [seen for seen in imported if seen.origin in (pattern, path) or seen.origin.startswith(inside)]
    if not found and re.fullmatch(r"[0-9a-f]{8,64}", pattern):
        found = [seen for seen in imported if seen.sha256.startswith(pattern)]
    if not found and re.search(r"[*?[]", pattern):
        found = [
            seen
            for seen in imported
            if fnmatchcase(seen.origin, path) or fnmatchcase(Path(seen.origin).name, pattern)
        ]
    if not found or not pattern.strip():
        raise ColdstartError(
            f"no import matches '{pattern}', so none was withdrawn: `coldstart show sources` lists them"
        )
    return found
