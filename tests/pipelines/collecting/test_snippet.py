import queue
import re
import socket
import time

import pytest

from tests.conftest import ROOT
from tests.pipelines.collecting.running import TOKEN, collecting, landed
from tests.pipelines.collecting.test_service import RESULT, wait_until

[SNIPPET] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/collect.md").read_text(), re.DOTALL)


@pytest.fixture
def snippet():
    names = {}
    exec(SNIPPET, names)
    yield names
    with pytest.raises(queue.Empty):
        while True:
            names["results"].get_nowait()


def test_it_reports_a_result_and_outlives_those_that_fail(snippet, lake, monkeypatch):
    assert len(SNIPPET.splitlines()) == 10
    started = time.time()
    with collecting(lake, keep=["customer"]) as collector:
        monkeypatch.setenv("COLLECT_URL", f"{collector.url}?token={TOKEN}")
        snippet["report"](None)
        snippet["report"]({("no", "JSON"): 1})
        snippet["report"](RESULT)
        snippet["report"](RESULT, endpoint_id="chat", submitted_at=started, customer="acme")
        wait_until(lambda: landed(lake))
    [record] = landed(lake)
    assert (record["is_time_inferred"], record["kept_labels"]) == (False, {"customer": "acme"})


def test_its_caller_goes_on_while_the_collector_never_answers(snippet, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("COLLECT_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/results")
        # Waiting for any of these would take hours.
        for _ in range(15_000):
            snippet["report"](RESULT | {"input": "PRIVATE", "output": "PRIVATE"})
        connection, _ = silent.accept()
        with connection, connection.makefile("rb") as request:
            received = b""
            while not received.endswith(b"}"):
                received += request.read(1)
    assert b"job-1" in received and b"PRIVATE" not in received
