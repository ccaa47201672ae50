import random
import threading
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bronze.observation import Kind
from bronze.runpod.log_stream import LogSource, LogWaits, event_data
from bronze.runpod.recorder import Recorder
from tests.bronze.runpod.scripted import KEY, PATIENT, Reply, landed, landed_lines, ts, worker

SOURCES = [LogSource("ep", "w", "system"), LogSource("ep", "w", "container")]
LOGS = "/api/serverless/ep/workers/w/logs"


@pytest.fixture
def read(runpod, lake):
    """Reads the worker's log as a new process would: from the cursors in the lake."""
    runpod.workers = {"ep": [worker("w")]}

    def read(waits=PATIENT):
        with Recorder(lake, runpod.reader(), origin="test", waits=waits) as recorder:
            recorder.logs.read(SOURCES)
            recorder.land()

    return read


@given(st.lists(st.integers(0, 80), max_size=6))
def test_events_are_the_same_wherever_the_bytes_are_cut(cuts):
    stream = b": hi\r\n\r\nid: 1\r\ndata: one\r\n\r\n\ndata:two\ndata: lines\n\ndata: cut short\n"
    edges = [0, *sorted(cuts), len(stream)]
    chunks = [stream[a:b] for a, b in pairwise(edges)]
    assert list(event_data(chunks)) == [b"one", b"two\nlines"]


def test_repeats_of_a_line_at_one_instant_are_numbered_across_polls(runpod, lake, read):
    runpod.logs["w"] = [("system", ts(0), "Pull complete")] * 2
    read()
    runpod.logs["w"] += [("system", ts(0), "Pull complete"), ("system", ts(1), "Pull complete")]
    read()
    rows = landed(lake, Kind.RUNPOD_LOGS)
    assert [(row["ts"], row["n"]) for row in rows] == [(ts(0), 0), (ts(0), 1), (ts(0), 2), (ts(1), 0)]
    assert list(rows[0]) == ["endpoint_id", "worker_id", "source", "ts", "line", "n"]


@pytest.mark.parametrize("is_since_inclusive", [True, False])
def test_no_line_is_lost_or_doubled(runpod, lake, read, is_since_inclusive):
    """With ties, lines a little out of order, one source far behind the other, and streams cut mid-frame."""
    runpod.is_since_inclusive, chance = is_since_inclusive, random.Random(7)
    seconds = {"system": 0, "container": 0}
    for _ in range(12):
        for source in chance.choices(list(seconds), k=chance.randrange(25)):
            seconds[source] += chance.choice([0, 0, 0, 1, 9] if source == "system" else [0, 0.25, 1])
            stamp = ts(seconds[source] - chance.choice([0, 0, 0, 1, 3]))
            runpod.logs["w"].append((source, stamp, chance.choice(["a", "b", "é\u2028"])))
        runpod.cuts_after_bytes = [chance.randrange(1500) for _ in range(2)]
        read()
    assert len(runpod.logs["w"]) > 100
    assert sorted(landed_lines(lake)) == sorted(runpod.logs["w"])


def test_a_backlog_longer_than_the_server_replays_is_read_in_turns(runpod, lake, read):
    runpod.replays_at_most = 5000
    runpod.logs["w"] = [("container", ts(number / 10), f"line {number}") for number in range(5300)]
    read()
    assert landed_lines(lake) == runpod.logs["w"]


def test_a_flood_in_one_second_keeps_the_cursor_small_and_its_repeats_keep_their_numbers(runpod, lake, read):
    runpod.logs["w"] = [("system", ts(0), f"layer {number}: Pull complete") for number in range(1500)]
    read()
    read()
    assert len({(row["line"], row["n"]) for row in landed(lake, Kind.RUNPOD_LOGS)}) == 1500
    cursors = lake.read(lake.latest(Kind.RUNPOD_CURSORS)).text()
    assert len(cursors) < 10_000 and "Pull" not in cursors


def test_a_stream_that_never_ends_or_never_answers_is_left_without_a_failure_or_a_thread(runpod, lake, read):
    runpod.streams_stay_open = True
    runpod.logs["w"] = [("system", ts(0), "worker is ready")]
    read(LogWaits(headers_s=1, quiet_s=0.3))
    assert landed_lines(lake) == runpod.logs["w"]
    assert landed(lake, Kind.RUNPOD_POLL) == []
    assert "log-stream" not in [thread.name for thread in threading.enumerate()]


def test_a_throttled_stream_is_opened_again_when_the_server_says(runpod, lake, read):
    runpod.logs["w"] = [("system", ts(0), "a"), ("container", ts(0), "b")]
    runpod.next[LOGS] = [Reply(429, headers={"Retry-After": "9"})]
    read()
    assert sorted(landed_lines(lake)) == sorted(runpod.logs["w"])
    assert runpod.clock.elapsed_s == 9


def test_racing_writers_give_a_line_the_same_number_and_keep_each_others_cursors(runpod, lake, read):
    runpod.logs["w"] = [("system", ts(0), "a"), ("system", ts(0), "a"), ("container", ts(0), "b")]
    first, second = (Recorder(lake, runpod.reader(), origin="test", waits=PATIENT) for _ in range(2))
    first.logs.read(SOURCES)
    second.logs.read(SOURCES[:1])
    first.land()
    second.land()
    read()
    rows = sorted((row["line"], row["n"]) for row in landed(lake, Kind.RUNPOD_LOGS))
    assert rows == [("a", 0), ("a", 0), ("a", 1), ("a", 1), ("b", 0)]


def test_lines_that_were_read_but_not_landed_are_read_again(runpod, lake, read):
    runpod.logs["w"] = [("container", ts(0), "a")]
    Recorder(lake, runpod.reader(), origin="test", waits=PATIENT).logs.read(SOURCES)
    read()
    assert landed_lines(lake) == runpod.logs["w"]


def test_secrets_in_lines_are_not_landed(runpod, lake, read):
    token, password = "hf_" + "aB3" * 12, "open" + "Sesame42"
    texts = [f"vllm serve --hf-token {token}", f"the key is {KEY}", f'{{"api_key": "{password}"}}']
    runpod.logs["w"] = [("container", ts(0), text) for text in texts]
    read()
    lines = [line for _, _, line in landed_lines(lake)]
    assert len(lines) == 3 and not any(secret in str(lines) for secret in (token, password, KEY))
