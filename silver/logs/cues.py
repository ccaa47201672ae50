"""Finds the lines that hold a marker's cue, in one search of the raw bytes, and drops their repeats."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import polars as pl

from bronze.searching import Search
from silver.logs.engines import VOCABULARIES, WORDINGS, cued_by
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.lines import TEXT, Lines, Places, Window, between
from silver.logs.markers import Entry, Failure, JobEnd, JobStart, Launch, Opening, Prelude, Ready, Stage
from silver.logs.prefixes import DATED, MAY_BE_DATED


def _any_of(literals: Iterable[str]) -> str:
    longest_first = sorted(set(literals), key=lambda literal: (-len(literal), literal))
    return "|".join(re.sub(r"[\\.^$*+?{}()\[\]|]", r"\\\g<0>", literal) for literal in longest_first)


_TRAFFIC = _any_of(literal for vocabulary in VOCABULARIES for literal in vocabulary.traffic)
_CUES = _any_of(wording.marker.literal for wording in WORDINGS)
_JOB_END, *_ = (marker for marker in SDK.markers if isinstance(marker, JobEnd))
_NO_LIMIT = 1 << 62

# A line with a carriage return holds several, so traffic can share it with something else.
IS_QUIET = ~TEXT.str.contains(_TRAFFIC) | TEXT.str.contains("\r", literal=True)
HAS_CUE = TEXT.str.contains(_CUES)


class Sender(NamedTuple):
    """One sender's lines in one chunk."""

    places: Places
    is_stamped: bool
    is_newest_first: bool


class Cued(NamedTuple):
    place: int
    cues: tuple[str, ...]
    is_dated: bool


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


def cued_lines(lines: Lines, senders: Sequence[Sender]) -> list[list[Cued]]:
    """Each sender's, in order. Of a run of recurring lines, only the earliest few are ever cut out."""
    places, kinds, limits = _hits(lines)
    is_recurring = limits < _NO_LIMIT
    cued = _read(lines, places[~is_recurring])
    is_hit, ends_run = np.zeros((2, len(lines)), np.bool_)
    is_hit[places[is_recurring]] = True
    ends_run[[place for place, line in cued.items() if habits_of(line.cues).limit is None]] = True
    windows = []
    for sender in senders:
        own = places.searchsorted(sender.places[is_hit[sender.places]])
        runs = sender.places[ends_run[sender.places]].searchsorted(places[own])
        for alike in _grouped(own, runs, kinds[own]):
            windows.append(Window(places[alike[::-1] if sender.is_newest_first else alike], limits[alike[0]]))
    earliest = [place for found in lines.nearest(windows, IS_QUIET) for place in found]
    cued |= _read(lines, np.array(earliest, np.int64))

    is_cued = np.zeros(len(lines), np.bool_)
    is_cued[list(cued)] = True
    each = [[cued[place] for place in sender.places[is_cued[sender.places]].tolist()] for sender in senders]
    return _with_job_ends(lines, senders, [*map(_without_repeats, senders, each)])


@cache
def _search() -> tuple[Search, Places, Places]:
    """With each pattern's random weight, and how many lines in a row it may keep."""
    # The end of a job is traffic, unless it shares its line. A search for each would be wasted.
    cues = sorted({wording.marker.literal for wording in WORDINGS} - {_JOB_END.literal})
    limits = dict.fromkeys(cues, 0)
    for _, marker, _ in WORDINGS:
        if (cue := marker.literal) in limits:
            limits[cue] = max(limits[cue], marker.n_kept if marker.is_recurring else _NO_LIMIT)
    # So would one for an old SDK's cue, if it found the same words with their full stop.
    unstopped = (re.escape(cue) + "[^. ]" * f"{cue}.".endswith(_JOB_END.literal) for cue in cues)
    patterns = [*unstopped, r"\r[^\n]"]
    weights = [int.from_bytes(sha256(pattern.encode()).digest()[:6]) for pattern in patterns]
    search = Search(patterns, once=[f"(?m){MAY_BE_DATED}"])
    return search, np.array(weights), np.array([*limits.values(), _NO_LIMIT])


def _hits(lines: Lines) -> tuple[Places, Places, Places]:
    """The lines that hold cues, each with a number that stands for its set of them, and its limit."""
    search, weights, limits = _search()
    places, numbers = lines.matches(search, later=DATED)
    pairs = np.sort(places * len(weights) + numbers)
    places, numbers = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(weights))
    firsts = np.flatnonzero(np.diff(places, prepend=-1))
    kinds = np.add.reduceat(weights[numbers], firsts)
    return places[firsts], kinds, np.maximum.reduceat(limits[numbers], firsts)


def _grouped(items: Places, *keys: Places) -> list[Places]:
    if not len(items):
        return []
    order = np.lexsort(keys)
    return np.split(items[order], np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1)


def _read(lines: Lines, places: Places) -> dict[int, Cued]:
    if not len(places):
        return {}
    quiet = lines.frame(places).filter(IS_QUIET)
    marked = quiet.select(
        "place", TEXT.str.extract_all(_CUES).list.join("\n"), dated=TEXT.str.contains(DATED)
    )
    return {
        place: Cued(place, tuple(cues.split("\n")), is_dated)
        for place, cues, is_dated in marked.iter_rows()
        if cues
    }


def _without_repeats(sender: Sender, cued: list[Cued]) -> list[Cued]:
    """Of each run of recurring lines, the earliest few, in the order of time."""
    kept = []
    n_repeats: Counter[frozenset[str]] = Counter()
    for line in reversed(cued) if sender.is_newest_first else cued:
        if (limit := habits_of(line.cues).limit) is None:
            n_repeats.clear()
        else:
            n_repeats[kind := frozenset(line.cues)] += 1
            if n_repeats[kind] > limit:
                continue
        kept.append(line)
    return kept


def _with_job_ends(lines: Lines, senders: Sequence[Sender], cued: list[list[Cued]]) -> list[list[Cued]]:
    """Adds the first few of each run, and the last, which shows where the next container's lines begin."""
    windows = [
        (number, window)
        for number, sender in enumerate(senders)
        for run in _runs_with_jobs(sender, cued[number])
        for window in (Window(run, _JOB_END.n_kept), Window(run[::-1], 1))
    ]
    found = lines.nearest([window for _, window in windows], pl.lit(True), re.escape(_JOB_END.literal))
    kept = [{line.place: line for line in own} for own in cued]
    for (number, _), places in zip(windows, found, strict=True):
        for place in places:
            kept[number].setdefault(place, Cued(place, (_JOB_END.literal,), is_dated=False))
    return [sorted(own.values()) for own in kept]


def _runs_with_jobs(sender: Sender, cued: list[Cued]) -> Iterator[Places]:
    """In the order of time, the lines between two that do not recur, wherever a job may end."""

    def run(since: int | None, until: int | None) -> Places:
        if sender.is_newest_first:
            return between(sender.places, until, since)[::-1]
        return between(sender.places, since, until)

    # Jobs may have started in an earlier chunk.
    since, has_jobs = None, True
    for line in cued:
        habits = habits_of(line.cues)
        if habits.limit is None:
            if has_jobs:
                yield run(since, line.place)
            since, has_jobs = line.place, has_jobs and not habits.starts_boot
        else:
            has_jobs |= habits.starts_job
    if has_jobs:
        yield run(since, None)
