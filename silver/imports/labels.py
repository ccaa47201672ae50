"""The facts that `import --set` may state about a file."""

import math
from difflib import get_close_matches

from bronze.errors import MisuseError
from silver.imports.cells.words import KEYWORDS, tidy

_NUMBERS = ("usd_per_hour", "idle_timeout_s", "usd_per_m_prompt_tokens", "usd_per_m_completion_tokens")
_COUNTS = ("gpu_count", "concurrency")
LABELS = (
    *("gpu", "gpu_pool", "data_center", "image", "variant", "engine", "engine_version", "model", "weights"),
    *("flashboot", "host_state", "cold_method", "intent", "endpoint_id", "endpoint_type", "worker_id"),
    *("provider", "campaign", "sweep", "backend", "price_unit", *_NUMBERS, *_COUNTS),
)


def nearest(name: str, names: tuple[str, ...] | list[str]) -> str:
    close = get_close_matches(name, names, n=1, cutoff=0.5)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(sorted(names))}"


def checked_label(name: str, value: str) -> tuple[str, str]:
    """The label as it is landed. An empty value withdraws it."""
    key, value = name.strip().lower().replace("-", "_"), tidy(value)
    if key not in LABELS:
        raise MisuseError(f"--set {name}: there is no such fact; {nearest(key, LABELS)}")
    try:
        return key, _checked_value(key, value) if value else ""
    except ValueError as error:
        raise MisuseError(f"--set {key}: '{value}' {error}") from None


def _checked_value(key: str, value: str) -> str:
    if key in _COUNTS and not (value.isascii() and value.isdigit() and int(value) > 0):
        raise ValueError("is not a whole number above 0")
    if key in _NUMBERS:
        try:
            is_amount = 0 <= float(value) < math.inf
        except ValueError:
            is_amount = False
        if not is_amount:
            raise ValueError("is not a number such as 1.10")
        return str(float(value))
    return KEYWORDS.get(key, str)(value)
