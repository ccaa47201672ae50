"""How many container starts were seen, and for how many the container's own lines were caught."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from bronze.runpod.log_stream import CONTAINER, LogLine

# By then a start's lines have come or never will, and it need not be remembered.
SETTLED_AFTER_S = 3600


class BootTally:
    """Counts the starts from `since` on. A start is caught if a container line follows it before the next."""

    def __init__(self, since: datetime) -> None:
        self._since = int(since.timestamp())
        self._starts: defaultdict[str, list[int]] = defaultdict(list)
        self._spoken: defaultdict[str, set[int]] = defaultdict(set)
        self._settled: list[bool] = []

    def add(self, lines: Iterable[LogLine]) -> None:
        for line in lines:
            if (second := int(line.at.timestamp())) < self._since:
                continue
            if line.source == CONTAINER:
                self._spoken[line.worker_id].add(second)
            elif line.line.startswith("start container"):
                self._starts[line.worker_id].append(second)

    def outcomes(self) -> list[bool]:
        """Whether each start was caught."""
        return self._settled + [is_caught for _, is_caught in self._open()]

    def settle(self, now: datetime) -> None:
        cutoff = now.timestamp() - SETTLED_AFTER_S
        self._settled += [is_caught for start, is_caught in self._open() if start < cutoff]
        for worker_id in {*self._starts, *self._spoken}:
            if starts := [second for second in self._starts.pop(worker_id, ()) if second >= cutoff]:
                self._starts[worker_id] = starts
            if spoken := {second for second in self._spoken.pop(worker_id, ()) if second >= cutoff}:
                self._spoken[worker_id] = spoken

    def _open(self) -> Iterable[tuple[int, bool]]:
        for worker_id, starts in self._starts.items():
            ordered = sorted(starts)
            for start, end in zip(ordered, [*ordered[1:], float("inf")], strict=True):
                yield start, any(start <= second < end for second in self._spoken.get(worker_id, ()))
