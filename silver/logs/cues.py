"""Finds the lines that hold a marker's cue, in one search of the raw bytes, and drops their repeats."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from bronze.searching import Search
from silver.logs.engines import VOCABULARIES, WORDINGS, cued_by
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.lines import Lines
from silver.logs.markers import Entry, Failure, JobEnd, JobStart, Launch, Opening, Prelude, Ready, Stage
from silver.logs.prefixes import DATED, MAY_BE_DATED

_CUES = sorted({wording.marker.literal for wording in WORDINGS})
CUE_PATTERNS = tuple(map(re.escape, _CUES))
_TRAFFIC = "|".join(re.escape(literal) for vocabulary in VOCABULARIES for literal in vocabulary.traffic)
# A line with a carriage return holds several, so traffic can share it with something else.
_RETURN = r"\r[^\n]"
_JOB_END, *_ = (marker for marker in SDK.markers if isinstance(marker, JobEnd))
_JOB_END_CUES = (_JOB_END.literal,)
_JOB_END_PATTERN = re.escape(_JOB_END.literal)
# The numbers that the search of one line gives to the patterns after the cues.
_IS_TRAFFIC, _HAS_RETURN, _IS_DATED = range(len(_CUES), len(_CUES) + 3)


class Habits(NamedTuple):
    may_open: bool
    stage: Stage
    # How many such lines to keep in a row, if not all.
    limit: int | None
    # Whether a boot may begin or end at the line, whether it may end well, and whether jobs follow it.
    is_border: bool
    may_be_ready: bool
    is_in_service: bool
    starts_job: bool
    ends_job: bool = False
    # A ready line or an error may lie inside a job, or a job's own words may hold their cue.
    starts_boot: bool = False


@lru_cache(maxsize=4096)
def habits_of(cues: tuple[str, ...]) -> Habits:
    wordings = cued_by(cues)
    markers = [wording.marker for wording in wordings]
    # A short cue also calls up the wordings that hold it, which the line itself does not.
    held = [m for m in markers if any(m.literal in cue for cue in cues)] or markers
    names = {marker.name for marker in held}
    return Habits(
        any(isinstance(marker, Opening | Prelude) for marker in markers),
        max(marker.stage for marker in markers),
        max(marker.n_kept for marker in held) if all(marker.is_recurring for marker in held) else None,
        any(isinstance(m, Opening | Entry | Launch | Ready | Failure | JobStart | JobEnd) for m in held)
        or any(w.vocabulary in (SYSTEM, SDK) for w in wordings if w.marker in held),
        "sdk_start" in names or any(isinstance(marker, Ready | Launch) for marker in held),
        bool(names & {"job", "checks_passed"})
        or any(isinstance(marker, JobStart | JobEnd) for marker in held),
        "job" in names or any(isinstance(marker, JobStart) for marker in held),
        any(isinstance(marker, JobEnd) for marker in held),
        bool(names & {"sdk_start", "create", "start"})
        or any(isinstance(marker, Opening | Entry | Launch) for marker in held),
    )


class Cued(NamedTuple):
    place: int
    cues: tuple[str, ...]
    habits: Habits
    is_dated: bool


def cued_lines(lines: Lines, *, is_newest_first: bool) -> list[Cued]:
    """One sender's, by place. Of each run of recurring lines only the earliest few are ever cut out."""
    search, limits = _survey()
    # For each line, a bit for each pattern that it holds.
    kinds: dict[int, int] = defaultdict(int)
    for place, number in lines.survey(search, len(limits), later=(DATED, _JOB_END_PATTERN)):
        kinds[place] |= 1 << number
    cued = []
    n_read: dict[int, int] = {}
    n_repeats: dict[frozenset[str], int] = {}
    for place in sorted(kinds, reverse=is_newest_first):
        kind = kinds[place]
        if (n_alike := n_read.get(kind, 0)) >= _limit_of(kind) or not (line := _read(lines, place)):
            continue
        n_read[kind] = n_alike + 1
        if line.habits.limit is None:
            n_read.clear()
            n_repeats.clear()
        else:
            # A long cue hides those inside it, so lines of several kinds can be repeats of each other.
            cues = frozenset(line.cues)
            n_repeats[cues] = n_repeats.get(cues, 0) + 1
            if n_repeats[cues] > line.habits.limit:
                continue
        cued.append(line)
    ends = _job_ends(lines, cued, is_newest_first=is_newest_first) - {line.place for line in cued}
    habits = habits_of(_JOB_END_CUES)
    return sorted([*cued, *(Cued(place, _JOB_END_CUES, habits, False) for place in ends)])


