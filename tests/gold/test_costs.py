from math import exp

import pytest

from tests.gold.given import dated, gold, pools, request, start, values

HOUR = 3600


def bill(hour, billed_usd, observed_at=10 * HOUR):
    return dated(endpoint_id="e1", hour=hour, billed_usd=billed_usd, observed_at=observed_at)


def metrics(hour, **figures):
    return dated(endpoint_id="e1", hour=hour, **figures)


def test_a_boot_is_billable_from_its_container_and_once():
    worker = {"worker_id": "w"}
    requests = [
        # The container starts at 70 s and the job runs from 100 s to 104 s.
        request(100.0, before_container_s=70.0, execution_s=4.0, **worker),
        # Beside it, from 100 s to 106 s; then 2 s idle until the next.
        request(90.0, "joined_boot", submitted_at=10, execution_s=6.0, **worker),
        # From 108 s to 109 s, and the whole idle timeout.
        request(0.5, "warm", submitted_at=107.5, **worker),
        # It wakes the worker at 500 s, and ends at 503 s.
        request(2.0, "resume", submitted_at=500, idle_timeout_s=60.0, **worker),
    ]
    rows = gold("request_costs", requests=requests)
    assert values(rows, "billable_s", "idle_s", "billable_cost_usd", "wait_cost_usd") == [
        (34, 0, 0.034, 0.104),
        (4, 2, 0.004, 0.096),
        (6, 5, 0.006, 0.0015),
        (63, 60, 0.063, 0.003),
    ]


def test_a_job_inside_another_adds_no_time():
    requests = [
        request(0.0, "warm", execution_s=20.0, worker_id="w"),
        request(0.0, "warm", submitted_at=3, worker_id="w"),
        request(0.0, "warm", submitted_at=3, worker_id="another"),
    ]
    assert values(gold("request_costs", requests=requests), "billable_s") == [20, 5, 6]


def test_what_is_not_known_has_no_cost():
    requests = [
        request(100.0),
        request(0.1, "warm", worker_id=None),
        request(0.1, "warm", submitted_at=None),
        request(0.1, "warm", execution_s=None),
        request(0.1, "warm", usd_per_hour=None),
    ]
    rows = gold("request_costs", requests=requests)
    assert values(rows, "billable_cost_usd") == [None] * 5
    assert values(rows, "wait_cost_usd") == [0.101, 0.0011, 0.0011, None, None]


def test_a_bill_is_shared_only_among_all_of_its_jobs():
    requests = [
        request(100.0, before_container_s=76.0),
        request(0.0, "warm", execution_s=5.0),
        # Without a container start, the hour is shared by waits: 30 s and 10 s.
        request(29.0, submitted_at=HOUR),
        request(0.0, "warm", submitted_at=HOUR, execution_s=10.0),
        request(0.0, "warm", submitted_at=2 * HOUR),
    ]
    rows = gold(
        "request_costs",
        requests=requests,
        billing=[bill(0, 0.08), bill(HOUR, 0.4), bill(2 * HOUR, 9.0)],
        endpoint_metrics=[metrics(2 * HOUR, n_completed=500)],
    )
    assert values(rows, "billed_shared_usd") == [0.06, 0.02, 0.3, 0.1, None]


def test_a_dear_pool_bears_more_of_its_hours_bill():
    dear = {"gpu_pool": "ADA_80_PRO", "usd_per_hour": 10.8}
    requests = [
        request(0.0, "warm"),
        request(0.0, "warm", **dear),
        # By waits: 30 s at one price, and 10 s at three times that.
        request(29.0, submitted_at=HOUR),
        request(9.0, submitted_at=HOUR, **dear),
        request(0.0, "warm", submitted_at=2 * HOUR),
        request(0.0, "warm", submitted_at=2 * HOUR, **dear | {"usd_per_hour": None}),
        *(request(0.0, "warm", submitted_at=3 * HOUR, usd_per_hour=None) for _ in range(2)),
    ]
    rows = gold("request_costs", requests=requests, billing=[bill(n * HOUR, 0.4) for n in range(4)])
    assert values(rows, "billed_shared_usd") == [0.1, 0.3, 0.2, 0.2, None, None, 0.2, 0.2]


