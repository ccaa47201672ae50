from collections.abc import Iterator

import polars as pl

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark, bars
from dashboards.drawing.scales import Measure
from dashboards.endpoints import remedy
from dashboards.section import CHANGES, Data, Drawing, Section
from dashboards.theme import BLUE, GREY, ORANGE, Layout
from dashboards.wording import Row

MOST_SUBJECTS, MOST_LANES, MOST_ENTRIES = 6, 15, 4
_BASES = {"measured": "measured", "replayed": "replayed", "upper_bound": "estimated"}
_PARAGRAPHS = {"Evidence": "evidence", "Saving": "saving", "Change": "setting", "Caveats": "caveats"}
_COLOURS = {"measured": BLUE, "replayed": ORANGE, "estimated": GREY}
# Endpoints with real callers come before a campaign's, and before logs that name none.
_QUERY = """
    from gold.advice as advice
    order by
        not exists (
            from gold.endpoint_periods as periods
            where advice.provider = periods.provider and advice.endpoint_id = periods.endpoint_id
        ),
        max(if(rank = 1, expected_total_s, null)) over (partition by subject) desc, subject, rank
"""


def draw(data: Data, layout: Layout) -> Drawing | None:
    if not data.rows["expected_total_s"].sum():
        return None
    subjects = data.rows.partition_by("subject", maintain_order=True)[:MOST_SUBJECTS]
    lanes = [_lane(row) for rows in subjects for row in rows.head(MOST_LANES // len(subjects)).to_dicts()]
    cut = f"Drawn: the leading {len(lanes)} of {len(data.rows):,} changes. The CSV has them all."
    is_out_of_turn = pl.col("expected_total_s").diff().over("subject") > 0
    dear = (
        "A change that would more than double the bill comes last."
        if len(data.rows.filter(is_out_of_turn))
        else None
    )
    chart = bars(lanes, layout, Measure("Waiting saved, over the starts in the lake (s)"), _COLOURS)
    return Drawing(chart, [dear, cut if len(lanes) < len(data.rows) else None])


def _lane(row: Row) -> Lane:
    basis, saved_usd = _BASES[row["basis"]], row["saving_usd_per_month"]
    if row["expected_total_s"] is None:
        note = "saving unknown"
    elif not row["expected_total_s"] and basis != "replayed":
        note = "no shorter a wait expected"
    elif basis == "replayed":
        cost = f"{say.usd(abs(saved_usd or 0))} a month {'less' if (saved_usd or 0) > 0 else 'more'}"
        note = say.lines(f"{say.seconds(row['expected_total_s'])} saved", f"costs {cost}")
    else:
        each = f"{say.seconds(row['expected_s'])} × {say.counted(row['n_boots'], 'start')}"
        note = say.lines(f"{say.seconds(row['expected_total_s'])} saved", each)
    mark = Mark(row["expected_total_s"], say.lines(row["evidence"], row["saving"]), series=basis)
    return Lane(f"{row['rank']}. {row['title']}", note, [mark], _subject(row))


def _subject(row: Row) -> str:
    return say.endpoint(row) if row["endpoint_id"] else row["subject"]


def entries(data: Data) -> Iterator[tuple[str, dict[str, str]]]:
    leading = data.rows.sort("rank", maintain_order=True).unique("remedy", keep="first", maintain_order=True)
    for row in leading.head(MOST_ENTRIES).to_dicts():
        paragraphs = {label: say.with_cards(row[name]) for label, name in _PARAGRAPHS.items() if row[name]}
        yield f"{row['title']}: {_subject(row)}", paragraphs


def finding(data: Data) -> str:
    row = data.rows.row(0, named=True)
    change = remedy(row["title"], row["setting"])
    lead = f"The first thing to change on {_subject(row)}:"
    savings = data.rows.filter(rank=1)["expected_total_s"]
    if len(savings) > 1 and row["expected_total_s"] and row["expected_total_s"] == savings.max():
        lead = f"Start with {_subject(row)}, whose first change saves the most waiting."
    return say.with_cards(say.joined(lead, change, row["saving"], by=" "))


SECTION = Section(
    position=0,
    chapter=CHANGES,
    question="What should you change first?",
    how_to_read=(
        "Each endpoint's changes in the order in which to try them, with the waiting that each would have "
        "saved. A measured saving is against like starts that had the change. A replayed one runs the "
        "endpoint's own traffic under other settings. The leading changes are spelt out under the chart."
    ),
    cannot_show=(
        "A total: two changes can save the same seconds, so do not add them. Measure again after each change."
    ),
    query=_QUERY,
    columns="subject rank title basis expected_s n_boots expected_total_s saving_usd setting",
    needs="starts with something to mend in their logs",
    command="coldstart poll --watch",
    draw=draw,
    finding=finding,
    entries=entries,
    is_watched=True,
)
