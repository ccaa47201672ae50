"""The command against a scripted server. Where order matters the server waits for it, and not for a time."""

import os
import signal
import threading
import time

import pytest

from bronze.observation import Kind
from bronze.simulated import SIMULATED_HEADER
from pipelines.lake.build import build
from pipelines.lake.reader import query
from pipelines.sweep import runner
from tests.pipelines.sweep.server import DONE, GENERATED, PATIENCE_S, Server, delta, event


def test_a_sweep_becomes_rows_and_keeps_no_text(sweep, server, lake):
    def echo_once(exchange):
        return exchange.answer({"error": exchange.body}, 400) if exchange.index == 1 else exchange.answer()

    server.on_load = echo_once
    sweep(
        server.url, "--rates", "200,unpaced", "--name", "trial", "--set", "engine=vllm", "--prompt-tokens", 6
    )
    build(lake)

    runs = query(
        lake,
        "select sweep, request_rate_per_s, model, n_completed, n_failed, prompt_tokens, labels, is_simulated "
        "from silver.measured_sweep_runs order by run_index",
    )
    assert runs.rows() == [
        ("trial", 200, "tiny", 2, 1, 20, '{"engine": "vllm"}', False),
        ("trial", None, "tiny", 3, 0, 30, '{"engine": "vllm"}', False),
    ]
    assert query(lake, "select count(*), count(ttft_s) from silver.sweep_requests").rows() == [(6, 5)]
    sent = {post.body["messages"][0]["content"] for post in server.posts}
    assert len(sent) == 8
    stored = "".join(lake.read(landed).text() for landed in lake.observations([Kind.MEASURED_SWEEP]))
    assert not [text for text in (*sent, GENERATED) if text in stored]


def test_completions_are_asked_for_at_their_own_route(sweep, server):
    sweep(
        f"{server.url}/proxy/v1/completions/", "--api", "completions", "--max-tokens", 9, "--allow-early-stop"
    )
    assert {post.path for post in server.posts} == {"/proxy/v1/completions"}
    body = server.posts[-1].body
    assert (len(body["prompt"].split()), body["max_tokens"], "ignore_eos" in body) == (256, 9, False)


@pytest.mark.parametrize("rate", ["unpaced", "2000"])
def test_requests_leave_without_waiting_for_answers(sweep, server, rate):
    everyone = threading.Barrier(120, timeout=PATIENCE_S)
    server.on_load = lambda exchange: (everyone.wait(), exchange.answer())
    assert sweep(server.url, "--rates", rate, "--requests", 120).runs[0]["n_completed"] == 120


def test_the_cap_holds_and_its_wait_is_not_lag(sweep, server, landed_requests):
    pair = threading.Barrier(2, timeout=PATIENCE_S)
    server.on_load = lambda exchange: (pair.wait(), time.sleep(0.05), exchange.answer())
    sweep(server.url, "--requests", 6, "--max-concurrency", 2)

    requests = landed_requests()
    starts = [request["cap_wait_s"] + request["lag_s"] for request in requests]
    spans = [(start, start + request["e2e_s"]) for start, request in zip(starts, requests, strict=True)]
    assert max(sum(a <= start < b for a, b in spans) for start in starts) == 2
    assert [request["cap_wait_s"] for request in requests[:2]] == [0, 0]
    assert requests[-1]["cap_wait_s"] >= 0.1


def test_each_failure_is_recorded_and_none_is_sent_again(sweep, server, landed_requests):
    script = [
        lambda exchange: exchange.answer({"error": {"message": "slow down"}}, 429),
        lambda exchange: exchange.answer(),
        lambda exchange: setattr(exchange, "close_connection", True),
        lambda exchange: exchange.answer(delta(content="a"), missing_bytes=50),
        lambda exchange: exchange.answer(event(error="engine died") + DONE),
    ]
    server.on_load = lambda exchange: script[exchange.index](exchange)
    result = sweep(server.url, "--requests", 5, "--max-concurrency", 1)

    assert [(request["http_status"], request["error"]) for request in landed_requests()] == [
        (429, "http_error"),
        (200, None),
        (None, "no_connection"),
        (200, "cut_stream"),
        (200, "stream_error"),
    ]
    assert len(server.posts) == 2 + 5
    assert "1 failed: HTTP 429 (slow down)" in result.stderr


def test_a_server_may_close_each_connection_after_its_stream(sweep, server):
    def answer_then_close(exchange):
        exchange.answer()
        time.sleep(0.05)
        exchange.close_connection = True

    server.on_warm_up = server.on_load = answer_then_close
    assert sweep(server.url, "--max-concurrency", 1).runs[0]["n_completed"] == 3


def test_a_run_in_which_all_time_out_ends_the_sweep(sweep, server, landed_requests):
    server.on_load = lambda exchange: exchange.hang()
    sweep(server.url, "--rates", "unpaced,100", "--timeout", "0.1s", exit_code=1)
    assert [request["error"] for request in landed_requests()] == ["timeout"] * 3


