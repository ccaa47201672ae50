import json

import pytest

from bronze.observation import Kind, Landed, Observation
from silver.imports.tables import SWEEP_RUNS
from silver.sweeps.tables import MEASURED_SWEEP_RUNS, SWEEP_REQUESTS, read_measured_sweeps
from tests.tables import START, at

RUN = dict.fromkeys(["endpoint_id", "endpoint_type", "gpu", "max_concurrency", "stopped_by"]) | {
    "sweep": "trial",
    "run_index": 0,
    "started_at": START.isoformat(),
    "duration_s": 10,
    "url": "http://127.0.0.1/v1",
    "model": "tiny",
    "api": "chat",
    "request_rate_per_s": 2,
    "seed": 0,
    "max_tokens": 11,
    "n_planned": 4,
    "stalled_s": 0,
}
REQUEST = dict.fromkeys(["cached_prompt_tokens", "error", "worker_id"]) | {
    "scheduled_s": 0.25,
    "allowed_s": 1,
    "sent_s": 1,
    "first_output_s": 1.5,
    "last_output_s": 3.5,
    "ended_s": 4,
    "n_chunks": 11,
    "n_first_chunks": 1,
    "prompt_tokens": 100,
    "completion_tokens": 11,
    "http_status": 200,
}


def read(*requests, **run):
    lines = [RUN | run, *(REQUEST | {"request_index": i} | changes for i, changes in enumerate(requests))]
    content = "".join(json.dumps(line) + "\n" for line in lines).encode()
    observation = Observation(Kind.MEASURED_SWEEP, "sweep/trial/0", START, "0" * 64, len(content))
    frames = read_measured_sweeps([Landed(observation, lambda: iter([content]))])
    return frames[MEASURED_SWEEP_RUNS.name].to_dicts()[0], frames[SWEEP_REQUESTS.name].to_dicts()


def test_a_measured_run_has_every_column_of_an_imported_one():
    assert set(SWEEP_RUNS.schema.items()) <= set(MEASURED_SWEEP_RUNS.schema.items())


def test_latencies_run_from_sending_and_the_waits_before_it_stand_apart():
    _, [request] = read({"sent_s": 1.125})
    names = ("cap_wait_s", "lag_s", "ttft_s", "e2e_s", "sent_at", "source_line")
    assert [request[name] for name in names] == [0.75, 0.125, 0.375, 2.875, at(1.125), 2]


@pytest.mark.parametrize(
    ("changes", "tpot_s", "is_burst"),
    [
        ({}, 2 / 10, False),
        ({"n_first_chunks": 3}, 2 / 8, False),
        ({"n_chunks": 5, "completion_tokens": 20}, 2 / 16, False),
        ({"n_first_chunks": 11}, None, True),
        ({"n_first_chunks": 9}, None, True),
        ({"n_chunks": 1}, None, True),
        ({"n_chunks": 1, "completion_tokens": 1}, None, False),
        ({"completion_tokens": None}, None, False),
        ({"error": "cut_stream"}, None, None),
    ],
)
def test_time_per_token_covers_only_tokens_that_were_seen_to_take_time(changes, tpot_s, is_burst):
    _, [request] = read(changes)
    assert (request["tpot_s"], request["is_burst"]) == (tpot_s, is_burst)


def test_statistics_are_of_completed_requests():
    run, _ = read(
        *({"first_output_s": s} for s in (1.1, 1.2, 1.6)), {"first_output_s": 3, "error": "timeout"}
    )
    names = ("n_requests", "n_failed", "ttft_mean_s", "ttft_p50_s", "ttft_p90_s")
    assert [run[name] for name in names] == pytest.approx([4, 1, 0.3, 0.2, 0.52])
    assert (run["requests_per_s"], run["output_tokens_per_s"], run["total_tokens_per_s"]) == (0.3, 3.3, 33.3)
    assert run["ran_at"] == at(10)


def test_a_total_that_lacks_a_part_is_unknown():
    run, _ = read({}, {"completion_tokens": None})
    assert (run["prompt_tokens"], run["completion_tokens"], run["total_tokens_per_s"]) == (200, None, None)


@pytest.mark.parametrize(
    ("changes", "stalled_s", "is_client_bound"),
    [
        ({"sent_s": 1.04}, 0.4, False),
        ({"sent_s": 1.06}, 0, True),
        ({}, 0.6, True),
        ({"error": "out_of_sockets"}, 0, True),
    ],
)
def test_when_the_client_counts_as_the_bottleneck(changes, stalled_s, is_client_bound):
    assert read(changes, stalled_s=stalled_s)[0]["is_client_bound"] is is_client_bound
