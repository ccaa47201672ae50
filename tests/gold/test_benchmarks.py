import json

from tests.gold.given import gold, values


def landed(source_file, record_index=0, **row):
    return {"source_file": source_file, "source_sha256": source_file, "record_index": record_index} | row


def test_a_sweep_joins_files_that_differ_only_in_rate():
    def run(name, rate, ttft_s, n_failed=0):
        counts = {"n_requests": 10, "n_completed": 10 - n_failed, "n_failed": n_failed}
        return landed(f"/runs/{name}.json", request_rate_per_s=rate, ttft_p50_s=ttft_s, **counts)

    runs = [
        run("vllm-4.0qps-m-20260301-120000", 4.0, 0.1),
        run("vllm-4.0qps-m-20260301-130000", 4.0, 0.3),
        run("vllm-infqps-m-20260301-140000", None, None, n_failed=10),
        run("other_rate_4", 4.0, 0.9),
    ]
    copy = runs[0] | {"source_file": "/spare/copy.json"}
    measured = landed("sweep", sweep="mine", request_rate_per_s=1.0, ttft_p50_s=0.05)
    rows = gold("sweep_latency", sweep_runs=[*runs, copy], measured_sweep_runs=[measured])
    assert values(rows, "sweep", "is_unpaced", "n_runs", "ttft_p50_s", "failure_rate") == [
        ("mine", False, 1, 0.05, None),
        ("runs/other", False, 1, 0.9, 0),
        ("runs/vllm-m", False, 2, 0.2, 0),
        ("runs/vllm-m", True, 1, None, 1),
    ]


def test_a_stopped_or_client_bound_run_says_so_and_the_server_is_not_blamed():
    run = landed("sweep", sweep="mine", n_completed=3, n_failed=7, n_abandoned=6, is_client_bound=True)
    rows = gold("sweep_latency", measured_sweep_runs=[run])
    assert values(rows, "failure_rate", "n_abandoned", "is_client_bound") == [(0.25, 6, True)]


def test_a_rule_wins_over_a_label_and_a_label_over_the_file():
    labels = json.dumps({"gpu": "rtx 4090", "engine": "labelled"})
    rows = gold(
        "sweep_latency",
        sweep_runs=[landed("/runs/a.json", gpu="A40", engine="vllm", labels=labels)],
        label_rules=[{"rule": 1, "file": "a.json", "facts": json.dumps({"engine": "ruled"})}],
    )
    assert values(rows, "gpu", "gpu_pool", "engine") == [("NVIDIA GeForce RTX 4090", "ADA_24", "ruled")]


def test_batches_are_priced_by_token_by_hour_or_not_at_all():
    tokens = {
        "price_unit": "per_m_tokens",
        "usd_per_m_prompt_tokens": 1.0,
        "usd_per_m_completion_tokens": 5.0,
    }
    hourly = {"price_unit": "per_gpu_hour", "usd_per_hour": 3.6}
    batches = [
        {"backend": "api", "prompt_tokens": 50_000, "completion_tokens": 10_000, "n_parsed": 25, **tokens},
        {"backend": "api without counts", "estimated_cost_usd": 0.02, **tokens},
        {"backend": "gpu", "wall_s": 100.0, **hourly},
        {"backend": "gpu", "wall_s": 100.0, "n_items": 150, **hourly},
        {"backend": "labelled", "labels": json.dumps({"usd_per_hour": "7.2"})},
        {"backend": "laptop", "estimated_cost_usd": 0.0},
    ]
    given = [landed("/b.csv", n, **{"n_items": 50, "wall_s": 25.0} | row) for n, row in enumerate(batches)]
    rows = gold("batch_cost", batches=given)
    assert values(rows, "item_s", "usd_per_1000_items", "usd_per_1000_parsed_items", "n_estimated") == [
        (0.5, 2, 4, 0),
        (0.5, 0.4, None, 1),
        (1, 1, None, 0),
        (0.5, 1, None, 0),
        (0.5, None, None, 0),
    ]


def test_a_startup_benchmark_has_a_row_for_each_state_of_the_cache():
    starts = [("cold", 60.0, 30.0), ("cold", 70.0, 34.0), ("warm", 20.0, 4.0)]
    given = [
        landed(
            "/s.json", n, cache_state=state, startup_s=startup_s, compile_s=compile_s, labels='{"model": "m"}'
        )
        for n, (state, startup_s, compile_s) in enumerate(starts)
    ]
    rows = gold("startup_benchmark_summary", startup_benchmarks=given)
    assert values(rows, "model", "cache_state", "n_starts", "startup_p50_s", "compile_p50_s") == [
        ("m", "cold", 2, 65, 32),
        ("m", "warm", 1, 20, 4),
    ]


def test_batches_with_no_variant_do_not_pass_for_the_named_one():
    batches = [("mixed", "tuned"), ("mixed", None), ("named", "tuned"), ("plain", None)]
    given = [
        landed("b.csv", n, backend=backend, variant=variant) for n, (backend, variant) in enumerate(batches)
    ]
    assert values(gold("batch_cost", batches=given), "variant") == ["tuned, unnamed", "tuned", None]
