import polars as pl

from dashboards import wording as say
from dashboards.changes import BOOT_MEASURES, step, where
from dashboards.drawing.lanes import Lane, Mark, dots
from dashboards.drawing.scales import Measure
from dashboards.section import CHANGES, Data, Drawing, Section
from dashboards.theme import BLUE, GREY, INK, VERMILION, Layout
from dashboards.wording import Row

MOST_COMPARISONS, MOST_PHASES = 8, 3
_COMPARISON = (
    "provider endpoint_id gpu_pool gpu gpu_count model variant host_state change a b changed_at measure"
)
_COLOURS = {"slower": VERMILION, "faster": BLUE, "unchanged": INK, "too few samples": GREY}
_HAS_MOVED = pl.col("verdict").is_in(["slower", "faster"])
_IS_OVERALL = pl.col("phase") == "overall"
_IS_IN_FORCE = _IS_OVERALL & pl.col("is_current") & (pl.col("verdict") == "slower")


def draw(data: Data, layout: Layout) -> Drawing | None:
    comparisons = data.rows.partition_by(_COMPARISON.split(), maintain_order=True)
    # Those with a verdict come first. The sort keeps the latest first among equals.
    comparisons.sort(key=lambda rows: rows.filter(_HAS_MOVED).is_empty())
    # The finding names the largest regression in force.
    comparisons.sort(key=lambda rows: -max(rows.filter(_IS_IN_FORCE)["change_s"].drop_nulls(), default=0))
    lanes = []
    for rows in comparisons[:MOST_COMPARISONS]:
        moved = rows.filter(_HAS_MOVED, ~_IS_OVERALL).sort(-pl.col("change_s").abs(), maintain_order=True)
        lanes += [
            _lane(row) for row in (*rows.filter(_IS_OVERALL).to_dicts(), *moved.head(MOST_PHASES).to_dicts())
        ]
    if not any(lane.marks[0].value is not None for lane in lanes):
        return None
    cut = f"Drawn: {MOST_COMPARISONS} of {len(comparisons):,} comparisons, those that found a change first."
    chart = dots(lanes, layout, Measure("Change in the median, after less before (s)"), _COLOURS)
    return Drawing(chart, [cut if len(comparisons) > MOST_COMPARISONS else None])


def _lane(row: Row) -> Lane:
    verdict, is_overall = row["verdict"].replace("_", " "), row["phase"] == "overall"
    figure = say.change(row["change_s"], row["change_low_s"], row["change_high_s"])
    sides = " to ".join(f"{say.seconds(row[f'{side}_p50_s'])} (n={row[f'n_{side}']:,})" for side in "ab")
    more = row["n_more_needed"] and f"about {row['n_more_needed']:,} more starts a side are needed"
    tip = say.lines(f"{verdict}: {figure}", sides, more)
    mark = Mark(row["change_s"], tip, row["change_low_s"], row["change_high_s"], verdict)
    label = say.joined(
        BOOT_MEASURES[row["measure"]],
        say.pool(row),
        row["variant"],
        (row["host_state"] or "").replace("_", " "),
    )
    heading = say.joined(say.endpoint(row) if row["endpoint_id"] else row["model"], step(row), by=": ")
    note = say.lines(figure, is_overall and sides)
    return Lane(
        label if is_overall else say.phase(row["phase"]), note, [mark], heading, is_part=not is_overall
    )


def finding(data: Data) -> str | None:
    slower = data.rows.filter(_IS_IN_FORCE)
    if slower.is_empty():
        return None
    row = slower.sort("change_s", descending=True, maintain_order=True).row(0, named=True)
    figure = say.change(row["change_s"], row["change_low_s"], row["change_high_s"])
    return (
        f"A regression is still in force on {say.endpoint(row)}: the change of {step(row)} moved the "
        f"{BOOT_MEASURES[row['measure']]} by {figure}{where(row)}."
    )


SECTION = Section(
    position=95,
    chapter=CHANGES,
    question="Did a release make cold starts slower?",
    how_to_read=(
        "Like starts before and after each change of release, image tag or engine version. A dot is the "
        "change in the median, and its line the interval; right of zero is slower. Beneath it are the phases "
        "that moved most."
    ),
    cannot_show=(
        "That the change was the cause: anything else that changed at the time is in the figure too. Too few "
        "samples does not mean no change."
    ),
    query=f"""
        from gold.regressions
        order by changed_at desc, {_COMPARISON.replace(" ", ", ")}, phase != 'overall', phase
    """,
    columns=(
        "endpoint_id changed_at change a b measure phase verdict n_a n_b a_p50_s b_p50_s change_s "
        "change_low_s change_high_s"
    ),
    needs="boots before and after a release",
    command="coldstart poll --watch",
    draw=draw,
    finding=finding,
    is_watched=True,
)
