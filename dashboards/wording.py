"""Figures and cells in words."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from math import floor, log10
from typing import Any

from dashboards.theme import CHARACTER_PX
from silver.context.gpus import POOLS, cards_in
from silver.providers import DEFAULT

Row = Mapping[str, Any]

UNKNOWN = "unknown"
ABANDONED = "†"
ABANDONED_NOTE = (
    f"{ABANDONED} Some waits were abandoned. Figures that leave them out look better than it was."
)
NO_BILL_NOTE = "No bill was read for these jobs."
# The column that holds a short name for `image`, unlike those of the other images in its chart.
IMAGE_LABEL, _IMAGE_LENGTH = "image_label", 42
PHASE_NAMES = {
    "placement": "waiting for a host and the image",
    "waiting_for_host": "waiting for a host",
    "node_wait": "waiting for a host",
    "image_pull": "pulling the image",
    "pull_and_setup": "pulling the image and setting up the pod",
    "init_containers": "running init containers",
    "pod_setup": "setting up the pod",
    "failed_starts": "starts that failed",
    "container_start": "starting the container",
    "engine_boot": "the engine's whole boot",
    "setup_script": "running the start script",
    "process_start": "starting Python and importing",
    "weights_download": "downloading the weights",
    "weights_load": "loading the weights",
    "model_setup": "setting up the model",
    "compile": "compiling",
    "graph_capture": "capturing CUDA graphs",
    "engine_init_other": "other engine set-up",
    "api_server": "starting the API server",
    "sdk_checks": "the SDK's checks",
    "readiness_lag": "waiting for the readiness probe",
    "pickup": "picking up the job",
    "unattributed": "not explained",
    "first_job": "loading in the first job",
    "whole_wait": "waiting for a worker",
    "job": "the job itself",
}
_BARE_POOL = re.compile(rf"(?<![(\w])(?:{'|'.join(POOLS)})\b(?! \()")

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


def cards(pool_name: str | None) -> str:
    """As `RTX 3090, A5000, …`. Empty for a pool that is not known."""
    found = cards_in(pool_name or "")
    return ", ".join([*found[:2], *["…"] * (len(found) > 2)])


def pool(row: Row) -> str:
    name = row["gpu_pool"] or row.get("gpu") or "GPU unknown"
    named = f"{name} ({cards(name)})" if cards(name) and not provider(row) else name
    return joined(named, provider(row), by=" on ")


def with_cards(text: str) -> str:
    """Names the cards after each pool that a sentence mentions bare."""
    return _BARE_POOL.sub(lambda match: f"{match[0]} ({cards(match[0])})", text)


def image(row: Row) -> str:
    return row.get(IMAGE_LABEL) or shortened(_without_host(row["image"] or "image unknown"), _IMAGE_LENGTH)


def _without_host(name: str) -> str:
    """A registry's host says little, and takes a line."""
    host, _, rest = name.partition("/")
    return rest if rest and "." in host and " " not in host else name


def image_labels(names: Iterable[str]) -> dict[str, str]:
    unique = sorted(set(names))
    n_alike = Counter(map(_without_host, unique))
    bare = {name: name if n_alike[_without_host(name)] > 1 else _without_host(name) for name in unique}
    labels = distinct(bare.values(), _IMAGE_LENGTH)
    return {name: labels[bare[name]] for name in unique}


def distinct(texts: Iterable[str], length: int) -> dict[str, str]:
    """Each text shortened. Those that would then read alike keep the place where they differ."""
    alike = defaultdict(list)
    for text in sorted(set(texts)):
        alike[shortened(text, length)].append(text)
    labels, third = {}, length // 3
    for label, group in alike.items():
        if len(group) == 1:
            labels[group[0]] = label
            continue
        # The group is sorted, so its ends part first.
        n_same = sum(1 for _ in takewhile(bool, map(str.__eq__, group[0], group[-1])))
        start = max(third, n_same - 4)
        short = [f"{text[:third]}…{shortened(text[start:], length - third - 1)}" for text in group]
        is_enough = len(set(short)) == len(short)
        labels |= {text: short[i] if is_enough else f"{short[i]} #{i + 1}" for i, text in enumerate(group)}
    return labels


def listed(items: Sequence[str]) -> str:
    return joined(", ".join(items[:-1]), *items[-1:], by=" and ")


def phase(name: str) -> str:
    return PHASE_NAMES.get(name, name)


def pool_and_model(row: Row) -> str:
    return joined(pool(row), row["model"])


def setup(row: Row) -> str:
    return joined(image(row), row["variant"], row.get("flashboot") and flashboot(row))


def cell(row: Row) -> str:
    """With nothing cut short."""
    return joined(pool_and_model(row), row["image"], row["variant"], row.get("flashboot") and flashboot(row))


def endpoint(row: Row) -> str:
    name, endpoint_id = row.get("endpoint_name"), row["endpoint_id"]
    named = (
        f"{name} ({endpoint_id})"
        if name and name != endpoint_id and endpoint_id
        else endpoint_id or "endpoint unknown"
    )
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
