"""The tables for real traffic, against figures worked out from the traffic alone."""

from datetime import timedelta

import numpy as np
import pytest

from gold.whatif.evaluation import HOURS_PER_MONTH
from gold.whatif.measured import INPUTS, Measurements
from pipelines.lake.reader import query
from pipelines.lake.verify import verify
from tests.gold.given import abandoned, dated, gold, in_silver, request, start, values
from tests.tables import frames_of, rows_of
from tests.traffic import ENDPOINTS, PRICE

HOUR, DAY = 3600, 86400


def summary(traffic, endpoint, period):
    text = f"from gold.endpoint_summary where endpoint_id = '{endpoint}' and period = '{period}'"
    return query(traffic.lake, text).row(0, named=True)


def sent(traffic, endpoint, n_days):
    since = max(row["submitted_at"] for row in traffic.rows) - timedelta(days=n_days)
    return [row for row in traffic.rows if row["endpoint_id"] == endpoint and row["submitted_at"] > since]


@pytest.mark.parametrize("endpoint", ENDPOINTS)
@pytest.mark.parametrize(("period", "n_days"), [("24h", 1), ("7d", 7), ("30d", 30), ("all", 99)])
def test_the_summary_counts_every_request_of_its_period(traffic, endpoint, period, n_days):
    rows, found = sent(traffic, endpoint, n_days), summary(traffic, endpoint, period)
    assert found["n_requests"] == len(rows)
    waits = np.quantile([row["delay_s"] for row in rows], [0.5, 0.95, 0.99])
    assert [found[f"wait_p{percent}_s"] for percent in (50, 95, 99)] == pytest.approx(waits)
    assert found["cold_share"] == pytest.approx(np.mean([row["is_boot"] for row in rows]), abs=0.003)
    assert found["failed_share"] == pytest.approx(np.mean([row["status"] == "FAILED" for row in rows]))


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_with_no_log_bill_or_idle_timeout_the_cost_is_estimated_from_the_requests(traffic, endpoint):
    rows, found = sent(traffic, endpoint, 7), summary(traffic, endpoint, "7d")
    paid_s = sum(row["delay_s"] * row["is_boot"] + row["execution_s"] + row["idle_s"] for row in rows)
    assert found["cost_basis"] == "estimated"
    assert found["cost_usd_per_month"] == pytest.approx(paid_s / (7 * DAY) * PRICE * 730, rel=0.04)
    work_s = len(rows) * ENDPOINTS[endpoint].job_s
    assert found["work_share"] == pytest.approx(work_s / paid_s, rel=0.06)


def test_each_endpoints_main_cause(traffic):
    causes = {endpoint: summary(traffic, endpoint, "all")["main_cause"] for endpoint in ENDPOINTS}
    assert causes == {"chat": "boot", "images": "first_job", "speech": "queue"}
    assert verify(traffic.lake).damage == []
    assert query(traffic.lake, "select hours_per_month()").item() == HOURS_PER_MONTH


def test_a_load_in_the_first_job_is_found_only_where_there_is_one(traffic):
    rows = query(traffic.lake, "from gold.first_job_excess").to_dicts()
    assert [row["endpoint_id"] for row in rows if row["is_clear"]] == ["images"]
    assert all(
        row["excess_low_s"] <= ENDPOINTS[row["endpoint_id"]].load_s <= row["excess_high_s"] for row in rows
    )


def test_a_worker_that_stayed_up_is_no_flashboot_hit(traffic):
    found = summary(traffic, "chat", "7d")
    assert (found["n_cold"] > 100, found["n_fast"]) == (True, 0)


def real(*arguments, **more):
    return request(*arguments, intent=None, **more)


def split(name, **seconds):
    return [
        {"request_id": name, "position": n, "phase": p, "seconds": s}
        for n, (p, s) in enumerate(seconds.items())
    ]


def test_a_wait_is_split_by_what_its_worker_was_doing():
    worker = {"worker_id": "w"}
    requests = [
        # Its worker is up at 100 s, loads until 150 s and works until 160 s.
        real(100.0, request_id="a", execution_s=60.0, before_container_s=70.0, **worker),
        # From 60 s: 10 s of the pull, the boot, the load, and 10 s of the first job's work.
        real(100.0, "queued", request_id="b", submitted_at=60, execution_s=10.0, **worker),
        *(real(20.0, request_id=f"c{n}", submitted_at=1000 * n, execution_s=60.0) for n in range(1, 6)),
        *(
            real(0.0, "warm", request_id=f"d{n}", submitted_at=9000 + 99 * n, execution_s=10.0)
            for n in range(6)
        ),
    ]
    phases = split("a", waiting_for_host=30.0, image_pull=40.0, process_start=29.0, pickup=1.0)
    rows = gold("request_causes", requests=requests, request_phases=phases)
    causes = ("placement_s", "image_pull_s", "boot_s", "first_job_s", "queue_s", "is_boot_unsplit")
    assert values(rows[:3], *causes) == [
        (30, 40, 30, 50, 0, False),
        (0, 10, 30, 50, 10, False),
        (0, 0, 20, 50, 0, True),
    ]


