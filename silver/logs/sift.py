"""Prefilter: finds the few lines of a chunk that can matter. The rest are only searched, as bytes."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from silver.logs.cues import HAS_CUE, IS_QUIET, Cued, Habits, Sender, cued_lines, habits_of
from silver.logs.envelopes import SENDER_PATTERNS, unwrap
from silver.logs.gaps import gaps_in
from silver.logs.lines import TEXT, Lines, Places, Window, between
from silver.logs.markers import Stage
from silver.logs.own_markers import FIRST, READY, ROLES, OwnMarker, cues_of
from silver.logs.prefixes import DATED

# The dated lines kept before a boot opens and at a log's end.
N_CONTEXT_LINES = 64
# The lines at each end of a stretch among which silences are looked for.
N_TIMED_LINES = 2500
# The lines at each end of a chunk among which a stamp is looked for.
_N_END_LINES = 20
_STAMP = r"[0-9]:[0-9]{2}:[0-9]|_TIMESTAMP"
_YEAR = r"20[0-9]{2}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:"
_OWN_BORDER = Habits(
    False, Stage.NONE, None, is_border=True, may_be_ready=True, is_in_service=False, starts_job=False
)


class Sifted(NamedTuple):
    # From 0, in the chunk.
    place: int
    text: str
    cues: tuple[str, ...]
    # True for a sender's first or last stamped line, and for one that may give the year.
    is_edge: bool
    # Whether a long silence, or the chunk's end, lies next to it in time.
    is_after_silence: bool = False
    is_before_silence: bool = False
    # True where a user's own marker may match.
    may_be_own: bool = False


class _Chunk(NamedTuple):
    # Its lines' places among those of all the chunks.
    places: Places
    # The envelope, if it interleaves senders.
    envelope: str | None
    is_stamped: bool
    is_newest_first: bool


def sift(texts: Sequence[bytes], markers: Sequence[OwnMarker] = ()) -> list[tuple[int, list[Sifted]]]:
    """Each chunk's number of lines, and those that matter. The chunks share the cost of calling Polars."""
    lines = Lines(texts)
    chunks = _chunks(lines)
    senders, edges = _senders(lines, chunks)
    cued = cued_lines(lines, senders)
    cues = {line.place: line.cues for line in chain.from_iterable(cued)}
    own = _holding(lines, cues_of(markers, *ROLES), np.arange(len(lines)))
    is_own_border = np.zeros(len(lines), np.bool_)
    is_own_border[_holding(lines, cues_of(markers, FIRST, READY), own)] = True
    stretches = [
        _stretches(sender, its_cued, sender.places[is_own_border[sender.places]].tolist())
        for sender, its_cued in zip(senders, cued, strict=True)
    ]
    before, after = _around_silences(lines, stretches)
    edges.update(before, after, _year_ends(lines, chunks))

    sifted: list[tuple[int, list[Sifted]]] = [(len(chunk.places), []) for chunk in chunks]
    may_be_own = set(own.tolist())
    chosen = {*cues, *_context(lines, senders, cued), *edges, *may_be_own}
    for place, text in lines.frame(np.array(sorted(chosen), np.int64)).iter_rows():
        number = bisect_right(lines.bounds, place) - 1
        line = Sifted(
            place - lines.bounds[number],
            text,
            cues.get(place, ()),
            place in edges,
            place in after,
            place in before,
            place in may_be_own,
        )
        sifted[number][1].append(line)
    return sifted


