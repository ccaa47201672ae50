"""The settings that govern a step, and whether one fits a boot's version, hardware and state."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Version = tuple[int, ...]
# The columns of `silver.boots`.
Facts = Mapping[str, Any]


def always(_: Facts) -> bool:
    return True


def never(_: Facts) -> bool:
    return False


class Setting(NamedTuple):
    text: str
    when: Callable[[Facts], object] = always
    since: Version | None = None
    # The first version without it.
    until: Version | None = None


# Plain text fits every boot.
Settings = str | tuple[Setting, ...]


def parse_version(text: str | None) -> Version | None:
    """A build from an untagged checkout calls itself 0.1.dev, which says nothing."""
    match = re.match(r"v?(?!0\.[01]\.dev)(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?", text or "")
    return tuple(int(part or 0) for part in match.groups()) if match else None


def is_within(version: Version | None, since: Version | None, until: Version | None) -> bool:
    if version:
        return (since or ()) <= version and not (until and version >= until)
    # A flag that came and went is too long a shot for an unknown version.
    return not (since and until)


def fitting(settings: Settings, boot: Facts) -> list[str]:
    if isinstance(settings, str):
        return [settings]
    version = parse_version(boot["engine_version"])
    return [one.text for one in settings if is_within(version, one.since, one.until) and one.when(boot)]


def is_on_cuda(boot: Facts) -> bool:
    """True too where the log names no device."""
    return boot["device"] in (None, "cuda")


def is_on_one_gpu(boot: Facts) -> bool:
    return all((boot[f"{kind}_parallel_size"] or 1) == 1 for kind in ("tensor", "pipeline", "data"))


def names_a_hub_model(boot: Facts) -> bool:
    return not (boot["model"] or "").startswith(("/", ".", "~", "s3:", "gs:"))
