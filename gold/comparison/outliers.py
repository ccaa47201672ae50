"""Outliers: boots in which one phase took far longer than in the like boots beside them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from silver.logs.boot import Boot

# A phase is far from the others' when it passes their median by both.
TIMES_LONGER = 3
SECONDS_LONGER = 10


class Outlier(NamedTuple):
    phase: str
    seconds: float
    # The median of the other boots.
    others_s: float
    n_others: int

    @property
    def excess_s(self) -> float:
        return self.seconds - self.others_s


def workload(boot: Boot) -> tuple[str | None, ...]:
    """Boots are alike where this is equal."""
    return boot["engine"], boot["engine_version"], boot["model"] or boot["image"]


def worker(boot: Boot) -> tuple[str | None, ...]:
    """A log that names no worker is taken for one worker's."""
    return boot["worker_id"] or boot["source_file"], *workload(boot)


def outliers(boots: Sequence[Boot], alike: Callable[[Boot], Hashable]) -> dict[int, Outlier]:
    """By position in `boots`, each outlier's farthest phase. Only boots seen from start to ready count."""
    groups: dict[Hashable, dict[int, dict[str, float]]] = defaultdict(dict)
    for position, boot in enumerate(boots):
        if boot["start_to_ready_s"] is not None:
            groups[alike(boot)][position] = boot.phases
    found: dict[int, Outlier] = {}
    for group in (group for group in groups.values() if len(group) > 1):
        for phase in sorted({phase for phases in group.values() for phase in phases}):
            ordered = sorted((phases.get(phase, 0), position) for position, phases in group.items())
            for rank, (seconds, position) in enumerate(ordered):
                outlier = Outlier(phase, seconds, _median_without(ordered, rank), len(group) - 1)
                is_far = seconds >= TIMES_LONGER * outlier.others_s and outlier.excess_s >= SECONDS_LONGER
                if is_far and (position not in found or outlier.excess_s > found[position].excess_s):
                    found[position] = outlier
    return found


def _median_without(ordered: Sequence[tuple[float, int]], rank: int) -> float:
    n = len(ordered) - 1
    return sum(ordered[middle + (middle >= rank)][0] for middle in ((n - 1) // 2, n // 2)) / 2