def test_the_three_costs_stand_side_by_side():
    requests = [
        request(99.0, before_container_s=85.0),
        request(199.0, before_container_s=165.0),
        request(599.0, before_container_s=545.0),
        request(1.0, "fast", submitted_at=HOUR, status="FAILED"),
    ]
    rows = pools(gold("cost_per_job", requests=requests, billing=[bill(0, 0.24)]))
    assert values(rows, "start_kind", "n_jobs", "n_failed", "wait_cost_usd_p50", "wait_cost_usd_mean") == [
        ("boot", 3, 0, 0.2, 0.3),
        ("fast", 1, 1, 0.002, 0.002),
    ]
    assert values(rows, "billable_cost_usd_p50", "billed_shared_usd_p50", "n_billed") == [
        (0.04, 0.08, 3),
        (0.007, None, 0),
    ]


def test_an_hour_of_known_requests_adds_spare_workers_and_splits_at_its_end():
    rows = gold(
        "endpoint_hourly",
        # Billable from 20 s before the hour's end until 36 s after it.
        requests=[request(100.0, submitted_at=HOUR - 70, before_container_s=50.0, request_id="r")],
        starts=[
            start("own", HOUR - 20, HOUR + 30, owner_request_id="r"),
            start("spare", HOUR + 10, HOUR + 49),
        ],
        billing=[bill(0, 0.02), bill(HOUR, 0.1, observed_at=2 * HOUR)],
    )
    assert values(rows, "billable_basis", "billable_s", "billable_cost_usd", "n_jobs", "n_boots") == [
        ("requests", 20, 0.02, None, 1),
        ("requests", 80, 0.08, 1, 1),
    ]
    assert values(rows, "billing_gap_usd", "billing_gap_share", "is_bill_settled") == [
        (0, 0, True),
        (0.02, 0.2, False),
    ]


def test_a_watched_endpoint_is_costed_from_its_logs_metrics_and_price():
    busy = {"n_completed": 48, "n_failed": 2, "execution_total_s": 100.0, "n_cold_starts": 2}
    rows = gold(
        "endpoint_hourly",
        starts=[start("a", 0, 60), start("b", 600, 720)],
        endpoint_metrics=[metrics(hour, cold_start_total_s=80.0, **busy) for hour in (0, HOUR)],
        endpoint_configs=[
            dated(endpoint_id="e1", valid_from=0),
            dated(endpoint_id="e1", valid_from=5 * HOUR, gpu_pools=["ADA_24"], idle_timeout_s=10.0),
        ],
        gpu_catalog=[
            dated(observed_at=0, gpu="NVIDIA GeForce RTX 4090", gpu_pool="ADA_24", usd_per_hour=7.2)
        ],
        job_counts=[dated(endpoint_id="e1", observed_at=2 * HOUR + 5, n_completed=4, n_failed=0)],
        billing=[bill(0, 0.4), bill(HOUR, 0.5), bill(2 * HOUR, 0.2)],
    )
    assert values(rows, "n_jobs", "jobs_basis", "n_cold_starts", "billed_per_job_usd") == [
        (50, "metrics", 2, 0.008),
        (50, "metrics", 2, 0.01),
        (4, "counters", None, 0.05),
    ]
    # Starts of 180 s by the logs, or 80 s by the metrics; 100 s of jobs; and part of the rest idle.
    seconds = [busy_s + (HOUR - busy_s) * (1 - exp(-50 * 10 / HOUR)) for busy_s in (280, 180)]
    costs = [seconds[0] * 0.001, seconds[1] * 0.002]
    assert values(rows, "billable_basis") == ["metrics", "metrics", None]
    assert values(rows, "billable_cost_usd") == pytest.approx([*costs, None], abs=1e-6)
    assert values(rows, "billing_gap_usd") == pytest.approx([0.4 - costs[0], 0.5 - costs[1], None], abs=1e-6)


