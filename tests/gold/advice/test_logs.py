"""Advice from whole logs: made up, emulated and real, through `explain` and through a lake."""

import json
from pathlib import Path
from statistics import median

import pytest

from gold.advice.rules import RULES
from pipelines.emulator import Emulator
from pipelines.lake.reader import query
from tests.silver.logs.given import iso, server_boot, system, text_of


def explained(coldstart, *paths):
    return [boot["advice"] for boot in json.loads(coldstart("explain", "--json", *paths).stdout)]


def test_explain_shows_the_same_advice_in_each_of_its_forms(coldstart):
    Path("a.log").write_text(text_of(server_boot()), encoding="utf-8")
    [[advice]] = explained(coldstart, "a.log")
    assert (advice["remedy"], advice["basis"], advice["saving_s"]) == ("compile_cache", "upper_bound", 20)
    shown = " ".join(coldstart("explain", "a.log", "--html", "a.html").stdout.split())
    for text in (shown, Path("a.html").read_text(encoding="utf-8")):
        assert advice["evidence"] in text and advice["setting"] in text


def test_explain_finds_a_silent_crash_loop(coldstart):
    starts = [system(20 * n, "start container for acme/worker:1: begin") for n in range(5)]
    Path("a.log").write_text("".join(f"{iso(said)} {said.text}\n" for said in starts), encoding="utf-8")
    advice = explained(coldstart, "a.log")
    assert advice and {one["remedy"] for boot in advice for one in boot} == {"crash_loop"}


@pytest.mark.parametrize("end", ["Copy complete", "sent 9,120,331 bytes  received 35 bytes", "echo"])
def test_explain_finds_models_copied_at_start(coldstart, end):
    lines = (
        (0, "== CUDA =="),
        (1, "[start] Copying models from /runpod-volume/models to /models"),
        (41, end),
        (41, "Starting RunPod Handler"),
        (43, "--- Starting Serverless Worker |  Version 1.7.9 ---"),
    )
    Path("a.log").write_text(
        "".join(f"2026-10-01T10:00:{s:02}Z {text}\n" for s, text in lines), encoding="utf-8"
    )
    [[advice]] = explained(coldstart, "a.log")
    assert (advice["remedy"], advice["saving_s"]) == ("model_copy", 40)


@pytest.mark.parametrize(("offloaded_gb", "rate", "remedies"), [(0, 0.05, ["slow_storage"]), (48, None, [])])
def test_offloaded_weights_give_no_rate_to_call_slow(coldstart, offloaded_gb, rate, remedies):
    lines = (
        "[2026-10-01 10:00:00] server_args=ServerArgs(model_path='a/b', tp_size=1, "
        f"cpu_offload_gb={offloaded_gb})",
        "[2026-10-01 10:00:05] Load weight begin. avail mem=18.73 GB",
        "[2026-10-01 10:00:35] Load weight end. elapsed=30.00 s, avail mem=17.23 GB, mem usage=1.50 GB.",
    )
    Path("a.log").write_text("\n".join(lines), encoding="utf-8")
    [boot] = json.loads(coldstart("explain", "--json", "a.log").stdout)
    assert (boot["load_gib_per_s"], [one["remedy"] for one in boot["advice"]]) == (rate, remedies)


def test_every_rule_is_in_the_manual():
    manual = (Path(__file__).parents[3] / "docs" / "advice.md").read_text(encoding="utf-8")
    assert [rule.remedy for rule in RULES if f"`{rule.remedy}`" not in manual] == []


@pytest.mark.parametrize(
    ("name", "remedies"),
    [
        (
            "runpod-logs/iso-two-graph-passes.log",
            [["compile_cache", "python_imports", "weights_download", "worker_process"]],
        ),
        ("runpod-logs/table-compile-cache-hit.log", [["python_imports", "worker_process", "slow_storage"]]),
        ("logs/vllm-0.10.0-tp8-compile-hit.log", [["graph_capture", "slow_cache_load", "python_imports"]]),
        ("live-capture/g17xiqon7kw30a.jsonl", [["python_imports", "compile_cache"]] * 2),
        ("workloads/handler-facefusion-fitness-checks.log", [["first_job_loading"]]),
        ("logs/vllm-0.9.2-compile-hit.log", [[]]),
    ],
)
def test_real_logs(coldstart, shared, name, remedies):
    advice = explained(coldstart, shared / "corpus" / name)
    assert [[one["remedy"] for one in boot] for boot in advice] == remedies


def test_measured_savings_agree_with_the_emulators_truth(coldstart, lake):
    with Emulator(seed=3) as emulator:
        # A container's lines go with it, so it must outlast the poll.
        alike = {"gpu": "NVIDIA A40", "idle_timeout_s": 900}
        plain = emulator.add_endpoint("plain", **alike)
        env = {"VLLM_CACHE_ROOT": "/runpod-volume/vllm-cache"}
        cached = emulator.add_endpoint("cached", env=env, network_volume="v1", **alike)
        for _ in range(5):
            for endpoint_id in (plain, cached):
                emulator.add_traffic(endpoint_id, at_s=[0])
            emulator.clock.sleep(900)
            coldstart("poll", env=emulator.environment)
            emulator.clock.sleep(1800)
    coldstart("build")

    def true_s(endpoint_id, *phases):
        boots = [c.phases for c in emulator.truth.containers if c.endpoint_id == endpoint_id and c.serving_at]
        return median(sum(boot.get(phase, 0) for phase in phases) for boot in boots)

    rows = query(lake, "from gold.advice").to_dicts()
    advice = {row["remedy"]: row for row in rows if row["endpoint_id"] == plain}
    for remedy, phases in (
        ("compile_cache", ["compile"]),
        ("weights_download", ["weights_download", "weights_load"]),
    ):
        assert advice[remedy]["basis"] == "measured" and advice[remedy]["is_simulated"]
        gain_s = true_s(plain, *phases) - true_s(cached, *phases)
        assert advice[remedy]["saving_s"] == pytest.approx(gain_s, abs=1.5)
    assert not {"compile_cache", "weights_download"} & {
        r["remedy"] for r in rows if r["endpoint_id"] == cached
    }
