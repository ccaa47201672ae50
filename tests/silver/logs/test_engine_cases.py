"""Small logs that were once read wrongly, each with what `explain` must say."""

import pytest

from pipelines.explaining import explain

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
}


@pytest.mark.parametrize("name", CASES)
def test_case(shared, name):
    engine, verdict, steps, words = CASES[name]
    [boot] = explain([str(shared / f"cases/logs/{name}.log")])
    account = boot.account()
    shown = {step.step: round(step.seconds, 3) for phase in account.phases for step in phase.steps}
    assert boot["engine"] == engine and verdict in account.verdict
    assert {step: shown.get(step) for step in steps} == steps
    assert [word for word in words if word not in str(account.sections)] == []
