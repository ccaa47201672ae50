"""Finds the long gaps between a writer's stamped lines, so that the lines on both sides are kept."""

import re
from collections import Counter
from itertools import pairwise

from silver.logs.lines import Lines

SHORTEST_SILENCE_S = 2
N_SILENCES = 5

_DAY_S = 86_400
# It begins at a colon, which is found much sooner than a digit that a colon follows.
_TIME = re.compile(r":(?<=([0-9]{2}):)([0-9]{2}):([0-9]{2}(?:[.,][0-9]+)?)")
_TIME_WITHIN = 100
# A record's stamp may follow a message that holds a clock of its own.
_STAMP_OF_RECORD = re.compile(rf'"(?<=[^\\]")(?:ts|time|@?timestamp|asctime)": ?"[^"]*?{_TIME.pattern}')
_SPACES = r"[^\S\n]*"
# A stamp with no message, in each envelope, and a line of the platform's.
_NO_OUTPUT = (
    rf"^\S+{_SPACES}$",
    rf"^[^|\n]*\|[^|\n]*\|[^|\n]*\| *(?:\\n)?{_SPACES}$",
    r'"(?:line|log)": ?"(?:\\n)?"',
    rf"^\[[^\]\n]*\]{_SPACES}$",
    rf"GMT[+-][0-9]{{4}} \([^)\n]*\){_SPACES}$",
    r'"source": ?"system"',
)
# What a script prints again and again while something else works.
WAITING = r"(?i)waiting (?:for|on)|still waiting|not (?:yet )?(?:ready|reachable|up)|retrying"
_DIGITS = re.compile("[0-9]+")


def timed_lines(lines: Lines, stretch: range) -> list[tuple[int, float]]:
    """The place, and the second of the day, of each line in the stretch that breaks a silence."""
    waits = {place: _DIGITS.sub("", lines[place]) for place in lines.holding(stretch, WAITING)}
    n_waits = Counter(waits.values())
    ignored = lines.holding(stretch, *_NO_OUTPUT) | {
        place for place, wait in waits.items() if n_waits[wait] > 1
    }
    timed = []
    for place, text in zip(stretch, lines.texts(stretch), strict=True):
        is_record = text.startswith(("{", "data:"))
        time = _STAMP_OF_RECORD.search(text) if is_record else _TIME.search(text, 0, _TIME_WITHIN)
        if time and place not in ignored:
            hours, minutes, seconds = time.groups()
            timed.append((place, int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))))
    return timed


def gaps_in(lines: Lines, stretch: range) -> list[tuple[int, int]]:
    """The places before and after each of the stretch's longest gaps."""
    gaps = []
    for (before, since), (after, until) in pairwise(timed_lines(lines, stretch)):
        # A gap of most of a day looks like a step back.
        length_s = (until - since + _DAY_S / 2) % _DAY_S - _DAY_S / 2
        if abs(length_s) >= SHORTEST_SILENCE_S - 0.001:
            gaps.append((round(length_s % _DAY_S, 3), before, after))
    # One more, for the idle time before the next boot.
    return [gap[1:] for gap in sorted(gaps, key=lambda gap: -gap[0])[: N_SILENCES + 1]]
