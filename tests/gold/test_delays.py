import pytest

from tests.gold.given import abandoned, gold, pools, refused, request, values

HOUR = 3600


def test_cold_starts_are_those_meant_cold_and_those_that_met_a_boot():
    requests = [
        request(100.0),
        request(0.5, "fast"),
        request(90.0, intent="warm"),
        request(80.0, "joined_boot", intent=None),
        refused(),
        abandoned(600.0),
        request(0.1, "warm", intent="warm"),
        request(30.0, "queued", intent=None),
    ]
    assert values(gold("cold_starts", requests=requests), "outcome", "is_fast", "wait_cost_usd") == [
        ("completed", False, 0.101),
        ("completed", True, 0.0015),
        ("completed", False, 0.091),
        ("completed", False, 0.081),
        ("failed", None, None),
        ("abandoned", None, None),
    ]


def test_a_cell_counts_each_completed_boot_once_whatever_was_meant():
    requests = [
        *(request(delay_s) for delay_s in (10.0, 20.0, 30.0, 40.0, 50.0)),
        request(110.0, intent="warm"),
        request(105.0, "joined_boot"),
        request(0.5, "fast"),
        request(999.0, status="FAILED"),
        refused(),
    ]
    rows = pools(gold("coldstart_by_pool", requests=requests))
    assert values(rows, "n_boots", "n_meant_warm", "n_joined", "n_failed", "n_abandoned") == [(6, 1, 1, 2, 0)]
    assert values(rows, "delay_p50_s", "delay_p50_low_s", "delay_p50_high_s") == [(35, 10, 110)]
    assert values(rows, "delay_p90_s", "delay_min_s", "delay_max_s") == [(80, 10, 110)]
    assert values(rows, "delay_p50_censored_s", "is_censored_lower_bound") == [(35, False)]


def test_cards_are_pooled_only_where_their_pool_is_known():
    cards = [("AMPERE_48", "A40"), ("AMPERE_48", "A6000"), (None, "MI300"), (None, "T4"), (None, None)]
    requests = [
        request(10.0 * (n + 1), gpu_pool=pool, gpu=gpu, image=None) for n, (pool, gpu) in enumerate(cards)
    ]
    assert values(gold("coldstart_by_pool", requests=requests), "scope", "gpu", "n_boots", "delay_p50_s") == [
        ("gpu", "A40", 1, 10),
        ("gpu", "A6000", 1, 20),
        ("gpu", "MI300", 1, 30),
        ("gpu", "T4", 1, 40),
        ("gpu", None, 1, 50),
        ("pool", None, 2, 15),
        ("pool", "MI300", 1, 30),
        ("pool", "T4", 1, 40),
        ("pool", None, 1, 50),
    ]


def test_abandoned_waits_count_as_longer_than():
    cases = {
        # 10, 20, 30, and two that are longer.
        "a: late": ([10, 20, 30], [600, 600], (20, 30, False, 0)),
        # A wait given up before any boot ended says nothing.
        "b: early": ([10, 20, 30], [1, 1], (20, 20, False, 0)),
        # Still waiting: 3/4 after 10 s; then of the two left, 3/8 after 20 s.
        "c: between": ([10, 20, 30], [15], (20, 20, False, 0)),
        "d: untimed": ([10, 20, 30], [None], (20, 25, False, 1)),
        "e: most": ([10], [600, 700], (10, 700, True, 0)),
        "f: half": ([10], [600], (10, 305, True, 0)),
        "g: most untimed": ([10], [None, None], (10, 10, True, 2)),
        "h: all": ([], [600], (None, 600, True, 0)),
        "i: all untimed": ([], [None], (None, None, None, 1)),
    }
    requests = [request(s, image=name) for name, (boots, _, _) in cases.items() for s in boots]
    requests += [abandoned(s, image=name) for name, (_, waits, _) in cases.items() for s in waits]
    rows = pools(gold("coldstart_by_pool", requests=requests))
    assert values(
        rows, "delay_p50_s", "delay_p50_censored_s", "is_censored_lower_bound", "n_abandoned_untimed"
    ) == [expected for _, _, expected in cases.values()]


