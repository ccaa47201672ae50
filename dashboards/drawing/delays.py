"""A cell's median delay as a heatmap's tile, or as a dot."""

from dashboards import wording as say
from dashboards.drawing.grid import Tile
from dashboards.drawing.lanes import Mark
from dashboards.drawing.scales import Measure
from dashboards.wording import Row

DELAY_COLOUR = Measure("Median delay of a full boot (s)", is_log=True)


def delay_tile(row: Row, lane: int, column: int, column_name: str) -> Tile:
    mark = say.ABANDONED if row["n_abandoned"] else ""
    n, median = row["n_boots"], row["delay_p50_s"]
    if median is None:
        tip = say.lines(column_name, "No boot completed", say.failures(row))
        return Tile(lane, column, None, tip, [f"no boot{mark}", f"–{mark}"], ["n=0"])
    p90 = row.get("delay_p90_s")
    spread = f"from {say.number(row['delay_min_s'])} to {say.seconds(row['delay_max_s'])}"
    tip = say.lines(
        column_name,
        f"median {say.median(row, 'delay', n)}",
        say.joined(spread, p90 and f"p90 {say.seconds(p90)}", by=", "),
        row.get("n_meant_warm") and f"{row['n_meant_warm']:,} of them met requests that were meant warm",
        say.failures(row),
        mark and _censored(row),
    )
    first_line = [words + mark for words in (say.seconds(median), f"{median:.0f}", "")]
    low, high = row["delay_p50_low_s"], row["delay_p50_high_s"]
    intervals = [] if low is None else [f"{say.number(low)}–{say.number(high)}", f"{low:.0f}–{high:.0f}"]
    second_line = [*(f"{interval}, n={n:,}" for interval in intervals), f"n={n:,}"]
    return Tile(lane, column, median, tip, first_line, second_line)


def _censored(row: Row) -> str | None:
    if row.get("delay_p50_censored_s") is None:
        return None
    at_least = "at least " if row["is_censored_lower_bound"] else ""
    return f"counting those, the median is {at_least}{say.seconds(row['delay_p50_censored_s'])}"


def median_mark(row: Row, quantity: str, n: int, series: str = "", more: str = "") -> Mark:
    value, low, high = (row[f"{quantity}_p50{end}_s"] for end in ("", "_low", "_high"))
    tip = say.lines(say.joined(series, f"median {say.median(row, quantity, n)}", by=": "), more)
    return Mark(value, tip, low, high, series)
