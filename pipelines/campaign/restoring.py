"""Tells the settings that a campaign wrote from those that someone has changed since.

The journal holds a digest of each value written, since the value itself may be a secret.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import NamedTuple

from bronze.runpod.transport import Json
from pipelines.campaign.endpoint_settings import ONE_WORKER, PAUSED, comparable
from pipelines.campaign.file import is_concealed
from pipelines.campaign.journal import History

# The API takes the fields of a group only together.
_GPU_GROUPS = (("pools", "excludedTypes"), ("minCudaVersion", "allowedCudaVersions"), ("count",))
DIGEST_DIGITS = 12
# Too few to confirm a guess.
SECRET_DIGEST_DIGITS = 4


class Setting(NamedTuple):
    # `gpu`, `workers` or `env`; None for a field of the endpoint itself.
    section: str | None
    fields: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.section}.{self.fields[0]}" if self.section else self.fields[0]

    def values(self, settings: Json) -> Json:
        holder = (settings.get(self.section) or {}) if self.section else settings
        return {name: holder.get(name) for name in self.fields}

    def digest(self, settings: Json) -> str:
        values = self.values(settings)
        is_secret = self.section == "env" and any(is_concealed(k, v) for k, v in values.items() if v)
        text = json.dumps([str(self), *map(comparable, values.values())])
        return hashlib.sha256(text.encode()).hexdigest()[
            : SECRET_DIGEST_DIGITS if is_secret else DIGEST_DIGITS
        ]


def _settings_in(change: Json) -> Iterator[Setting]:
    for key, value in change.items():
        if key == "gpu":
            yield from (Setting(key, group) for group in _GPU_GROUPS if group[0] in value)
        elif key in ("workers", "env"):
            yield from (Setting(key, (name,)) for name in value)
        else:
            yield Setting(None, (key,))


def digests(change: Json, read_back: Json | None = None) -> list[str]:
    """Of what a change writes, or of what the endpoint made of it."""
    return [setting.digest(read_back or change) for setting in _settings_in(change)]


def changed_by_others(history: History, endpoint: Json) -> list[Setting]:
    """Of the settings that the open lease covers, those with a value that the run did not leave there."""
    original = (history.lease or {})["original"]
    written = [*digests({"workers": PAUSED}), *digests({"workers": ONE_WORKER}), *history.written]
    if "mark" in (history.lease or {}):
        known = list(_settings_in(original))
    else:
        # A journal with no marks has no digests either. Its requests still name their image.
        image = {"image": history.last_image} if history.last_image and "image" in original else {}
        known, written = list(_settings_in({"workers": PAUSED} | image)), written + digests(image)
    return [setting for setting in known if not setting.digest(endpoint).startswith(tuple(written))]


def restoration(history: History, endpoint: Json) -> tuple[Json, list[Setting]]:
    """The change that undoes what is still the run's, and the settings that it leaves to their owner."""
    original, theirs = (history.lease or {})["original"], changed_by_others(history, endpoint)
    least, most = Setting("workers", ("min",)), Setting("workers", ("max",))
    n_least = least.values(endpoint if least in theirs else original)["min"]
    if n_least > most.values(endpoint if most in theirs else original)["max"]:
        theirs = list(dict.fromkeys([*theirs, least, most]))
    change: Json = {}
    differing = [s for s in _settings_in(original) if s.digest(original) != s.digest(endpoint)]
    for setting in differing:
        if setting not in theirs:
            holder = change.setdefault(setting.section, {}) if setting.section else change
            holder |= setting.values(original)
    return change, [setting for setting in differing if setting in theirs]


def describe_left(setting: Setting, original: Json, endpoint: Json) -> str:
    def shown(settings: Json) -> str:
        values = [
            json.dumps(value) for value in setting.values(settings).values() if comparable(value) is not None
        ]
        return " and ".join(values) or "unset"

    # A variable's new value may be a secret.
    now = "" if setting.section == "env" else f" to {shown(endpoint)}"
    return f"Left {setting} alone: someone has changed it{now}. Before the run it was {shown(original)}."
