"""Small logs that are easy to misread, each with what `explain` must say."""

import pytest

from pipelines.explaining import explain
from tests.silver.logs.landed import landed, tables_of
from tests.silver.requests.given import SOURCES
from tests.tables import frames_of

DRIVER = ("driver_too_old", "CUDA versions")
# The engine, the verdict, the seconds of some steps, and words that the account holds.
CASES = {
    "gated-read-as-unreachable": ("vllm", "Failed", {}, ("model_gated", "HF_TOKEN")),
    "driver-cause-on-next-line": (None, "Failed after 1.0 s", {}, DRIVER),
    "pasted-quote-marks": (None, "Failed", {}, DRIVER),
    "error-line-alone": (None, "Failed", {}, ("driver_too_old", "older image")),
    "ollama-new-timer": ("ollama", "its first model loaded in 25.0 s", {}, ()),
    "ollama-load-times-out": ("ollama", "failed to load after 300.0 s", {}, ("OLLAMA_LOAD_TIMEOUT",)),
    "llamacpp-new-first-lines": ("llama.cpp", "Ready in 20.0 s", {"weights_read": 19.99}, ()),
    "llamacpp-gpu-abort": ("llama.cpp", "Failed", {}, ("ROCm error: unspecified",)),
    "vllm-uvicorn-silenced": ("vllm", "Ready in 30.0 s", {}, ()),
    "pasted-bold-numbers": ("vllm", "Ready", {"graph_capture": 17}, ()),
    "flashinfer-warmup-unnamed": ("vllm", "Ready in 110.0 s", {"kernel_warmup": 100}, ()),
    "sglang-deepgemm": ("sglang", "Ready", {"kernel_warmup": 590}, ("kernel_cache", "compile_deep_gemm")),
    "runai-streamer": ("vllm", "Ready in 60.0 s", {"weights_read": 40}, ()),
    "tei-read-as-tgi": ("tei", "Ready in 20.0 s", {"final_warmup": 15}, ()),
    "a1111": ("a1111", "Ready in 40.0 s", {"install": 30}, ()),
    "triton": ("triton", "Ready in 20.0 s", {"weights_read": 19.8}, ()),
    "tensorrt-llm": ("tensorrt-llm", "Ready in 20.0 s", {"weights_read": 9}, ()),
    "cog": ("cog", "Ready in 60.0 s", {"predictor_setup": 60}, ()),
    "comfyui-on-runpod": ("comfyui", "Ready in 22.0 s", {}, ("slow-node", "12.0 s", "45.0 s", "15.0 s")),
    "handler-ready": ("handler", "Ready in 33.0 s", {"weights_read": 24, "sdk_checks": 2}, ()),
    "system-lines-around-unknown-workload": ("handler", "Ready in 23.0 s", {}, ("177.0 s",)),
    "crash-on-first-request": ("vllm", "Ready in 60.0 s", {}, ("5.0 s", "kernel launch failed")),
}
# For each boot of a file, its engine, its outcome, its cause and its seconds.
BOOTS = {
    "handler-crash-loop.log": [("handler", "failed", "exception", 50)] * 3,
    "model-load-line-alone.log": [("vllm", "incomplete", None, None)] * 2,
    "prestart-fails.jsonl": [("handler", "failed", "gpu_out_of_memory", 30)] * 4,
    "preflight-fails.jsonl": [("vllm", "failed", "model_not_found", 0)],
}


@pytest.mark.parametrize("name", CASES)
def test_case(shared, name):
    engine, verdict, steps, words = CASES[name]
    [boot] = explain([str(shared / f"cases/logs/{name}.log")])
    account = boot.account()
    shown = {step.step: round(step.seconds, 3) for phase in account.phases for step in phase.steps}
    assert boot["engine"] == engine and verdict in account.verdict
    assert {step: shown.get(step) for step in steps} == steps
    assert [word for word in words if word not in str(account)] == []


@pytest.mark.parametrize("name", BOOTS)
def test_boots_of_a_case(shared, name):
    boots = explain([str(shared / "cases/logs" / name)])
    found = [(b["engine"], b["outcome"], b["failure_cause"], b["observed_s"]) for b in boots]
    assert found == BOOTS[name]


def test_the_slow_one_of_two_loads_gets_advice(shared):
    slow, fast = explain([str(shared / "cases/logs/model-load-line-alone.log")])
    assert "0.16 GiB/s" in str(slow.account().sections)
    assert slow.advice and not fast.advice


@pytest.mark.parametrize(
    ("name", "cause", "n_failures"),
    [("prestart-fails", "gpu_out_of_memory", 4), ("preflight-fails", "model_not_found", 1)],
)
def test_a_failure_behind_a_serving_sdk_is_in_boot_failures(shared, name, cause, n_failures):
    logged = tables_of(landed((shared / f"cases/logs/{name}.jsonl").read_text()))
    given = {f"silver.{table}": rows for table, rows in (dict.fromkeys(SOURCES, ()) | logged).items()}
    [failures] = frames_of(["gold.boot_failures"], given).values()
    assert failures.select("cause", "n_failures").rows() == [(cause, n_failures)]
