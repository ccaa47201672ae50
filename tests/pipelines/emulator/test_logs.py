import re
from collections import Counter
from datetime import datetime

import pytest
import requests

from bronze.simulated import SIMULATED_MARK
from tests.pipelines.emulator.caller import frames_in


def booted(caller, **settings):
    endpoint = caller.emulator.add_endpoint(**settings)
    return endpoint, caller.run(endpoint)["workerId"]


def text_of(frames):
    return "\n".join(frame["line"] for frame in frames)


def test_frames_are_marked_tied_and_stamped_by_source(caller):
    frames = caller.backlog(*booted(caller))
    assert all(frame[SIMULATED_MARK] for frame in frames)
    assert {(frame["source"], len(frame["ts"])) for frame in frames} == {("system", 20), ("container", 30)}
    assert max(Counter(frame["ts"] for frame in frames).values()) > 1


def test_printed_timers_agree_with_timestamps_and_the_truth(caller, emulator):
    frames = caller.backlog(*booted(caller))

    def at(words):
        return next(datetime.fromisoformat(f["ts"]).timestamp() for f in frames if words in f["line"])

    def timer(words):
        return sum(map(float, re.findall(words + r" ([\d.]+) s", text_of(frames))))

    phases = emulator.truth.containers[0].phases
    assert at("startup complete") - at("Starting vLLM: ") == pytest.approx(sum(phases.values()), abs=0.01)
    assert at("init engine") - at("Model loading took") == pytest.approx(timer(r"model\) took"), abs=0.01)
    assert timer("Qwen3-8B:") == pytest.approx(phases["weights_download"])
    assert timer("torch.compile took") == pytest.approx(phases["compile"])
    assert timer("capturing finished in") == phases["graph_capture"]


def test_headers_wait_for_a_line(caller):
    with pytest.raises(requests.ReadTimeout):
        caller.open_log(*booted(caller), tail=0, timeout=0.1)


def test_an_open_stream_catches_lines_that_then_vanish(caller, emulator):
    endpoint, worker = booted(caller)
    with caller.open_log(endpoint, worker) as reply:
        chunks = reply.iter_content(None)
        assert "vLLM is healthy" in text_of(frames_in(next(chunks)))
        emulator.clock.sleep(120)
        later = text_of(frames_in(next(chunks)))
    assert re.search(r"stop container [0-9a-f]{64}\n.*signal 15.*\nremove container", later)
    assert {frame["source"] for frame in caller.backlog(endpoint, worker)} == {"system"}
    caller.patch(endpoint, workers={"max": 0})
    emulator.clock.sleep(130)
    assert caller.open_log(endpoint, worker).status_code == 404


@pytest.mark.parametrize("is_inclusive", [True, False])
def test_last_event_id_beats_since_which_beats_tail(serve, is_inclusive):
    caller = serve(since_is_inclusive=is_inclusive)
    log = booted(caller)
    frames = caller.backlog(*log, source="container")
    tied, after = frames[0]["ts"], frames[2:]
    assert frames[1]["ts"] == tied
    assert caller.backlog(*log, tail=3) == frames[-3:]
    assert caller.backlog(*log, source="container", tail=3, since=tied) == (frames if is_inclusive else after)
    assert caller.backlog(*log, since="2020-01-01T00:00:00Z", headers={"Last-Event-ID": tied}) == after


def test_switches_for_order_quota_and_sdk_lines(serve):
    caller = serve(
        log_backlog_is_grouped_by_source=True,
        log_streams_count_against_quota=False,
        calls_per_minute=0,
        sdk_logs_json=False,
    )
    frames = caller.backlog(*booted(caller))
    assert (frames[0]["source"], frames[-1]["source"]) == ("container", "system")
    assert "INFO   | Jobs in queue: 1" in text_of(frames)


def test_env_shows_in_the_log(caller):
    token = "hf_" + "x" * 30
    text = text_of(caller.backlog(*booted(caller, env={"HF_TOKEN": token, "ENFORCE_EAGER": "true"})))
    assert f"--hf-token {token}" in text
    assert "torch.compile took" not in text and "Graph capturing" not in text


def test_an_old_driver_loops_with_no_container_output_and_is_billed(caller, emulator):
    endpoint = emulator.add_endpoint()
    caller.patch(endpoint, gpu={"allowedCudaVersions": ["12.4"], "minCudaVersion": ""})
    job_id = caller.submit(endpoint).json()["id"]
    caller.wait_until(lambda: emulator.truth.containers)
    emulator.clock.sleep(600)
    frames = caller.backlog(endpoint, emulator.truth.containers[0].worker_id)
    assert {frame["source"] for frame in frames} == {"system"}
    assert 27 <= text_of(frames).count("start container for") == text_of(frames).count("cuda>=12.8") <= 36
    assert caller.status(endpoint, job_id).json()["status"] == "IN_QUEUE"
    assert emulator.truth.bill_usd() == pytest.approx(1.10 / 6, rel=0.01)
    emulator.clock.sleep(3600)
    assert emulator.endpoints()[endpoint]["workers"]["max"] == 0


def test_a_model_too_long_for_its_gpu_fails_in_the_engine(caller, emulator):
    endpoint = emulator.add_endpoint(env={"MAX_MODEL_LEN": "131072"}, min_workers=1)
    caller.wait_until(lambda: emulator.truth.n_boots() == 2)
    text = text_of(caller.backlog(endpoint, emulator.truth.containers[0].worker_id))
    assert "KV cache is needed" in text and "exited during startup with code 1" in text


def test_a_hub_image_pulls_only_on_the_endpoint_that_built_it(caller, emulator):
    image = "registry.runpod.net/example:1"
    assert caller.run(emulator.add_endpoint(image=image))["status"] == "COMPLETED"
    other = emulator.add_endpoint()
    caller.patch(other, image=image, workers={"min": 1})
    emulator.clock.sleep(3000)
    assert "Hub registry auth" in text_of(caller.backlog(other, caller.workers(other)[0]["id"]))
    assert emulator.truth.n_boots(other) == 0
