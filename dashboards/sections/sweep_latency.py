from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from dashboards import wording as say
from dashboards.drawing.marks import TIP, chart_of, largest
from dashboards.drawing.scales import Measure, Ruler, ruler
from dashboards.section import SETUPS, Data, Drawing, Section
from dashboards.theme import SERIES, Layout
from dashboards.wording import Row

MOST_PANELS, MOST_LINES, MOST_LOADS, HEIGHT_PX = 4, 6, 14, 200
FEW = 20
_SWEEP = ("model", "sweep", "endpoint_type", "endpoint_id", "gpu_pool", "gpu", "engine", "variant")
_TYPES = {"queue": "by queue", "load_balancer": "by load balancer"}
_TTFT = Measure("Time to first token (s)", is_log=True)


def draw(data: Data, layout: Layout) -> Drawing | None:
    rows, fewer_panels = largest(data.rows, "n_requests", "models", each=["model"], most=MOST_PANELS)
    if not rows["ttft_p50_s"].count():
        return None
    rule = ruler(_TTFT, [*rows["ttft_p50_s"], *rows["ttft_p99_s"]])
    unpaced = " ∞: sent as fast as possible." * rows["is_unpaced"].any()
    panels, notes = [], [f"Dot: the median. Whisker: up to the 99th percentile.{unpaced}", fewer_panels]
    for model in rows.partition_by("model", maintain_order=True):
        model, fewer_lines = largest(model, "n_requests", "sweeps of a model", each=_SWEEP, most=MOST_LINES)
        loaded = model.with_columns(load=pl.Series([_load(row) for row in model.to_dicts()]))
        loaded, fewer_loads = largest(loaded, "n_requests", "loads", each=["load"], most=MOST_LOADS)
        panels.append(_panel(loaded, rule, layout))
        notes += [fewer_lines, fewer_loads]
    if rows.filter(pl.col("n_completed").is_between(1, FEW - 1)).height:
        notes.append(f"A run of under {FEW} requests has its n beside it. Do not rely on it.")
    if rows["n_failed"].sum():
        notes.append("Failed requests have no latency, and are counted beside their run.")
    return Drawing(
        alt.vconcat(*panels, spacing=24).resolve_scale(color="independent"), list(dict.fromkeys(notes))
    )


def _load(row: Row) -> str:
    rate = (
        "∞"
        if row["is_unpaced"]
        else "?"
        if row["request_rate_per_s"] is None
        else f"{row['request_rate_per_s']:g}"
    )
    return say.joined(rate, row["max_concurrency"] and f"(≤{row['max_concurrency']})", by=" ")


def _panel(rows: pl.DataFrame, rule: Ruler, layout: Layout) -> alt.LayerChart | alt.FacetChart:
    loads = rows.sort("request_rate_per_s", "max_concurrency", nulls_last=True)["load"].unique(
        maintain_order=True
    )
    sweeps = [sweep.to_dicts() for sweep in rows.partition_by(_SWEEP, maintain_order=True)]
    names = _names([sweep[0] for sweep in sweeps], layout)
    points = [
        _point(row, name, rule) | {"place": loads.index_of(row["load"])}
        for name, sweep in zip(names, sweeps, strict=True)
        for row in sweep
    ]
    x = alt.X(
        "load:O",
        title="Requests offered a second" + (" (cap in flight)" if rows["max_concurrency"].count() else ""),
        scale=alt.Scale(type="point", domain=loads.to_list()),
        axis=alt.Axis(labelAngle=0, labelOverlap=True),
    )
    y = alt.Y("value:Q", scale=rule.scale(), axis=rule.axis())
    colour = alt.Color(
        "series:N",
        scale=alt.Scale(domain=names, range=list(SERIES)),
        legend=alt.Legend(
            title=None, direction="vertical", labelLimit=layout.width - 70, symbolType="circle"
        ),
    )
    timed = chart_of([point for point in points if point["is_timed"]]).encode(x=x, y=y, color=colour)
    untimed = chart_of([point for point in points if not point["is_timed"]]).encode(x=x, y=y, color=colour)
    failing = chart_of([point for point in points if point["failed"]]).encode(x=x, y=y, color=colour)
    return alt.layer(
        timed.mark_rule(aria=False, opacity=0.45, strokeWidth=2).encode(y2="high:Q"),
        timed.mark_line(aria=False).encode(order="place:Q"),
        timed.mark_circle(size=70, opacity=1).encode(**TIP),
        failing.mark_text(aria=False, dx=8, dy=9, align="left", fontSize=11).encode(text="failed:N"),
        untimed.mark_point(shape="cross", angle=45, filled=True, size=90, opacity=1).encode(**TIP),
    ).properties(
        width=layout.width - 60,
        height=HEIGHT_PX,
        title=alt.Title(say.shortened(rows["model"][0] or "model unknown", 44), frame="group"),
    )


def _names(sweeps: Sequence[Row], layout: Layout) -> list[str]:
    """Numbered where they would be the same, since a name is what tells the lines apart."""
    names = [
        say.shortened(
            say.joined(
                _TYPES.get(row["endpoint_type"]),
                row["sweep"],
                row["gpu_pool"] and say.pool(row),
                row["variant"],
            )
            or "unnamed",
            42 if layout.is_narrow else 110,
        )
        for row in sweeps
    ]
    return names if len(set(names)) == len(names) else [f"{i}. {name}" for i, name in enumerate(names, 1)]


def _point(row: Row, name: str, rule: Ruler) -> dict[str, Any]:
    median, p99 = row["ttft_p50_s"], row["ttft_p99_s"]
    failed = row["n_failed"] and (f"{row['n_failed']:,} failed" if row["n_completed"] else "all failed")
    few = 0 < (row["n_completed"] or 0) < FEW and f"n={row['n_completed']}"
    latency = f"median {say.seconds(median)}, p99 {say.seconds(p99)}, n={row['n_completed'] or '?'}"
    speed = row["output_tokens_per_s"] and f"{say.number(row['output_tokens_per_s'])} output tokens a second"
    return {
        "series": name,
        "load": row["load"],
        "is_timed": median is not None,
        "value": rule.high if median is None else median,
        "high": median if p99 is None else p99,
        "failed": say.joined(few, failed, by=", ") or None,
        "tip": say.lines(
            name, f"{row['load']} requests a second", median is not None and latency, speed, failed
        ),
    }


SECTION = Section(
    position=110,
    chapter=SETUPS,
    question="How does the time to first token grow with load?",
    how_to_read=(
        "A panel for each model and a line for each sweep, named with its endpoint's type, so that a queue "
        "can be set against a load balancer. Where a line turns upwards, the endpoint is full. Rates are "
        "spaced evenly, not to scale."
    ),
    cannot_show=(
        "Cold starts: a sweep runs on warm workers. Times are the client's, network included, and sweeps "
        "compare only if their prompts were alike."
    ),
    query=f"from gold.sweep_latency order by {', '.join(_SWEEP)}, request_rate_per_s, max_concurrency",
    columns=(
        "sweep endpoint_type model request_rate_per_s is_unpaced max_concurrency n_completed n_failed "
        "ttft_p50_s ttft_p99_s tpot_p50_s output_tokens_per_s"
    ),
    needs="a load sweep",
    command="coldstart sweep",
    draw=draw,
)
