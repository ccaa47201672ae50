import json

from tests.tables import at, frames_of, rows_of

NOW = 200_000
THRESHOLDS = {"idle_timeout_s": 5.0, "longest_start_s": 1200.0}


def summary(endpoint_id, **figures):
    return {
        "provider": "runpod",
        "endpoint_id": endpoint_id,
        "period": "24h",
        "evidence": "requests",
    } | figures


def test_a_limit_is_met_only_where_the_lake_shows_it():
    endpoints = [
        summary("a", endpoint_name="chat", wait_p95_s=30.0, hit_rate=0.5, is_partial=False),
        summary("b", endpoint_name="a", wait_p95_s=99.0),
        summary("watched", evidence="metrics", wait_mean_s=3.0),
        summary("silent", evidence="none"),
        summary("part", is_partial=True, wait_p95_s=9.0, cost_usd=5.0, cost_basis="billed"),
        summary("part", period="7d", is_partial=True, wait_p95_s=90.0),
    ]
    cases = [
        ({"endpoint": "a", "wait_p95_s": 30}, "a", "met", None),
        ({"endpoint": "chat", "wait_p95_s": 29.9}, "a", "breached", None),
        ({"endpoint": "a", "hit_rate": 0.4}, "a", "met", None),
        ({"endpoint": "a", "hit_rate": 0.6}, "a", "breached", None),
        ({"endpoint": "a", "cost_usd_per_month": 9}, "a", "unknown", "no_cost"),
        ({"endpoint": "a", "n_failed_starts": 0}, "a", "unknown", "no_figure"),
        ({"endpoint": "chta", "wait_p95_s": 30}, None, "unknown", "no_such_endpoint"),
        ({"endpoint": "watched", "wait_p95_s": 30}, "watched", "unknown", "only_metrics"),
        ({"endpoint": "watched", "wait_mean_s": 30}, "watched", "met", None),
        ({"endpoint": "silent", "wait_p95_s": 30}, "silent", "unknown", "no_records"),
        ({"endpoint": "part", "wait_p95_s": 30}, "part", "unknown", "partial"),
        ({"endpoint": "part", "cost_usd": 30}, "part", "met", None),
        ({"period": "7d", "wait_p95_s": 30}, "part", "breached", None),
        ({"period": "30d", "wait_p95_s": 30}, None, "unknown", "no_such_endpoint"),
    ]
    settings = [
        {"landed_at": at(0), "document": json.dumps({"objectives": [{"cold_share": 0}]})},
        {"landed_at": at(1), "document": json.dumps({"objectives": [case[0] for case in cases]})},
    ]
    rows = rows_of(
        "gold.objectives", {"gold.endpoint_summary": endpoints, "silver.settings_versions": settings}
    )
    assert [(row["endpoint_id"], row["state"], row["reason"]) for row in rows] == [case[1:] for case in cases]


def breaches(**silver):
    empty = ("starts", "requests", "endpoint_configs", "health_snapshots", "listing_days")
    given = {f"silver.{name}": rows for name, rows in (dict.fromkeys(empty, ()) | silver).items()}
    given["silver.counter_sightings"] = [{"observed_at": at(NOW)}]
    given["silver.thresholds"] = [THRESHOLDS]
    given["gold.objectives"] = []
    given["gold.failed_starts"] = [
        {"start_id": row["start_id"], "cause": "disk_full"}
        for row in given["silver.starts"]
        if row["has_failed"]
    ]
    frame = frames_of(["gold.breaches"], given)["gold.breaches"]
    return {row["endpoint_id"]: row for row in frame.to_dicts()}


def starts(endpoint_id, *events):
    """Each is its worker, minutes before now, and `loop`, `failed` or `ready`."""
    return [
        {
            "provider": "runpod",
            "endpoint_id": endpoint_id,
            "worker_id": worker,
            "began_at": at(NOW - 60 * ago),
        }
        | {"start_id": f"{endpoint_id}{number}", "is_crash_loop": outcome == "loop"}
        | {"has_failed": outcome != "ready", "is_ready": outcome == "ready"}
        for number, (worker, ago, outcome) in enumerate(events)
    ]