def test_the_time_limit_ends_a_sweep(sweep, server):
    server.on_load = lambda exchange: exchange.hang()
    result = sweep(server.url, "--rates", "unpaced,100", "--time-limit", "0.5", exit_code=1)
    [run] = result.runs
    assert (run["stopped_by"], run["n_abandoned"]) == ("time_limit", run["n_requests"])
    assert "--time-limit" in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_lands_what_was_measured(sweep, server, landed_requests, stop):
    def interrupt_the_fifth(exchange):
        return exchange.answer() if exchange.index < 4 else (os.kill(os.getpid(), stop), exchange.hang())

    server.on_load = interrupt_the_fifth
    result = sweep(server.url, "--rates", "100,200,300", "--max-concurrency", 1, exit_code=1)
    assert [request["error"] for request in landed_requests()] == [None] * 4 + ["abandoned"]
    assert [(run["stopped_by"], run["n_planned"]) for run in result.runs] == [(None, 3), ("interrupt", 3)]


def test_a_slow_client_says_that_it_was_the_bottleneck(sweep, server, monkeypatch):
    monkeypatch.setattr(runner, "prompts", lambda _: iter(lambda: time.sleep(0.06) or "word", None))
    result = sweep(server.url, "--rates", "1000")
    [run] = result.runs
    assert run["is_client_bound"] and run["lag_p99_s"] > 0.15 and run["stalled_s"] > 0.04
    assert "this client was a bottleneck" in result.stderr


def test_bursts_and_missing_counts_are_warned_of(sweep, server):
    server.on_load = lambda exchange: exchange.answer(delta(content="a") * 5 + DONE)
    result = sweep(server.url)
    assert (result.runs[0]["tpot_p50_s"], result.runs[0]["output_tokens_per_s"]) == (None, None)
    assert "3 replies came in one burst" in result.stderr and "did not count tokens" in result.stderr


def test_a_cached_template_is_warned_of(sweep, server):
    counts = {"prompt_tokens": 10, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 6}}
    server.on_load = lambda exchange: exchange.answer(delta(content="a") + event(usage=counts) + DONE)
    assert "60% of prompt tokens came from the server's cache" in sweep(server.url).stderr


def test_warm_up_waits_for_a_server_that_is_loading(sweep, server):
    ready = server.on_get
    server.on_get = lambda exchange: ready(exchange) if len(server.seen) > 1 else exchange.answer({}, 503)
    sweep(server.url)
    assert [seen.method for seen in server.seen] == ["GET"] * 2 + ["POST"] * 5


def test_a_failed_warm_up_sends_no_load(sweep, server, lake):
    server.on_warm_up = lambda exchange: exchange.answer({"error": {"message": "unknown: ignore_eos"}}, 400)
    assert "--allow-early-stop" in sweep(server.url, exit_code=1).stderr
    assert (len(server.posts), lake.observations()) == (1, [])


def test_a_server_that_is_not_there_is_named(sweep):
    with Server() as gone:
        pass
    assert f"{gone.url}/v1/models (no connection)" in sweep(gone.url, exit_code=1).stderr


def test_one_of_several_models_must_be_named(sweep, server):
    server.on_get = lambda exchange: exchange.answer({"data": [{"id": "a"}, {"id": "b"}]})
    assert "lists a, b" in sweep(server.url, exit_code=2).stderr
    assert sweep(server.url, "--model", "b").runs[0]["model"] == server.posts[-1].body["model"] == "b"


@pytest.mark.parametrize("is_simulated", [True, False])
def test_a_lake_of_the_other_kind_is_refused_before_any_load(sweep, server, lake, is_simulated):
    lake.commit([], is_simulated=not is_simulated)
    server.headers = {SIMULATED_HEADER: "true"} if is_simulated else {}
    assert "never mix" in sweep(server.url, exit_code=1).stderr
    assert not server.posts


def test_a_run_that_turns_simulated_is_not_landed(sweep, server, lake):
    server.on_load = lambda exchange: exchange.answer(**{SIMULATED_HEADER: "true"})
    assert "both simulated and real" in sweep(server.url, exit_code=1).stderr
    assert not lake.observations()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--rates", "0"), "above 0"),
        (("--rates", "nan"), "above 0"),
        (("--rates", "fast"), "unpaced"),
        (("--rates", "0.001"), "takes 3,000 s"),
        (("--requests", 100_001), "at most 100,000"),
        (("--timeout", "0"), "above 0"),
        (("--set", "gpuu=4090"), "did you mean gpu"),
        (("--set", "gpu"), "a name and a value"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(sweep, server, options, complaint):
    assert complaint in sweep(server.url, *options, exit_code=2).stderr
    assert not server.seen