def test_an_abandoned_wait_is_put_down_to_what_its_endpoint_was_doing():
    requests = [
        *(abandoned(100.0, submitted_at=at, request_id=f"a{at}", intent=None) for at in (1000, 2000, 3000)),
        real(0.0, "warm", submitted_at=990, execution_s=500.0),
    ]
    rows = gold(
        "request_causes", requests=requests, starts=[start("s", 2010, has_failed=True, stopped_at=2030)]
    )
    assert values(rows[:3], "queue_s", "failed_starts_s", "placement_s") == [
        (100, 0, 0),
        (0, 100, 0),
        (0, 0, 100),
    ]


def test_too_few_jobs_give_no_excess():
    requests = [real(20.0, execution_s=60.0), real(0.0, "warm", execution_s=1.0)]
    assert values(gold("first_job_excess", requests=requests), "excess_s", "is_clear") == [(None, False)]


def test_a_watched_endpoint_gets_its_bill_and_totals_and_no_percentile():
    read = {"endpoint_id": "e1", "observed_at": 12 * HOUR}
    totals = {"n_completed": 9, "n_failed": 1, "n_cold_starts": 2, "delay_total_s": 200.0}
    rows = gold(
        "endpoint_summary",
        endpoint_metrics=[dated(hour=hour * HOUR, **read | totals) for hour in (0, 5, 11)],
        # The last hour's bill is not final, so the first ten hours count.
        billing=[
            dated(hour=hour * HOUR, billed_usd=usd, **read) for hour, usd in ((0, 0.4), (5, 0.6), (11, 0.1))
        ],
    )
    figures = (
        "evidence",
        "n_requests",
        "wait_p95_s",
        "wait_mean_s",
        "cold_share",
        "failed_share",
        "main_cause",
    )
    assert set(values(rows, *figures)) == {("metrics", 30, None, 20, 0.2, 0.1, None)}
    assert set(values(rows, "cost_basis", "cost_usd_per_month", "cost_per_job_usd")) == {("billed", 73, 0.05)}


def test_probes_are_no_traffic_and_a_sample_of_the_jobs_says_so():
    counted = [
        dated(endpoint_id=name, hour=0, observed_at=HOUR, n_completed=n)
        for name, n in (("lab", 1), ("e1", 50))
    ]
    rows = gold(
        "endpoint_summary",
        requests=[request(90.0, endpoint_id="lab"), request(90.0), real(0.1, "warm")],
        endpoint_metrics=counted,
    )
    assert set(values(rows, "endpoint_id", "n_requests", "wait_p95_s", "is_partial")) == {
        ("e1", 1, 0.1, True)
    }


@pytest.mark.parametrize(
    ("delay_s", "more", "idle_s"),
    [(0.0, {}, 3 * (10 * HOUR - 10) + 5), (1.0, {}, 4 * 5), (0.0, {"min_workers": 0}, 4 * 5)],
    ids=["always on", "resumed each time", "polled as scaling to zero"],
)
def test_a_worker_that_never_stops_is_billed_between_its_jobs(delay_s, more, idle_s):
    job = {"worker_id": "w", "execution_s": 10.0, "effective_idle_timeout_s": 5.0, **more}
    requests = [real(delay_s, "warm", submitted_at=n * 10 * HOUR, **job) for n in range(4)]
    rows = rows_of("silver.billable_time", in_silver(requests=requests))
    assert sum(row["idle_s"] for row in rows) == idle_s


@pytest.mark.parametrize(("min_workers", "basis"), [(0, "estimated"), (1, None)])
def test_with_no_bill_a_polled_always_on_worker_leaves_the_cost_unknown(min_workers, basis):
    job = {"worker_id": "w", "execution_s": 10.0, "usd_per_hour": 1.0}
    rows = gold(
        "endpoint_summary",
        requests=[real(20.0, submitted_at=n * HOUR, **job) for n in range(3)],
        endpoint_configs=[dated(endpoint_id="e1", valid_from=0, min_workers=min_workers)],
    )
    assert {row["cost_basis"] for row in rows} == {basis}


def test_an_always_on_worker_is_no_flashboot_hit_and_is_part_of_todays_policy():
    job = {"worker_id": "w", "idle_timeout_s": 5.0, "idle_gap_s": 9.0 * HOUR}
    requests = [real(0.0, "warm", submitted_at=n * 9 * HOUR, **job) for n in range(6)]
    frames = frames_of([*INPUTS, "gold.flashboot_hit_rate"], in_silver(requests=requests))
    assert frames["gold.flashboot_hit_rate"].is_empty()
    assert set(frames["gold.endpoint_summary"]["hit_rate"]) == {None}
    today = Measurements({name: frame.lazy() for name, frame in frames.items()}).endpoint("e1").today
    assert (today.min_workers, today.inferred) == (1, ("max_workers", "min_workers"))
