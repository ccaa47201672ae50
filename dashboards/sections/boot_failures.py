import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark, bars
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import COUNT, Measure
from dashboards.section import TIME, Data, Drawing, Section
from dashboards.theme import SKY, VERMILION, Layout
from dashboards.wording import Row

_COLOURS = {"in a crash loop": VERMILION, "on its own": SKY}


def draw(data: Data, layout: Layout) -> Drawing:
    # The cause that the finding names is always drawn.
    is_named = pl.col("cause").is_in(data.more["causes"]["cause"].head(1).implode())
    weight = pl.col("n_failures") + 1e12 * (is_named & pl.col("cause").is_first_distinct())
    rows, cut = largest(data.rows, weight, "causes", most=24)
    return Drawing(
        bars([_lane(row) for row in rows.to_dicts()], layout, Measure("Failed starts", COUNT), _COLOURS),
        [cut],
    )


def _lane(row: Row) -> Lane:
    n, n_looped = row["n_failures"], row["n_in_crash_loops"]
    note = say.lines(say.counted(n, "failure"), _lost(row))
    tip = say.lines(note, say.shortened(row["message"] or "", 240))
    marks = [
        Mark(count, tip, series=name)
        for name, count in zip(_COLOURS, (n_looped, n - n_looped), strict=True)
        if count
    ]
    return Lane(
        say.lines(
            row["cause"],
            say.joined(row["endpoint_id"] and say.endpoint(row), row["image"] and say.image(row)),
        ),
        note,
        marks,
    )


def _lost(row: Row) -> str:
    """A sum that lacks some of the failures is a lower bound."""
    amounts = ((say.seconds(row["lost_s"]), row["n_timed"]), (say.usd(row["lost_usd"]), row["n_priced"]))
    known = [f"{'≥' * (n < row['n_failures'])}{amount}" for amount, n in amounts if n]
    return f"lost {' and '.join(known)}" if known else ""


def finding(data: Data) -> str | None:
    if data.more["causes"].is_empty():
        return None
    row = data.more["causes"].row(0, named=True)
    cost = row["all_lost_usd"] and f", at a modelled cost of at least {say.usd(row['all_lost_usd'])}"
    return (
        f"{say.counted(row['n_all_failures'], 'start')} failed before serving{cost or ''}. "
        f"The commonest cause is `{row['cause']}` ({row['n_failures']:,})."
    )


SECTION = Section(
    position=128,
    chapter=TIME,
    question="Why do boots fail, and what does it cost?",
    how_to_read=(
        "Starts that failed before they could serve, by cause, endpoint and image. A crash loop is three or "
        "more in a row on one worker. The tooltip has the latest line that gives the cause."
    ),
    cannot_show=(
        "Failures whose logs were missed, or the callers who waited on them. The cost is modelled, and ≥ "
        "marks a sum that lacks some failures."
    ),
    query="from gold.boot_failures order by n_failures desc, endpoint_id, image, cause",
    more_queries={"causes": "from gold.failure_causes order by n_failures desc, cause"},
    columns="endpoint_id image cause n_failures n_crash_loops n_workers lost_s lost_usd last_at message",
    needs="a log of a start that failed",
    command="coldstart poll --watch",
    draw=draw,
    finding=finding,
    is_watched=True,
)
