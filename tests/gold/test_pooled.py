"""The tables that pool cells, which the report's findings quote."""

from tests.gold.given import abandoned, dated, gold, phases, refused, request, start, values

HOUR = 3600


def test_an_engines_row_pools_its_cells_and_takes_in_its_images_unnamed_requests():
    requests = [
        request(10.0, engine="vllm"),
        request(30.0, engine="vllm", gpu_pool="AMPERE_80"),
        request(1.0, "fast"),
        abandoned(300.0, intent="warm"),
        request(99.0, image="other"),
    ]
    rows = gold("coldstart_by_engine", requests=requests)
    assert values(rows, "engine_group", "n_requests", "n_boots", "delay_p50_s", "n_fast", "n_abandoned") == [
        ("other", 1, 1, 99, 0, 0),
        ("vllm", 4, 2, 20, 1, 1),
    ]


def test_a_pools_mean_cost_weighs_each_cell_by_its_jobs():
    requests = [request(9.0), request(19.0), request(59.0, image="app:2"), request(1.0, "fast")]
    rows = gold("cost_by_pool", requests=requests)
    assert values(rows, "start_kind", "n_jobs", "wait_cost_usd_mean") == [
        ("all", 4, 0.023),
        ("boot", 3, 0.03),
        ("fast", 1, 0.002),
    ]


def test_an_endpoints_bill_includes_idle_hours_and_its_gap_only_settled_ones():
    read_at = {0: 9 * HOUR, HOUR: 9 * HOUR, 8 * HOUR: 9 * HOUR}
    billing = [
        dated(endpoint_id="e1", hour=hour, billed_usd=0.01, observed_at=at) for hour, at in read_at.items()
    ]
    requests = [request(0.0, "warm", submitted_at=at) for at in (0, 8 * HOUR)]
    rows = gold("endpoint_bills", requests=requests, billing=billing)
    assert values(rows, "n_hours", "n_unsettled_hours", "billed_usd", "billed_per_job_usd") == [
        (3, 1, 0.03, 0.015)
    ]
    assert values(rows, "n_compared_hours", "billable_cost_usd", "billing_gap_share") == [(1, 0.006, 0.4)]


def test_the_pooled_hit_rate_counts_real_traffic_and_leaves_out_forced_starts():
    requests = [
        request(1.0, "resume", intent=None, idle_gap_s=60.0),
        request(99.0, image="app:2"),
        request(99.0, cold_method="forced"),
        request(0.1, "warm", intent=None, idle_gap_s=1.0),
        refused(),
    ]
    rows = gold("flashboot_pooled", requests=requests)
    assert values(rows, "n_cold", "hit_rate", "n_failed", "n_method_unknown", "n_forced") == [
        (2, 0.5, 1, 1, 1)
    ]


def test_a_phases_share_counts_boots_that_skip_it():
    def split(name, **seconds):
        return [
            {"request_id": name, "position": n, "phase": p, "seconds": s}
            for n, (p, s) in enumerate(seconds.items())
        ]

    rows = gold(
        "phase_shares",
        boots=[dated(boot_id=name, observed_s=40.0, start_to_ready_s=40.0) for name in "ab"],
        starts=[start(name, 0, boot_id=name) for name in "ab"],
        boot_phases=[*phases("a", weights_load=20.0, compile=20.0), *phases("b", weights_load=40.0)],
        requests=[request(100.0, request_id="r"), request(300.0, request_id="s", image="app:2")],
        request_phases=[
            *split("r", placement=60.0, engine_boot=40.0),
            *split("s", placement=260.0, engine_boot=40.0),
        ],
    )
    assert values(rows, "measure", "phase", "n_boots", "share") == [
        ("boot", "compile", 2, 0.25),
        ("boot", "weights_load", 2, 0.75),
        ("delay", "before_container", 2, 0.8),
        ("delay", "in_container", 2, 0.2),
    ]
