import pytest

from gold.trials import dollars
from pipelines.lake import catalog
from tests.tables import at

DAY_S, MONTH_S = 86_400, 730 * 3600
TRIAL = {
    "endpoint_id": "e1",
    "measure": "container_to_answer",
    "gpu_pool": "ADA_24",
    "usd_per_hour": 3.6,
    "saving_s": 30,
    "saving_low_s": 20,
    "saving_high_s": 40,
}
SLOWER_JOBS = {"warm_verdict": "slower"} | {
    f"warm_change{end}_percent": percent for end, percent in (("", 50), ("_low", 40), ("_high", 60))
}


def monthly(trial, pools=(), polled_s=MONTH_S, execution_total_s=None, **traffic):
    """A month in which 1,000 boots and $100 of jobs were seen."""
    endpoint = {"provider": "runpod", "endpoint_id": "e1"}
    month = {"period": "30d", "covered_from": at(0), "covered_to": at(MONTH_S)}
    summary = endpoint | month | {"n_boots": 1000, "cost_usd_per_month": 400, "work_share": 0.25} | traffic
    given = {
        "gold.endpoint_summary": [summary],
        "gold.endpoint_hourly": [
            endpoint | {"hour": at(0), "n_cold_starts": 3000, "execution_total_s": execution_total_s}
        ],
        "silver.endpoint_metrics": [{"endpoint_id": "e1", "observed_at": at(polled_s)}],
        "silver.requests": [endpoint | {"is_probe": True, "submitted_at": at(MONTH_S)}],
        "silver.starts": [endpoint | {"began_at": at(DAY_S), "gpu_pool": pool} for pool in pools],
    }
    found = dollars.monthly({name: catalog.tables()[name].frame(given[name]).lazy() for name in given}, trial)
    return tuple(found.get(f"saving{end}_usd_per_month") for end in ("", "_low", "_high"))


@pytest.mark.parametrize(
    ("change", "given", "expected"),
    [
        # A second costs $0.001.
        ({}, {}, (30, 20, 40)),
        ({}, {"pools": ["ADA_24", "AMPERE_48"]}, (15, 10, 20)),
        ({}, {"is_partial": True}, (90, 60, 120)),
        ({}, {"polled_s": MONTH_S / 2}, (60, 40, 80)),
        (SLOWER_JOBS, {"work_share": None, "execution_total_s": 20_000}, (20, 8, 32)),
        (SLOWER_JOBS, {}, (-20, -40, 0)),
        (SLOWER_JOBS, {"work_share": None}, (None,) * 3),
        ({}, {"covered_to": at(600)}, (None,) * 3),
        ({"measure": "submit_to_answer"}, {}, (None,) * 3),
    ],
)
def test_a_month_is_the_endpoints_own_boots_less_its_slower_jobs(change, given, expected):
    assert monthly(TRIAL | change, **given) == expected
