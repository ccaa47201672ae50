"""`coldstart.Lake`: a lake's commands as methods."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import NonNegativeFloat, NonNegativeInt

from bronze import lake as stored
from dashboards.section import Chart, sections
from gold.whatif.study import Question
from pipelines.api.arguments import (
    AnyPath,
    Concurrency,
    Days,
    ImportYear,
    MaxWorkers,
    MinWorkers,
    Paths,
    Percent,
    Seconds,
    Usd,
    checked,
    listed,
    path_text,
    path_texts,
)
from pipelines.charts import chart_of
from pipelines.deciding.compare import Comparison, compare
from pipelines.deciding.replay import Traffic, WhatIf, replay
from pipelines.importing.forgetting import forget
from pipelines.importing.instructions import checked_instructions
from pipelines.importing.result import ImportResult, import_paths
from pipelines.lake import browsing, reader
from pipelines.lake.build_result import (
    BuildResult,
    build_and_summarise,
    is_built_by_another_version,
    is_built_by_this_version,
)
from pipelines.lake.narrowing import narrowing_of
from pipelines.monitoring.check import CheckReport, check
from pipelines.monitoring.metrics import metrics
from pipelines.monitoring.status import Status, status
from pipelines.option_values import rate_per_second
from pipelines.report import WrittenReport, write_report
from pipelines.settings import read_settings
from silver.imports.options import ReadOptions


class Lake:
    """A folder, or an s3:// address, of landed files and the tables built from them.

    The default is COLDSTART_LAKE, else what coldstart.toml names, else ./lake. Nothing is created until
    something is written. A keyword means what the command's option of that name does.
    """

    @checked
    def __init__(self, location: AnyPath | None = None) -> None:
        named = read_settings(path_text(location) if location else None).lake
        # Absolute, so that a later change of folder does not change the lake.
        self.location: str = stored.Lake.at(named).storage.location

    def __repr__(self) -> str:
        return f"Lake({self.location!r})"

    def _open(self) -> stored.Lake:
        return stored.Lake.at(self.location)

    def _open_upgraded(self) -> stored.Lake:
        """Another version's tables lack columns that this one reads, so they are built again first."""
        if is_built_by_another_version(lake := self._open()):
            self.build()
        return lake

    @checked
    def import_files(
        self,
        paths: Paths,
        *,
        map: Mapping[str, str] | None = None,
        drop: str | Sequence[str] = (),
        unit: Literal["s", "ms"] | None = None,
        decimal: Literal["point", "comma"] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        timezone: str | None = None,
        year: ImportYear | None = None,
        times: Literal["start", "end"] | None = None,
        encoding: str | None = None,
        keep: str | Iterable[str] = (),
        kind: Literal["log", "requests", "batches"] | None = None,
        **facts: str | int | float | None,
    ) -> ImportResult:
        """Land files, folders or archives. Any other keyword is a fact about them, as in `gpu="4090"`.

        `drop` names columns of tables that are not to be stored.
        Raises `ImportFailedError` if a file is refused or none can be used. The other files are landed.
        """
        instructions = checked_instructions(
            [f"{name}={value}" for name, value in facts.items() if value is not None],
            [f"{ours}={theirs}" for ours, theirs in (map or {}).items()],
            kind,
            encoding,
            drop=[drop] if isinstance(drop, str) else drop,
            unit=unit,
            decimal=decimal,
            date_order=date_order,
            timezone=timezone,
            year=year,
            times=times,
            keep=listed(keep),
        )
        return import_paths(self._open(), path_texts(paths), instructions)

    @checked
    def forget(self, patterns: Paths, *, dry_run: bool = False) -> list[str]:
        """Withdraw imports by path, hash or glob, and return their names. The next build leaves them out."""
        return [seen.origin for seen in forget(self._open(), path_texts(patterns), is_dry_run=dry_run)]

    @checked
    def build(self) -> BuildResult:
        """Bring the tables up to date with what has been landed."""
        return build_and_summarise(self._open(), read_settings(self.location))

    @checked
    def notes(self) -> list[str]:
        """Says so if the tables are simulated, or older than the last import."""
        return browsing.state_notes(self._open())

    @checked
    def tables(self) -> pl.DataFrame:
        """One row for each table, with its size and what its rows are."""
        return browsing.list_tables(self._open())

    @checked
    def columns(self, table: str) -> pl.DataFrame:
        """One row for each of a table's columns, with its type, unit and meaning."""
        return browsing.list_columns(table)

    @checked
    def table(self, name: str, *, limit: NonNegativeInt | None = None) -> pl.DataFrame:
        """A table of the last build. `gold.` or `silver.` may be left out of its name."""
        return browsing.read_table(self._open(), name, limit)[0]

    @checked
    def query(self, sql: str) -> pl.DataFrame:
        """Run DuckDB SQL on silver.* and gold.*."""
        return reader.query(self._open(), sql)

    def charts(self) -> dict[str, str]:
        """Each chart's name, and the question that it answers."""
        return {name: section.question for name, section in sections().items()}

    @checked
    def chart(self, name: str) -> Chart:
        """One of the report's charts, as an Altair chart."""
        return chart_of(self._open_upgraded(), name)

    @checked
    def compare(
        self,
        a: AnyPath,
        b: AnyPath,
        *,
        where: str | Iterable[str] = (),
        measure: Literal[
            "boot", "delay", "start", "wait", "wait_p95", "cold_share", "failed_share", "cost", "execution"
        ]
        | None = None,
        phase: str | None = None,
        fail_over: Percent | None = None,
        fail_above: Seconds | None = None,
        strict: bool = False,
    ) -> Comparison:
        """Whether B is slower or faster than A. A side is logs, or a part of the lake: "image=app:2"."""
        # A `Path` is absolute from here on, so one that is missing is never taken for starts in the lake.
        a, b = (path_text(s if isinstance(s, str) else Path(s).expanduser().absolute()) for s in (a, b))
        return compare(
            a,
            b,
            self._open_upgraded,
            where=listed(where),
            measure=measure,
            phase=phase,
            fail_over=fail_over,
            fail_above=fail_above,
            strict=strict,
        )

    @checked
    def whatif(
        self,
        *,
        arrivals: AnyPath | None = None,
        rate: str | None = None,
        days: Days | None = None,
        period: str | None = None,
        idle_timeout: Seconds | Iterable[Seconds] = (),
        max_workers: MaxWorkers | Iterable[MaxWorkers] = (),
        min_workers: MinWorkers | Iterable[MinWorkers] = (),
        pod_usd_per_hour: Usd | Iterable[Usd] = (),
        concurrency: Concurrency | None = None,
        queue_delay: Seconds | None = None,
        boot_seconds: Seconds | None = None,
        exec_seconds: Seconds | None = None,
        usd_per_hour: Usd | None = None,
        flashboot: bool | None = None,
        endpoint: str | None = None,
        image: str | None = None,
        variant: str | None = None,
        provider: str | None = None,
        gpu_pool: str | None = None,
        p95_under: Seconds | None = None,
        cost_under: Usd | None = None,
        quota: MaxWorkers | None = None,
        seed: NonNegativeInt = 0,
        column: str | None = None,
        timezone: str | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
    ) -> WhatIf:
        """Replay the lake's traffic, a file of `arrivals` or a `rate` ("30/h") under other policies."""
        question = Question(
            idle_timeouts_s=listed(idle_timeout),
            max_workers=listed(max_workers),
            min_workers=listed(min_workers),
            pod_prices=listed(pod_usd_per_hour),
            concurrency=concurrency,
            queue_delay_s=queue_delay,
            boot_s=boot_seconds,
            execution_s=exec_seconds,
            usd_per_hour=usd_per_hour,
            has_flashboot=flashboot,
            quota=quota,
            cost_under_usd=cost_under,
            seed=seed,
        )
        traffic = Traffic(
            path_text(arrivals) if arrivals else None,
            column,
            ReadOptions(timezone=timezone, date_order=date_order),
            rate_per_second(rate) if rate else None,
            days,
            period,
        )
        return replay(
            question,
            traffic,
            self._open_upgraded,
            endpoint=endpoint,
            image=image,
            variant=variant,
            provider=provider,
            gpu_pool=gpu_pool,
            p95_under_s=p95_under,
        )

    @checked
    def status(self, *, period: str = "7d") -> Status:
        """Each endpoint's summary and first remedy. Tables that are out of date are built first."""
        return status(self._open(), read_settings(self.location), period)

    @checked
    def check(self, *, max_age: NonNegativeFloat | None = None) -> CheckReport:
        """Judge the objectives, workers and watcher, and tell the webhook. `max_age` is in seconds."""
        return check(self._open(), read_settings(self.location), max_age_s=max_age)

    @checked
    def metrics(self, out: AnyPath | None = None) -> str:
        """The endpoints' summary in Prometheus's text format, also written to the file `out`."""
        return metrics(self._open(), read_settings(self.location), Path(path_text(out)) if out else None)

    @checked
    def report(
        self,
        out: AnyPath | None = None,
        *,
        endpoint: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> WrittenReport:
        """Write the report into the lake, or into the folder `out`. A lake never built is built first.

        `endpoint` narrows it to one, by name or id. `since` and `until` are ISO dates or times.
        """
        lake, only = self._open(), narrowing_of(endpoint, since, until)
        warnings = [] if is_built_by_this_version(lake) else self.build().warnings
        written = write_report(lake, Path(out) if out else None, only)
        return replace(written, notes=(*warnings, *browsing.state_notes(lake)))
