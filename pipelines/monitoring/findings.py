"""Findings: a lake's breaches, and whether its data is recent enough to trust, judged against the clock."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from dashboards.breaches import instant, sentence, span
from dashboards.wording import Row
from gold.breaches import BREACHES, OBJECTIVE
from gold.objectives import OBJECTIVES
from pipelines.lake.reader import Snapshot
from pipelines.monitoring.freshness import Observed
from pipelines.objective_settings import CheckSettings
from pipelines.safe_text import safe_text

WATCHER, DATA = "watcher", "data"
MET, BREACHED, UNKNOWN = "met", "breached", "unknown"
# A watcher lands every minute, and is given time to restart.
WATCHER_SILENCE_S = 900
# A sender's wrong time zone is up to this far ahead.
FURTHEST_AHEAD_S = 14 * 3600


@dataclass(frozen=True)
class Finding:
    # objective, crash_loop, idle_worker, watcher or data.
    kind: str
    # met, breached, or unknown where the lake cannot tell.
    state: str
    message: str
    # The same from one check to the next, for as long as it is about the same thing.
    key: str
    endpoint_id: str | None = None
    period: str | None = None
    measure: str | None = None
    value: float | None = None
    limit: float | None = None


def findings_of(
    snapshot: Snapshot, observed: Observed, settings: CheckSettings, now: datetime
) -> list[Finding]:
    """Breaches first, then what is unknown, then what is met."""
    rows = snapshot.table(BREACHES.name).to_dicts()
    met = snapshot.table(OBJECTIVES.name).filter(state=MET).to_dicts()
    about_data = list(_about_data(observed, settings, now))
    found = [*about_data, *_about_watcher(observed, settings.expect_watcher, now), *map(_finding, rows)]
    for row in met:
        finding = _finding(row | {"kind": OBJECTIVE})
        # Other endpoints can keep a lake fresh after this one's records have stopped.
        if not about_data and not (
            row["covered_to"] and _age_s(row["covered_to"], now) <= settings.max_age_s
        ):
            ending = f"end at {instant(row['covered_to'])}" if row["covered_to"] else "have no time"
            finding = replace(finding, state=UNKNOWN, message=f"{finding.message} But its records {ending}.")
        found.append(finding)
    if not (
        rows
        or met
        or observed.polled_at
        or observed.cluster_polled_at
        or snapshot.manifest.n_rows("silver.starts")
    ):
        said = "There is nothing to check: no [[objectives]] in coldstart.toml, and no polls or logs."
        found.append(Finding(DATA, UNKNOWN, said, "nothing"))
    return sorted(found, key=lambda finding: (BREACHED, UNKNOWN, MET).index(finding.state))


def _finding(row: Row) -> Finding:
    about = (
        row["kind"],
        row["provider"],
        row["endpoint_id"] or row["endpoint"],
        row["period"],
        row["measure"],
    )
    return Finding(
        row["kind"],
        row["state"],
        safe_text(sentence(row)),
        "/".join(filter(None, about)),
        *(row[name] for name in ("endpoint_id", "period", "measure", "value", "limit_value")),
    )


def _about_data(observed: Observed, settings: CheckSettings, now: datetime) -> Iterator[Finding]:
    latest, polled, max_age_s = observed.latest_at, observed.polled_at, settings.max_age_s
    if latest is None:
        said = "The lake has no request, start or poll with a time."
    elif _age_s(latest, now) > max_age_s:
        said = (
            f"The lake's data ends {_ago(latest, now)}, so it says nothing about now. "
            f"To judge it as it was then, pass --max-age {int(_age_s(latest, now) // 86_400) + 1}d."
        )
    elif -_age_s(latest, now) > FURTHEST_AHEAD_S:
        said = f"The lake has a record from the future, {instant(latest)}, and every period ends there."
    elif polled and _age_s(polled, now) > max_age_s and settings.expect_watcher is not False:
        said = f"The account was last polled {_ago(polled, now)}, so crash loops and idle workers go unseen."
    else:
        return
    yield Finding(DATA, UNKNOWN, said, DATA)


def _about_watcher(observed: Observed, is_expected: bool | None, now: datetime) -> Iterator[Finding]:
    """Each provider has its own, so that one cannot hide that the other has stopped."""
    watchers = [
        (observed.watched_at, "account", "", WATCHER),
        (observed.cluster_watched_at, "cluster", " --kubernetes", f"{WATCHER}/kubernetes"),
    ]
    has_run = [watcher for watcher in watchers if watcher[0]]
    if not (has_run if is_expected is None else is_expected):
        return
    for at, what, option, key in has_run or [watchers[bool(observed.cluster_polled_at)]]:
        if at and _age_s(at, now) <= WATCHER_SILENCE_S:
            yield Finding(WATCHER, MET, f"The watcher read the {what} at {instant(at)}.", key)
            continue
        said = f"has stopped: it last read the {what} {_ago(at, now)}" if at else "has never run on this lake"
        remedy = f"Start `coldstart poll{option} --watch`, or set expect_watcher = false under [check]."
        yield Finding(WATCHER, BREACHED, f"The watcher {said}. {remedy}", key)


def _age_s(at: datetime, now: datetime) -> float:
    return (now - at).total_seconds()


def _ago(at: datetime, now: datetime) -> str:
    return f"{span(_age_s(at, now))} ago, at {instant(at)}"
