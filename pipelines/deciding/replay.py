"""Answers a what-if question from start to end: picks the traffic and the measurements, and replays them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import polars as pl

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from gold.endpoint_periods import PERIODS
from gold.whatif.study import Question
from gold.whatif.timings import Seconds
from pipelines.deciding import chart_file, whatif, whatif_text
from pipelines.deciding.arrivals import from_file, from_rate
from pipelines.notes import OnNote, collected_notes
from pipelines.safe_text import safe_text
from silver.imports.options import ReadOptions

if TYPE_CHECKING:
    from dashboards.section import Chart


@dataclass(frozen=True)
class Traffic:
    """A file of timestamps, or a rate. With neither, the lake's own requests."""

    file: str | None = None
    column: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    per_second: float | None = None
    days: float | None = None
    # Of gold.endpoint_summary, for the lake's own requests.
    period: str | None = None

    def __post_init__(self) -> None:
        if self.file and self.per_second:
            raise MisuseError("--arrivals and --rate both give the traffic: keep one")
        if self.days and not self.per_second:
            raise MisuseError("--days says how long --rate lasts: give --rate too")
        if self.period and (self.file or self.per_second):
            raise MisuseError("--period picks from the lake's traffic: leave out --arrivals and --rate")
        if self.period not in (None, *PERIODS):
            raise MisuseError(f"the period must be one of {', '.join(PERIODS)}")


@dataclass(frozen=True)
class WhatIf:
    # One row per policy and pool.
    policies: pl.DataFrame = field(repr=False)
    # Sentences on what was replayed, and on what follows from it.
    summary: list[str]
    conclusions: list[str]
    assumptions: list[str]
    # Reasons to doubt the answer.
    warnings: list[str]
    notes: list[str]

    def chart(self) -> "Chart":
        """Cost against wait."""
        from dashboards.export import themed
        from dashboards.theme import WIDE

        is_simulated = self.policies["is_simulated"].any()
        return themed(chart_file.drawing_of(self.policies), WIDE, is_simulated=is_simulated)


def replay(
    question: Question,
    traffic: Traffic,
    open_lake: Callable[[], Lake],
    *,
    endpoint: str | None = None,
    image: str | None = None,
    variant: str | None = None,
    gpu_pool: str | None = None,
    p95_under_s: float | None = None,
    provider: str | None = None,
) -> WhatIf:
    """The lake is opened only for what the question and the traffic leave out."""
    if question.max_workers and max(question.min_workers, default=0) > max(question.max_workers):
        raise MisuseError("--min-workers is above every --max-workers")
    if question.cost_under_usd and p95_under_s is not None:
        raise MisuseError("--cost-under and --p95-under are two aims: keep one")
    with collected_notes() as (notes, note):
        arrivals_s, source = _arrivals(traffic, question.seed, note)
        needed = ["--arrivals or --rate"] * (arrivals_s is None)
        needed += [whatif.FLAGS[name] for name in question.missing(None)]
        picked = {"image": image, "variant": variant, "provider": provider and provider.lower()}
        workload = {name: value for name, value in picked.items() if value}
        measured, pools, is_simulated = None, [], False
        if needed or endpoint or workload or gpu_pool or question.has_flashboot:
            measured, is_simulated = whatif.read_endpoint(open_lake(), endpoint, workload, needed, note)
            pools = whatif.usable_pools(question, measured, gpu_pool, note)
        are_probes = bool(arrivals_s is None and measured and measured.is_probe_traffic)
        if arrivals_s is None:
            if not measured or not len(measured.arrivals_s):
                raise ColdstartError(
                    "the lake has no dated requests of this endpoint: give --arrivals or --rate"
                )
            if traffic.period not in (None, "all"):
                if not (measured := measured.within(traffic.period)):
                    raise ColdstartError(f"the endpoint has no real traffic in the last {traffic.period}")
                source += f"'s last {traffic.period}"
            arrivals_s = measured.arrivals_s
            source = "from the provider's hourly counts" if measured.is_from_metrics else source
        elif measured and measured.today and "max_workers" in measured.today.inferred:
            # The workers that its own traffic happened to need are no limit for other traffic.
            measured = replace(measured, today=None)

    findings = whatif.study(question, arrivals_s, measured, pools, p95_under_s)
    policies = findings.policies.with_columns(
        is_probe_traffic=are_probes,
        is_simulated=is_simulated,
        n_requests_in_lake=pl.lit(len(measured.arrivals_s) if measured else None, pl.Int64),
    )
    summary = [f"{len(arrivals_s):,} requests over {policies['period_s'][0] / 3600:,.1f} h, {source}."]
    if measured and any(subject := [measured.endpoint_id, *measured.workload.values()]):
        summary.append(f"Measured on {', '.join(filter(None, subject))}.")
    warnings = ["the lake's arrivals are test probes, not real traffic. Give --arrivals or --rate."]
    return WhatIf(
        policies,
        summary=[*map(safe_text, summary)],
        conclusions=[
            *map(safe_text, whatif_text.conclusions(policies, p95_under_s, question.cost_under_usd))
        ],
        assumptions=[*map(safe_text, findings.assumptions)],
        warnings=[*map(safe_text, warnings * are_probes + findings.doubts)],
        notes=notes,
    )


def _arrivals(traffic: Traffic, seed: int, note: OnNote) -> tuple[Seconds | None, str]:
    if traffic.file:
        return from_file(traffic.file, traffic.options, traffic.column, note), f"from {traffic.file}"
    if traffic.per_second:
        return from_rate(traffic.per_second, traffic.days, seed), "at random"
    return None, "from the lake"
