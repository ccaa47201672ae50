import pytest

from pipelines.lake.build import build
from pipelines.lake.reader import query
from tests.benchmarks.start_kinds import billed_usd, land_jobs, true_kinds, watched_traffic


def test_a_burst_and_random_traffic_agree_with_the_emulators_truth(lake):
    truth, now = watched_traffic(lake, 1, ["thirty at once, FlashBoot"], 900)
    land_jobs(lake, truth, now, has_whole_seconds=True)
    build(lake)

    rows = query(lake, "from silver.requests").to_dicts()
    kinds = true_kinds(truth)
    assert {"boot", "joined_boot", "resume", "warm"} <= set(kinds.values())
    assert {row["job_id"]: row["start_kind"] for row in rows} == kinds

    jobs, containers = ({each.id: each for each in listed} for listed in (truth.jobs, truth.containers))
    compiling = dict(
        query(lake, "select request_id, seconds from silver.request_phases where phase = 'compile'").rows()
    )
    for row in rows:
        job = jobs[row["job_id"]]
        container = containers[job.container_id]
        if row["start_kind"] == "boot":
            assert row["before_container_s"] == pytest.approx(
                max(0, container.started_at - job.submitted_at), abs=1
            )
            assert compiling[job.id] == pytest.approx(container.phases["compile"], abs=0.1)

    modelled = query(lake, "select sum(billable_cost_usd) from gold.endpoint_hourly").item()
    assert modelled == pytest.approx(billed_usd(truth, rows[0]["endpoint_id"]), rel=0.03)
