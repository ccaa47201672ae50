"""An endpoint's current scaling policy: as it is set, or else as its requests show it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from polars import col

from silver.providers import DEFAULT

_SETTINGS = ("idle_timeout_s", "min_workers", "max_workers")
# Fewer requests than this do not show what a day's settings were.
_ENOUGH = 5
# Jobs that follow each other seem to overlap by the error in the sender's clock.
CLOCK_ERROR_S = 0.25


@dataclass(frozen=True)
class Today:
    idle_timeout_s: float
    min_workers: int
    max_workers: int
    # The last change. Null where the lake shows none.
    since: datetime | None = None
    # The settings that nothing states, and that were taken from the traffic or the provider's defaults.
    inferred: tuple[str, ...] = ()


def today_of(
    configs: pl.DataFrame, requests: pl.DataFrame, queued: Callable[[], pl.DataFrame]
) -> Today | None:
    """All are one endpoint's, oldest first. None for a paused endpoint, or with no settings or requests.

    `queued` reads its rows of gold.request_causes, which only an unstated maximum needs.
    """
    if configs.is_empty() and requests.is_empty():
        return None
    stated, changed_at = _as_set(configs)
    if stated["max_workers"] == 0:
        return None
    changes = [changed_at]
    found = dict(stated)
    if requests.height:
        for name in ("idle_timeout_s", "min_workers"):
            if stated[name] is None and requests[name][-1] is not None:
                stated[name] = found[name] = requests[name][-1]
                changes.append(requests.filter(col(name) != stated[name])["submitted_at"].last())  # type: ignore[arg-type]
        # With an unknown timeout, a long one would explain those workers as well.
        if stated["min_workers"] is None and stated["idle_timeout_s"] is not None:
            found["min_workers"], changed_at = _seen_minimum(requests)
            changes.append(changed_at)
        if stated["idle_timeout_s"] is None:
            found["idle_timeout_s"], changed_at = _seen_timeout(requests)
            changes.append(changed_at)
        if stated["max_workers"] is None:
            found["max_workers"], changed_at = _seen_maximum(requests, queued())
            changes.append(changed_at)
    n_standing = found["min_workers"] or 0
    return Today(
        DEFAULT.idle_timeout_s if found["idle_timeout_s"] is None else found["idle_timeout_s"],
        n_standing,
        max(found["max_workers"] or DEFAULT.max_workers, n_standing),
        max(filter(None, changes), default=None),
        tuple(name for name in ("idle_timeout_s", "max_workers") if stated[name] is None)
        + ("min_workers",) * bool(n_standing and stated["min_workers"] is None),
    )


def _as_set(configs: pl.DataFrame) -> tuple[dict[str, Any], datetime | None]:
    if configs.is_empty():
        return dict.fromkeys(_SETTINGS), None
    latest = configs.select(_SETTINGS).row(-1, named=True)
    differs = pl.any_horizontal(col(name) != col(name).last() for name in _SETTINGS)
    return latest, configs.select(col("valid_to").filter(differs).max()).item()


_DAY = col("submitted_at").dt.truncate("1d").alias("day")


def _after(days: pl.DataFrame, is_unlike: pl.Expr) -> datetime | None:
    """The end of the last day that was unlike today."""
    ended_at: datetime | None = days.select(col("day").filter(is_unlike).max().dt.offset_by("1d")).item()
    return ended_at


def _seen_timeout(requests: pl.DataFrame) -> tuple[float, datetime | None]:
    """Silver's figure for a day is a little under the setting, so days that are near each other agree."""
    days = requests.group_by(_DAY).agg(n=pl.len(), seconds=col("effective_idle_timeout_s").median())
    days = days.filter(col("n") >= col("n").max().clip(upper_bound=_ENOUGH)).sort("day")
    seconds, latest = col("seconds") + DEFAULT.idle_timeout_s, col("seconds").last() + DEFAULT.idle_timeout_s
    since = _after(days, ~(seconds / latest).is_between(2 / 3, 3 / 2))
    typical_s = (days.filter(col("day") >= since) if since else days).select(col("seconds").median()).item()
    return float(f"{round(typical_s or DEFAULT.idle_timeout_s):.2g}"), since


def _seen_minimum(requests: pl.DataFrame) -> tuple[int, datetime | None]:
    """The workers that were always on, on the last whole day."""
    days = requests.group_by(_DAY).agg(n=col("worker_id").filter("is_always_on").n_unique()).sort("day")
    # The last day may have just begun.
    days = days.head(max(1, days.height - 1))
    return days["n"][-1], _after(days, col("n") != col("n").last())


def _seen_maximum(requests: pl.DataFrame, queued: pl.DataFrame) -> tuple[int | None, datetime | None]:
    """The most workers busy at once. Only a day whose queue outlasted a boot shows that it was the limit."""
    boot_s = requests.select(col("delay_s").filter(col("start_kind") == "boot").median()).item()
    held_back = queued.filter(col("queue_s") > 2 * pl.lit(boot_s, pl.Float64) + DEFAULT.queue_delay_s)
    full = held_back.select(_DAY).to_series().value_counts().filter(col("count") >= _ENOUGH)["day"]
    days = _peaks(requests).with_columns(is_full=col("day").is_in(full.implode())).sort("day")
    if days.is_empty():
        return None, None
    last_full = days.select(col("day").filter("is_full").max()).item()
    most = (days.filter(col("day") >= last_full) if last_full else days).select(col("peak").max()).item()
    return most, _after(days, (col("peak") > most) | (col("is_full") & (col("peak") < most)))


def _peaks(requests: pl.DataFrame) -> pl.DataFrame:
    sent = col("submitted_at").dt.epoch("us") / 1e6
    taken = sent + col("delay_s")
    jobs = (
        requests.lazy()
        .drop_nulls(["worker_id", "delay_s", "execution_s"])
        .select(
            _DAY,
            "worker_id",
            begins=pl.when(col("start_kind") == "boot").then(sent).otherwise(taken) + CLOCK_ERROR_S,
            ends=taken + col("execution_s"),
        )
        .sort("begins")
        .sort("worker_id", maintain_order=True)
        # Of a worker's jobs that run side by side, each counts only past the end of those before it.
        .with_columns(busy_until=col("ends").cum_max().over("worker_id"))
        .with_columns(
            busy_until=pl.when(col("worker_id") == col("worker_id").shift()).then(col("busy_until").shift())
        )
        .select("day", "ends", begins=pl.max_horizontal("begins", "busy_until"))
        .filter(col("begins") < col("ends"))
        .sort("begins")
        .collect()
    )
    n_ended = np.searchsorted(np.sort(jobs["ends"].to_numpy()), jobs["begins"].to_numpy(), "right")
    counts = jobs.select("day", peak=pl.int_range(1, pl.len() + 1) - n_ended)
    return counts.group_by("day").agg(col("peak").max())
