"""What a lake has imported before, so that importing again corrects a file and never doubles it."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from bronze.lake import Lake
from bronze.objects import DamagedObjectError
from bronze.observation import Kind, Landed, Observation
from silver.imports.first_lines import TABLE_KINDS

IMPORTED_KINDS = (Kind.LOG, Kind.KUBERNETES_OBJECTS, *TABLE_KINDS)


class History:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._by_content: dict[str, Observation] = {}
        self._by_origin: dict[str, list[Observation]] = defaultdict(list)
        for observation in lake.observations(IMPORTED_KINDS):
            self._by_content[observation.sha256] = observation
            self._by_origin[observation.origin].append(observation)

    def earlier(self, landed: Landed) -> Observation | None:
        """The same content from anywhere, or the same file before it grew."""
        seen = landed.observation
        if same := self._by_content.get(seen.sha256):
            return same
        shorter = [old for old in self.at(seen.origin) if old.n_bytes < seen.n_bytes]
        return next(
            (old for old in reversed(shorter) if _begins_with(landed.chunks(), old.sha256, old.n_bytes)), None
        )

    def less_clean(self, landed: Landed, clean: Callable[[Landed], Iterable[bytes]]) -> Observation | None:
        """The same file as it was last landed, before a column was dropped or a kind of secret was known."""
        same_kind = [old for old in self.at(landed.observation.origin) if old.kind == landed.observation.kind]
        if not same_kind:
            return None
        digest, n_bytes = hashlib.sha256(), 0
        try:
            for chunk in clean(self._lake.read(same_kind[-1])):
                digest.update(chunk)
                n_bytes += len(chunk)
        except DamagedObjectError:
            return None
        return same_kind[-1] if _begins_with(landed.chunks(), digest.hexdigest(), n_bytes) else None

    def at(self, origin: str) -> list[Observation]:
        return self._by_origin.get(origin, [])


def succeeding(new: Observation, old: Observation | None) -> Observation:
    """What was said before still holds, unless it is said anew. An empty value withdraws it."""
    return replace(
        new,
        labels=_merged(old.labels if old else {}, new.labels),
        options=_merged(old.options if old else {}, new.options),
        replaces=(old.id,) if old else (),
    )


def says_the_same(new: Observation, old: Observation) -> bool:
    return (new.kind, new.sha256, new.labels, new.options) == (old.kind, old.sha256, old.labels, old.options)


def _merged(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in sorted({**old, **new}.items()) if value}


def _begins_with(chunks: Iterable[bytes], sha256: str, n_bytes: int) -> bool:
    digest, n_left = hashlib.sha256(), n_bytes
    for chunk in chunks:
        digest.update(chunk[:n_left])
        if (n_left := n_left - len(chunk)) <= 0:
            break
    return digest.hexdigest() == sha256