@pytest.mark.parametrize(("metered_hours", "n_jobs"), [((0, HOUR), [50, 50]), ((), [100])])
def test_jobs_of_a_pause_in_polling_are_counted_once(metered_hours, n_jobs):
    rows = gold(
        "endpoint_hourly",
        endpoint_metrics=[metrics(hour, n_completed=50) for hour in metered_hours],
        job_counts=[dated(endpoint_id="e1", previous_at=5, observed_at=5 * HOUR, n_completed=100)],
    )
    assert values(rows, "n_jobs") == n_jobs


def test_a_few_probes_do_not_stand_for_a_busy_endpoint():
    rows = gold(
        "endpoint_hourly",
        requests=[request(0.0, "warm")],
        endpoint_metrics=[metrics(0, n_completed=100, execution_total_s=250.0)],
    )
    assert values(rows, "n_jobs", "n_known_requests", "billable_basis") == [(100, 1, "metrics")]


def test_an_hour_with_a_boot_of_unknown_length_has_no_modelled_cost():
    rows = gold("endpoint_hourly", requests=[request(100.0), request(0.0, "warm")], billing=[bill(0, 0.1)])
    assert values(rows, "billable_cost_usd", "billing_gap_usd", "billed_per_job_usd") == [(None, None, 0.05)]


def test_without_logs_jobs_that_share_a_worker_are_charged_once():
    # Ten jobs run from 100 s to 120 s, and one from 122 s to 123 s. Then the worker idles for 5 s.
    requests = [request(100.0, kind, execution_s=20.0, worker_id="w") for kind in ["boot", *["queued"] * 9]]
    requests.append(request(0.0, "warm", submitted_at=122, worker_id="w"))
    totals = metrics(0, n_completed=11, execution_total_s=201.0, n_cold_starts=2, cold_start_total_s=70.0)
    rows = gold("endpoint_hourly", requests=requests, endpoint_metrics=[totals])
    # The second start was a spare, and idled for 5 s too.
    assert values(rows, "billable_basis", "billable_s", "billable_cost_usd") == [("jobs", 70 + 28 + 5, 0.103)]


def test_an_estimate_that_the_metrics_belie_is_withheld():
    one_start = {"n_cold_starts": 1, "cold_start_total_s": 120.0, "workers_running": 1.0}
    quiet = one_start | {"n_completed": 100, "execution_total_s": 100.0, "delay_max_s": 130.0}
    hours = [
        quiet | {"delay_p70_s": 0.1},
        quiet | {"delay_p70_s": 125.0},
        quiet | {"execution_total_s": 9000.0},
        # Resumes; a worker that is seldom let go; and a start that is nearly all of the cost.
        quiet | {"delay_p70_s": 1.0},
        quiet | {"delay_p70_s": 0.1, "n_completed": 2000},
        quiet | {"delay_p70_s": 0.1, "n_completed": 6, "execution_total_s": 6.0},
    ]
    rows = gold("endpoint_hourly", endpoint_metrics=[metrics(n * HOUR, **of) for n, of in enumerate(hours)])
    assert values(rows, "billable_basis") == ["uneven"] * 3 + ["metrics"] * 3
    assert [row["billable_s"] is None for row in rows] == [True] * 3 + [False] * 3


def test_an_unhealthy_worker_leaves_an_hour_without_a_model_unless_its_starts_are_logged():
    totals = {"n_completed": 1, "execution_total_s": 1.0, "workers_unhealthy": 1.0}
    rows = gold(
        "endpoint_hourly",
        starts=[start("a", HOUR, has_failed=True, stopped_at=HOUR + 40)],
        endpoint_metrics=[metrics(hour, **totals) for hour in (0, HOUR)],
    )
    assert values(rows, "billable_basis") == ["unlogged_failures", "metrics"]
    assert rows[0]["billable_s"] is None
