"""Lines that hold a known wording and do not mean it."""

import json

import pytest

from tests.silver.logs.given import API, bare, boots_of, pick, sdk, server_boot, vllm

LOADING = server_boot()[:12]


@pytest.mark.parametrize("words", ["Starting vLLM: vllm serve x", "Loading model from scratch"])
@pytest.mark.parametrize(
    "mention",
    [
        lambda words: vllm(200, f"Generated response c-1: output: '{words}', finish_reason: stop", API),
        lambda words: vllm(200, f"Request c-1 details: prompt: 'see INFO 03-02 10:03:20 [a.py:1] {words}'"),
        lambda words: sdk(200, f"Handler output: {{'text': \"it's {words}\"}}"),
        lambda words: bare(200, json.dumps({"input": {"prompt": words}}, separators=(",", ":"))),
        lambda words: bare(200, f"+ grep -q '{words}' server.log"),
    ],
)
def test_a_quoted_wording_starts_no_boot(words, mention):
    assert [boot["outcome"] for boot in boots_of([*server_boot(), mention(words)])] == ["ready"]


@pytest.mark.parametrize(
    "text",
    [
        "If you hit CUDA out of memory, lower the batch size",
        "+ grep -q 'EngineCore failed to start' server.log",
        "ConnectionRefusedError: [Errno 111] Connection refused",
        "requests.exceptions.ConnectionError: HTTPConnectionPool(host='localhost', port=8000): Max retries",
        "Killed 3 stale processes",
    ],
)
def test_advice_and_a_waiting_script_fail_no_boot(text):
    [boot] = boots_of([*LOADING, bare(54, text)])
    assert boot["outcome"] == "incomplete"


def test_an_error_may_quote_its_cause():
    [boot] = boots_of([*LOADING, bare(54, "RuntimeError: Worker failed with 'CUDA out of memory'")])
    assert pick(boot, "outcome", "failure_cause") == ("failed", "gpu_out_of_memory")


def test_a_closed_quote_hides_nothing():
    [boot] = boots_of([*LOADING, bare(54, "job 'llm' isn't done: Graph capturing finished in 8 secs")])
    assert boot["graph_capture_s"] == 8