def test_the_senders_timer_bounds_an_abandoned_wait():
    cancelled = request(
        70.0, None, status="CANCELLED", image="app:2", outcome="abandoned", gave_up_after_s=70.0
    )
    rows = pools(gold("coldstart_by_pool", requests=[abandoned(wall_s=45.0, intent="warm"), cancelled]))
    assert values(rows, "n_abandoned", "n_abandoned_untimed", "delay_p50_censored_s") == [
        (1, 0, 45),
        (1, 0, 70),
    ]


def test_engines_have_a_pooled_row_and_then_their_cohorts():
    known = {"engine": "vllm", "engine_version": "0.9", "host_state": "known_worker"}
    requests = [
        request(10.0, engine_boot_s=7.0, **known),
        request(20.0, engine_boot_s=9.0, **known),
        request(300.0, **known | {"host_state": "image_pulled"}),
        request(40.0, submitted_at=31 * 24 * HOUR, **known),
        request(0.5, "fast", **known),
        refused(**known),
        request(50.0, submitted_at=None),
    ]
    rows = gold("engine_comparison", requests=requests)
    assert values(rows, "engine", "cohort", "n_boots", "delay_p50_s", "engine_boot_p50_s", "n_failed") == [
        ("vllm", "pooled", 4, 30, 8, 1),
        ("vllm", "image_pulled, 0.9, 2026-03", 1, 300, None, 0),
        ("vllm", "known_worker, 0.9, 2026-03", 2, 15, 8, 1),
        ("vllm", "known_worker, 0.9, 2026-04", 1, 40, None, 0),
        (None, "pooled", 1, 50, None, 0),
        (None, "unknown host", 1, 50, None, 0),
    ]


def test_a_failure_takes_its_images_engine_only_where_the_others_agree():
    requests = [
        request(10.0, engine="vllm"),
        abandoned(),
        request(10.0, engine="vllm", image="both:1"),
        request(0.1, "warm", intent="warm", engine="sglang", image="both:1"),
        refused(image="both:1"),
    ]
    rows = [row for row in gold("engine_comparison", requests=requests) if row["is_pooled"]]
    assert set(values(rows, "engine", "n_boots", "n_failed")) == {("vllm", 2, 1), (None, 0, 1)}


def test_placement_is_set_against_the_engines_boot():
    requests = [
        request(100.0, before_container_s=80.0, engine_boot_s=10.0),
        request(50.0, before_container_s=20.0, engine_boot_s=20.0),
        request(40.0, before_container_s=10.0),
        request(900.0),
        request(90.0, "joined_boot", before_container_s=70.0),
    ]
    rows = gold("placement_split", requests=requests)
    assert values(rows, "n_boots", "before_container_p50_s", "before_container_share_p50") == [(3, 20, 0.4)]
    assert values(rows, "n_engine_boot", "engine_boot_p50_s") == [(2, 15)]


def test_a_phase_that_a_request_skipped_counts_as_no_time():
    requests = [
        request(delay_s, request_id=name) for name, delay_s in zip("abcd", (100, 20, 30, 70), strict=True)
    ]
    parts = [
        ("a", 2, "image_pull", 90),
        ("a", 5, "engine_boot", 10),
        ("b", 5, "engine_boot", 20),
        ("c", 5, "engine_boot", 30),
        ("d", 16, "unattributed", 70),
    ]
    given = [dict(zip(("request_id", "position", "phase", "seconds"), part, strict=True)) for part in parts]
    rows = gold("delay_split", requests=requests, request_phases=given)
    assert values(rows, "phase", "n_boots", "n_with_phase", "phase_p50_s", "phase_mean_s", "share") == [
        ("image_pull", 3, 1, 0, 30, 0.6),
        ("engine_boot", 3, 3, 20, 20, 0.4),
    ]


