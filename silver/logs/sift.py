"""Prefilter: finds the few lines of a chunk that can matter. Python never sees the traffic."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, groupby, islice, pairwise
from typing import NamedTuple

import polars as pl

from silver.logs.engines import VOCABULARIES, WORDINGS, cued_by
from silver.logs.engines.libraries import LIBRARIES
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.envelopes import SENDER_PATTERNS, unwrap
from silver.logs.gaps import gaps_in
from silver.logs.markers import Entry, Failure, JobEnd, JobStart, Launch, Opening, Prelude, Ready, Stage
from silver.logs.own_markers import FIRST, READY, ROLES, OwnMarker, cues_of
from silver.logs.prefixes import DATED

# The dated lines kept before a boot opens and at a log's end.
N_CONTEXT_LINES = 64
# The lines at each end of a stretch among which silences are looked for.
N_TIMED_LINES = 2500
# The lines at each end of a chunk among which a stamp is looked for.
_N_END_LINES = 20
# From this size, copying a chunk and counting its lines costs more than a call to Polars.
_LARGE_BYTES = 256 << 10


def _any_of(literals: Iterable[str]) -> str:
    longest_first = sorted(set(literals), key=lambda literal: (-len(literal), literal))
    return "|".join(re.sub(r"[\\.^$*+?{}()\[\]|]", r"\\\g<0>", literal) for literal in longest_first)


# A search for a handful of literals is three times as fast, so the commonest traffic goes first.
_COMMON_TRAFFIC = _any_of((*SDK.traffic, *LIBRARIES.traffic))
_TRAFFIC = _any_of(literal for vocabulary in VOCABULARIES for literal in vocabulary.traffic)
_CUES = _any_of(wording.marker.literal for wording in WORDINGS)
[_JOB_END] = (marker for marker in SDK.markers if isinstance(marker, JobEnd))
_STAMP = r"[0-9]:[0-9]{2}:[0-9]|_TIMESTAMP"
_YEAR = r"20[0-9]{2}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:"
_TEXT = pl.col("text")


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
    places: range
    # The envelope, if it interleaves senders.
    envelope: str | None
    is_stamped: bool
    is_newest_first: bool


# A line's place, its cues, and whether it is dated.
_Cued = tuple[int, tuple[str, ...], bool]
# A chunk's number, and a sender in it.
_Key = tuple[int, str | None]


class _Sender(NamedTuple):
    """The places of one sender's lines in one chunk."""

    dated: list[int]
    cued: list[_Cued]


def sift(texts: Sequence[bytes], markers: Sequence[OwnMarker] = ()) -> list[tuple[int, list[Sifted]]]:
    """Each chunk's number of lines, and those that matter. The chunks share the cost of calling Polars."""
    lines, bounds = _split(texts)
    chunks = _chunks(lines, bounds)
    quiet = _without_traffic(lines, has_returns=any(b"\r" in text for text in texts))
    cues: dict[int, tuple[str, ...]] = {}
    senders = _senders(quiet, chunks)
    job_ends = _holding(_any_of([_JOB_END.literal]), lines, chunks)
    own = {place for places in _holding(cues_of(markers, *ROLES), lines, chunks).values() for place in places}
    own_borders = _holding(cues_of(markers, FIRST, READY), lines, chunks)
    stretches: list[list[Sequence[int]]] = []
    for key, places in _all_places(lines, chunks).items():
        chunk, sender = chunks[key[0]], senders[key]
        cued = _without_repeats(sender.cued, job_ends.get(key, []), is_newest_first=chunk.is_newest_first)
        cues.update(_telling(_Sender(sender.dated, cued), is_stamped=chunk.is_stamped))
        stretches.append(
            _stretches(places, cued, own_borders.get(key, []), is_newest_first=chunk.is_newest_first)
        )
    before, after = _around_silences(lines, stretches)
    edges = {*_sender_ends(lines, chunks), *_year_ends(quiet, chunks)}
    edges.update(place for chunk in chunks if not chunk.envelope for place in _ends(lines, chunk.places))

    sifted: list[tuple[int, list[Sifted]]] = [(len(chunk.places), []) for chunk in chunks]
    edges |= before | after
    chosen = sorted(cues.keys() | edges | own)
    for place, text in zip(chosen, _at(lines, chosen), strict=True):
        number = bisect_right(bounds, place) - 1
        line = Sifted(
            place - bounds[number],
            text,
            cues.get(place, ()),
            place in edges,
            place in after,
            place in before,
            place in own,
        )
        sifted[number][1].append(line)
    return sifted


