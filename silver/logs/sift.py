"""Find the few lines of a chunk that can matter. Polars looks at every line, and Python at no traffic."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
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


def sift(lines: pl.Series, *, has_returns: bool) -> list[Sifted]:
    """`has_returns` says that a line may hold several, so that traffic can share it with something else."""
    kept = _not_traffic(lines, _COMMON_TRAFFIC, has_returns).arg_true()
    quiet = pl.DataFrame({"index": kept, "text": lines.gather(kept)})
    quiet = quiet.filter(_not_traffic(quiet["text"], _TRAFFIC, has_returns))

    sample = [unwrap(text) for text in (*lines.head(4), *lines.gather_every(max(1, len(lines) // 4)))]
    envelope = next((line.envelope for line in sample if line.envelope in SENDER_PATTERNS), None)
    is_stamped = all(line.stamp and line.stamp[0] != "-" for line in sample)
    sender = _TEXT.str.extract(SENDER_PATTERNS[envelope]) if envelope else pl.lit(None, pl.String)
    marked = quiet.with_columns(
        cues=_TEXT.str.extract_all(_CUES), is_dated=_TEXT.str.contains(DATED), sender=sender
    )

    cues: dict[int, tuple[str, ...]] = {}
    for own in marked.partition_by("sender") if envelope else [marked]:
        cues.update(_telling(own, is_stamped=is_stamped))
    edges = set(_sender_ends(lines, sender, envelope) if envelope else _ends(lines))
    if not is_stamped:
        with_year = quiet["index"].filter(quiet["text"].str.contains(_YEAR))
        edges.update(with_year.head(1), with_year.tail(1))
    chosen = sorted(cues.keys() | edges)
    texts = lines.gather(pl.Series(chosen, dtype=pl.UInt32)).to_list()
    return [Sifted(i, text, cues.get(i, ()), i in edges) for i, text in zip(chosen, texts, strict=True)]


def _not_traffic(lines: pl.Series, traffic: str, has_returns: bool) -> pl.Series:
    is_quiet = ~lines.str.contains(traffic)
    return is_quiet | lines.str.contains("\r", literal=True) if has_returns else is_quiet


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


def _telling(own: pl.DataFrame, *, is_stamped: bool) -> Iterator[tuple[int, tuple[str, ...]]]:
    """One sender's lines with cues, and before each the dated lines that may place it in time."""
    is_cued = own["cues"].list.len() > 0
    dated = own["index"].filter(own["is_dated"] & ~is_cued).to_list()
    n_passed, is_wrapped = 0, False
    n_repeats: Counter[tuple[str, ...]] = Counter()
    cued = own.filter(is_cued)
    for index, found, is_dated in zip(
        *(cued[name].to_list() for name in ("index", "cues", "is_dated")), strict=True
    ):
        cues = tuple(found)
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


def _ends(lines: pl.Series) -> Iterator[int]:
    for end in (range(len(lines))[:_N_END_LINES], range(len(lines))[::-1][:_N_END_LINES]):
        yield from [index for index in end if re.search(_STAMP, lines[index])][:1]


def _sender_ends(lines: pl.Series, sender: pl.Expr, envelope: str) -> Iterator[int]:
    # The API's sources arrive in any order.
    is_api = envelope == "api"
    order = _TEXT.str.extract(r'"ts": ?"([^"Z]+)') if is_api else pl.col("index")
    stamped = lines.to_frame("text").with_row_index().with_columns(sender=sender, order=order)
    ordered = (stamped.drop_nulls("order") if is_api else stamped.filter(_TEXT.str.contains(_STAMP))).sort(
        "order"
    )
    for end in ("first", "last"):
        yield from ordered.unique("sender", keep=end)["index"]