def test_slots_are_six_utc_hours():
    requests = [
        request(10.0, submitted_at=0),
        request(30.0, submitted_at=6 * HOUR - 1),
        request(50.0, submitted_at=6 * HOUR),
        abandoned(submitted_at=47 * HOUR),
        request(70.0, submitted_at=None),
    ]
    rows = gold("coldstart_by_slot", requests=requests)
    assert [(row["slot"].day, row["slot_hour"]) for row in rows] == [(2, 0), (2, 6), (3, 18)]
    assert values(rows, "n_boots", "delay_p50_s", "n_abandoned") == [(2, 20, 0), (1, 50, 0), (0, None, 1)]


def test_a_hit_rate_keeps_forced_and_unknown_methods_apart():
    idled = {"cold_method": "idled"}
    requests = [
        request(1.0, "resume", evidence="logs", **idled),
        request(0.1, "warm", evidence="logs", **idled),
        request(5.0, "fast", **idled),
        request(100.0, **idled),
        request(0.1, "warm", intent="warm", **idled),
        request(1.0, "fast", status="FAILED", **idled),
        request(100.0, cold_method="forced"),
        request(1.0, "fast"),
        refused(),
        abandoned(),
    ]
    rows = pools(gold("flashboot_hit_rate", requests=requests))
    assert values(rows, "cold_method", "is_headline", "is_method_unknown") == [
        ("forced", False, False),
        ("idled", True, False),
        (None, True, True),
    ]
    assert values(rows, "n_cold", "n_fast", "hit_rate", "n_failed", "n_resumed", "n_still_warm") == [
        (1, 0, 0, 0, 0, 0),
        (4, 3, 0.75, 1, 1, 1),
        (1, 1, 1, 2, 0, 0),
    ]
    # For 1 of 1, Wilson's low end is 1 / (1 + 1.96²).
    assert rows[2]["hit_rate_low"] == pytest.approx(0.2065, abs=1e-4)


def test_idle_gaps_take_in_real_traffic_past_the_idle_timeout():
    requests = [
        request(1.0, "fast", idle_gap_s=59.0),
        request(1.0, "resume", intent=None, idle_gap_s=6.0),
        request(0.1, "warm", intent=None, idle_gap_s=4.0),
        request(0.1, "warm", intent=None, idle_gap_s=50.0, idle_timeout_s=60.0),
        request(1.0, "fast", idle_gap_s=60.0),
        request(99.0, idle_gap_s=299.0),
        refused(idle_gap_s=200.0),
        request(99.0),
        request(99.0, idle_gap_s=30.0, cold_method="forced"),
    ]
    rows = gold("flashboot_by_idle_gap", requests=requests)
    assert values(rows, "is_headline", "idle_gap", "n_cold", "hit_rate", "n_failed") == [
        (False, "under 1 min", 1, 0, 0),
        (True, "under 1 min", 1, 1, 0),
        (True, "under 1 min", 1, 1, 0),
        (True, "1 to 5 min", 2, 0.5, 1),
        (True, "unknown", 1, 0, 0),
    ]


def test_flashboots_effect_counts_resumes_and_needs_both_sides():
    requests = [
        *(request(100.0 + n, flashboot="off") for n in range(7)),
        *(request(1.0, "resume", cold_method="idled") for _ in range(6)),
        request(90.0, cold_method="forced"),
        request(0.1, "warm"),
        refused(),
        request(50.0, image="only on"),
    ]
    rows = gold("flashboot_effect", requests=requests)
    assert values(rows, "n_off", "n_on", "n_on_fast", "n_on_forced", "n_on_failed") == [(7, 7, 6, 1, 1)]
    # Seven values are bounded by their ends: 1 − 106 and 90 − 100.
    assert values(rows, "difference_s", "difference_low_s", "difference_high_s", "is_clear") == [
        (-102, -105, -10, True)
    ]


def test_a_delay_alone_does_not_prove_a_worker_still_warm():
    requests = [request(0.1, "warm", intent=None, idle_gap_s=30.0, evidence=by) for by in ("delay", "logs")]
    assert values(gold("flashboot_by_idle_gap", requests=requests), "n_fast", "n_still_warm") == [(2, 1)]
