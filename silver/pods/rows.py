"""Pods as rows of the tables that any provider's starts are in: containers, pulls and workers' spans."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import polars as pl

from bronze.kubernetes.objects import PRESENT
from silver.contract import SOURCE_COLUMNS
from silver.logs.boot import digest
from silver.pods.columns import PROBES
from silver.pods.history import Record, earliest
from silver.pods.matching import PREFIX
from silver.pods.pod import Pod
from silver.pods.starts import Joined, Start, join, labels_of

Row = dict[str, Any]

_OF_A_BOOT = (
    *("boot_id", "stream_id", "source_file", "worker_id", "labels", "engine", "wrapper", "outcome"),
    *("started_at", "ready_at", "container_started_at", "is_start_missing", "start_to_ready_s"),
    *("failure_cause", "failure_message"),
)
_WHOSE = ("worker_id", "endpoint_id", "image", *(column.name for column in SOURCE_COLUMNS))


def joined_to(objects: pl.LazyFrame, boots: pl.DataFrame) -> Joined:
    is_latest = pl.col("observed_at") == pl.col("observed_at").max().over("kind", "uid")
    records = (
        objects.filter((pl.col("kind") != PRESENT) | is_latest)
        .sort("observed_at", "source_file", "source_sha256", "source_line")
        .select(Record._fields)
        .collect()
    )
    if records.is_empty():
        boots = boots.filter(pl.col("stream_id").str.contains(PREFIX, literal=True))
    return join(map(Record._make, records.iter_rows()), boots.select(_OF_A_BOOT).to_dicts())


def container_row(start: Start) -> Row:
    pod, run = start.pod, start.run
    is_earliest_seen = not run or run is pod.runs[0]
    is_first = is_earliest_seen and not (run and run.attempt != 0)
    # A start that never had a node is dated by its pod.
    created_at = pod["scheduled_at"] or (None if run else pod["created_at"] or _first_event_at(pod))
    stopped_at = (run and run.finished_at) or start.next_start or pod["stopped_at"]
    return {
        **{name: pod[name] for name in (*_WHOSE, *(column.name for column in PROBES))},
        **start.seconds,
        "container_id": digest(pod["uid"], run and run.started_at.timestamp()),
        "boot_id": start.boot and start.boot["boot_id"],
        "created_at": created_at if is_first else None,
        "started_at": run and run.started_at,
        "stopped_at": stopped_at or (pod["last_seen_at"] if start.failure else None),
        "error": start.failure and start.failure.message,
        "failure_cause": start.failure and start.failure.cause,
        "lost_s": start.lost_s,
        "is_crash_loop": start.is_crash_loop,
        "probed_ready_at": start.probed_at,
        "held_from": (pod["scheduled_at"] if is_earliest_seen else None) or (run and run.started_at),
        "held_until": start.next_start or pod["last_seen_at"],
        "labels": labels_of(pod),
    }


def _first_event_at(pod: Pod) -> Any:
    return earliest(event.times[0] for event in pod.history.events)


def pull_rows(pod: Pod) -> Iterator[Row]:
    for began_at, seconds in pod.pulls:
        times = {"started_at": began_at, "ended_at": began_at + timedelta(seconds=seconds)}
        yield {name: pod[name] for name in _WHOSE} | times | {"method": "registry"}


def span_row(pod: Pod) -> Row:
    return {
        "worker_id": pod["worker_id"],
        "endpoint_id": pod["endpoint_id"],
        "first_line_at": pod["created_at"] or _first_event_at(pod),
        "last_line_at": pod["last_seen_at"],
        "has_system_lines": len(pod.runs) > (pod["restarts"] or 0),
    }
