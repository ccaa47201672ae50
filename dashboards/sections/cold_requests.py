from collections.abc import Iterator
from math import log10
from typing import Any

import altair as alt
import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Lanes
from dashboards.drawing.marks import TIP, chart_of, colour_by_series, largest, pixel
from dashboards.drawing.scales import Measure, ruler
from dashboards.section import TIME, Data, Drawing, Section
from dashboards.theme import FLASHBOOT_COLOURS, INK, VERMILION, Layout
from dashboards.wording import Row

MOST_DOTS, MOST_LANES, SPREAD_PX = 600, 12, 36
_REQUESTS = "select engine_group as lane, * exclude (engine_group) from gold.cold_starts"
_LANES = "select engine_group as lane, * from gold.coldstart_by_engine order by delay_p50_s, lane"


def draw(data: Data, layout: Layout) -> Drawing | None:
    summaries, cut = largest(_with_dots(data.more["lanes"]), "n_requests", "rows", most=MOST_LANES)
    requests = data.rows.filter(pl.col("lane").is_in(summaries["lane"].implode()))
    timed = requests.filter(pl.col("delay_s").is_not_null(), outcome="completed")
    if timed.is_empty():
        return None
    rows = summaries.to_dicts()
    frame = Lanes([_lane(row) for row in rows], layout, marks_px=SPREAD_PX + 8)
    centres = dict(zip(summaries["lane"], frame.centres, strict=True))
    is_binned = len(timed) > MOST_DOTS
    points = [dot | {"y": centres[dot["lane"]] + dot["dy"]} for dot in (_bins if is_binned else _dots)(timed)]
    given_up = [dot | {"y": centres[dot["lane"]]} for dot in _given_up(requests)]
    medians = [
        {"value": row["delay_p50_s"], "y": centres[row["lane"]], "tip": say.lines(row["lane"], _note(row))}
        for row in rows
        if row["n_boots"]
    ]
    rule = ruler(Measure("Delay (s)", is_log=True), (point["value"] for point in (*points, *given_up)))
    at = {"x": frame.x(rule, "value"), "y": pixel("y")}
    colour = colour_by_series(FLASHBOOT_COLOURS, points, layout)
    slow, fast = ([point for point in points if bool(point["is_fast"]) is kind] for kind in (False, True))
    ring = alt.Stroke("series:N", scale=colour["scale"], legend=None)
    chart = frame.chart(
        chart_of(slow).mark_circle(opacity=0.7).encode(color=colour, size=pixel("size"), **at, **TIP),
        chart_of(fast)
        .mark_point(opacity=0.9, strokeWidth=1.5)
        .encode(stroke=ring, size=pixel("size"), **at, **TIP),
        chart_of(given_up)
        .mark_point(shape="triangle-right", color=VERMILION, filled=True, size=90)
        .encode(**at, **TIP),
        chart_of(medians)
        .mark_rule(color=INK, strokeWidth=2.5)
        .encode(x=at["x"], y=pixel(f"y - {SPREAD_PX / 2 + 3}"), y2=pixel(f"y + {SPREAD_PX / 2 + 3}"), **TIP),
    )
    notes = [
        "Each row is pooled over endpoints, GPUs, models and FlashBoot settings.",
        "Hollow: met no full boot. Tick: the median of the full boots, which n counts.",
        f"{len(timed):,} requests are aggregated: a dot's area is the number with a like delay."
        if is_binned
        else None,
        "Triangles: how long abandoned requests had waited." if given_up else None,
        say.ABANDONED_NOTE if summaries["n_abandoned"].sum() else None,
        cut,
    ]
    return Drawing(chart, notes)


def _with_dots(lanes: pl.DataFrame) -> pl.DataFrame:
    return lanes.filter(pl.col("n_requests") > pl.col("n_failed") - pl.col("n_abandoned"))


def _lane(row: Row) -> Lane:
    return Lane(row["lane"], _note(row))


def _note(row: Row) -> str:
    mark = say.ABANDONED if row["n_abandoned"] else ""
    others = say.joined(row["n_fast"] and f"{row['n_fast']:,} fast", say.failures(row), by="; ")
    return say.lines(
        f"{say.median(row, 'delay', row['n_boots'])}{', pooled' * bool(row['n_boots'])} {mark}", others
    )


def _dots(timed: pl.DataFrame) -> Iterator[dict[str, Any]]:
    for i, row in enumerate(timed.sort("lane", "delay_s", "request_id").iter_rows(named=True)):
        sent = row["submitted_at"] and f"{row['submitted_at']:%Y-%m-%d %H:%M} UTC"
        what = say.joined(say.seconds(row["delay_s"]), row["start_kind"], row["host_state"])
        yield {
            "lane": row["lane"],
            "value": row["delay_s"],
            "is_fast": row["is_fast"],
            "series": say.flashboot(row),
            "size": 42,
            # Steps of the golden ratio keep neighbours apart, and are the same in every run.
            "dy": SPREAD_PX * ((0.5 + i * 0.618) % 1 - 0.5),
            "tip": say.lines(
                what, say.shortened(say.pool_and_model(row), 60), say.shortened(say.setup(row), 90), sent
            ),
        }


def _bins(timed: pl.DataFrame) -> Iterator[dict[str, Any]]:
    delay = pl.col("delay_s").clip(0.001)
    shortest, longest = timed.select(low=delay.min(), high=delay.max()).row(0)
    n_bins = min(40, MOST_DOTS // timed.n_unique(["lane", "flashboot"]))
    width = max(log10(longest / shortest), 0.1) / n_bins
    bins = (
        timed.group_by("lane", "flashboot", "is_fast", bin=(delay.log10() / width).floor())
        .agg(n=pl.len(), value=delay.median(), low=delay.min(), high=delay.max())
        .with_columns(size=8 + 170 * pl.col("n") / pl.col("n").max())
        .sort("lane", "flashboot", "is_fast", "bin")
    )
    for row in bins.iter_rows(named=True):
        span = f"{say.counted(row['n'], 'request')} of {say.number(row['low'])} to {say.seconds(row['high'])}"
        dy = {"off": -1, "on": 1}.get(row["flashboot"], 0) * SPREAD_PX / 3
        yield row | {"series": say.flashboot(row), "dy": dy, "tip": say.lines(span, say.flashboot(row))}


def _given_up(requests: pl.DataFrame) -> Iterator[dict[str, Any]]:
    waited = pl.col("abandoned_after_s")
    alike = requests.filter(waited > 0, outcome="abandoned").group_by(
        "lane", bin=(4 * waited.log10()).floor()
    )
    for row in alike.agg(n=pl.len(), value=waited.median()).sort("lane", "bin").iter_rows(named=True):
        yield row | {"tip": f"{row['n']:,} abandoned after about {say.seconds(row['value'])}"}


SECTION = Section(
    position=10,
    chapter=TIME,
    question="How long does a cold request wait?",
    how_to_read=(
        "Each dot is one completed request that was meant cold or met a boot, from submission until a worker "
        "took it. Hollow dots were fast: no full boot. The tick is the median of the row's full boots."
    ),
    cannot_show=(
        "Why rows differ: each pools whatever GPUs and days it was measured on. A request that failed, or "
        "was abandoned with no recorded wait, is counted beside its row and has no dot."
    ),
    query=f"{_REQUESTS} order by submitted_at desc, request_id",
    more_queries={"lanes": _LANES},
    columns="submitted_at lane gpu_pool image flashboot outcome start_kind delay_s host_state",
    needs="cold requests",
    command="coldstart campaign run FILE",
    draw=draw,
    is_by_setup=True,
)
