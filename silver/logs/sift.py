"""Prefilter: finds the few lines of a chunk that can matter. The rest are only searched, as bytes."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from silver.logs.cues import CUE_PATTERNS, Cued, Habits, cued_lines, quiet_lines
from silver.logs.gaps import gaps_in, timed_lines
from silver.logs.lines import Lines
from silver.logs.markers import Stage
from silver.logs.own_markers import FIRST, READY, ROLES, OwnMarker, cues_of
from silver.logs.prefixes import DATED
from silver.logs.senders import N_END_LINES, Chunk, Sender, chunk_of, senders_in

# The dated lines kept before a boot opens and at a log's end.
N_CONTEXT_LINES = 64
# The lines at each end of a stretch among which silences are looked for.
N_TIMED_LINES = 2500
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


def sift(texts: Sequence[bytes], markers: Sequence[OwnMarker] = ()) -> list[tuple[int, list[Sifted]]]:
    """Each chunk's number of lines, and those that matter."""
    own_cues, own_border_cues = cues_of(markers, *ROLES), cues_of(markers, FIRST, READY)
    chunks = [chunk_of(text) for text in texts]
    kept: list[dict[int, Sifted]] = [{} for _ in chunks]
    for number, sender in senders_in(chunks):
        kept[number] |= _sift_sender(sender, chunks[number], own_cues, own_border_cues)
    for chunk, own in zip(chunks, kept, strict=True):
        for place in _year_ends(chunk):
            own[place] = own.get(place, Sifted(place, chunk.lines[place], (), True))._replace(is_edge=True)
    return [(len(chunk.lines.span), sorted(own.values())) for chunk, own in zip(chunks, kept, strict=True)]


def _sift_sender(
    sender: Sender, chunk: Chunk, own_cues: str | None, own_border_cues: str | None
) -> dict[int, Sifted]:
    lines = sender.lines
    cued = cued_lines(lines, is_newest_first=chunk.is_newest_first)
    cues = {line.place: line.cues for line in cued}
    context = (
        place
        for span, n_wanted in _context_windows(lines.span, cued, is_stamped=chunk.is_stamped)
        for place in islice(quiet_lines(lines, span, DATED, without=CUE_PATTERNS), n_wanted)
    )
    own = _holding(lines, own_cues) if own_cues else set()
    borders = {
        place: _OWN_BORDER for place in own if own_border_cues and re.search(own_border_cues, lines[place])
    }
    borders |= {place: habits for place, _, habits, _ in cued if habits.is_border}
    before, after = _around_silences(lines, borders, -1 if chunk.is_newest_first else 1)
    edges = {*sender.ends, *before, *after}
    return {
        (in_chunk := sender.places[place]): Sifted(
            in_chunk,
            lines[place],
            cues.get(place, ()),
            place in edges,
            place in after,
            place in before,
            place in own,
        )
        for place in {*cues, *context, *edges, *own}
    }


def _holding(lines: Lines, pattern: str) -> set[int]:
    # Hyperscan knows the other case of ASCII letters only.
    likely = lines.holding(lines.span, re.sub("[^ -~]", "[^ -~]{1,4}", pattern))
    return {place for place in likely if re.search(pattern, lines[place])}


def _context_windows(span: range, cued: list[Cued], *, is_stamped: bool) -> Iterator[tuple[range, int]]:
    """Where to look back for the dated lines that may place a cued line in time, and for how many."""
    # The places before which there is nothing more to find, for one line and for many.
    floor_of_one = floor_of_many = 0
    is_wrapped = False
    for place, _, habits, is_dated in cued:
        stage = habits.stage
        # A wrapper's line has fixed the start already.
        if habits.may_open and (stage is Stage.WRAPPER or not is_wrapped):
            yield span[floor_of_many:place][::-1], N_CONTEXT_LINES
            floor_of_one = floor_of_many = place
        elif not (is_stamped or is_dated):
            yield span[floor_of_one:place][::-1], 1
            floor_of_one = place
        if stage:
            floor_of_one = floor_of_many = place
            is_wrapped = stage is Stage.WRAPPER or (is_wrapped and stage < Stage.LOADING)
    yield span[floor_of_many:][::-1], N_CONTEXT_LINES


def _around_silences(lines: Lines, borders: dict[int, Habits], step: int) -> tuple[set[int], set[int]]:
    """The places before and after silences. One may also lie beyond a sender's first or last line."""
    in_time = lines.span[::step]
    before = {place for place, _ in timed_lines(lines, in_time[-N_END_LINES:])[-1:]}
    after = {place for place, _ in timed_lines(lines, in_time[:N_END_LINES])[:1]}
    for stretch in _stretches(in_time, borders):
        for earlier, later in gaps_in(lines, stretch):
            before.add(earlier)
            after.add(later)
    return before, after


def _stretches(in_time: range, borders: dict[int, Habits]) -> Iterator[range]:
    """A sender's lines from each border to the next, in the order of time. Of service, only a first job's."""
    cuts = sorted((in_time.index(place), habits) for place, habits in borders.items())
    has_served = False
    for (low, first), (high, last) in pairwise([(0, None), *cuts, (len(in_time) - 1, None)]):
        has_served = bool(first and (first.ends_job or (has_served and not first.starts_boot)))
        is_serving = first and first.is_in_service and (has_served or not first.starts_job)
        if low == high or (is_serving and not (last and last.may_be_ready)):
            continue
        run = in_time[low : high + 1]
        yield from [run] if len(run) <= 2 * N_TIMED_LINES else [run[:N_TIMED_LINES], run[-N_TIMED_LINES:]]


def _year_ends(chunk: Chunk) -> Iterator[int]:
    if not chunk.is_stamped:
        for span in (chunk.lines.span, chunk.lines.span[::-1]):
            found = next(quiet_lines(chunk.lines, span, _YEAR), None)
            if found is None:
                return
            yield found
