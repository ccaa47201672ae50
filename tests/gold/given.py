"""Silver rows for the given-and-expect tests of gold. Times are seconds from one midnight."""

import uuid
from functools import cache
from itertools import count

from pipelines.lake import catalog
from silver import sql
from tests.tables import at, frames_of

_numbers = count()

# At this price a second costs a tenth of a cent.
PRICE = 3.6
CELL = {"gpu_pool": "ADA_24", "gpu": "4090", "image": "app:1", "model": "m", "flashboot": "on"}
SOURCE = {"source_file": "/data/file", "source_sha256": "ab", "source_line": 1}
_INSTANTS = ("hour", "valid_from", "valid_to")


def dated(**row):
    return SOURCE | {
        name: at(value) if (name.endswith("_at") or name in _INSTANTS) and value is not None else value
        for name, value in row.items()
    }


def request(delay_s, start_kind="boot", submitted_at=0, **more):
    number = next(_numbers)
    has_run = start_kind is not None and submitted_at is not None
    row = {
        "request_id": f"r{number:06}",
        "endpoint_id": "e1",
        "worker_id": f"w{number}",
        "status": "COMPLETED",
        "intent": "cold",
        "evidence": "delay",
        "start_kind": start_kind,
        "submitted_at": submitted_at,
        "picked_up_at": submitted_at + delay_s if has_run else None,
        "delay_s": delay_s,
        "execution_s": 1.0 if start_kind else None,
        "usd_per_hour": PRICE,
    }
    return dated(**with_definitions(CELL | row | more))


def with_definitions(row):
    """The columns that silver defines, for the plain cases that the tests of gold use."""
    kind, intent, gap_s = row["start_kind"], row.get("intent"), row.get("idle_gap_s")
    outcome = {"COMPLETED": "completed", None: "completed", "IN_QUEUE": "abandoned"}.get(
        row["status"], "failed"
    )
    timeout_s = row.get("idle_timeout_s") or 5.0
    reason = "unknown" if intent == "cold" else "idled" if (gap_s or 0) > timeout_s else None
    return {
        "provider": "runpod",
        "is_provider_assumed": True,
        "canonical_model": row.get("model"),
        "outcome": outcome,
        "is_probe": intent is not None,
        "wait_s": row["delay_s"] if kind else row.get("abandoned_after_s"),
        "is_first_job": None if kind in (None, "joined_boot") else kind == "boot",
        "is_completed_boot": (kind, outcome) == ("boot", "completed"),
        "is_cold_start": intent == "cold" or kind in ("boot", "joined_boot") or outcome == "abandoned",
        "is_fast": row["delay_s"] <= 5 if kind else None,
        "gave_up_after_s": None if kind else row.get("abandoned_after_s") or row.get("wall_s"),
        "effective_idle_timeout_s": timeout_s,
        "cold_reason": reason and (row.get("cold_method") or reason),
    } | row


def refused(**more):
    return request(None, None, status="409", **more)


def abandoned(after_s=None, **more):
    return request(None, None, status="IN_QUEUE", abandoned_after_s=after_s, **more)


def start(start_id, began_at, usable_at=None, **more):
    row = {
        "start_id": start_id,
        "container_id": start_id,
        "endpoint_id": "e1",
        "worker_id": f"w-{start_id}",
        "began_at": began_at,
        "container_started_at": began_at,
        "ready_at": usable_at,
        "worker_ready_at": more.get("checks_passed_at", usable_at),
        "usable_at": more.get("checks_passed_at", usable_at),
        "provider": "runpod",
        "is_provider_assumed": True,
        "has_failed": False,
        "is_crash_loop": False,
        "usd_per_hour": PRICE,
    }
    return dated(**CELL | row | more)


def phases(boot_id, **seconds):
    return [
        {"boot_id": boot_id, "phase": phase, "position": position, "seconds": length}
        for position, (phase, length) in enumerate(seconds.items())
    ]


def in_silver(**silver):
    """The costly steps of silver are not run: tables that are not given are empty."""
    empty = ("requests", "starts", "request_phases", "endpoint_configs", "endpoint_metrics", "workers")
    thresholds = [{"cold_s": 5.0, "warm_s": 0.3, "idle_timeout_s": 5.0}]
    given = dict.fromkeys(empty, ()) | {"thresholds": thresholds} | silver
    given["placed_starts"] = given.pop("starts")
    models = {"m", *(row.get("model") for row in (*given["requests"], *given["placed_starts"]))} - {None}
    given["model_names"] = [{"model": model, "canonical_model": model} for model in models]
    return {f"silver.{name}": rows for name, rows in given.items()}


@cache
def _with_macros():
    return sql.connect(catalog.macro_files(), has_one_thread=True)


def connected(frames):
    """In a database of its own, beside one that has the macros already."""
    connection, own = sql.cursor(_with_macros()), f"given_{uuid.uuid4().hex}"
    connection.execute(f"attach ':memory:' as {own}; set search_path = '{own}.main,memory.main'")
    connection.execute(f"create schema {own}.silver; create schema {own}.gold")
    for name, frame in frames.items():
        add_table(connection, name, frame)
    return connection


def add_table(connection, name, frame):
    connection.register("given", Stream(frame))
    connection.execute(f"create table {name} as from given")


class Stream:
    """Hands DuckDB a frame without pyarrow."""

    def __init__(self, frame):
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def gold(name, **silver):
    """The table's rows, which must keep its promises."""
    table = catalog.tables()[f"gold.{name}"]
    frames = frames_of(
        [table.name, *(set(table.inputs) & {"silver.billing", "silver.requests"})], in_silver(**silver)
    )
    assert broken_promises(table.name, frames) == []
    return frames[table.name].to_dicts()


def broken_promises(name, frames):
    connection = connected(frames)
    checks = catalog.tables()[name].all_checks
    return [check.name for check in checks if connection.sql(check.offenders).fetchall()]


def values(rows, *names):
    """Numbers are rounded, so that they compare with what was worked out by hand."""
    rounded = [
        tuple(round(row[n], 6) if isinstance(row[n], float) else row[n] for n in names) for row in rows
    ]
    return rounded if len(names) > 1 else [value for (value,) in rounded]


def pools(rows):
    return [row for row in rows if row["scope"] == "pool"]
