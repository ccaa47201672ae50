"""What a boot's lines say about it: timers, configuration, sizes and warnings."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from silver.contract import BOOLEAN, INTEGER, NUMBER
from silver.logs.columns import BOOT
from silver.logs.engines import N_REMEMBERED_MESSAGES
from silver.logs.events import Event
from silver.logs.markers import Caution, Marker, Timer
from silver.logs.timers import by_rank, compile_total_s, slowest

# Faster than a 100 Gbit/s link: the "download" only checked a cache.
FASTEST_DOWNLOAD_GIB_PER_S = 12

_TYPES = {column.name: column.type for column in BOOT} | dict.fromkeys(
    ("keys_gib", "values_gib", "kv_cache_mib"), NUMBER
)
_LEAST_OF_RANKS = frozenset({"kv_cache_tokens", "kv_cache_gib", "max_concurrency"})
_ADDED_IN_A_RANK = frozenset({"weights_gib", "checkpoint_gib", "keys_gib", "values_gib", "kv_cache_mib"})
# What the mere presence of a marker shows.
_IMPLIED = {
    "xla": ("device", "tpu"),
    "deep_gemm": ("uses_deep_gemm", True),
    "deep_gemm_compiled": ("uses_deep_gemm", True),
}
_QUALIFIERS = ("torch.", "LoadFormat.", "AttentionBackendEnum.")


def facts_of(events: Sequence[Event], engine: str | None = None) -> dict[str, Any]:
    facts = _stated(events, engine)
    facts |= _timed(events, facts.get("engine_version"))
    names = {event.marker.name for event in events}
    facts |= _compile_cache(names)
    facts |= {column: value for name, (column, value) in _IMPLIED.items() if name in names}
    facts |= _bandwidths(facts)
    facts["warnings"] = sorted({event.marker.name for event in events if isinstance(event.marker, Caution)})
    return facts


def _stated(events: Sequence[Event], engine: str | None) -> dict[str, Any]:
    stated: dict[str, dict[Event, Any]] = defaultdict(dict)
    for event in events:
        if event.groups or event.marker.facts:
            for name, value in _facts_in(event.marker, event.row.message):
                # An image's banner and a hosted engine name versions of their own.
                if name != "engine_version" or engine in (None, event.vocabulary.engine):
                    stated[name][event] = value
    facts = {name: _settled(name, values) for name, values in stated.items()}
    facts.pop("image", None)
    if "keys_gib" in facts:
        facts["kv_cache_gib"] = round(facts.pop("keys_gib") + facts.pop("values_gib"), 6)
    if "kv_cache_mib" in facts:
        facts["kv_cache_gib"] = round(facts.pop("kv_cache_mib") / 1024, 3)
    if "load_format" in facts:
        facts["load_format"] = facts["load_format"].lower()
    return facts


@lru_cache(maxsize=N_REMEMBERED_MESSAGES)
def _facts_in(marker: Marker, message: str) -> tuple[tuple[str, Any], ...]:
    groups: dict[str, str] = {}
    for regex in (marker.regex, *marker.fact_regexes):
        if match := regex.search(message):
            groups = match.groupdict() | groups
    typed = ((name, _typed(name, text)) for name, text in groups.items() if name in _TYPES and text)
    return tuple((name, value) for name, value in typed if value is not None)


def _typed(name: str, text: str) -> Any:
    kind = _TYPES[name]
    if kind is INTEGER:
        digits = text.replace(",", "")
        return int(digits) if 0 < len(digits) < 18 else None
    if kind is NUMBER:
        return float(text)
    if kind is BOOLEAN:
        return text != "False"
    if text.startswith(_QUALIFIERS) and name != "model":
        return text.partition(".")[2]
    return None if text == "None" else text


def _settled(name: str, values: dict[Event, Any]) -> Any:
    if len(values) == 1:
        return next(iter(values.values()))
    trust = max(event.marker.trust for event in values)
    trusted = [event for event in values if event.marker.trust == trust]
    if name in _LEAST_OF_RANKS:
        return min(values[event] for event in trusted)
    if name in _ADDED_IN_A_RANK:
        return round(max(sum(values[event] for event in lane) for lane in by_rank(trusted)), 6)
    return values[trusted[0]]


def _timed(events: Sequence[Event], version: str | None) -> dict[str, Any]:
    timers: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        if isinstance(event.marker, Timer) and event.marker.column:
            timers[event.marker.column].append(event)
    facts: dict[str, Any] = {}
    for column, printed in timers.items():
        lane = slowest(printed)
        facts[column] = round(sum(event.seconds for event in lane), 6)
        if column == "graph_capture_s":
            facts["graph_passes"] = len(lane)
    if totals := timers.get("compile_s"):
        parts = [
            *timers.get("dynamo_s", ()),
            *timers.get("inductor_s", ()),
            *timers.get("compile_cache_load_s", ()),
        ]
        facts["compile_s"] = round(compile_total_s(totals, parts, version), 6)
    return facts


def _compile_cache(names: set[str]) -> dict[str, Any]:
    is_hit, is_miss = "cache_hit" in names, "cache_miss" in names
    state = {(True, True): "partial", (True, False): "hit", (False, True): "miss"}.get((is_hit, is_miss))
    return {
        "compile_cache_hit": is_hit if is_hit != is_miss else None,
        "compile_cache_state": "disabled" if "cache_disabled" in names else state,
    }


def _bandwidths(facts: dict[str, Any]) -> dict[str, float]:
    size_gib = facts.get("checkpoint_gib")
    if not size_gib and facts.get("offloads_weights"):
        return {}
    if not size_gib and "tensor_parallel_size" in facts:
        size_gib = (
            facts.get("weights_gib", 0)
            * facts["tensor_parallel_size"]
            * facts.get("pipeline_parallel_size", 1)
        )
    rates = {}
    if size_gib and size_gib > 0:
        if facts.get("weights_load_s"):
            rates["load_gib_per_s"] = round(size_gib / facts["weights_load_s"], 4)
        if facts.get("weights_download_s", 0) > size_gib / FASTEST_DOWNLOAD_GIB_PER_S:
            rates["download_gib_per_s"] = round(size_gib / facts["weights_download_s"], 4)
    if facts.get("model_load_s") and not {"weights_load_s", "weights_download_s"} & facts.keys():
        # Only the whole load was timed, so the read was at least this fast.
        size_gib = size_gib or facts.get("weights_gib", 0)
        if size_gib > 0:
            rates["load_gib_per_s"] = round(size_gib / facts["model_load_s"], 4)
    return rates
