import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pipelines.emulator.webhooks import loopback_target


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            self.send_response_only(server.statuses.pop(0))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("statuses", [[200], [500, 200], [307, 503, 500]])
def test_a_result_is_posted_up_to_three_times_ten_seconds_apart(caller, emulator, receiver, statuses):
    receiver.statuses, url = list(statuses), f"{receiver.url}/hook?a=1"
    endpoint = emulator.add_endpoint()
    caller.jobs("POST", f"/{endpoint}/run", {"input": {"prompt": "Hi"}, "webhook": url})
    [job] = emulator.truth.jobs
    caller.wait_until(lambda: job.is_finished)
    emulator.clock.sleep(600)
    body = caller.status(endpoint, job.id).json() | {"input": {"prompt": "Hi"}, "webhook": url}
    assert receiver.received == [("/hook?a=1", body)] * len(statuses)
    tries = [(round(each.at - job.finished_at, 3), each.status) for each in emulator.truth.deliveries]
    assert tries == list(zip((0, 10, 20), statuses, strict=False))


def test_a_webhook_that_it_would_not_send_is_refused_with_its_job(caller, emulator, receiver):
    endpoint = emulator.add_endpoint()
    for webhook in (receiver.url.replace("http", "ftp"), 3):
        reply = caller.jobs("POST", f"/{endpoint}/run", {"input": {"prompt": "Hi"}, "webhook": webhook})
        assert reply.status_code == 400 and "loopback" in reply.text
    assert emulator.truth.jobs == []


def test_only_loopback_is_a_target():
    """Text alone: nothing here opens a connection."""
    assert loopback_target("http://localhost:81/a?b=c") == ("127.0.0.1", 81, "/a?b=c")
    assert loopback_target("http://[::1]") == ("::1", 80, "/")
    for url in (
        "http://app.invalid/",
        "http://127.0.0.1@app.invalid/",
        "http://192.0.2.1/",
        "http://[::1]:x",
        "",
    ):
        with pytest.raises(ValueError, match="loopback"):
            loopback_target(url)
