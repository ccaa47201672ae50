"""Find the few lines of a chunk that can matter. Polars looks at every line, and Python at no traffic."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, islice, pairwise
from typing import NamedTuple

import polars as pl

from silver.logs.engines import VOCABULARIES, WORDINGS, cued_by
from silver.logs.engines.libraries import LIBRARIES
from silver.logs.engines.runpod import SDK
from silver.logs.envelopes import SENDER_PATTERNS, unwrap
from silver.logs.markers import Opening, Prelude, Stage
from silver.logs.prefixes import DATED

# The dated lines kept before a boot opens and at a log's end, and the errors kept of one run of them.
N_CONTEXT_LINES = 64
N_RECURRING_LINES = 64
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


class _Chunk(NamedTuple):
    # Its lines' places among those of all the chunks.
    places: range
    # The envelope, if it interleaves senders.
    envelope: str | None
    is_stamped: bool


class _Sender(NamedTuple):
    """The places of one sender's lines in one chunk."""

    dated: list[int]
    # Each with its cues, and whether it is dated.
    cued: list[tuple[int, tuple[str, ...], bool]]


def sift(texts: Sequence[bytes]) -> list[tuple[int, list[Sifted]]]:
    """Each chunk's number of lines, and those that matter. The chunks share the cost of calling Polars."""
    lines, bounds = _split(texts)
    chunks = _chunks(lines, bounds)
    quiet = _without_traffic(lines, has_returns=any(b"\r" in text for text in texts))
    cues: dict[int, tuple[str, ...]] = {}
    for (number, _), sender in _senders(quiet, chunks).items():
        cues.update(_telling(sender, is_stamped=chunks[number].is_stamped))
    edges = {*_sender_ends(lines, chunks), *_year_ends(quiet, chunks)}
    edges.update(place for chunk in chunks if not chunk.envelope for place in _ends(lines, chunk.places))

    sifted: list[tuple[int, list[Sifted]]] = [(len(chunk.places), []) for chunk in chunks]
    chosen = sorted(cues.keys() | edges)
    for place, text in zip(chosen, _at(lines, chosen), strict=True):
        number = bisect_right(bounds, place) - 1
        sifted[number][1].append(Sifted(place - bounds[number], text, cues.get(place, ()), place in edges))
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
        chunks.append(_Chunk(span, envelope, all(line.stamp and line.stamp[0] != "-" for line in seen)))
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


def _senders(quiet: pl.DataFrame, chunks: list[_Chunk]) -> dict[tuple[int, str | None], _Sender]:
    marked = quiet.with_columns(
        cues=_TEXT.str.extract_all(_CUES).list.join("\n"), is_dated=_TEXT.str.contains(DATED)
    ).filter(pl.col("is_dated") | (pl.col("cues") != ""))
    senders: dict[tuple[int, str | None], _Sender] = defaultdict(lambda: _Sender([], []))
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


@lru_cache(maxsize=4096)
def _habits(cues: tuple[str, ...]) -> _Habits:
    markers = [wording.marker for wording in cued_by(cues)]
    limit = 1 if markers[0].name == "job" else N_RECURRING_LINES
    return _Habits(
        any(isinstance(marker, Opening | Prelude) for marker in markers),
        max(marker.stage for marker in markers),
        limit if all(marker.is_recurring for marker in markers) else None,
    )


def _telling(own: _Sender, *, is_stamped: bool) -> Iterator[tuple[int, tuple[str, ...]]]:
    """One sender's lines with cues, and before each the dated lines that may place it in time."""
    dated = own.dated
    n_passed, is_wrapped = 0, False
    n_repeats: Counter[tuple[str, ...]] = Counter()
    for index, cues, is_dated in own.cued:
        may_open, stage, limit = _habits(cues)
        if limit is None:
            n_repeats.clear()
        else:
            n_repeats[cues] += 1
            if n_repeats[cues] > limit:
                continue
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
