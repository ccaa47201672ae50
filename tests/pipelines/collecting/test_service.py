import gzip
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from pathlib import Path

import pytest

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.observation import Kind
from bronze.storage import LockHeldError
from pipelines.collecting import batching
from pipelines.collecting.service import TOKEN_VARIABLE
from pipelines.collecting.spool import open_spool
from tests.pipelines.collecting.running import TOKEN, collecting, collector_process, landed

RESULT = {"id": "job-1", "status": "COMPLETED", "delayTime": 1500, "executionTime": 500, "workerId": "w1"}
PATH = f"/results/chat?token={TOKEN}"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ids(lake):
    return [record["job_id"] for record in landed(lake)]


def test_a_result_with_no_time_is_dated_by_its_arrival_and_everyone_is_told(lake):
    with collecting(lake) as collector:
        before = datetime.now(UTC)
        assert collector.send(RESULT) == (200, {"accepted": 1, "dated_by_arrival": 1})
        after = datetime.now(UTC)
    [record] = landed(lake)
    assert before <= datetime.fromisoformat(record["submitted_at"]) + timedelta(seconds=2) <= after
    assert (record["is_time_inferred"], record["endpoint_id"]) == (True, "chat")
    assert collector.notes == ["Landed a batch of 1 result (1 with no time, dated by arrival)."]


def test_no_input_output_or_token_reaches_the_disk(lake):
    private = {
        "input": {"prompt": "PRIVATE"},
        "output": [{"choices": [{"text": "PRIVATE"}], "usage": {"input": 3, "output": 40}}],
        "error": "cannot draw PRIVATE",
        "image": "PRIVATE",
        "email": "PRIVATE",
        "webhook": PATH,
    }
    with collecting(lake, keep=["customer"]) as collector:
        collector.send(RESULT)
        wait_until(lambda: collector.notes)
        collector.send(RESULT | private, f"{PATH}&customer=acme&note=PRIVATE")
        [spooled] = lake.storage.local_folder("spool").glob("*.jsonl")
        on_disk = spooled.read_text()
    assert "PRIVATE" not in on_disk and TOKEN not in on_disk
    record = json.loads(on_disk)
    assert record == landed(lake)[1]
    assert (record["prompt_tokens"], record["completion_tokens"]) == (3, 40)
    assert record["kept_labels"] == {"customer": "acme"}


def test_bad_requests_are_refused_with_their_cause_and_leave_nothing(lake):
    large = json.dumps(RESULT | {"output": "x" * (1 << 20)}).encode()
    with collecting(lake) as collector:
        for status, words, *request in [
            (401, "token", RESULT, "/results/chat"),
            (401, "token", RESULT, PATH + "%C3%A9"),
            (401, "token", RESULT, "/results/chat", {"Authorization": "Bearer wrong"}),
            (404, "/results/ENDPOINT_ID", RESULT, f"/chat?token={TOKEN}"),
            (400, "endpoint", RESULT, f"/results?token={TOKEN}"),
            (400, "JSON", b"{"),
            (400, "JSON", b"[" * 100_000),
            (400, "JSON object", [RESULT, 3]),
            (400, "`delayTime`", [RESULT, RESULT | {"delayTime": -1}]),
            (400, "encoding", b"not gzip", PATH, {"Content-Encoding": "gzip"}),
            (413, "1 MiB", b"", PATH, {"Content-Length": str(1 << 40)}),
            (413, "1 MiB", gzip.compress(large), PATH, {"Content-Encoding": "gzip"}),
            (413, "1,000 results", [RESULT] * 1001),
        ]:
            code, reply = collector.send(*request)
            assert code == status and words in reply["error"], reply
    assert not lake.exists()
    assert sum("401" in note for note in collector.notes) == 1
    assert TOKEN not in "".join(collector.notes)


def test_a_body_is_read_as_senders_write_it(lake):
    text = json.dumps(RESULT)
    with collecting(lake) as collector:
        replies = [
            collector.send(RESULT, "/results/chat/", {"Authorization": f"bearer {TOKEN}"}),
            collector.send([RESULT | {"endpoint_id": "chat"}], f"/results?token={TOKEN}"),
            collector.send(text.encode("utf-8-sig")),
            collector.send(text.encode("utf-16")),
            collector.send(text[:-1].encode() + b', "input": "caf\xe9\n"}'),
            collector.send(gzip.compress(text.encode()), PATH, {"Content-Encoding": "gzip"}),
        ]
    assert [status for status, _ in replies] == [200] * 6
    assert [(r["endpoint_id"], r["delay_s"]) for r in landed(lake)] == [("chat", 1.5)] * 6


