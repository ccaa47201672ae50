from pathlib import PurePosixPath
from typing import Any

import altair as alt
import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark, bars
from dashboards.drawing.phases import SERIES_COLOURS, series_of
from dashboards.drawing.scales import Measure
from dashboards.section import TIME, Data, Drawing, Section
from dashboards.theme import Layout
from dashboards.wording import Row
from silver.logs.steps import PHASES

MOST_BOOTS = 24
_PHASE_COLUMNS = ", ".join(f"max(seconds) filter (phase = '{phase}') as {phase}_s" for phase in PHASES)


def draw(data: Data, layout: Layout) -> Drawing | None:
    timed = data.rows.filter(pl.col("observed_s") > 0)
    if timed.is_empty():
        return None
    n_untimed, n_timed = len(data.rows) - len(timed), len(timed)
    if n_timed > MOST_BOOTS:
        timed = timed[[round(i * (n_timed - 1) / (MOST_BOOTS - 1)) for i in range(MOST_BOOTS)]]
    measure = Measure("Time in the engine's boot (s)")
    panels = [
        bars([_lane(row) for row in rows], layout, measure, SERIES_COLOURS) for rows in _by_scale(timed)
    ]
    notes = [
        f"Drawn: {MOST_BOOTS} of {n_timed:,} boots, at even steps from longest to shortest."
        if n_timed > MOST_BOOTS
        else None,
        f"In the table only: {say.counted(n_untimed, 'boot')} with no wall time." if n_untimed else None,
    ]
    if n_partial := data.rows.filter(pl.col("observed_s") > 0)["start_to_ready_s"].null_count():
        notes.append(f"{n_partial:,} of the {n_timed:,} failed or are partly logged, and count in no mean.")
    if len(panels) > 1:
        notes.append("The shorter boots have a scale of their own.")
    return Drawing(alt.vconcat(*panels).resolve_scale(color="independent"), notes)


def _by_scale(boots: pl.DataFrame) -> list[list[dict[str, Any]]]:
    """Two panels where one would leave most boots as slivers."""
    is_short = pl.col("observed_s") < pl.col("observed_s").max() / 8
    long, short = boots.filter(~is_short), boots.filter(is_short)
    return [long.to_dicts(), short.to_dicts()] if 3 * len(short) > len(boots) else [boots.to_dicts()]


def _lane(row: Row) -> Lane:
    total = row["observed_s"]
    marks = [
        Mark(
            spent,
            f"{say.phase(phase)}: {say.seconds(spent)}, {say.percent(spent / total)}",
            series=series_of(phase),
        )
        for phase in PHASES
        if (spent := row[f"{phase}_s"])
    ]
    name = PurePosixPath(row["model"] or row["source_file"] or "").name
    label = say.joined(say.shortened(name, 26), say.joined(row["engine"], row["engine_version"], by=" "))
    note = say.joined(
        say.seconds(total),
        row["outcome"] != "ready" and row["outcome"],
        row["is_start_missing"] and "start missing",
        row["gpu_pool"] and say.pool(row),
    )
    return Lane(say.shortened(label, 45), note, marks)


def finding(data: Data) -> str | None:
    if data.more["shares"].is_empty():
        return None
    row = data.more["shares"].row(0, named=True)
    return (
        f"Inside the engine's boot the largest phase is {say.phase(row['phase'])}: "
        f"{say.percent(row['share'])} of a "
        f"boot on average, pooled over the {say.counted(row['n_boots'], 'boot')} that logs show "
        "from start to ready."
    )


SECTION = Section(
    position=20,
    chapter=TIME,
    question="Where do the seconds of an engine's boot go?",
    how_to_read=(
        "Each bar is one boot, split into phases that count no second twice, the longest boot first. The bar "
        "of a boot that failed, or whose log lacks an end, covers only what the log shows."
    ),
    cannot_show="The wait for a host and the image pull, which come before the engine prints anything.",
    query=f"""
        select * exclude (phase, position, seconds, share), {_PHASE_COLUMNS}
        from gold.boot_anatomy group by all order by observed_s desc, boot_id
    """,
    more_queries={"shares": "from gold.phase_shares where measure = 'boot' order by share desc, phase"},
    columns="started_at engine engine_version model gpu_pool outcome observed_s "
    + " ".join(f"{phase}_s" for phase in PHASES),
    needs="a worker's log",
    command="coldstart import LOG",
    draw=draw,
    finding=finding,
)
