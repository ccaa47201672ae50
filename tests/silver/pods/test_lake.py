"""A lake with both providers, from saved files to gold."""

import pytest

import coldstart
from tests.silver.pods.saved import SETTINGS, save_cluster, save_runpod_log


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    (folder / "cluster").mkdir()
    (folder / "coldstart.toml").write_text(SETTINGS)
    save_cluster(folder / "cluster")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        lake = coldstart.Lake()
        lake.import_files(folder / "cluster", flashboot="on")
        lake.import_files(save_runpod_log(folder), gpu="L4")
        lake.build()
        yield lake


def test_the_same_card_and_model_stand_side_by_side(both):
    rows = both.query(
        "select provider, gpu_pool, gpu, n_ready, container_to_ready_p50_s, created_to_ready_p50_s,"
        " node_wait_p50_s from gold.boots_by_pool where model = 'acme/tiny-8b' order by provider"
    )
    assert rows.rows() == [
        ("kubernetes", None, "NVIDIA L4", 6, 122, 507, 300),
        ("runpod", "AMPERE_24", None, 1, 117, None, None),
    ]


def test_a_request_is_split_by_its_pod(both):
    split = dict(both.query("select phase, avg(seconds) from silver.request_phases group by phase").rows())
    before = {"waiting_for_host": 300, "image_pull": 60, "init_containers": 20, "container_start": 20}
    assert split.items() >= (before | {"readiness_lag": 7, "pickup": 1}).items()


def test_no_request_to_a_pod_is_a_resume_or_is_billed_by_runpods_rules(both):
    rows = both.query(
        "select distinct requests.provider, requests.endpoint_id, start_kind, cold_reason, billable_s"
        " from silver.requests as requests join silver.billable_time using (request_id)"
        " where requests.endpoint_id = 'chat' order by start_kind"
    )
    assert rows.rows() == [("kubernetes", "chat", kind, None, None) for kind in ("boot", "warm")]


def test_an_endpoint_costs_the_time_that_its_pods_held_their_gpus(both):
    chat = both.status().endpoints.filter(endpoint_id="chat").row(0, named=True)
    # Six pods, each on its node from 300 s to 1,200 s, at a tenth of a cent a second.
    assert (chat["cost_usd"], chat["main_cause"]) == (pytest.approx(6 * 900 * 0.001), "placement")


def test_status_leads_with_each_endpoints_remedy(both):
    remedies = dict(both.status().endpoints.select("endpoint_id", "remedy").rows())
    assert remedies == {
        "chat": "spare_node",
        "draw": "cannot_start",
        "ml/talk": "image_ahead",
        "test/talk": None,
    }


def test_failures_are_counted_by_cause(both):
    rows = both.query("select endpoint_id, cause, n_in_crash_loops from gold.boot_failures order by cause")
    assert rows.rows() == [
        ("draw", "host_out_of_memory", 1),
        ("draw", "image_pull_failed", 0),
        ("ml/talk", "startup_probe_killed", 0),
    ]


def test_a_restart_loses_its_run_and_back_off_and_not_the_pull_before(both):
    rows = both.query("select lost_s, lost_usd from gold.boot_failures where endpoint_id = 'ml/talk'")
    assert rows.rows() == [(130, pytest.approx(0.13))]


def test_advice_is_about_the_image_in_use_and_counts_no_request_as_a_boot(both):
    said = dict(both.query("select remedy, evidence from gold.advice where endpoint_id = 'ml/talk'").rows())
    assert said["image_ahead"].startswith("5 of 15 boots waited a median of 300 s")
    assert said["startup_probe"].startswith("1 of 16 boots")


def test_a_request_takes_its_pods_namespace_and_release_even_if_the_pod_was_never_listed(both):
    rows = both.query(
        "select provider, endpoint_id, gpu, gpu_pool, release_version from silver.requests"
        " where worker_id like 'talk-predictor-2%'"
    )
    assert rows.rows() == [("kubernetes", "ml/talk", "NVIDIA L4", None, 2)] * 2


def test_a_slower_pull_is_found_though_most_pods_pull_nothing(both):
    rows = both.query(
        "select a, b, host_state, change_s from gold.regressions"
        " where verdict = 'slower' and measure = 'start' and phase = 'pull_wait'"
    )
    assert rows.rows() == [("acme/talk:1", "acme/talk:2", "image_pulled", 260)]
    node, pull = both.compare("release=1", "release=2", where=["endpoint=ml/talk"]).headline.split("\n")[1:]
    assert "5 of 15 (median 100.0 s) in A, 5 of 15 (median 100.0 s) in B. That wait is unchanged" in node
    assert "5 of 15 (median 40.0 s) in A, 5 of 15 (median 300.0 s) in B. That wait is slower" in pull


def test_a_listed_pod_holds_its_gpu_from_its_node_until_it_was_last_seen_or_served(both):
    held = dict(both.query("select worker_id, sum(held_s) from silver.billable_time group by all").rows())
    # The listing's latest time is the last chat pod's stop, at 19,200 s.
    assert (held["talk-predictor-9-b0"], held["draw-5c6d7f8b9-c2c2c"]) == (20_000, 19_200 - 300)
    # Its cost is spread over all that time, and not only since the one run that its status remembers.
    assert both.status().endpoints.filter(endpoint_id="draw")["cost_span_s"].item() == 19_998


def test_check_fails_on_a_pod_that_cannot_start(both):
    [finding] = both.check(max_age=1e9).to_json()["findings"]
    assert "draw on kubernetes: 1 pod unable to start for 3 hours, with image_pull_failed" in str(finding)


def test_no_pod_has_flashboot_whatever_its_label_says(both):
    for table in ("silver.starts", "silver.requests"):
        rows = both.query(f"select distinct flashboot from {table} where provider = 'kubernetes'")
        assert rows.rows() == [(None,)]


def test_no_pod_is_replayed_by_runpods_rules(both):
    with pytest.raises(coldstart.ColdstartError, match="chat runs on Kubernetes"):
        both.whatif(endpoint="chat")


def test_compare_takes_a_pods_whole_start_and_across_providers_the_boot(both):
    halves = both.compare("..2026-03-02T13:00", "2026-03-02T13:00..", where=["endpoint=chat"])
    medians = {row["phase"]: row["b_p50_s"] for row in (halves.overall, *halves.phases)}
    assert (halves.measure, medians["overall"], medians["node_wait"]) == ("start", 507, 300)
    across = both.compare("provider=runpod", "provider=kubernetes", where=["gpu=L4"])
    assert (across.measure, across.overall["a_p50_s"], across.overall["b_p50_s"]) == ("boot", 110, 100)
    assert "does not say which provider starts sooner" in across.warnings[0]
