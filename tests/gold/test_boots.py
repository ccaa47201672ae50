from datetime import date

from tests.gold.given import (
    abandoned,
    broken_promises,
    dated,
    gold,
    in_silver,
    phases,
    request,
    start,
    values,
)
from tests.tables import frames_of

DAY = 86_400


def boot(boot_id, seconds, **more):
    whole = {
        "engine": "vllm",
        "outcome": "ready",
        "is_start_missing": False,
        "observed_s": seconds,
        "start_to_ready_s": seconds,
    }
    return dated(boot_id=boot_id, **whole | more)


def test_anatomy_has_a_row_for_each_phase_and_one_for_a_boot_with_no_wall_time():
    rows = gold(
        "boot_anatomy",
        boots=[boot("a", 40.0), boot("b", None)],
        starts=[start("a", 0, boot_id="a"), start("b", None, boot_id="b", gpu="A40")],
        boot_phases=phases("a", weights_load=10.0, compile=30.0),
    )
    assert values(rows, "boot_id", "gpu", "phase", "seconds", "share") == [
        ("a", "4090", "weights_load", 10, 0.25),
        ("a", "4090", "compile", 30, 0.75),
        ("b", "A40", None, None, None),
    ]


def test_a_rise_in_unattributed_time_is_noticed_and_a_steady_share_is_not():
    def promises_broken_by(unattributed):
        names = [f"b{n}" for n in range(10)]
        given = in_silver(
            boots=[boot(name, 100.0, started_at=n) for n, name in enumerate(names)],
            starts=[start(name, n, boot_id=name) for n, name in enumerate(names)],
            boot_phases=[
                row
                for name, seconds in zip(names, unattributed, strict=True)
                for row in phases(name, compile=100 - seconds, unattributed=seconds)
            ],
        )
        return broken_promises("gold.boot_anatomy", frames_of(["gold.boot_anatomy"], given))

    assert promises_broken_by([30] * 10) == []
    assert promises_broken_by([2] * 7 + [30] * 3) == ["unattributed_time_has_not_risen"]


def test_boots_by_pool_needs_no_request_and_says_how_many_logs_were_caught():
    rows = gold(
        "boots_by_pool",
        starts=[
            start("a", 0, 50, boot_id="a"),
            start("b", 0, 70, boot_id="b"),
            start("cut", 0, 90, boot_id="cut"),
            start("lost", 0),
            start("abroad", 0, 200, boot_id="cut too", data_center="EU-1"),
        ],
        boots=[
            boot("a", 40.0),
            boot("b", 60.0),
            boot("cut", 5.0, is_start_missing=True, start_to_ready_s=None),
            boot("cut too", 5.0, is_start_missing=True, start_to_ready_s=None),
        ],
        boot_phases=[
            *phases("a", compile=40.0),
            *phases("b", weights_download=10.0, compile=50.0),
            *phases("cut", compile=5.0),
        ],
    )
    assert values(rows, "data_center", "n_boots", "caught_share", "container_to_ready_p50_s") == [
        ("EU-1", 1, 0, 200),
        (None, 4, 0.5, 70),
    ]
    assert values(rows, "start_to_ready_p50_s", "compile_p50_s", "weights_download_p50_s") == [
        (None, None, None),
        (50, 45, 5),
    ]
    assert values(rows, "billable_cost_usd_p50") == [0.2, 0.07]


def test_a_handler_with_no_known_engine_is_caught_from_its_container_to_its_checks():
    starts = [
        start("whole", 0, checks_passed_at=12),
        start("died", 0, has_failed=True),
        start("late", 0, container_started_at=None, checks_passed_at=12),
        start("lost", 0),
    ]
    rows = gold("boots_by_pool", starts=starts)
    assert values(rows, "n_boots", "n_ready", "n_caught", "n_container_to_ready") == [(4, 2, 2, 1)]


def test_a_boot_that_hung_until_its_caller_gave_up_is_a_failure_with_a_cost():
    given = {
        "starts": [
            start("stopped", 20, stopped_at=310),
            start("stop unseen", 1050),
            start("lines lost", 2020, worker_id="w"),
            start("spare", 1970, stopped_at=1990),
        ],
        "requests": [
            *(abandoned(300.0, submitted_at=at, worker_id=None) for at in (1000, 1001, 2000)),
            request(None, None, status="FAILED", wall_s=300.0, worker_id=None),
            request(0.1, "warm", submitted_at=2400, worker_id="w"),
        ],
    }
    rows = gold("boot_failures", **given)
    assert values(rows, "cause", "n_failures", "lost_s", "lost_usd") == [("never_ready", 2, 290 + 251, 0.541)]
    assert values(gold("boots_by_pool", **given), "n_failed") == [2]


