"""`coldstart metrics`: the endpoint summary in Prometheus's text format."""

import re
from collections.abc import Iterable
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, generate_latest, write_to_textfile

from bronze.lake import Lake
from dashboards.wording import Row
from gold.breaches import BREACHES, KINDS
from gold.endpoint_summary import ENDPOINT_SUMMARY
from gold.wait_causes import WAIT_CAUSES
from pipelines.lake.build_result import build_and_summarise
from pipelines.lake.reader import Snapshot, read_consistently
from pipelines.monitoring.findings import BREACHED, UNKNOWN
from pipelines.monitoring.freshness import Builder, bring_up_to_date, last_observed
from pipelines.output_files import refuse_to_overwrite
from pipelines.settings import Settings
from silver.contract import BOOLEAN, INTEGER, NUMBER

ENDPOINT_LABELS = ("provider", "endpoint_id", "period")
INFO_LABELS = ("endpoint_name", "evidence", "cost_basis", "main_cause")


def metrics(lake: Lake, settings: Settings, out: Path | None, build: Builder = build_and_summarise) -> str:
    if out:
        refuse_to_overwrite(out, "metrics", lambda head: not head or head.startswith(b"# HELP coldstart_"))
    bring_up_to_date(lake, settings, build)
    registry = read_consistently(lake, _registry)
    text = generate_latest(registry).decode()
    if out and out.exists() and not out.is_file():
        # A pipe or a device must not be renamed over.
        out.write_text(text, encoding="utf-8")
    elif out:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_to_textfile(str(out), registry)
    return text


def _registry(snapshot: Snapshot) -> CollectorRegistry:
    registry = CollectorRegistry()
    simulated = {"simulated": "true"} if snapshot.manifest.is_simulated else {}

    def add(name: str, meaning: str, rows: Iterable[Row], value: str, labels: tuple[str, ...] = ()) -> None:
        """An unknown figure has no sample: 0 would pass for good news."""
        known = [row for row in rows if row[value] is not None]
        if known:
            gauge = Gauge(f"coldstart_{name}", meaning, [*labels, *simulated], registry=registry)
        for row in known:
            given = [*(row[label] or "" for label in labels), *simulated.values()]
            (gauge.labels(*given) if given else gauge).set(row[value])

    observed = last_observed(snapshot)
    for name, at, meaning in (
        ("latest_observation", observed.latest_at, "The lake's latest request, start or poll."),
        ("watcher_last_read", observed.watched_at, "When the watcher last read the account."),
    ):
        add(f"{name}_timestamp_seconds", meaning, [{"at": at and at.timestamp()}], "at")
    breaches = snapshot.table(BREACHES.name)
    counts = [
        {"kind": kind, "state": state, "n": breaches.filter(kind=kind, state=state).height}
        for kind in KINDS
        for state in (BREACHED, UNKNOWN)
    ]
    add("breaches", "Rows of gold.breaches.", counts, "n", ("kind", "state"))
    summary = snapshot.table(ENDPOINT_SUMMARY.name).to_dicts()
    facts = [row | {"one": 1} for row in summary]
    add("endpoint_info", "The summary's text columns.", facts, "one", (*ENDPOINT_LABELS, *INFO_LABELS))
    for column in ENDPOINT_SUMMARY.columns:
        if column.type in (NUMBER, INTEGER, BOOLEAN):
            name = re.sub(r"_s$", "_seconds", column.name.removeprefix("n_"))
            add(f"endpoint_{name}", f"{column.name}: {column.meaning}", summary, column.name, ENDPOINT_LABELS)
    causes, meaning = snapshot.table(WAIT_CAUSES.name).to_dicts(), WAIT_CAUSES.column("seconds").meaning
    add("endpoint_wait_cause_seconds", meaning, causes, "seconds", (*ENDPOINT_LABELS, "cause"))
    return registry
