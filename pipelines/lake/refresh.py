"""A build as the user asks for it: the settings landed first, and what needs attention told after."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import polars as pl

from bronze.lake import Lake
from bronze.observation import Kind
from bronze.redaction import redact_text
from pipelines.lake.build import Progress, build, silently
from pipelines.lake.manifest import Manifest, read_manifest
from pipelines.lake.reader import DamagedTableError, NotBuiltError, Snapshot, read_consistently
from silver.context.gpus import CARDS
from silver.logs.own_markers import markers_from, unmatched_notes

if TYPE_CHECKING:
    from pipelines.settings import Settings


def refresh(
    lake: Lake,
    settings: "Settings | None",
    progress: Progress = silently,
    on_damaged: Callable[[str], object] = lambda key: None,
) -> Manifest:
    if settings:
        land_settings(lake, settings)
    return build(lake, progress, on_damaged)


def land_settings(lake: Lake, settings: "Settings") -> None:
    """Land the settings that change results, if they changed. Someone with none leaves another's in force."""
    is_simulated = lake.ledger.is_simulated()
    if settings.file is None or is_simulated is None:
        return
    wanted = settings.affecting_results()
    document = redact_text(json.dumps(wanted, sort_keys=True))
    landed_from, landed = _landed_settings(lake)
    if document != landed and (wanted or landed_from == str(settings.file)):
        now = datetime.now(UTC)
        observation = lake.store(Kind.SETTINGS, document.encode(), origin=str(settings.file), observed_at=now)
        lake.commit([observation], is_simulated=is_simulated)


def _landed_settings(lake: Lake) -> tuple[str | None, str | None]:
    """The origin and text of the settings in force. The last build spares a search of the whole ledger."""
    manifest = read_manifest(lake.storage)
    try:
        built = read_consistently(lake, lambda snapshot: snapshot.table("silver.settings_versions"))
    except (NotBuiltError, DamagedTableError):
        manifest, built = None, pl.DataFrame()
    if latest := lake.latest(Kind.SETTINGS, since_entry=manifest.ledger_length if manifest else 0):
        return latest.origin, lake.read(latest).text()
    if built.is_empty():
        return None, None
    row = built.sort("landed_at").row(-1, named=True)
    return row["source_file"], row["document"]


def warnings(snapshot: Snapshot) -> list[str]:
    found = [f"Left out, because it could not be read: {fault}" for fault in snapshot.manifest.unreadable]
    if n_rejected := snapshot.manifest.n_rows("silver.rejected_rows"):
        found.append(f"Rows set aside: {n_rejected:,}. `coldstart show rejected_rows` gives the reasons.")
    if snapshot.manifest.n_rows("silver.sent_requests"):
        found += _about_records(snapshot.scan("silver.sent_requests"))
    if snapshot.manifest.n_rows("silver.rule_matches"):
        unmatched = snapshot.table("silver.rule_matches").filter(n_rows=0)["rule"]
        found += [f"Rule {rule} of [[labels]] in coldstart.toml matches nothing." for rule in unmatched]
    if markers := markers_from(json.loads(snapshot.manifest.settings).get("markers", ())):
        marks = snapshot.scan("silver.log_events").select("own_marks").drop_nulls().unique().collect()
        found += unmatched_notes(markers, marks["own_marks"])
    if snapshot.manifest.n_rows("silver.price_rules"):
        found += [
            f"Price {rule} of [[prices]] in coldstart.toml is for '{gpu}', which is no known card or pool."
            for rule, gpu in snapshot.table("silver.price_rules").select("rule", "gpu").iter_rows()
            if gpu and gpu not in (name for name, _, _ in CARDS)
        ]
    return found


def _about_records(requests: pl.LazyFrame) -> list[str]:
    if "is_time_inferred" not in requests.collect_schema():
        return []  # An earlier release built this lake.
    counts = requests.select(
        (pl.col("n_records") - 1).sum(),
        pl.col("has_shared_id").sum(),
        pl.col("submitted_at").null_count(),
        pl.col("is_time_inferred").sum(),
    )
    sentences = (
        "Repeated records merged, to count each request once: {:,}. See `n_records` in silver.requests.",
        "Requests that shared an id and were kept apart: {:,}. See `has_shared_id` in silver.requests.",
        "Requests with no time, which cannot be joined to logs: {:,}.",
        "Requests that `collect` dated by their arrival: {:,}. See `is_time_inferred` in silver.requests.",
    )
    return [text.format(n) for text, n in zip(sentences, counts.collect().row(0), strict=True) if n]