def _chunks(lines: Lines) -> list[_Chunk]:
    chunks = []
    for start, stop in pairwise(lines.bounds):
        span = range(start, stop)
        sample = dict.fromkeys((*span[:4], *span[:: max(1, len(span) // 4)]))
        seen = [unwrap(lines[place]) for place in sample]
        envelope = next((line.envelope for line in seen if line.envelope in SENDER_PATTERNS), None)
        is_stamped = all(line.stamp and line.stamp[0] != "-" for line in seen)
        stamps = [line.stamp for _, line in sorted(zip(sample, seen, strict=True)) if line.stamp]
        is_newest_first = bool(stamps) and stamps[0] > stamps[-1] and stamps == sorted(stamps, reverse=True)
        chunks.append(_Chunk(np.arange(start, stop), envelope, is_stamped, is_newest_first))
    return chunks


def _senders(lines: Lines, chunks: list[_Chunk]) -> tuple[list[Sender], set[int]]:
    """With the first and last stamped line of each."""
    senders: list[Sender] = []
    ends: set[int] = set()
    shared = defaultdict(list)
    for chunk in chunks:
        if chunk.envelope:
            shared[chunk.envelope].append(chunk)
        else:
            senders.append(Sender(chunk.places, chunk.is_stamped, chunk.is_newest_first))
            ends.update(_ends(lines, chunk.places))
    for envelope, own in shared.items():
        wrapped = lines.frame(np.concatenate([chunk.places for chunk in own])).with_columns(
            chunk=np.repeat(np.arange(len(own)), [len(chunk.places) for chunk in own]),
            sender=TEXT.str.extract(SENDER_PATTERNS[envelope]),
        )
        for number, _, places in wrapped.group_by("chunk", "sender").agg("place").iter_rows():
            senders.append(Sender(np.array(places), own[number].is_stamped, own[number].is_newest_first))
        ends.update(_sender_ends(wrapped, envelope))
    return senders, ends


def _ends(lines: Lines, places: Places) -> Iterator[int]:
    for end in (places[:_N_END_LINES], places[::-1][:_N_END_LINES]):
        yield from islice((place for place in end.tolist() if re.search(_STAMP, lines[place])), 1)


def _sender_ends(wrapped: pl.DataFrame, envelope: str) -> list[int]:
    if envelope == "api":
        # The API's sources arrive in any order.
        stamped = wrapped.with_columns(order=TEXT.str.extract(r'"ts": ?"([^"Z]+)')).drop_nulls("order")
        stamped = stamped.sort("order", maintain_order=True)
    else:
        stamped = wrapped.filter(TEXT.str.contains(_STAMP))
    ends = stamped.group_by("chunk", "sender").agg(first=pl.first("place"), last=pl.last("place"))
    return [*ends["first"].to_list(), *ends["last"].to_list()]


def _holding(lines: Lines, pattern: str | None, places: Places) -> Places:
    if not (pattern and len(places)):
        return places[:0]
    # Hyperscan knows the other case of ASCII letters only.
    likely = lines.holding(re.sub("[^ -~]", "[^ -~]{1,4}", pattern), places)
    return lines.frame(likely).filter(TEXT.str.contains(pattern))["place"].to_numpy()


def _context(lines: Lines, senders: list[Sender], cued: list[list[Cued]]) -> Iterator[int]:
    """The dated lines that may place a cued line in time."""
    windows = [*chain.from_iterable(map(_context_windows, senders, cued))]
    return chain.from_iterable(lines.nearest(windows, IS_QUIET & ~HAS_CUE & TEXT.str.contains(DATED), DATED))


def _context_windows(sender: Sender, cued: list[Cued]) -> Iterator[Window]:
    # For each number of lines wanted, the place before which there is nothing more to find.
    floors = dict.fromkeys((1, N_CONTEXT_LINES), 0)
    is_wrapped = False
    for place, cues, is_dated in cued:
        may_open, stage, *_ = habits_of(cues)
        # A wrapper's line has fixed the start already.
        may_start = may_open and (stage is Stage.WRAPPER or not is_wrapped)
        if n_wanted := N_CONTEXT_LINES if may_start else int(not (is_dated or sender.is_stamped)):
            yield Window(between(sender.places, floors[n_wanted], place)[::-1], n_wanted)
            floors[1] = floors[n_wanted] = place
        if stage:
            floors = dict.fromkeys(floors, place)
            is_wrapped = stage is Stage.WRAPPER or (is_wrapped and stage < Stage.LOADING)
    yield Window(between(sender.places, floors[N_CONTEXT_LINES], None)[::-1], N_CONTEXT_LINES)


def _stretches(sender: Sender, cued: list[Cued], own: list[int]) -> list[Places]:
    """A sender's lines from each border to the next, in the order of time. Of service, only a first job's."""
    habits_at = dict.fromkeys(own, _OWN_BORDER)
    habits_at |= {place: habits_of(cues) for place, cues, _ in cued if habits_of(cues).is_border}
    places = sender.places
    borders = [(int(places.searchsorted(place)), habits) for place, habits in sorted(habits_at.items())]
    if sender.is_newest_first:
        places, borders = places[::-1], [(len(places) - 1 - i, habits) for i, habits in reversed(borders)]
    stretches = [places[:_N_END_LINES]]
    has_served = False
    for (low, first), (high, last) in pairwise([(0, None), *borders, (len(places) - 1, None)]):
        has_served = bool(first and (first.ends_job or (has_served and not first.starts_boot)))
        is_serving = first and first.is_in_service and (has_served or not first.starts_job)
        if low == high or (is_serving and not (last and last.may_be_ready)):
            continue
        run = places[low : high + 1]
        stretches += [run] if len(run) <= 2 * N_TIMED_LINES else [run[:N_TIMED_LINES], run[-N_TIMED_LINES:]]
    return [*stretches, places[-_N_END_LINES:]]


def _around_silences(lines: Lines, senders: list[list[Places]]) -> tuple[set[int], set[int]]:
    """The places before and after silences. One may also lie beyond a sender's first or last line."""
    found = iter(gaps_in(lines, [stretch for own in senders for stretch in own]))
    before: set[int | None] = set()
    after: set[int | None] = set()
    for own in senders:
        head, *middle, tail = islice(found, len(own))
        after.update(later for earlier, later in head if earlier is None)
        before.update(earlier for earlier, later in tail if later is None)
        for gap in chain.from_iterable(middle):
            if None not in gap:
                before.add(gap[0])
                after.add(gap[1])
    return {p for p in before if p is not None}, {p for p in after if p is not None}


def _year_ends(lines: Lines, chunks: list[_Chunk]) -> Iterator[int]:
    unstamped = (chunk.places for chunk in chunks if not chunk.is_stamped)
    windows = [Window(way, 1) for places in unstamped for way in (places, places[::-1])]
    return chain.from_iterable(lines.nearest(windows, IS_QUIET & TEXT.str.contains(_YEAR), _YEAR))
