import pytest

from pipelines.lake.build import build
from pipelines.lake.reader import query
from tests.benchmarks.collected_truth import (
    CAUSES,
    ENDPOINTS,
    collected_traffic,
    found_causes,
    true_causes,
    true_hits,
)


def test_traffic_collected_beside_a_watcher_matches_the_emulators_truth(lake):
    truth, ids = collected_traffic(lake, 1, ["chat", "speech"], 1800, "watch")
    build(lake)
    summary = query(lake, "from gold.endpoint_summary where period = 'all'")
    hit_rates = query(lake, "from gold.flashboot_hit_rate where scope = 'pool'")
    rows = {name: summary.filter(endpoint_id=ids[name]).row(0, named=True) for name in ids}
    for name, endpoint_id in ids.items():
        row, true = rows[name], true_causes(truth, endpoint_id)
        assert row["n_requests"] == sum(job.endpoint_id == endpoint_id for job in truth.jobs)
        assert (row["n_cold"], row["n_fast"]) == true_hits(
            truth, endpoint_id, ENDPOINTS[name][0]["idle_timeout_s"]
        )
        found = found_causes(lake, endpoint_id)
        assert sum(found.values()) == pytest.approx(true.total(), abs=0.1)
        for cause in CAUSES:
            assert found[cause] == pytest.approx(true[cause], abs=0.01 * true.total())

    assert (rows["chat"]["main_cause"], rows["speech"]["main_cause"]) == ("boot", "queue")
    assert 0 < rows["chat"]["hit_rate"] < 1
    assert hit_rates.filter(endpoint_id=ids["chat"])["hit_rate"].to_list() == [rows["chat"]["hit_rate"]]
    assert query(lake, "select bool_and(is_time_inferred and is_simulated) from silver.requests").item()
