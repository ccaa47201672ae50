"""Figures and cells in words."""

import re
import textwrap
from collections.abc import Mapping
from math import floor, log10
from typing import Any

from dashboards.theme import CHARACTER_PX
from silver.providers import DEFAULT

Row = Mapping[str, Any]

UNKNOWN = "unknown"
ABANDONED = "†"
ABANDONED_NOTE = f"{ABANDONED} Some waits were abandoned. Figures that leave them out flatter the cell."

# Spaces at which a line should not break.
_UNBROKEN, _GLUE = re.compile(r"(?<=FlashBoot) (?=o|unknown)| (?=s\b|†|at once)|(?<= at) (?=once)"), "\xa0"


def number(value: float | None) -> str:
    """Three significant digits, and every digit before the point."""
    if value is None:
        return "?"
    digits = 2 - floor(log10(abs(value))) if value else 0
    return f"{value:,.{min(max(digits, 0), 8)}f}".replace("-", "−")


def seconds(value: float | None) -> str:
    return UNKNOWN if value is None else f"{number(value)} s"


def usd(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    amount = f"{abs(value):.2f}" if 0.1 <= abs(value) < 100 else number(abs(value))
    return f"{'−' * (value < 0)}${amount}"


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    is_near_an_end = 0 < abs(share) < 0.01 or 0.99 < share < 1
    return f"{100 * share:,.{int(is_near_an_end)}f}%".replace("-", "−")


def counted(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def joined(*parts: object, by: str = " · ") -> str:
    return by.join(str(part) for part in parts if part)


def lines(*parts: object) -> str:
    return joined(*parts, by="\n")


def median(row: Row, quantity: str, n: int) -> str:
    """As `31.0 s (17.2–140), n=11`, from the columns of a median with its interval."""
    low, high = row[f"{quantity}_p50_low_s"], row[f"{quantity}_p50_high_s"]
    interval = "" if low is None or high is None else f" ({number(low)}–{number(high)})"
    return f"{seconds(row[f'{quantity}_p50_s'])}{interval}, n={n:,}" if n else "none timed"


def change(value: float | None, low: float | None, high: float | None) -> str:
    """As `+12.0 s (−3.00 to +20.0)`."""
    if value is None:
        return UNKNOWN
    middle, start, end = ("?" if x is None else "+" * (x > 0) + number(x) for x in (value, low, high))
    return f"{middle} s" if low is None and high is None else f"{middle} s ({start} to {end})"


def hits(row: Row) -> str:
    """As `1 of 1, after 4 failures`."""
    failures = row["n_failed"] and f"after {counted(row['n_failed'], 'failure')}"
    return joined(f"{row['n_fast']:,} of {row['n_cold']:,}", failures, by=", ")


def hit_rate(row: Row) -> str:
    if not row["n_cold"]:
        return "no rate"
    return f"{percent(row['hit_rate'])} ({percent(row['hit_rate_low'])[:-1]}–{percent(row['hit_rate_high'])})"


def failures(row: Row) -> str:
    """Gold counts the abandoned among the failed."""
    n_abandoned = row.get("n_abandoned") or 0
    n_others = row["n_failed"] - n_abandoned
    return joined(n_others and f"{n_others:,} failed", n_abandoned and f"{n_abandoned:,} abandoned", by=", ")


def flashboot(row: Row) -> str:
    return f"FlashBoot {row['flashboot'] or UNKNOWN}"


def provider(row: Row) -> str | None:
    """The default provider goes without saying."""
    return None if row.get("provider") == DEFAULT.provider else row.get("provider")


def pool(row: Row) -> str:
    return joined(row["gpu_pool"] or row.get("gpu") or "GPU unknown", provider(row), by=" on ")


def image(row: Row) -> str:
    name = row["image"] or "image unknown"
    # A registry's host says little, and takes a line.
    host, _, rest = name.partition("/")
    return shortened(rest if rest and "." in host and " " not in host else name, 42)


def pool_and_model(row: Row) -> str:
    return joined(pool(row), row["model"])


def setup(row: Row) -> str:
    return joined(image(row), row["variant"], row.get("flashboot") and flashboot(row))


def cell(row: Row) -> str:
    """With nothing cut short."""
    return joined(pool_and_model(row), row["image"], row["variant"], row.get("flashboot") and flashboot(row))


def endpoint(row: Row) -> str:
    name, endpoint_id = row.get("endpoint_name"), row["endpoint_id"]
    named = f"{name} ({endpoint_id})" if name and endpoint_id else endpoint_id or "endpoint unknown"
    return joined(named, provider(row), by=" on ")


def shortened(text: str, length: int) -> str:
    """Cut in the middle, since names differ most at their ends."""
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def wrapped(text: str, width_px: float, most_lines: int = 3) -> list[str]:
    width = int(width_px / CHARACTER_PX)
    parts = _UNBROKEN.sub(_GLUE, text).split("\n")
    found = [line for part in parts for line in textwrap.wrap(part, width, break_on_hyphens=False)]
    found = [line.replace(_GLUE, " ") for line in found]
    if len(found) > most_lines:
        found[most_lines - 1 :] = [shortened(" ".join(found[most_lines - 1 :]), width)]
    return found
