"""Which set-ups start fastest, in words: the verdict on rows of gold.fastest_setups, the fastest first."""

from collections.abc import Sequence

import polars as pl

from dashboards import wording as say
from dashboards.wording import Row
from gold.fastest_setups import FIRST, LEAST_BOOTS, MOST_NEEDED, SLOWER, TOO_FEW

# No more than the heatmap has columns for.
MOST_NAMED = 5


def named(ranks: pl.DataFrame) -> pl.DataFrame:
    """The set-ups that the verdict names."""
    return _contest(ranks).filter(standing=FIRST).head(MOST_NAMED)


def verdict(ranks: pl.DataFrame) -> str | None:
    """Of the contest with the most boots. None where nothing has a rival."""
    contest = _contest(ranks)
    tied, slower = (contest.filter(standing=standing).to_dicts() for standing in (FIRST, SLOWER))
    if not tied:
        return _too_few(ranks)
    n_unranked = len(contest) - len(tied) - len(slower)
    return say.joined(
        tied[0]["model"] and f"For {tied[0]['model']}:",
        _leaders(tied, slower),
        _to_settle(tied[1:]),
        _slower(slower),
        n_unranked and f"Not ranked, with too few boots or too old: {n_unranked:,}.",
        by=" ",
    )


def _contest(ranks: pl.DataFrame) -> pl.DataFrame:
    ranked = ranks.filter(pl.col("standing").is_in([FIRST, SLOWER]))
    largest = ranked.sort(pl.col("n_boots").sum().over("contest"), "contest", descending=True).head(1)
    return ranks.filter(pl.col("contest").is_in(largest["contest"].implode()))


def _too_few(ranks: pl.DataFrame) -> str | None:
    if ranks.filter(pl.len().over("contest") > 1, standing=TOO_FEW).is_empty():
        return None
    return (
        f"No GPU pool or image can be called the fastest yet: each needs at least {LEAST_BOOTS} full boots."
    )


def _image(row: Row) -> str:
    return say.joined(say.image(row), row["variant"])


def _wait(row: Row) -> str:
    return f"{say.seconds(row['delay_p50_s'])} over {say.counted(row['n_boots'], 'boot')}"


def _leaders(tied: Sequence[Row], slower: Sequence[Row]) -> str:
    first, shown = tied[0], tied[:MOST_NAMED]
    if len(tied) == 1:
        return f"{_image(first)} on {say.pool(first)} starts fastest, with a median wait of {_wait(first)}."
    more = [f"{len(tied) - len(shown):,} more"] * (len(tied) > len(shown))
    if len({*map(_image, tied)}) > 1:
        each = [f"{_image(row)} on {say.pool(row)}, {_wait(row)}" for row in shown]
        return (
            f"{len(tied):,} set-ups cannot be told apart yet. Their median waits: {'; '.join(each + more)}."
        )
    has_won = any(_image(row) != _image(first) for row in slower)
    return say.joined(
        has_won and f"{_image(first)} is the fastest image.",
        f"{'On it, ' * has_won}{len(tied):,} GPU pools cannot be told apart yet:",
        f"{say.listed([*map(say.pool, shown), *more])}, with median waits from {_wait(first)} to "
        f"{_wait(tied[-1])}.",
        by=" ",
    )


def _to_settle(followers: Sequence[Row]) -> str | None:
    if not followers:
        return None
    counts = [row["n_more_needed"] for row in followers if row["n_more_needed"] is not None]
    if not counts:
        return f"They are so alike that {MOST_NEEDED:,} starts of each would not settle it."
    rest = f"over {MOST_NEEDED:,}" if len(counts) < len(followers) else f"about {max(counts):,}"
    if len(followers) == 1:
        return f"If the gap is real, {rest} more starts of each would settle it."
    return (
        f"If the gaps are real, about {min(counts):,} more starts of each would rule one out, and {rest} "
        "settle it."
    )


def _slower(slower: Sequence[Row]) -> str | None:
    if not slower:
        return None
    others = "The other set-up is" if len(slower) == 1 else f"The other {len(slower):,} set-ups are each"
    # Advice to change pool rests on these, even where the fastest image's pools are tied.
    moves = [f"{_image(row)} on {say.pool(row)}" for row in slower if row["is_pool_slower"]][:MOST_NAMED]
    return say.joined(
        f"{others} shown to be slower than a rival.",
        moves and f"{say.listed(moves)} would start sooner on another pool.",
        by=" ",
    )
