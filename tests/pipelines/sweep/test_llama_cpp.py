"""Against a real engine. docs/sweeps.md says how to run it."""

import json
import os
import re
import socket
import subprocess
import time

import pytest

SERVER, MODEL = os.environ.get("LLAMA_SERVER"), os.environ.get("LLAMA_MODEL")

pytestmark = pytest.mark.skipif(
    not (SERVER and MODEL), reason="LLAMA_SERVER and LLAMA_MODEL do not name llama-server and a GGUF model"
)


@pytest.fixture
def llama(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path / "llama.log"
    options = f"--host 127.0.0.1 --port {port} --threads 1 --parallel 4 --ctx-size 4096".split()
    with (
        log.open("wb") as output,
        subprocess.Popen([SERVER, "--model", MODEL, *options], stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 60
            while not is_listening(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}", log
        finally:
            process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_a_sweep_agrees_with_the_servers_own_timers(sweep, llama, landed_requests, api):
    url, log = llama
    sizes = ("--requests", 6, "--prompt-tokens", 128, "--max-tokens", 32, "--max-concurrency", 1)
    [run] = sweep(url, "--api", api, *sizes).runs

    assert (run["n_completed"], run["completion_tokens"], run["n_bursts"]) == (6, 6 * 32, 0)
    timers = re.findall(r"prompt eval time = +([\d.]+) ms.*\n.*eval time = +([\d.]+) ms", log.read_text())[2:]
    prefill_s, decode_s = (sum(map(float, column)) / 1000 / 6 for column in zip(*timers, strict=True))
    print(f"{api}: first token {run['ttft_mean_s']:.4f} s, by the server {prefill_s:.4f} s")
    print(f"{api}: per token {run['tpot_mean_s']:.5f} s, by the server {decode_s / 31:.5f} s")
    assert prefill_s <= run["ttft_mean_s"] < prefill_s + decode_s / 2
    assert run["tpot_mean_s"] == pytest.approx(decode_s / 31, rel=0.25)
    # The opening of the template, and no word of the prompt.
    assert max(request["cached_prompt_tokens"] for request in landed_requests()) < (
        32 if api == "chat" else 4
    )


def test_more_requests_than_slots_wait_and_none_fails(sweep, llama):
    [run] = sweep(llama[0], "--requests", 12, "--prompt-tokens", 32, "--max-tokens", 16).runs
    assert run["n_completed"] == 12 and run["ttft_p99_s"] > run["duration_s"] / 2


def test_explain_reads_the_servers_log(sweep, coldstart, llama):
    url, log = llama
    sweep(url, "--prompt-tokens", 8, "--max-tokens", 4)
    [boot] = json.loads(coldstart("explain", log, "--json").stdout)
    assert (boot["engine"], boot["outcome"], boot["model"]) == ("llama.cpp", "ready", MODEL)
    assert (
        0 < sum(phase["seconds"] for phase in boot["phases"]) == pytest.approx(boot["observed_s"], abs=0.01)
    )
