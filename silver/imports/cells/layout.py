"""Which of a file's columns are which of ours, whatever their spelling."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial

from silver.contract import INSTANT, Column
from silver.imports.cells.numbers import unit_named
from silver.imports.cells.words import narrow

# Runpod's own names, which are in milliseconds and do not say so.
_RUNPOD_MS = ("delaytime", "executiontime")


@dataclass(frozen=True)
class Match:
    column: Column
    # Lower is better, where a file has several names for one column.
    rank: int
    # For a duration: the header's unit, in seconds.
    unit: float | None = None
    # So common a name that the column is ours only if its cells fit.
    is_doubtful: bool = False


@dataclass(frozen=True)
class Layout:
    columns: Sequence[Column]
    # Other names for a column, best first, with spaces between. A duration's have no unit. `?` marks doubt.
    aliases: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _names(self) -> dict[str, Match]:
        names = {}
        for column in self.columns:
            own = column.name.removesuffix("_s") if is_duration(column) else column.name
            aliases = self.aliases.get(column.name, "").split()
            for rank, name in enumerate(aliases if own in aliases else [own, *aliases]):
                names[plain_name(name)] = Match(column, rank, is_doubtful=name.endswith("?"))
        return names

    def match(self, header: str, mapping: Mapping[str, str]) -> Match | None:
        for ours, theirs in mapping.items():
            if header.strip().casefold() == theirs.strip().casefold() and (found := self.match(ours, {})):
                return Match(found.column, -1, found.unit or _stem_and_unit(header)[1])
        return self._match_unmapped(header)

    @cached_property
    def _match_unmapped(self) -> Callable[[str], Match | None]:
        return lru_cache(maxsize=4096)(self._match_by_name)

    def _match_by_name(self, header: str) -> Match | None:
        stem, unit = _stem_and_unit(header)
        if found := self._names.get(plain_name(header)):
            return Match(found.column, found.rank, 1e-3, False) if _is_runpods(header) else found
        if (found := self._names.get(stem)) and (is_duration(found.column) or found.column.type is INSTANT):
            return Match(found.column, found.rank, unit, found.is_doubtful and not unit)
        return None

    def found_in(self, headers: Sequence[str], mapping: Mapping[str, str]) -> set[str]:
        match = partial(self.match, mapping=mapping) if mapping else self._match_unmapped
        return {found.column.name for header in headers if len(header) < 100 and (found := match(header))}


def is_duration(column: Column) -> bool:
    return column.unit == "s"


@lru_cache(maxsize=4096)
def plain_name(header: str) -> str:
    return re.sub(r"[\W_]", "", narrow(header).lower())


def _is_runpods(header: str) -> bool:
    return header.strip().lower() in _RUNPOD_MS


@lru_cache(maxsize=4096)
def _stem_and_unit(header: str) -> tuple[str, float | None]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", narrow(header)).lower())
    unit = None
    while len(words) > 1 and (unit_named(words[-1]) or words[-1] in ("utc", "in")):
        unit = unit_named(words.pop()) or unit
    return "".join(words), unit
