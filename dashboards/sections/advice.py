from collections.abc import Iterator

from dashboards import wording as say
from dashboards.drawing.lanes import Lane, Mark, bars
from dashboards.drawing.scales import Measure
from dashboards.section import Data, Drawing, Section
from dashboards.theme import BLUE, GREY, ORANGE, Layout
from dashboards.wording import Row

MOST_LANES, MOST_ENTRIES = 10, 4
_BASES = {"measured": "measured", "replayed": "replayed", "upper_bound": "expected"}
_PARAGRAPHS = {"Evidence": "evidence", "Saving": "saving", "Change": "setting", "Caveats": "caveats"}
_COLOURS = {"measured": BLUE, "replayed": ORANGE, "expected": GREY}


def draw(data: Data, layout: Layout) -> Drawing | None:
    rows = data.rows.drop_nulls("expected_total_s")
    if rows.is_empty():
        return None
    lanes = [_lane(row) for row in rows.head(MOST_LANES).to_dicts()]
    cut = f"Drawn: the first {MOST_LANES} of {len(rows):,} remedies." if len(rows) > MOST_LANES else None
    return Drawing(bars(lanes, layout, Measure("Time saved over the starts at fault (s)"), _COLOURS), [cut])


def _lane(row: Row) -> Lane:
    basis = _BASES[row["basis"]]
    if basis == "replayed":
        saved_usd = row["saving_usd_per_month"]
        note = f"replayed, {say.usd(abs(saved_usd))} a month {'less' if saved_usd > 0 else 'more'}"
    else:
        note = f"{basis} {say.seconds(row['expected_s'])} a start, n={row['n_boots']:,}"
    mark = Mark(row["expected_total_s"], say.lines(row["evidence"], row["saving"]), series=basis)
    return Lane(say.lines(row["title"], say.shortened(_subject(row), 42)), note, [mark])


def _subject(row: Row) -> str:
    return say.endpoint(row) if row["endpoint_id"] else row["subject"]


def entries(data: Data) -> Iterator[tuple[str, dict[str, str]]]:
    for row in data.rows.unique("remedy", keep="first", maintain_order=True).head(MOST_ENTRIES).to_dicts():
        paragraphs = {label: row[column] for label, column in _PARAGRAPHS.items() if row[column]}
        yield f"{row['title']}: {_subject(row)}", paragraphs


def finding(data: Data) -> str:
    row = data.rows.row(0, named=True)
    lead = "The largest measured saving is" if row["basis"] == "measured" else "The first thing to change"
    return say.joined(f"{lead} on {_subject(row)}: {row['title']}.", row["saving"], by=" ")


SECTION = Section(
    position=0,
    question="What should you change first?",
    how_to_read=(
        "Remedies, by the waiting that each would have saved. Measured savings come first, whatever their "
        "rank: they are against like starts that had the remedy, and the others are replays or "
        "estimates. The leading remedies are spelt out under the chart."
    ),
    cannot_show=(
        "A total: two remedies can save the same seconds, so do not add them. Measure again after each "
        "change."
    ),
    query="from gold.advice order by basis != 'measured', expected_total_s desc, subject, rank",
    columns="subject rank title basis expected_s n_boots expected_total_s saving_usd setting",
    needs="starts with something to mend in their logs",
    command="coldstart poll --watch",
    draw=draw,
    finding=finding,
    entries=entries,
    is_watched=True,
)
