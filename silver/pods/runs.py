"""The runs of a pod's main container, from its statuses and its `Started` events."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bronze.kubernetes.objects import field, main_status
from silver.pods.history import History, instant

# An event and a status date the same start this far apart at most.
_SAME_START = timedelta(seconds=5)


@dataclass
class Run:
    started_at: datetime
    # The restarts before it, where that is known.
    attempt: int | None = None
    finished_at: datetime | None = None
    exit_code: int | None = None
    reason: str | None = None
    # When a poll first saw it running.
    first_seen_at: datetime | None = None


def runs_of(history: History) -> list[Run]:
    """In order. A status holds two runs at most, so some may be missing."""
    runs: dict[datetime, Run] = {}
    for version in history.versions:
        status = main_status(version.pod)
        restarts = int(status.get("restartCount") or 0)
        current = field(status, "state", "running") or field(status, "state", "terminated")
        previous = field(status, "lastState", "terminated")
        for state, attempt in ((previous, restarts - bool(current)), (current, restarts)):
            if state and (at := instant(state.get("startedAt")) or instant(state.get("finishedAt"))):
                run = runs.setdefault(at, Run(at, attempt))
                if "exitCode" in state:
                    run.finished_at = instant(state.get("finishedAt"))
                    run.exit_code, run.reason = state["exitCode"], state.get("reason")
                else:
                    run.first_seen_at = run.first_seen_at or version.observed_at
    events = history.said_of_main("Started")
    n_started = sum(event.n_repeats for event in events)
    stated = list(runs.values())
    if n_started > len(stated) or not any(run.attempt == 0 for run in stated):
        for at in {at for event in events for at in event.times}:
            if not any(abs(at - run.started_at) <= _SAME_START for run in stated):
                runs[at] = Run(at)
    ordered = sorted(runs.values(), key=lambda run: run.started_at)
    # Events expire oldest first, so with the scheduler's there, the first start's is there too.
    is_complete = history.said("Scheduled") or (history.versions and n_started > restarts_of(history))
    if ordered and ordered[0].attempt is None and is_complete:
        ordered[0].attempt = 0
    return ordered


def restarts_of(history: History) -> int:
    """The highest count, since a node's restart can reset it."""
    counts = (int(main_status(version.pod).get("restartCount") or 0) for version in history.versions)
    return max(0, *counts, sum(event.n_repeats for event in history.said_of_main("Started")) - 1)