def test_a_crash_loop_lasts_until_it_is_mended_or_an_hour_old():
    def loop(last_ago):
        return [("w1", last_ago + n, "loop") for n in range(3)]

    served = {"provider": "runpod", "endpoint_id": "served", "outcome": "completed", "picked_up_at": at(NOW)}
    found = breaches(
        requests=[served],
        starts=[
            *starts("looping", ("w1", 500, "loop"), ("w1", 400, "ready"), *loop(30)),
            *starts("one bad host", *loop(2), ("w2", 1, "ready")),
            *starts("each on a new worker", ("w1", 9, "failed"), ("w2", 8, "failed"), ("w3", 7, "failed")),
            *starts(
                "twice", ("w1", 9, "failed"), ("w2", 8, "ready"), ("w3", 7, "failed"), ("w4", 6, "failed")
            ),
            *starts("recovered", *loop(2), ("w1", 1, "ready")),
            *starts("replaced", *loop(20), ("w2", 15, "ready")),
            *starts("served", *loop(20)),
            *starts("old", *loop(61)),
        ],
    )
    assert {name: (row["kind"], row["n_failed_starts"], row["n_workers"]) for name, row in found.items()} == {
        "looping": ("crash_loop", 3, 1),
        "one bad host": ("crash_loop", 3, 1),
        "each on a new worker": ("crash_loop", 3, 3),
    }
    assert (found["looping"]["reason"], found["looping"]["last_at"]) == ("disk_full", at(NOW - 1800))


def health(endpoint_id, minutes, every=5, ends_ago=0, **counts):
    """A count may be a function of the minutes before the last reading."""
    quiet = {"n_running": 1, "n_completed": 7, "n_failed": 0, "n_in_progress": 0, "n_in_queue": 0}
    return [
        {"endpoint_id": endpoint_id, "observed_at": at(NOW - 60 * (ago + ends_ago))}
        | {name: n(ago) if callable(n) else n for name, n in (quiet | counts).items()}
        for ago in range(0, minutes + 1, every)
    ]


def test_a_worker_is_idle_once_neither_a_boot_nor_its_timeout_explains_it():
    found = breaches(
        endpoint_configs=[
            {"endpoint_id": "long timeout", "idle_timeout_s": 3600.0},
            {"endpoint_id": "always on", "min_workers": 1},
            {"endpoint_id": "always on, forgotten", "min_workers": 1},
            {"endpoint_id": "balancer", "endpoint_type": "load_balancer"},
        ],
        listing_days=[
            {"endpoint_id": name, "last_poll_at": at(NOW)} for name in ("unread", "idle", "booting")
        ],
        health_snapshots=[
            *health("idle", 60, n_completed=lambda ago: 7 - (ago > 25)),
            *health("stuck", 30, n_in_queue=2),
            *health("booting", 60, n_in_queue=2, n_running=lambda ago: int(ago <= 20)),
            *health("long job", 60, n_in_progress=1),
            *health("short jobs", 60, n_completed=lambda ago: 100 - ago),
            *health("long timeout", 60),
            *health("always on", 23 * 60, every=60),
            *health("always on, forgotten", 25 * 60, every=60),
            *health("balancer", 60),
            *health("seldom polled", 360, every=120),
            *health("deleted", 60, ends_ago=120),
            *health("unhealthy", 15, n_running=0, n_unhealthy=1),
            *health("unhealthy once", 15, n_running=0, n_unhealthy=lambda ago: int(ago == 0)),
        ],
    )
    assert {name: (r["kind"], r["state"], r["reason"], r["duration_s"]) for name, r in found.items()} == {
        "idle": ("idle_worker", "breached", "no_jobs", 25 * 60),
        "stuck": ("idle_worker", "breached", "jobs_waiting", 30 * 60),
        "always on, forgotten": ("idle_worker", "breached", "always_on", 25 * 3600),
        "unread": ("idle_worker", "unknown", "no_health", None),
        "unhealthy": ("crash_loop", "breached", "unhealthy", 15 * 60),
    }