LOOPING = {"worker_id": "w", "has_failed": True, "is_crash_loop": True}
FAILURES = {
    "starts": [
        start("1-good", 0, 30),
        start("2-loop", 0, next_began_at=20, **LOOPING),
        start("3-loop", 20, next_began_at=40, **LOOPING),
        start("4-loop", 40, **LOOPING),
        start("5-memory", 100, boot_id="memory", container_created_at=98, has_failed=True),
        start("6-pull", 200, boot_id="pull", container_started_at=None, has_failed=True),
    ],
    "boots": [
        dated(boot_id="memory", engine="vllm", failure_kind="out_of_memory", ended_at=150),
        dated(boot_id="pull", failure_kind="other", failure_cause="image_pull_failed", ended_at=207),
    ],
}


def test_a_start_is_billable_until_it_serves_or_fails_and_never_before_it_runs():
    assert values(gold("start_costs", **FAILURES), "billable_s") == [30, 20, 20, None, 50, 0]


def test_a_boot_of_several_attempts_is_drawn_once_and_loses_its_time_once():
    attempt = {"boot_id": "b", "has_failed": True, "container_started_at": None}
    given = {
        "starts": [start("first", 0, **attempt), start("second", 4, **attempt)],
        "boots": [boot("b", 6.0, outcome="failed", ended_at=6)],
        "boot_phases": phases("b", unattributed=6.0),
    }
    assert values(gold("boot_anatomy", **given), "seconds") == [6]
    assert values(gold("boot_failures", **given), "n_failures", "lost_s") == [(2, 6)]


def test_each_failed_start_has_a_cause():
    assert values(gold("failed_starts", **FAILURES), "cause", "is_first_of_loop", "lost_s") == [
        ("crash_loop", True, 20),
        ("crash_loop", False, 20),
        ("crash_loop", False, None),
        ("out_of_memory", False, 52),
        ("image_pull_failed", False, 7),
    ]


def test_failures_add_up_by_cause():
    rows = gold("boot_failures", **FAILURES)
    assert values(rows, "cause", "n_failures", "n_crash_loops", "n_timed", "lost_s", "lost_usd") == [
        ("crash_loop", 3, 1, 2, 40, 0.04),
        ("image_pull_failed", 1, 0, 1, 7, 0),
        ("out_of_memory", 1, 0, 1, 52, 0.05),
    ]


def test_a_day_has_its_last_configuration_its_workers_its_jobs_and_its_bill():
    def on_e1(**row):
        return dated(endpoint_id="e1", **row)

    polls = {100: "a", 200: "abc", 300: "a", 400: "ab", DAY: ""}
    rows = gold(
        "endpoint_daily",
        endpoint_configs=[on_e1(valid_from=at, image=f"app:{n}") for n, at in enumerate((0, 250, DAY))],
        worker_listings=[on_e1(observed_at=at, n_running=len(ids)) for at, ids in polls.items()],
        worker_snapshots=[on_e1(observed_at=at, worker_id=id) for at, ids in polls.items() for id in ids],
        job_counts=[
            on_e1(observed_at=200, n_completed=5, is_reset=False),
            on_e1(observed_at=300, n_completed=2, is_reset=True),
        ],
        billing=[on_e1(hour=at, billed_usd=usd) for at, usd in ((-3600, 1.0), (0, 0.1), (3600, 0.2))],
        # The metrics know of jobs from before the first poll, which no counter saw move.
        endpoint_metrics=[on_e1(hour=-3600, n_completed=3, n_failed=1)],
    )
    assert values(rows, "day", "image", "billed_usd", "n_completed", "has_counter_reset") == [
        (date(2026, 3, 1), None, 1, None, None),
        (date(2026, 3, 2), "app:1", 0.3, 7, True),
        (date(2026, 3, 3), "app:2", None, None, None),
    ]
    assert values(rows, "n_jobs") == [4, 7, None]
    assert values(rows, "n_polls", "n_workers_seen", "max_active_workers", "n_appearances") == [
        (None, None, None, None),
        (4, 3, 3, 3),
        (1, 0, 0, 0),
    ]


def test_retries_do_not_each_lose_the_time_since_the_one_create():
    attempt = {"boot_id": "b", "has_failed": True, "container_created_at": 0}
    starts = [start("first", 2, **attempt), start("second", 22, stopped_at=42, **attempt)]
    assert values(gold("failed_starts", starts=starts), "lost_s") == [22, 20]