def test_many_results_land_as_few_entries(lake):
    with collecting(lake) as collector, ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda n: collector.send(RESULT | {"id": n})[0], range(200)))
    assert replies == [200] * 200
    assert sorted(map(int, ids(lake))) == list(range(200))
    assert len(lake.ledger) <= 2


def test_a_full_batch_does_not_wait_for_its_turn(lake, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 10_000)
    with collecting(lake) as collector:
        collector.send(RESULT)
        wait_until(lambda: collector.notes)
        collector.send([RESULT] * 100)
        wait_until(lambda: len(landed(lake)) == 101)


def test_a_result_that_cannot_be_written_is_not_acknowledged(lake):
    spool = lake.storage.local_folder("spool")
    with collecting(lake) as collector:
        spool.rename(spool.with_name("away"))
        status, reply = collector.send(RESULT)
        assert status == 503 and "cannot write" in reply["error"]
        spool.with_name("away").rename(spool)
        assert collector.send(RESULT | {"id": "job-2"})[0] == 200
    assert ids(lake) == ["job-2"]


def test_results_outlast_a_lake_that_cannot_be_written(lake):
    obstacle = Path(lake.storage.location, "staging")
    with pytest.raises(ColdstartError, match="safe in"), collecting(lake) as collector:
        obstacle.touch()
        assert collector.send(RESULT)[0] == 200
        wait_until(lambda: collector.notes)
        assert collector.send(None, "/health", method="GET")[0] == 503
    obstacle.unlink()
    with collecting(lake) as collector:
        wait_until(lambda: collector.notes)
        assert collector.send(None, "/health", method="GET")[0] == 200
    assert ids(lake) == ["job-1"]


def test_a_kill_between_landing_and_tidying_lands_nothing_twice(lake, tmp_path):
    with open_spool(lake) as spool:
        spool.append(b'{"job_id": "a"}\n{"job_id": "cut sh', is_simulated=False)
        [path] = spool.folder.glob("*.jsonl")
        shutil.copy(path, tmp_path / "copy")
        assert list(spool.land()) == [b'{"job_id": "a"}\n']
    shutil.copy(tmp_path / "copy", path)
    with open_spool(lake) as spool:
        assert list(spool.land()) == [] and spool.is_empty()
    assert ids(lake) == ["a"]


def test_simulated_and_real_results_never_mix(lake, tmp_path):
    simulated = RESULT | {"coldstart-simulated": True}
    lake.commit([lake.store(Kind.LOG, b"a\n", origin="a", observed_at=datetime.now(UTC))], is_simulated=False)
    with collecting(lake) as collector:
        assert collector.send(simulated)[0] == 409
    empty = Lake.at(tmp_path / "empty")
    with collecting(empty) as collector:
        assert [collector.send(result)[0] for result in (simulated, RESULT)] == [200, 409]
    assert (landed(lake), empty.ledger.is_simulated()) == ([], True)


def test_a_second_collector_on_one_lake_is_refused(lake):
    with collecting(lake), pytest.raises(LockHeldError, match="another collector"), collecting(lake):
        pass


@pytest.mark.parametrize(
    ("token", "options", "words"),
    [
        ("", [], "is not set"),
        ("short", [], "16 or more"),
        (TOKEN, ["--keep", "input"], "never kept"),
        (TOKEN, ["--land-every", "0"], "1s or more"),
    ],
)
def test_the_command_refuses_to_start_amiss(coldstart, token, options, words):
    result = coldstart("collect", "--port", 0, *options, env={TOKEN_VARIABLE: token}, exit_code=2)
    assert words in result.stderr


def test_a_kill_loses_no_result_that_was_acknowledged(lake):
    acknowledged, is_busy = [], threading.Event()

    def send_until_it_dies(sender):
        for number in range(10**6):
            try:
                status, _ = collector.send(RESULT | {"id": f"{sender}-{number}"})
            except (OSError, HTTPException, ValueError):
                return
            assert status == 200
            acknowledged.append(f"{sender}-{number}")
            if len(acknowledged) >= 300:
                is_busy.set()

    with collector_process(lake.storage.location) as collector, ThreadPoolExecutor(8) as pool:
        assert collector.url.startswith("http://127.0.0.1:")
        senders = pool.map(send_until_it_dies, range(8))
        assert is_busy.wait(120)
        collector.process.kill()
        list(senders)
    assert not set(acknowledged) <= set(ids(lake)), "the kill came with nothing left to lose"

    with collector_process(lake.storage.location) as collector:
        collector.process.terminate()
        output, _ = collector.process.communicate(timeout=120)
    assert collector.process.returncode == 0 and output.startswith("Landed")
    assert set(acknowledged) <= set(ids(lake))
    assert len(ids(lake)) == len(set(ids(lake)))
