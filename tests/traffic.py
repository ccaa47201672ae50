"""Made-up production traffic: two weeks of three endpoints, two of which are mended in the second."""

import csv
import random
from collections import namedtuple
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from bronze.lake import Lake
from pipelines.cli import main

START = datetime(2026, 5, 4, tzinfo=UTC)
WEEK_S = 7 * 86400
PRICE = 1.8

# The idle timeout and the most workers are given for each week.
Endpoint = namedtuple("Endpoint", "per_hour burst boot_s job_s load_s idle_timeout_s max_workers")
ENDPOINTS = {
    "chat": Endpoint(6, 1, 90, 4, 0, (5, 900), (1, 1)),
    "images": Endpoint(3, 1, 20, 10, 50, (20, 20), (2, 2)),
    "speech": Endpoint(0.15, 24, 10, 45, 0, (5, 5), (1, 4)),
}
Traffic = namedtuple("Traffic", "lake file rows")


def requests_of(name, dice, times_as_busy=1):
    """Each row also says whether it started a worker, and for how long that worker then ran or idled."""
    endpoint, arrivals, now = ENDPOINTS[name], [], 0
    while (now := now + dice.expovariate(times_as_busy * endpoint.per_hour / 3600)) < 2 * WEEK_S - 3600:
        arrivals += [now + dice.uniform(0, 15) * (endpoint.burst > 1) for _ in range(endpoint.burst)]
    last_jobs = {}
    for number, sent in enumerate(sorted(arrivals)):
        week = int(sent // WEEK_S)
        up = {worker: job for worker, job in last_jobs.items() if job["ends"] + job["idle_s"] > sent}
        last = min(up.values(), key=lambda job: job["ends"], default=None)
        is_boot = not last or (last["ends"] > sent + 4 and len(up) < endpoint.max_workers[week])
        begins = (
            sent + endpoint.boot_s * dice.uniform(0.9, 1.2) if is_boot else max(sent + 0.04, last["ends"])
        )
        if not is_boot:
            last["idle_s"] = begins - last["ends"]
        execution_s = round(endpoint.job_s * dice.uniform(0.7, 1.3) + endpoint.load_s * is_boot, 3)
        worker = f"{name}-w{number}" if is_boot else last["worker_id"]
        job = {
            "job_id": f"{name}-{number}",
            "submitted_at": START + timedelta(seconds=round(sent, 3)),
            "endpoint_id": name,
            "status": "FAILED" if number % 50 == 49 else "COMPLETED",
            "delay_s": round(begins - sent, 3),
            "execution_s": execution_s,
            "worker_id": worker,
            "gpu": "4090",
            "usd_per_hour": PRICE,
            "customer": dice.choice(["north", "south"]),
            "is_boot": is_boot,
            "ends": begins + execution_s,
            "idle_s": endpoint.idle_timeout_s[week],
        }
        last_jobs = up | {worker: job}
        yield job


@pytest.fixture(scope="session")
def traffic(tmp_path_factory):
    """A built lake that tests share, and must not change."""
    folder, dice = tmp_path_factory.mktemp("traffic"), random.Random(5)
    rows = [row for name in ENDPOINTS for row in requests_of(name, dice)]
    with (folder / "requests.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0])[:-3], extrasaction="ignore")
        table.writeheader()
        table.writerows(rows)
    for arguments in (["import", str(folder / "requests.csv"), "--keep=customer"], ["build"]):
        result = CliRunner().invoke(main, [*arguments, f"--lake={folder / 'lake'}"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
    return Traffic(Lake.at(folder / "lake"), folder / "requests.csv", rows)
