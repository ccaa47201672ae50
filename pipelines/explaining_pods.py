"""Joins the pods that `explain` was given to the boots of its logs, by the code that a lake uses."""

import json
from collections.abc import Sequence

from pipelines.notes import OnNote
from silver.logs.boot import Boot, digest, unknown_fields
from silver.pods.columns import PROBES
from silver.pods.history import Record
from silver.pods.pod import seconds_between
from silver.pods.starts import Start, join, labels_of
from silver.providers.kubernetes import PROVIDER


def with_pods(
    boots: Sequence[Boot], records: Sequence[Record], note: OnNote
) -> list[tuple[Boot, Start | None]]:
    """Each boot with its pod's start, and then an empty boot for each start that has no log."""
    joined = join(records, [boot.fields | {"stream_id": boot.events[0].row.stream_id} for boot in boots])
    for boot in boots:
        corrections = joined.boots.get(boot["boot_id"], {})
        boot.fields |= corrections
        if "failure_cause" in corrections:
            boot.failure = None
    logged = {start.boot["boot_id"]: start for start in joined.starts if start.boot}
    if joined.pods and (n_alone := len(boots) - len(logged)):
        note(
            f"{n_alone:,} of the {len(boots):,} logged boots could not be tied to one pod's container. "
            "Save each log with `kubectl logs --timestamps --prefix`."
        )
    if n_others := sum(not pod["is_counted"] for pod in joined.pods):
        note(f"Left out {n_others:,} of {len(joined.pods):,} pods, which have no log and show no GPU.")
    unlogged = [(_empty_boot(start), start) for start in joined.starts if not start.boot]
    return [*((boot, logged.get(boot["boot_id"])) for boot in boots), *unlogged]


def _empty_boot(start: Start) -> Boot:
    pod, started_at = start.pod, start.run and start.run.started_at
    own = ("worker_id", "endpoint_id", "image", "source_file", "source_line")
    cause, message = start.failure or (None, None)
    fields: dict[str, object] = {name: pod[name] for name in own} | {
        "boot_id": digest(pod["uid"], started_at),
        "outcome": "failed" if cause else "ready" if start.has_served else "incomplete",
        "failure_cause": cause,
        "failure_message": message,
        "container_started_at": started_at,
        "labels": labels_of(pod),
        "warnings": [],
    }
    return Boot(unknown_fields() | fields, [], [], [])


def pod_to_json(start: Start) -> object:
    """Its row of silver.pods, with the seconds of this start."""
    return json.loads(json.dumps(start.pod.fields | start.seconds, default=lambda at: at.isoformat()))


def advice_facts(start: Start | None) -> dict[str, object]:
    if not start:
        return {}
    return {column.name: start.pod[column.name] for column in PROBES} | {
        **start.seconds,
        "provider": PROVIDER,
        "lost_s": start.lost_s,
        "is_crash_loop": start.is_crash_loop,
        "container_to_ready_s": seconds_between(start.run.started_at if start.run else None, start.ready_at),
    }
