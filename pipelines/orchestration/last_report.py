"""A cache of the last report. Drawing is most of a run, and a run often finds the tables as they were."""

import hashlib
import json
from pathlib import Path

import dashboards
from bronze.lake import Lake
from dashboards.section import sections
from pipelines.lake.manifest import Manifest
from pipelines.report import FOLDER, PAGE, WrittenChart, WrittenReport, write_report

# What a run found in the report that it drew. A report drawn from outside Dagster only outdates it.
_NOTE = "last-report.json"


def current_report(lake: Lake, manifest: Manifest) -> WrittenReport:
    """The lake's report, drawn again unless its tables, its code and all its files are as they were."""
    path = lake.storage.local_folder("dagster") / _NOTE
    try:
        note = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        note = {}
    if note.get("fingerprint") == _fingerprint(lake, manifest, files := _files(lake)):
        charts = tuple(_chart(name, files) for name in note["charts"])
        page = f"{lake.storage.location.rstrip('/')}/{FOLDER}/{PAGE}"
        return WrittenReport(page, charts, tuple(note["empty_sections"]), manifest.is_simulated)
    written = write_report(lake)
    note = {
        "fingerprint": _fingerprint(lake, manifest, _files(lake)),
        "charts": [chart.name for chart in written.charts],
        "empty_sections": written.empty_sections,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(note))
    return written


def _files(lake: Lake) -> dict[str, bytes]:
    keys = sorted(lake.storage.walk(FOLDER))
    return {key: content or b"" for key, content in zip(keys, lake.storage.get_many(keys), strict=True)}


def _fingerprint(lake: Lake, manifest: Manifest, files: dict[str, bytes]) -> str:
    # The manifest's version covers all other code.
    sources = sorted(Path(dashboards.__path__[0]).rglob("*.*"))
    code = [path.read_bytes() for path in sources if path.suffix in (".py", ".html", ".js")]
    state = (manifest.built_at, manifest.code_version, sorted(manifest.tables.items()), len(lake.ledger))
    digest = hashlib.sha256(repr((state, list(files))).encode())
    for content in (*code, *files.values()):
        digest.update(content)
    return digest.hexdigest()


def _chart(name: str, files: dict[str, bytes]) -> WrittenChart:
    section, stem = sections()[name], f"{FOLDER}/charts/{name}"
    png, svg = files[f"{stem}.png"], files[f"{stem}.svg"].decode()
    return WrittenChart(name, section.question, section.drawn_tables, png, svg)
