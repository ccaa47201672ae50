"""A Runpod on loopback that says exactly what a test tells it to, for faults the emulator does not pick."""

import json
import select
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from bronze.observation import Kind
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Transport

START = datetime(2026, 3, 2, 12, 20, tzinfo=UTC)
KEY = "a-key" + "-of-no-known-shape"
# A scripted stream closes after its backlog unless told otherwise, so no test depends on these.
PATIENT = LogWaits(headers_s=20, quiet_s=20, longest_s=20)
HANG_UP = "hang up"


class SteppedClock:
    def __init__(self, now=START):
        self.instant = now

    def now(self):
        return self.instant

    def sleep(self, seconds):
        self.instant += timedelta(seconds=max(seconds, 0))

    @property
    def elapsed_s(self):
        return (self.instant - START).total_seconds()


@dataclass
class Reply:
    status: int = 200
    body: object = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: dict
    body: object
    at_s: float


def ts(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def worker(worker_id, status="RUNNING", **fields):
    return {"id": worker_id, "status": status, **fields}


def landed(lake, kind):
    texts = (lake.read(observation).text() for observation in lake.observations([kind]))
    return [json.loads(line) for text in texts for line in text.split("\n") if line]


def landed_lines(lake):
    return [(row["source"], row["ts"], row["line"]) for row in landed(lake, Kind.RUNPOD_LOGS)]


class Scripted:
    def __init__(self):
        self.clock = SteppedClock()
        self.calls = []
        # Replies that are given first, by path. The last one of `always` stays.
        self.next = defaultdict(list)
        self.always = {}
        self.headers = {}
        # Workers by endpoint, and (source, ts, line) by worker.
        self.workers = {}
        self.logs = defaultdict(list)
        self.version = 1
        self.is_since_inclusive = True
        self.replays_at_most = None
        self.cuts_after_bytes = []
        self.streams_stay_open = False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.request_queue_size = 128
        self._server.server_bind()
        self._server.server_activate()
        self._server.script = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._transports = []
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        for transport in self._transports:
            transport.close()
        self._server.shutdown()
        self._server.server_close()

    def transport(self, clock=None, **options):
        self._transports.append(
            Transport(f"{self.url}/api", f"{self.url}/jobs", KEY, clock or self.clock, **options)
        )
        return self._transports[-1]

    def reader(self):
        return Reader(self.transport())

    def calls_to(self, ending):
        return [call for call in self.calls if call.path.endswith(ending)]

    def reply_to(self, path):
        if self.next[path]:
            return self.next[path].pop(0)
        if path in self.always or "*" in self.always:
            return self.always.get(path) or self.always["*"]
        match path.split("/")[1:]:
            case ["api", "serverless"]:
                return Reply(body={"endpoints": [{"id": name} for name in self.workers]})
            case ["api", "serverless", name, *_] | ["jobs", name, *_] if name not in self.workers:
                return Reply(404)
            case ["api", "serverless", name]:
                return Reply(body={"id": name})
            case ["api", "serverless", name, "workers"]:
                return Reply(body={"workers": self.workers[name], "endpointVersion": self.version})
            case ["api", "serverless", _, "workers", _, "logs"]:
                return None
            case ["jobs", _, "health"]:
                return Reply(body={"jobs": {"completed": 0}, "workers": {}})
        return Reply(body={"records": [], "releases": [], "gpus": []})

    def backlog(self, worker_id, query):
        since = datetime.fromisoformat(query["since"])
        lines = [
            {"source": source, "ts": stamp, "line": line}
            for source, stamp, line in self.logs[worker_id]
            if source == query["source"]
            and ((at := datetime.fromisoformat(stamp)) > since or (self.is_since_inclusive and at == since))
        ]
        if self.replays_at_most and len(lines) > self.replays_at_most:
            # The oldest that fit, and then the live line.
            lines = [*lines[: self.replays_at_most], lines[-1]]
        return "".join(f"id: {line['ts']}\r\ndata: {json.dumps(line)}\r\n\r\n" for line in lines).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        script, url = self.server.script, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query))
        body = json.loads(sent) if sent else None
        script.calls.append(
            Call(self.command, url.path, query, dict(self.headers), body, script.clock.elapsed_s)
        )
        reply = script.reply_to(url.path)
        if reply == HANG_UP:
            self.close_connection = True
        elif reply is None:
            self.stream(script, script.backlog(url.path.split("/")[-2], query))
        else:
            content = reply.body.encode() if isinstance(reply.body, str) else json.dumps(reply.body).encode()
            self.begin(reply.status, {"Content-Length": len(content), **reply.headers})
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any

    def begin(self, status, headers):
        script = self.server.script
        self.send_response_only(status)
        date = format_datetime(script.clock.now(), usegmt=True)
        for name, value in {"Date": date, **script.headers, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, script, backlog):
        self.close_connection = True
        if backlog or not script.streams_stay_open:
            self.begin(200, {"Content-Type": "text/event-stream", "Connection": "close"})
            cut = script.cuts_after_bytes.pop(0) if backlog and script.cuts_after_bytes else None
            self.connection.sendall(b": hello\r\n\r\n" + backlog[:cut])
        if script.streams_stay_open:
            select.select([self.connection], [], [], 60)

    def log_message(self, *_):
        pass