def quiet_lines(lines: Lines, span: range, pattern: str, without: tuple[str, ...] = ()) -> Iterator[int]:
    """The span's lines that hold the pattern, and neither traffic nor any of `without`. Nearest first."""
    for block in lines.blocks(span, pattern):
        if held := lines.holding(block, pattern):
            among = range(min(held), max(held) + 1)
            if traffic := lines.holding(among, _TRAFFIC):
                held -= traffic - lines.holding(among, _RETURN)
            if held and without:
                held -= lines.holding(among, *without)
            yield from sorted(held)[:: span.step]


@cache
def _survey() -> tuple[Search, list[float]]:
    """The search of all lines, and for each of its patterns how many lines in a row it may keep."""
    limits: dict[str, float] = {}
    for _, marker, _ in WORDINGS:
        limit = marker.n_kept if marker.is_recurring else math.inf
        limits[marker.literal] = max(limits.get(marker.literal, 0), limit)
    # The end of a job is traffic, unless it shares its line. A call for each would be wasted.
    del limits[_JOB_END.literal]
    # So would one for an old SDK's cue, if it found the same words with their full stop.
    unstopped = (re.escape(cue) + "[^. ]" * f"{cue}.".endswith(_JOB_END.literal) for cue in limits)
    search = Search([*unstopped, _RETURN], once=[f"(?m){MAY_BE_DATED}", _JOB_END_PATTERN])
    return search, [*limits.values(), math.inf]


@lru_cache(maxsize=4096)
def _limit_of(kind: int) -> float:
    return max(limit for number, limit in enumerate(_survey()[1]) if kind >> number & 1)


@cache
def _line_search() -> Search:
    return Search(CUE_PATTERNS, once=[_TRAFFIC, _RETURN, DATED])


def _read(lines: Lines, place: int) -> Cued | None:
    """None for traffic, and for a line with no cue."""
    found, signs = [], []
    for end, number in _line_search().matches(lines.raw(place)):
        if number < len(_CUES):
            found.append((end, _CUES[number]))
        else:
            signs.append(number)
    if not found or (_IS_TRAFFIC in signs and _HAS_RETURN not in signs):
        return None
    cues = (found[0][1],) if len(found) == 1 else tuple(_longest(found))
    return Cued(place, cues, habits_of(cues), _IS_DATED in signs)


def _longest(found: list[tuple[int, str]]) -> Iterator[str]:
    """Of cues that overlap, the one that starts first, and of those the longest. Each comes with its end."""
    reached = 0
    for end, cue in sorted(found, key=lambda match: (match[0] - len(match[1]), -match[0])):
        if end - len(cue) >= reached:
            reached = end
            yield cue


def _job_ends(lines: Lines, cued: list[Cued], *, is_newest_first: bool) -> set[int]:
    """The first few of each run, and the last, which shows where the next container's lines begin."""

    def ends_in(span: range) -> Iterator[int]:
        for block in lines.blocks(span, _JOB_END_PATTERN):
            yield from lines.finding(block, _JOB_END.literal.encode())

    ends: set[int] = set()
    for since, until in _runs_with_jobs(cued):
        run = lines.span[until:since][::-1] if is_newest_first else lines.span[since:until]
        ends.update(islice(ends_in(run), _JOB_END.n_kept), islice(ends_in(run[::-1]), 1))
    return ends


def _runs_with_jobs(cued: list[Cued]) -> Iterator[tuple[int | None, int | None]]:
    """In the order of time, the places of two lines that do not recur, wherever a job may end between."""
    # Jobs may have started in an earlier chunk.
    since, has_jobs = None, True
    for place, _, habits, _ in cued:
        if habits.limit is None:
            if has_jobs:
                yield since, place
            since, has_jobs = place, has_jobs and not habits.starts_boot
        else:
            has_jobs |= habits.starts_job
    if has_jobs:
        yield since, None
