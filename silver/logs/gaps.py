"""Finds the long gaps between a writer's stamped lines, so that the lines on both sides are kept."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from silver.logs.lines import Lines, Places

SHORTEST_SILENCE_S = 2
N_SILENCES = 5

_DAY_S = 86_400
_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?"
# A record's stamp may follow a message that holds a clock of its own.
_STAMP_OF_RECORD = rf'[^\\]"(?:ts|time|@?timestamp|asctime)": ?"[^"]*?({_TIME})'
_BLANK = (
    r'^\S*\s*$|^[^|]*\|[^|]*\|[^|]*\| *(?:\\n)?\s*$|"(?:line|log)": ?"(?:\\n)?"|^\[[^\]]*\]\s*$'
    r"|GMT[+-][0-9]{4} \([^)]*\)\s*$"
)
_FROM_THE_SYSTEM = r'"source": ?"system"'
# What a script prints again and again while something else works.
WAITING = r"(?i)waiting (?:for|on)|still waiting|not (?:yet )?(?:ready|reachable|up)|retrying"


def gaps_in(lines: Lines, stretches: Sequence[Places]) -> list[list[tuple[int | None, int | None]]]:
    """For each stretch of places, those around its longest gaps. None stands beyond its first and last."""
    text = pl.col("text")
    owners = np.repeat(np.arange(len(stretches)), [len(stretch) for stretch in stretches])
    frame = lines.frame(np.concatenate(stretches)).with_columns(stretch=owners)
    is_record = text.str.starts_with("{") | text.str.starts_with("data:")
    time = pl.coalesce(
        pl.when(is_record).then(text).str.extract(_STAMP_OF_RECORD),
        pl.when(~is_record).then(text.str.head(100)).str.extract(_TIME, 0),
    )
    hours, minutes, seconds = (
        pl.col("time").str.slice(start, length).str.replace(",", ".", literal=True).cast(pl.Float64)
        for start, length in ((0, 2), (3, 2), (6, None))
    )
    # Not null for the others, whose text Polars would still work on.
    wait = pl.when(text.str.contains(WAITING)).then(text).otherwise(pl.lit("")).str.replace_all("[0-9]+", "")
    is_first = (pl.col("stretch") != pl.col("stretch").shift()).fill_null(value=True)
    gap_s = (pl.col("at").diff() + _DAY_S / 2) % _DAY_S - _DAY_S / 2
    found = (
        frame.lazy()
        .with_columns(time=time, wait=wait)
        .filter(
            pl.col("time").is_not_null(),
            ~text.str.contains(f"{_BLANK}|{_FROM_THE_SYSTEM}"),
            (pl.col("wait") == "") | pl.struct("stretch", "wait").is_unique(),
        )
        .select("stretch", "place", at=hours * 3600 + minutes * 60 + seconds, is_first=is_first)
        .with_columns(
            before=pl.col("place").shift(), gap_s=gap_s, is_last=pl.col("is_first").shift(-1, fill_value=True)
        )
        # A gap of most of a day looks like a step back.
        .filter(
            pl.col("is_first") | pl.col("is_last") | (pl.col("gap_s").abs() >= SHORTEST_SILENCE_S - 0.001)
        )
        .select("stretch", "before", "place", "gap_s", "is_first", "is_last")
        .collect(engine="in-memory")
    )
    ends: list[list[tuple[int | None, int | None]]] = [[] for _ in stretches]
    gaps: dict[int, list[tuple[float, int, int]]] = defaultdict(list)
    for stretch, before, place, length_s, is_first_line, is_last_line in found.iter_rows():
        if is_first_line:
            ends[stretch].append((None, place))
        elif abs(length_s) >= SHORTEST_SILENCE_S - 0.001:
            gaps[stretch].append((round(length_s % _DAY_S, 3), before, place))
        if is_last_line:
            ends[stretch].append((place, None))
    for stretch, own in gaps.items():
        # One more, for the idle time before the next boot.
        ends[stretch] += (gap[1:] for gap in sorted(own, key=lambda gap: -gap[0])[: N_SILENCES + 1])
    return ends
