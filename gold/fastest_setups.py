"""Which GPU pools and images are tied for the fastest cold start, and which are shown to be slower?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from math import ceil
from typing import Any

import numpy as np
import polars as pl
from polars import col

from gold.columns import CELL, names
from gold.comparison.ties import Waits, chance_if_alike, shown_among, times_more_needed
from gold.lineage import behind, same
from silver.contract import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Derive, Frames, LazyFrames, Subject, Table

GROUP = tuple(column for column in CELL if column.name != "flashboot")
FIRST, SLOWER, TOO_FEW, NOT_COMPARED = "first", "slower", "too_few", "not_compared"
PROBES = "probes"
RISK = 0.05
LEAST_BOOTS = 5
# The latest of each, which also bounds the work.
MOST_BOOTS, MOST_SETUPS = 500, 40
MOST_NEEDED = 1000

Name = tuple[str | None, ...]


@dataclass(frozen=True, eq=False)
class _Setup:
    row: dict[str, Any]
    image: Name
    pool: Name
    waits: Waits

    @property
    def median_s(self) -> float:
        return float(self.row["delay_p50_s"])


def fastest_setups(tables: LazyFrames) -> Frames:
    is_boot = col("is_completed_boot")
    # A burst of callers who give up behind one stuck worker is one start, so only cold probes count.
    is_given_up = (col("outcome") == "abandoned") & col("intent").eq_missing("cold")
    setups = (
        tables["silver.requests"]
        .filter(is_boot | is_given_up)
        .with_columns(model="canonical_model", gpu=pl.when(col("gpu_pool").is_null()).then("gpu"))
        .sort("submitted_at", "request_id")
        .group_by(names(*GROUP))
        .agg(
            ended=col("delay_s").filter(is_boot).tail(MOST_BOOTS),
            given_up=col("gave_up_after_s").filter(~is_boot).fill_null(np.inf).tail(MOST_BOOTS),
            is_probed=col("is_probe").any(),
            endpoints=col("endpoint_id").unique().sort().str.join(", "),
            last_at=col("submitted_at").max(),
        )
        .filter(col("ended").list.len() > 0)
        .sort("last_at", *names(*GROUP), descending=True, nulls_last=True)
        .collect()
    )
    contests = defaultdict(list)
    for found in setups.iter_rows(named=True):
        waits = Waits(np.array(found["ended"]), np.array(found["given_up"]))
        contest = _contest(found)
        row: dict[str, Any] = {name: found[name] for name in names(*GROUP)} | {
            "contest": contest,
            "standing": TOO_FEW if len(waits.ended) < LEAST_BOOTS else NOT_COMPARED,
            "n_boots": len(waits.ended),
            "n_abandoned": len(waits.given_up),
            "delay_p50_s": np.median(waits.ended),
        }
        pool = (row["provider"], row["gpu_pool"], row["gpu"])
        contests[contest].append(_Setup(row, (row["image"], row["variant"]), pool, waits))
    for members in contests.values():
        rivals = [setup for setup in members if setup.row["standing"] != TOO_FEW][:MOST_SETUPS]
        if len(rivals) > 1:
            _rank(rivals)
    rows = [setup.row for members in contests.values() for setup in members]
    return {FASTEST_SETUPS.name: FASTEST_SETUPS.frame(rows)}


def _contest(found: dict[str, Any]) -> str:
    """Set-ups of no known model may do different work, unless someone probed them as rivals."""
    if found["model"] or found["is_probed"]:
        return str(found["model"] or PROBES)
    return f"image {found['image']}" if found["image"] else f"endpoint {found['endpoints'] or 'unknown'}"


def _rank(rivals: Sequence[_Setup]) -> None:
    """Fills in each one's standing."""
    claims = dict(_claims(rivals))
    beats = {pair for claim in shown_among(claims, RISK) for pair in claim}
    for setup in rivals:
        of_pool = [other for other in rivals if other is not setup and other.pool == setup.pool]
        of_image = [other for other in rivals if other is not setup and other.image == setup.image]
        setup.row.update(
            standing=SLOWER if any((other, setup) in beats for other in rivals) else FIRST,
            is_image_slower=any((other, setup) in beats for other in of_pool) if of_pool else None,
            is_pool_slower=any((other, setup) in beats for other in of_image) if of_image else None,
        )
    tied = sorted((setup for setup in rivals if setup.row["standing"] == FIRST), key=lambda s: s.median_s)
    for setup in tied[1:]:
        n_fewest = min(tied[0].row["n_boots"], setup.row["n_boots"])
        n_needed = n_fewest * times_more_needed(claims[(tied[0], setup),], RISK / len(claims))
        setup.row["n_more_needed"] = ceil(n_needed) - n_fewest if n_needed <= MOST_NEEDED else None


def _claims(rivals: Sequence[_Setup]) -> Iterator[tuple[tuple[tuple[_Setup, _Setup], ...], float]]:
    """Pairs of a faster and a slower set-up that one test would establish, with that test's p-value."""
    for a, b in permutations(rivals, 2):
        yield ((a, b),), chance_if_alike([(a.waits, b.waits)]) if a.median_s < b.median_s else 1
    for one, other in permutations(dict.fromkeys(setup.image for setup in rivals), 2):
        pairs = tuple(
            (a, b) for a, b in permutations(rivals, 2) if (a.image, b.image, a.pool) == (one, other, b.pool)
        )
        if len(pairs) > 1:
            # An image wins on all its pools together only if it leads on each.
            leads = all(a.median_s < b.median_s for a, b in pairs)
            yield pairs, chance_if_alike((a.waits, b.waits) for a, b in pairs) if leads else 1


FASTEST_SETUPS = Table(
    name="gold.fastest_setups",
    grain="GPU pool, image, variant and model with a timed boot, whatever its FlashBoot setting",
    key=names(*GROUP),
    subject=Subject.DECISIONS,
    worst_first="contest, standing, delay_p50_s",
    step=Derive(("silver.requests",), fastest_setups, unordered=("silver.requests",)),
    columns=(
        *GROUP,
        Column("contest", TEXT, "What it is ranked within: its model; else `probes`, its image or endpoint."),
        Column(
            "standing",
            TEXT,
            f"`{FIRST}`: no rival is shown to be faster. `{SLOWER}`. `{TOO_FEW}`: under {LEAST_BOOTS} boots. "
            f"`{NOT_COMPARED}`: it has no rival, or is not among its contest's latest {MOST_SETUPS}.",
        ),
        Column("n_boots", INTEGER, f"Completed requests that own a boot: the latest {MOST_BOOTS} at most."),
        Column("delay_p50_s", NUMBER, "The median of their delays."),
        Column("n_abandoned", INTEGER, "Cold probes that were given up. The tests count them as longer."),
        Column(
            "is_image_slower", BOOLEAN, "Whether another image is shown faster on its pool. Null with none."
        ),
        Column(
            "is_pool_slower", BOOLEAN, "Whether its image is shown faster on another pool. Null with none."
        ),
        Column(
            "n_more_needed",
            INTEGER,
            "If tied with the leader, about how many more starts of each would part them, were the gap real. "
            f"Null where {MOST_NEEDED:,} would not.",
        ),
    ),
    lineage=(
        behind(
            "silver.requests",
            same(*(n for n in names(*GROUP) if n != "gpu"), gpu="unpooled_gpu(source.gpu_pool, source.gpu)"),
            "source.is_completed_boot or (source.outcome = 'abandoned' and source.intent = 'cold')",
        ),
    ),
)
