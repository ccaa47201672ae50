"""A collector on a port that the system picked: on a thread, or as the command in a process."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from urllib.parse import urlsplit

from pipelines.collecting.service import TOKEN_VARIABLE, Options, collect

TOKEN = "a-made-up-token-for-tests"


@dataclass
class Collector:
    url: str
    notes: list = field(default_factory=list)
    process: subprocess.Popen | None = None

    @property
    def webhook(self):
        return f"{self.url}/{{endpoint_id}}?token={TOKEN}"

    def connect(self):
        return HTTPConnection(urlsplit(self.url).netloc, timeout=60)

    def send(self, body, path=f"/results/chat?token={TOKEN}", headers=None, method="POST"):
        """The reply's status and JSON."""
        connection = self.connect()
        try:
            content = json.dumps(body) if isinstance(body, dict | list) else body
            connection.request(method, path, content, headers or {})
            reply = connection.getresponse()
            return reply.status, json.load(reply)
        finally:
            connection.close()


@contextmanager
def collecting(lake, keep=(), max_body_mb=1, land_every_s=3600):
    url, stop, notes = Future(), threading.Event(), []

    async def until(address):
        url.set_result(f"{address}/results")
        await asyncio.to_thread(stop.wait)

    options = Options("127.0.0.1", 0, {label: label for label in keep}, max_body_mb, land_every_s)
    with ThreadPoolExecutor(1) as pool:
        serving = pool.submit(collect, lake, TOKEN, options, until, notes.append)
        serving.add_done_callback(lambda done: url.done() or url.set_exception(done.exception()))
        try:
            yield Collector(url.result(), notes)
        finally:
            stop.set()
        serving.result()


@contextmanager
def collector_process(location, *options):
    command = [sys.executable, "-m", "pipelines", "collect", "--port", "0", "--lake", location, *options]
    environment = os.environ | {TOKEN_VARIABLE: TOKEN}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield Collector(url, process=process)
        finally:
            process.kill()


def landed(lake):
    """Every record in bronze, oldest first."""
    return [
        json.loads(line)
        for seen in lake.observations(["requests"])
        for line in lake.read(seen).text().splitlines()
    ]
