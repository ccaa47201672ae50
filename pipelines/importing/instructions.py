"""What the user says about the files, checked before any is read.

A check that needs Polars imports it only if its option is given, since importing logs does not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bronze.errors import MisuseError
from bronze.observation import Kind
from silver.imports.labels import checked_label, nearest
from silver.imports.options import KEEP_PREFIX, MAP_PREFIX, ReadOptions


@dataclass(frozen=True)
class Instructions:
    labels: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)
    # These two are not landed: they are used up in landing.
    kind: Kind | None = None
    encoding: str | None = None
    # Columns to leave out of tables.
    drop: Sequence[str] = ()

    @cached_property
    def read_options(self) -> ReadOptions:
        return ReadOptions.from_landed(self.options)


def checked_instructions(
    labels: Sequence[str],
    mapping: Sequence[str],
    kind: str | None,
    encoding: str | None,
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    **options: object,
) -> Instructions:
    """From the command line's own words."""
    chosen = {name: str(value) for name, value in options.items() if value is not None}
    if keep:
        from pipelines.importing.keeping import OWN_COLUMNS, checked_keep

        for label, column in checked_keep(keep).items():
            chosen[(MAP_PREFIX if label in OWN_COLUMNS else KEEP_PREFIX) + label] = column
    if chosen.get("timezone"):
        from silver.logs.clocks import zone_named

        zone_named(chosen["timezone"])
    try:
        b"a".decode(encoding or "utf-8", "replace")
    except (LookupError, ValueError):
        raise MisuseError(
            f"--encoding: there is no '{encoding}'; give one such as cp1251 or shift_jis"
        ) from None
    return Instructions(
        dict(checked_label(*_pair("--set", pair, "gpu=4090")) for pair in labels),
        chosen | dict(_checked_mapping(*_pair("--map", pair, "delay_ms=wait")) for pair in mapping),
        Kind(kind) if kind else None,
        encoding,
        tuple(name.strip() for names in drop for name in names.split(",") if name.strip()),
    )


def _pair(flag: str, text: str, example: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise MisuseError(f"{flag} {text}: write a name and a value, as in {flag} {example}")
    return name.strip(), value.strip()


def _checked_mapping(ours: str, theirs: str) -> tuple[str, str]:
    from silver.imports import batches, requests

    layouts = (requests.LAYOUT, batches.LAYOUT)
    if any(layout.match(ours, {}) for layout in layouts):
        return MAP_PREFIX + ours, theirs
    if any(layout.match(theirs, {}) for layout in layouts):
        raise MisuseError(f"--map {ours}={theirs}: the field comes first, as in --map {theirs}={ours}")
    names = sorted({column.name for layout in layouts for column in layout.columns})
    raise MisuseError(f"--map {ours}: there is no such field; {nearest(ours, names)}")
