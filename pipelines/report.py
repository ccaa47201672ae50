"""Writes the report of a lake's last build, into the lake or into a folder."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import polars as pl

from bronze.errors import ColdstartError
from bronze.lake import Lake
from dashboards.endpoints import DEFAULT_PERIOD
from dashboards.report.content import Answer, Content, answers_to, gold_tables, read_sections
from dashboards.report.markdown import markdown_of
from dashboards.report.overview import overview_of, read_overview
from dashboards.report.page import page_of
from dashboards.section import Data
from pipelines.lake.browsing import staleness
from pipelines.lake.manifest import Manifest
from pipelines.lake.narrowing import Narrowing, narrowed
from pipelines.lake.reader import NotBuiltError, Snapshot, read_consistently
from pipelines.lake.refresh import warnings
from pipelines.rasteriser import rasterise
from pipelines.safe_text import safe_text
from silver.export import to_csv

GOLD_TABLES = gold_tables()

FOLDER, PAGE, MARKDOWN = "report", "index.html", "report.md"
# Names the files that a report wrote, so that the next one removes those and no others.
LISTING = ".coldstart-report"
_OWN_NAME = re.compile(r"index\.html|report\.md|charts/\w+\.(svg|png)|tables/\w+\.csv")
LOCK_WAIT_S = 600
MOST_CAUTIONS = 5
STALE_DAYS = 2


@dataclass(frozen=True)
class WrittenChart:
    name: str
    title: str
    # The gold tables that it draws.
    tables: tuple[str, ...]
    png: bytes = field(repr=False)
    svg: str = field(default="", repr=False)


@dataclass(frozen=True)
class WrittenReport:
    # A path, or an s3:// address.
    page: str
    charts: tuple[WrittenChart, ...] = field(repr=False)
    # The names of the sections that had no rows.
    empty_sections: tuple[str, ...]
    is_simulated: bool
    notes: tuple[str, ...] = ()


def write_report(lake: Lake, out: Path | None = None, only: Narrowing | None = None) -> WrittenReport:
    """With no `out`, into the lake's `report` folder. The page is written last."""
    manifest, data, endpoints, cautions = read_consistently(lake, lambda snapshot: _read(snapshot, only))
    built_at = f"{datetime.fromisoformat(manifest.built_at):%Y-%m-%d %H:%M} UTC"
    answers: list[Answer] = []

    def drawn() -> Iterator[tuple[str, str]]:
        for answer in answers_to(data, is_simulated=manifest.is_simulated):
            answers.append(answer)
            if answer.picture:
                yield answer.name, answer.picture.svg

    pngs = rasterise(drawn())
    overview = overview_of(endpoints, is_simulated=manifest.is_simulated)
    if overview.ended_at and not (manifest.is_simulated or (only and only.until)):
        cautions += _age_of_records(overview.ended_at, datetime.fromisoformat(manifest.built_at))
    content = Content(
        answers, manifest.is_simulated, built_at, cautions, overview, _one_line(str(only or ""))
    )
    files = _files(content, pngs)
    if out is None:
        with lake.storage.lock(FOLDER, LOCK_WAIT_S):
            _replace(target := _InLake(lake), files)
        location = target.location
    else:
        folder = _InFolder(out.expanduser().absolute())
        folder.refuse_to_overwrite(set(files) - _listed(folder))
        _replace(folder, files)
        location = str(folder.root)
    charts = tuple(
        WrittenChart(
            answer.name,
            answer.section.question,
            answer.section.drawn_tables,
            pngs[answer.name],
            answer.picture.svg,
        )
        for answer in content.answers
        if answer.picture
    )
    return WrittenReport(f"{location}/{PAGE}", charts, tuple(content.unanswered), manifest.is_simulated)


def _read(
    snapshot: Snapshot, only: Narrowing | None
) -> tuple[Manifest, dict[str, Data], dict[str, pl.DataFrame], list[str]]:
    if missing := set(GOLD_TABLES) - set(snapshot.manifest.tables):
        raise NotBuiltError(f"{min(missing)} is newer than this lake's last build: run `coldstart build`")
    cautions = [*map(_one_line, warnings(snapshot))]
    if len(cautions) > MOST_CAUTIONS:
        cautions[MOST_CAUTIONS:] = [
            f"And {len(cautions) - MOST_CAUTIONS:,} more, which `coldstart build` lists."
        ]
    if stale := staleness(snapshot.lake, snapshot.manifest):
        cautions.insert(0, f"This report is out of date. {stale}")
    period = "all" if only and (only.since or only.until) else DEFAULT_PERIOD
    with narrowed(snapshot, only, GOLD_TABLES) if only else nullcontext(snapshot) as gold:
        return snapshot.manifest, read_sections(gold.query), read_overview(gold.query, period), cautions


def _age_of_records(ended_at: datetime, built_at: datetime) -> list[str]:
    n_days = (built_at - ended_at).days
    caution = f"These figures may be out of date: the records end {n_days:,} days before this was built."
    return [caution] * (n_days >= STALE_DAYS)


def _one_line(text: str) -> str:
    return " ".join(safe_text(text).split())


def _files(content: Content, pngs: Mapping[str, bytes]) -> dict[str, bytes]:
    files = {MARKDOWN: markdown_of(content).encode(), PAGE: page_of(content).encode()}
    for answer in content.answers:
        files[answer.file("csv")] = to_csv(answer.rows).encode()
        if answer.picture:
            files[answer.file("svg")] = answer.picture.svg.encode()
            files[answer.file("png")] = pngs[answer.name]
    return files


class _InLake:
    def __init__(self, lake: Lake) -> None:
        self._storage = lake.storage
        self.location = f"{lake.storage.location.rstrip('/')}/{FOLDER}"

    def get(self, name: str) -> bytes | None:
        return self._storage.get(f"{FOLDER}/{name}")

    def put(self, name: str, content: bytes) -> None:
        self._storage.put(f"{FOLDER}/{name}", content)

    def delete(self, names: Iterable[str]) -> None:
        self._storage.delete([f"{FOLDER}/{name}" for name in names])


class _InFolder:
    """A lake's storage would leave, and sweep, a staging folder among the user's files."""

    def __init__(self, root: Path) -> None:
        if root.exists() and not root.is_dir():
            raise ColdstartError(f"{root} is a file, and a report is a folder: name another with --out")
        self.root = root

    def refuse_to_overwrite(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            if (self.root / name).exists():
                raise ColdstartError(
                    f"{self.root / name} is not from an earlier report: move it, or choose another --out"
                )

    def get(self, name: str) -> bytes | None:
        path = self.root / name
        return path.read_bytes() if path.exists() else None

    def put(self, name: str, content: bytes) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            (self.root / name).unlink(missing_ok=True)


def _listed(target: _InLake | _InFolder) -> set[str]:
    names = (target.get(LISTING) or b"").decode(errors="replace").split()
    return set(filter(_OWN_NAME.fullmatch, names))


def _replace(target: _InLake | _InFolder, files: Mapping[str, bytes]) -> None:
    """A file is listed before it is written, so a report that is cut short leaves none unclaimed."""
    earlier = _listed(target)
    target.put(LISTING, "\n".join(sorted({*earlier, *files})).encode())
    for name, content in files.items():
        if name != PAGE:
            target.put(name, content)
    target.delete(sorted(earlier - set(files)))
    target.put(LISTING, "\n".join(sorted(files)).encode())
    target.put(PAGE, files[PAGE])
