"""Users' own markers: the `[[markers]]` of coldstart.toml, and the lines that they match.

Polars matches them, in time that is linear in a line's length, so no pattern can hang a build.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

import polars as pl

from silver.logs.steps import STEPS

# What a pattern's line is to a boot or a step.
FIRST, READY, START, END, TIMER = ROLES = ("first_line", "ready", "start", "end", "timer")
LONGEST_PATTERN = 500
SHORTEST_CUE_BYTES = 3

_UNITS_S = {"seconds": 1, "ms": 0.001, "minutes": 60}
_LONGEST_TIMER_S = 1e7
_LONGEST_ITEM = 200
# JSON encoders may escape these, and a cue is looked for before its line is decoded.
_ESCAPED = "\"\\<>&/'\t"


class OwnMarker(NamedTuple):
    """One entry of `[[markers]]`."""

    step: str | None = None
    phase: str | None = None
    first_line: str | None = None
    ready: str | None = None
    start: str | None = None
    end: str | None = None
    timer: str | None = None

    @property
    def patterns(self) -> dict[str, str]:
        return {role: pattern for role in ROLES if (pattern := getattr(self, role))}


class Mark(NamedTuple):
    """What one pattern says of one line. It is stored with the line, so assembling needs no settings."""

    # The entry's place in the file, from 1.
    rule: int
    role: str
    step: str | None
    phase: str | None
    item: str | None
    seconds: float | None


def markers_from(entries: Iterable[dict[str, str]]) -> tuple[OwnMarker, ...]:
    return tuple(OwnMarker(**entry) for entry in entries)


@lru_cache(maxsize=1024)
def marks_from(text: str) -> tuple[Mark, ...]:
    return tuple(Mark(**mark) for mark in json.loads(text))


def check_pattern(pattern: str, role: str) -> None:
    """Raises ValueError with the reason, if the pattern cannot be used."""
    if len(pattern) > LONGEST_PATTERN:
        raise ValueError(f"is too slow to search for: it is longer than {LONGEST_PATTERN} characters")
    try:
        groups = re.compile(pattern).groupindex
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None
    if re.search(r"(?<!\\)(?:\\\\)*(?:\(\?(?:<?[=!]|P=)|\\[1-9])", pattern):
        raise ValueError("is too slow to search for: look-arounds and back-references need backtracking")
    if not _cues_in(_parser.parse(pattern)):
        raise ValueError(
            f"is too slow to search for: it needs {SHORTEST_CUE_BYTES} or more plain characters in a row, "
            "such as a word, that every matching line holds"
        )
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError as error:
        if "size limit" in str(error):
            raise ValueError("is too slow to search for: its counted repeats are too large") from None
        reason = re.findall(r"(?m)^error: (.*)", str(error)) or [str(error)]
        raise ValueError(f"is not a valid regular expression: {reason[0]}") from None
    if role == TIMER and len(groups.keys() & _UNITS_S) != 1:
        raise ValueError(r"needs one group named seconds, ms or minutes, as in 'took (?P<seconds>[\d.]+) s'")


def cues_of(markers: Sequence[OwnMarker], *roles: str) -> str | None:
    """A pattern that finds every raw line which these may match, whatever its envelope."""
    cues = {
        spelling
        for marker in markers
        for role, pattern in marker.patterns.items()
        if role in roles
        for cue in _cues_in(_parser.parse(pattern))
        for spelling in (cue, json.dumps(cue)[1:-1])
    }
    return f"(?i){'|'.join(map(pl.escape_regex, sorted(cues)))}" if cues else None


def _cues_in(parsed: Any) -> list[str]:
    """Plain texts, of which every match holds one. Empty if there are none that are long enough."""
    choices = []
    for is_plain, run in groupby(
        parsed, key=lambda part: part[0] is _parser.LITERAL and chr(part[1]) not in _ESCAPED
    ):
        if is_plain:
            choices.append(["".join(chr(code) for _, code in run)])
            continue
        for kind, value in run:
            if kind is _parser.SUBPATTERN or (kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[0]):
                choices.append(_cues_in(value[-1]))
            elif kind is _parser.BRANCH and all(branches := [_cues_in(branch) for branch in value[1]]):
                choices.append([cue for branch in branches for cue in branch])

    def shortest(cues: list[str]) -> int:
        return min((len(cue.encode()) for cue in cues), default=0)

    return max((cues for cues in choices if shortest(cues) >= SHORTEST_CUE_BYTES), key=shortest, default=[])


def marks_of(markers: Sequence[OwnMarker], messages: Iterable[str]) -> dict[str, str]:
    """The marks, as JSON, of each message that has any."""
    # A JSON string may hold half of a character, which Polars refuses.
    distinct = list(set(messages))
    texts = pl.Series([text.encode(errors="replace").decode() for text in distinct], dtype=pl.String)
    found = defaultdict(list)
    for rule, marker in enumerate(markers, 1):
        phase = marker.phase or (STEPS[marker.step].phase if marker.step else None)
        for role, pattern in marker.patterns.items():
            for place, groups in _matches(texts, pattern):
                seconds = _seconds_in(groups) if role == TIMER else None
                if role != TIMER or seconds is not None:
                    item = (groups.get("item") or "")[:_LONGEST_ITEM] or None
                    found[place].append(Mark(rule, role, marker.step, phase, item, seconds)._asdict())
    return {distinct[place]: json.dumps(marks) for place, marks in found.items()}


def unmatched_notes(markers: Sequence[OwnMarker], stored: Iterable[str]) -> list[str]:
    """A sentence for each entry with a pattern that gave none of these marks."""
    seen = {(mark.rule, mark.role) for text in stored for mark in marks_from(text)}
    return [
        f"Marker {rule} of [[markers]] in coldstart.toml: no line matches its {' or '.join(roles)}."
        for rule, marker in enumerate(markers, 1)
        if (roles := [role for role in marker.patterns if (rule, role) not in seen])
    ]


def _matches(texts: pl.Series, pattern: str) -> Iterator[tuple[int, dict[str, str | None]]]:
    places = texts.str.contains(pattern).arg_true()
    if re.compile(pattern).groupindex:
        return zip(places, texts.gather(places).str.extract_groups(pattern), strict=True)
    return ((place, {}) for place in places)


def _seconds_in(groups: dict[str, str | None]) -> float | None:
    [unit] = groups.keys() & _UNITS_S
    # "1,234.5" and "1,234" group thousands, and "12,5" has a decimal comma.
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", (groups[unit] or "").rstrip(".")).replace(",", ".")
    try:
        seconds = float(text) * _UNITS_S[unit]
    except ValueError:
        return None
    return round(seconds, 6) if math.isfinite(seconds) and 0 <= seconds < _LONGEST_TIMER_S else None
