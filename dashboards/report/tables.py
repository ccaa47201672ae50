"""A section's table as a reader sees it."""

from dataclasses import dataclass
from datetime import datetime

from dashboards.report.content import Answer, printable
from dashboards.wording import counted, shortened

MOST_ROWS = 40
LONGEST_CELL = 120


@dataclass(frozen=True)
class ShownTable:
    columns: list[str]
    is_numeric: list[bool]
    rows: list[list[str]]
    # How much of the table this is.
    extent: str


def shown_table(answer: Answer) -> ShownTable:
    columns, n_rows = _columns(answer), len(answer.rows)
    frame = printable(answer.rows.select(columns).head(MOST_ROWS))
    return ShownTable(
        columns,
        [kind.is_numeric() for kind in frame.dtypes],
        [[_cell(value) for value in row] for row in frame.rows()],
        counted(n_rows, "row") if n_rows <= MOST_ROWS else f"the first {MOST_ROWS} of {n_rows:,} rows",
    )


def _columns(answer: Answer) -> list[str]:
    """An endpoint's name stands before its id, if the lake knows any."""
    columns, name = answer.section.columns.split(), "endpoint_name"
    places = [place for place, column in enumerate(columns) if column in ("endpoint_id", "subject")]
    if places and name not in columns and name in answer.rows.columns and answer.rows[name].count():
        columns.insert(places[0], name)
    return columns


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if 0 < abs(value) < 1:
            return f"{value:.8f}".rstrip("0") if abs(value) < 1e-4 else f"{value:.3g}"
        case float():
            return f"{value:,.2f}"
        case int():
            return f"{value:,}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
    return shortened(str(value), LONGEST_CELL)