def _split(texts: Sequence[bytes]) -> tuple[pl.Series, list[int]]:
    """All the lines, and the places at which chunks begin and end."""
    ended = [text if text.endswith(b"\n") else text + b"\n" for text in texts]
    parts: list[pl.Series] = []
    n_lines: list[int] = []
    for is_large, run in groupby(ended, key=lambda text: len(text) >= _LARGE_BYTES):
        if is_large:
            own = [_lines_in(text) for text in run]
            parts += own
            n_lines += map(len, own)
        else:
            small = list(run)
            parts.append(_lines_in(b"".join(small)))
            n_lines += (text.count(b"\n") for text in small)
    return pl.concat(parts, rechunk=False), list(accumulate(n_lines, initial=0))


def _lines_in(text: bytes) -> pl.Series:
    return pl.scan_lines(text).collect(engine="in-memory").to_series()


def _at(lines: pl.Series, places: list[int]) -> list[str]:
    return lines.gather(pl.Series(places, dtype=pl.UInt32)).to_list()


def _chunks(lines: pl.Series, bounds: list[int]) -> list[_Chunk]:
    spans = [range(start, stop) for start, stop in pairwise(bounds)]
    samples = [dict.fromkeys((*span[:4], *span[:: max(1, len(span) // 4)])) for span in spans]
    texts = iter(_at(lines, [place for sample in samples for place in sample]))
    chunks = []
    for span, sample in zip(spans, samples, strict=True):
        seen = [unwrap(next(texts)) for _ in sample]
        envelope = next((line.envelope for line in seen if line.envelope in SENDER_PATTERNS), None)
        is_stamped = all(line.stamp and line.stamp[0] != "-" for line in seen)
        stamps = [line.stamp for _, line in sorted(zip(sample, seen, strict=True)) if line.stamp]
        is_newest_first = bool(stamps) and stamps[0] > stamps[-1] and stamps == sorted(stamps, reverse=True)
        chunks.append(_Chunk(span, envelope, is_stamped, is_newest_first))
    return chunks


def _without_traffic(lines: pl.Series, *, has_returns: bool) -> pl.DataFrame:
    """`has_returns` says that a line may hold several, so that traffic can share it with something else."""

    def is_kept(traffic: str) -> pl.Expr:
        is_quiet = ~_TEXT.str.contains(traffic)
        return is_quiet | _TEXT.str.contains("\r", literal=True) if has_returns else is_quiet

    numbered = lines.to_frame("text").with_row_index()
    return numbered.filter(is_kept(_COMMON_TRAFFIC)).filter(is_kept(_TRAFFIC))


def _chunk_number(chunks: list[_Chunk]) -> pl.Expr:
    stops = pl.Series([chunk.places.stop for chunk in chunks], dtype=pl.UInt32)
    return pl.lit(stops).search_sorted(pl.col("index"), side="right").alias("chunk")


def _by_envelope(lines: pl.DataFrame, chunks: list[_Chunk]) -> Iterator[tuple[str | None, pl.DataFrame]]:
    """The lines with their chunk's number and their sender."""
    numbers = defaultdict(list)
    for number, chunk in enumerate(chunks):
        numbers[chunk.envelope].append(number)
    lines = lines.with_columns(_chunk_number(chunks))
    for envelope, own in numbers.items():
        sender = _TEXT.str.extract(SENDER_PATTERNS[envelope]) if envelope else pl.lit(None, pl.String)
        wrapped = lines.filter(pl.col("chunk").is_in(own)) if len(numbers) > 1 else lines
        yield envelope, wrapped.with_columns(sender=sender)


def _senders(quiet: pl.DataFrame, chunks: list[_Chunk]) -> dict[_Key, _Sender]:
    marked = quiet.with_columns(
        cues=_TEXT.str.extract_all(_CUES).list.join("\n"), is_dated=_TEXT.str.contains(DATED)
    ).filter(pl.col("is_dated") | (pl.col("cues") != ""))
    senders: dict[_Key, _Sender] = defaultdict(lambda: _Sender([], []))
    for _, wrapped in _by_envelope(marked, chunks):
        for place, cues, is_dated, number, sender in wrapped.drop("text").iter_rows():
            if cues:
                senders[number, sender].cued.append((place, tuple(cues.split("\n")), is_dated))
            else:
                senders[number, sender].dated.append(place)
    return senders


class _Habits(NamedTuple):
    may_open: bool
    stage: Stage
    # How many such lines to keep in a row, if not all.
    limit: int | None
    # Whether a boot may begin or end at the line, whether it may end well, and whether jobs follow it.
    is_border: bool
    may_be_ready: bool
    is_in_service: bool
    starts_job: bool


_OWN_BORDER = _Habits(
    False, Stage.NONE, None, is_border=True, may_be_ready=True, is_in_service=False, starts_job=False
)


@lru_cache(maxsize=4096)
def _habits(cues: tuple[str, ...]) -> _Habits:
    wordings = cued_by(cues)
    markers = [wording.marker for wording in wordings]
    # A short cue also calls up the wordings that hold it, which the line itself does not.
    held = [m for m in markers if any(m.literal in cue for cue in cues)] or markers
    names = {marker.name for marker in held}
    return _Habits(
        any(isinstance(marker, Opening | Prelude) for marker in markers),
        max(marker.stage for marker in markers),
        max(marker.n_kept for marker in held) if all(marker.is_recurring for marker in held) else None,
        any(isinstance(m, Opening | Entry | Launch | Ready | Failure | JobStart | JobEnd) for m in held)
        or any(w.vocabulary in (SYSTEM, SDK) for w in wordings if w.marker in held),
        "sdk_start" in names or any(isinstance(marker, Ready | Launch) for marker in held),
        bool(names & {"job", "checks_passed"})
        or any(isinstance(marker, JobStart | JobEnd) for marker in held),
        "job_started" in names,
    )


def _places(lines: pl.DataFrame, chunks: list[_Chunk]) -> dict[_Key, list[int]]:
    return {
        (number, sender): places
        for _, wrapped in _by_envelope(lines, chunks)
        for number, sender, places in wrapped.group_by("chunk", "sender").agg("index").iter_rows()
    }


def _holding(pattern: str | None, lines: pl.Series, chunks: list[_Chunk]) -> dict[_Key, list[int]]:
    if not pattern:
        return {}
    return _places(lines.to_frame("text").with_row_index().filter(_TEXT.str.contains(pattern)), chunks)


def _all_places(lines: pl.Series, chunks: list[_Chunk]) -> dict[_Key, Sequence[int]]:
    places: dict[_Key, Sequence[int]] = {(n, None): c.places for n, c in enumerate(chunks) if not c.envelope}
    if shared := [number for number, chunk in enumerate(chunks) if chunk.envelope]:
        numbered = lines.to_frame("text").with_row_index()
        places |= _places(numbered.filter(_chunk_number(chunks).is_in(shared)), chunks)
    return places


def _without_repeats(cued: list[_Cued], job_ends: list[int], *, is_newest_first: bool) -> list[_Cued]:
    """Of each run of recurring lines, the earliest few. The ends of jobs were set aside as traffic."""
    kept: dict[int, _Cued] = {}
    n_repeats: Counter[tuple[str, ...]] = Counter()
    # Jobs may have started in an earlier chunk.
    since, has_jobs = None, True

    def end_run(until: int | None) -> None:
        low, high = (until, since) if is_newest_first else (since, until)
        own = job_ends[
            bisect_left(job_ends, low or 0) : None if high is None else bisect_left(job_ends, high)
        ]
        own = own[::-1] if is_newest_first else own
        # The last one shows where the next container's lines begin.
        for place in (*own[: _JOB_END.n_kept], *own[-1:]) if has_jobs else ():
            kept.setdefault(place, (place, (_JOB_END.literal,), False))

    for line in reversed(cued) if is_newest_first else cued:
        habits = _habits(line[1])
        if habits.limit is None:
            if has_jobs:
                end_run(line[0])
            n_repeats.clear()
            since, has_jobs = line[0], has_jobs and not habits.is_border
        else:
            has_jobs |= habits.starts_job
            kind = tuple(sorted(set(line[1]))) if len(line[1]) > 1 else line[1]
            n_repeats[kind] += 1
            if n_repeats[kind] > habits.limit:
                continue
        kept[line[0]] = line
    end_run(None)
    return sorted(kept.values())


def _stretches(
    places: Sequence[int], cued: list[_Cued], own: list[int], *, is_newest_first: bool
) -> list[Sequence[int]]:
    """A sender's lines from each border to the next, in the order of time. Those of service are left out."""
    habits_at = dict.fromkeys(own, _OWN_BORDER)
    habits_at |= {place: _habits(cues) for place, cues, _ in cued if _habits(cues).is_border}
    borders = [(bisect_left(places, place), habits) for place, habits in sorted(habits_at.items())]
    if is_newest_first:
        places, borders = places[::-1], [(len(places) - 1 - i, habits) for i, habits in reversed(borders)]
    stretches = [places[:_N_END_LINES]]
    for (low, first), (high, last) in pairwise([(0, None), *borders, (len(places) - 1, None)]):
        if low == high or (first and first.is_in_service and not (last and last.may_be_ready)):
            continue
        run = places[low : high + 1]
        stretches += [run] if len(run) <= 2 * N_TIMED_LINES else [run[:N_TIMED_LINES], run[-N_TIMED_LINES:]]
    return [*stretches, places[-_N_END_LINES:]]


def _around_silences(lines: pl.Series, senders: list[list[Sequence[int]]]) -> tuple[set[int], set[int]]:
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


def _telling(own: _Sender, *, is_stamped: bool) -> Iterator[tuple[int, tuple[str, ...]]]:
    """One sender's lines with cues, and before each the dated lines that may place it in time."""
    dated = own.dated
    n_passed, is_wrapped = 0, False
    for index, cues, is_dated in own.cued:
        may_open, stage, *_ = _habits(cues)
        n_before = bisect_left(dated, index)
        # A wrapper's line has fixed the start already.
        may_start = may_open and (stage is Stage.WRAPPER or not is_wrapped)
        if n_wanted := N_CONTEXT_LINES if may_start else not (is_dated or is_stamped):
            yield from ((earlier, ()) for earlier in dated[max(n_passed, n_before - n_wanted) : n_before])
        if stage:
            n_passed = n_before
            is_wrapped = stage is Stage.WRAPPER or (is_wrapped and stage < Stage.LOADING)
        yield index, cues
    yield from ((index, ()) for index in dated[max(n_passed, len(dated) - N_CONTEXT_LINES) :])


def _ends(lines: pl.Series, places: range) -> Iterator[int]:
    for end in (places[:_N_END_LINES], places[::-1][:_N_END_LINES]):
        yield from islice((place for place in end if re.search(_STAMP, lines[place])), 1)


def _sender_ends(lines: pl.Series, chunks: list[_Chunk]) -> Iterator[int]:
    if not any(chunk.envelope for chunk in chunks):
        return
    for envelope, wrapped in _by_envelope(lines.to_frame("text").with_row_index(), chunks):
        if envelope == "api":
            # The API's sources arrive in any order.
            stamped = wrapped.with_columns(order=_TEXT.str.extract(r'"ts": ?"([^"Z]+)')).drop_nulls("order")
            yield from _first_and_last(stamped.sort("order", maintain_order=True), "chunk", "sender")
        elif envelope:
            yield from _first_and_last(wrapped.filter(_TEXT.str.contains(_STAMP)), "chunk", "sender")


def _year_ends(quiet: pl.DataFrame, chunks: list[_Chunk]) -> Iterator[int]:
    if unstamped := [number for number, chunk in enumerate(chunks) if not chunk.is_stamped]:
        with_year = quiet.filter(_TEXT.str.contains(_YEAR)).with_columns(_chunk_number(chunks))
        yield from _first_and_last(with_year.filter(pl.col("chunk").is_in(unstamped)), "chunk")


def _first_and_last(lines: pl.DataFrame, *by: str) -> list[int]:
    ends = lines.group_by(by).agg(first=pl.col("index").first(), last=pl.col("index").last())
    return [*ends["first"].to_list(), *ends["last"].to_list()]
