"""An OpenAI-style server on loopback whose answers a test scripts."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GENERATED = "zebra"
DONE = b"data: [DONE]\n\n"
PATIENCE_S = 20


def event(**fields):
    return f"data: {json.dumps(fields)}\n\n".encode()


def delta(finish_reason=None, **fields):
    return event(choices=[{"delta": fields, "finish_reason": finish_reason}])


def usage(read, generated):
    return event(choices=[], usage={"prompt_tokens": read, "completion_tokens": generated})


WHOLE = delta(role="assistant") + delta("length", content=GENERATED) + usage(10, 1) + DONE


@dataclass
class Seen:
    method: str
    path: str
    authorization: str | None
    body: dict | None


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        self.server.seen.append(Seen("GET", self.path, self.headers["Authorization"], None))
        self.server.on_get(self)

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            # Measured requests count from 0, after the two of the warm-up.
            self.index = len(self.server.posts) - 2
            self.server.seen.append(Seen("POST", self.path, self.headers["Authorization"], self.body))
        (self.server.on_warm_up if self.index < 0 else self.server.on_load)(self)

    def answer(self, content=WHOLE, status=200, *, missing_bytes=0, **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        headers = {"Content-Length": len(content) + missing_bytes, **self.server.headers, **headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = bool(missing_bytes)

    def hang(self):
        self.server.closing.wait(PATIENCE_S)
        self.close_connection = True


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.headers = [], {}
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.on_get = lambda exchange: exchange.answer({"data": [{"id": "tiny"}]})
        self.on_warm_up = self.on_load = Exchange.answer
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def posts(self):
        return [seen for seen in self.seen if seen.method == "POST"]

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
