"""A real `coldstart ui`, with its daemon. It is costly, so the suite starts only one."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import requests

from tests.s3_server import free_ports


def wait_for(look, what, timeout_s=600):
    deadline = time.monotonic() + timeout_s
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return found


class Ui:
    def __init__(self, folder, emulator, process, port):
        self.folder, self.emulator, self.process = folder, emulator, process
        self.address = f"http://127.0.0.1:{port}"

    def ask(self, query, **variables):
        reply = requests.post(f"{self.address}/graphql", json={"query": query, "variables": variables}).json()
        assert "errors" not in reply, reply
        return next(iter(reply["data"].values()))

    def is_listening(self):
        try:
            return requests.get(f"{self.address}/server_info", timeout=5).ok
        except requests.RequestException:
            return False

    def give_key(self):
        (self.folder / "key").write_text(self.emulator.api_key)


@contextmanager
def running_ui(folder, lake_name, emulator):
    # Dagster must load our package of this name, not the one where it was started.
    (folder / "gold.py").write_text("raise SystemExit('the wrong gold')")
    environment = os.environ | emulator.environment | {"TEST_KEY_FILE": str(folder / "key")}
    del environment["RUNPOD_API_KEY"]
    [port] = free_ports(1)
    command = [sys.executable, "-Pm", "pipelines", "ui", "--lake", lake_name, "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        try:
            ui = Ui(folder, emulator, process, port)
            wait_for(lambda: process.poll() is not None or ui.is_listening(), "the UI to start")
            assert process.poll() is None
            yield ui
        finally:
            process.terminate()
