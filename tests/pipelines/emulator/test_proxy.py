from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.pipelines.emulator.caller import Caller


def balanced(emulator, endpoint, path="/v1/completions"):
    return emulator.load_balancer_url.format(endpoint_id=endpoint) + path


def warm_url(emulator):
    endpoint = emulator.add_endpoint(load_balancer=True, min_workers=1)
    emulator.clock.sleep(3600)
    return balanced(emulator, endpoint)


def test_first_requests_new_prompts_and_load_all_slow_the_first_token(caller, emulator):
    url = warm_url(emulator)

    def first_token_s(letter):
        began = emulator.clock.now()
        reply = caller.send("POST", url, {"prompt": letter * 4000, "stream": True, "max_tokens": 8})
        assert reply.text.count("data: ") == 9 and reply.headers["X-Runpod-Worker-Id"]
        seconds = (emulator.clock.now() - began).total_seconds()
        job = emulator.truth.jobs[-1]
        assert seconds == pytest.approx(job.first_token_at - job.submitted_at, abs=1e-4)
        emulator.clock.sleep(1)
        return seconds

    first, steady, repeated = map(first_token_s, "abb")
    emulator.add_traffic(emulator.truth.jobs[0].endpoint_id, at_s=[0] * 30, execution_s=60)
    emulator.clock.sleep(1)
    assert first_token_s("c") > first > steady > repeated


def test_tokens_take_their_time_on_a_running_clock(caller, emulator):
    url = warm_url(emulator)
    emulator.clock.set_speed(20)

    def ask(_):
        body = {"messages": [{"role": "user", "content": "Hi"}], "stream": True, "max_tokens": 100}
        text = Caller(emulator).send("POST", url.replace("/v1", "/v1/chat"), body).text
        return text.count('"delta"'), emulator.clock.now().timestamp()

    with ThreadPoolExecutor(4) as pool:
        counts, ends = zip(*pool.map(ask, range(4)), strict=True)
    assert counts == (100,) * 4
    assert min(ends) >= min(job.finished_at for job in emulator.truth.jobs) - 0.01


def test_a_cold_load_balancer_gives_up_after_two_minutes(caller, emulator):
    endpoint, began = emulator.add_endpoint(load_balancer=True), emulator.clock.now()
    emulator.faults.break_workers("stuck")
    reply = caller.send("GET", balanced(emulator, endpoint, "/ping"))
    assert (reply.status_code, reply.json()["detail"]) == (400, "timed out waiting for worker")
    assert (emulator.clock.now() - began).total_seconds() == 120
    emulator.clock.sleep(57 * 3600)
    assert caller.send("GET", balanced(emulator, endpoint, "/ping")).status_code == 204
    assert emulator.truth.bill_usd() > 57 * 1.10
    caller.patch(endpoint, workers={"max": 0})
    assert caller.send("POST", balanced(emulator, endpoint), {}).json()["detail"] == "no workers available"


def test_a_cold_openai_call_fails_while_its_job_stays_queued(caller, emulator):
    endpoint = emulator.add_endpoint(idle_timeout_s=3600)
    emulator.faults.throttle(1000)
    path = f"/{endpoint}/openai/v1/models"
    assert [caller.jobs("GET", path).status_code for _ in range(2)] == [520, 520]
    assert caller.jobs("GET", f"/{endpoint}/health").json()["jobs"]["inQueue"] == 2
    assert "THROTTLED" in {worker["status"] for worker in caller.workers(endpoint)}
    assert caller.jobs("GET", path).json()["data"][0]["id"] == "Qwen/Qwen3-8B"
