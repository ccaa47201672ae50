"""Rows for given-and-expect tests. Times are seconds from one instant."""

from tests.tables import at, rows_of


def _dated(row):
    return {k: at(v) if k.endswith("_at") and v is not None else v for k, v in row.items()}


def record(job_id, submitted_at, delay_s, execution_s=1.0, **more):
    defaults = {"status": "COMPLETED", "worker_id": "w1", "endpoint_id": "e1", "source_file": "/data/a.csv"}
    given = {"job_id": job_id, "submitted_at": submitted_at, "delay_s": delay_s, "execution_s": execution_s}
    return _dated(defaults | given | more)


def container(name, created_at, started_at, first_job_at=None, **more):
    times = {"created_at": created_at, "started_at": started_at, "first_job_at": first_job_at}
    return _dated({"container_id": name, "worker_id": "w1", "is_crash_loop": False} | times | more)


def boot(name, started_at, ready_at, **more):
    times = {"started_at": started_at, "ready_at": ready_at, "start_to_ready_s": ready_at - started_at}
    return _dated({"boot_id": name, "worker_id": "w1", "outcome": "ready"} | times | more)


def log(first_line_at, last_line_at, **more):
    times = {"first_line_at": first_line_at, "last_line_at": last_line_at}
    return _dated({"worker_id": "w1", "has_system_lines": True} | times | more)


def pull(started_at, ended_at, **more):
    return _dated({"worker_id": "w1", "started_at": started_at, "ended_at": ended_at} | more)


SOURCES = (
    "containers",
    "boots",
    "boot_steps",
    "worker_logs",
    "image_pulls",
    "workers",
    "endpoint_configs",
    "gpu_catalog",
)


def built(table, records, **silver):
    numbered = [
        {"record_index": index, "source_sha256": row["source_file"]} | row
        for index, row in enumerate(records)
    ]
    given = dict.fromkeys(SOURCES, ()) | {"request_records": numbered} | silver
    return rows_of(f"silver.{table}", {f"silver.{name}": rows for name, rows in given.items()})


def requests(records, **silver):
    return {row["request_id"]: row for row in built("requests", records, **silver)}


def column(rows, name):
    return {key: row[name] for key, row in rows.items()}
