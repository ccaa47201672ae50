import os
import signal
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from bronze.observation import Kind
from bronze.runpod import recorder, transport
from bronze.runpod.log_stream import LogWaits
from pipelines.emulator import Emulator
from tests.bronze.runpod.scripted import landed


@pytest.fixture
def emulator():
    with Emulator(seed=1, speed=200, start=datetime(2031, 5, 1, tzinfo=UTC)) as emulator:
        emulator.add_endpoint()
        yield emulator


def test_a_poll_lands_as_simulated_and_by_the_servers_clock(coldstart, lake, emulator):
    before = emulator.clock.now()
    result = coldstart("poll", env=emulator.environment)
    assert result.stdout.startswith("Landed 10 replies") and "simulated" in result.stdout
    for row in landed(lake, Kind.RUNPOD_POLL):
        assert (
            before - timedelta(seconds=3)
            <= datetime.fromisoformat(row["observed_at"])
            <= emulator.clock.now()
        )


def test_a_watch_ends_after_its_duration_and_reports_the_boots_caught(coldstart, emulator):
    result = coldstart("poll", "--watch", "--duration", "1m", env=emulator.environment)
    assert "No container has started" in result.stdout


@pytest.fixture
def busy():
    """On a stepped clock, which the command's own waiting does not move."""
    with Emulator(seed=1) as emulator:
        emulator.add_endpoint(min_workers=1)
        emulator.clock.sleep(3600)
        yield emulator


def test_a_poll_with_a_scoped_key_names_the_grant_and_lands_the_rest(coldstart, lake, busy):
    result = coldstart("poll", env=busy.environment | {"RUNPOD_API_KEY": busy.key("scoped")})
    assert "The key lacks GraphQL Read, which it needs for logs" in result.stderr
    assert result.stdout.startswith("Landed 9 replies and 0 log lines")


def test_a_key_that_cannot_list_endpoints_still_lands_bills_and_prices(coldstart, lake, busy):
    env = busy.environment | {"RUNPOD_API_KEY": busy.add_key(lacks=["serverless:read"])}
    assert "the key lacks Serverless Read" in coldstart("poll", env=env, exit_code=1).stderr
    assert {row["route"] for row in landed(lake, Kind.RUNPOD_POLL) if "body" in row} == {
        "catalog",
        "billing",
        "limits",
    }


@pytest.mark.parametrize("trouble", ["scoped key", "no worker list"])
def test_a_watch_that_cannot_read_logs_does_not_say_that_nothing_started(
    coldstart, emulator, monkeypatch, trouble
):
    monkeypatch.setattr(transport, "BACKOFF_S", ())
    emulator.add_endpoint(min_workers=1)
    emulator.clock.set_speed(None)
    emulator.clock.sleep(3600)
    emulator.clock.set_speed(200)
    env = emulator.environment
    if trouble == "scoped key":
        env["RUNPOD_API_KEY"] = emulator.key("scoped")
        # The refusal is waited for, however slow the machine.
        monkeypatch.setattr(recorder, "LogWaits", lambda: LogWaits(n_lines_sent=emulator.n_lines_sent))
    else:
        emulator.faults.fail("500", r"serverless/\w+/workers$", times=1000)
    result = coldstart("poll", "--watch", "--duration", "20s", env=env)
    assert "No container has started" not in result.output
    assert "it is unknown whether a container has started" in result.stdout
    assert ("GraphQL Read" in result.stderr) == (trouble == "scoped key")


def test_sigterm_ends_a_watch_cleanly(tmp_path, lake, emulator):
    command = [sys.executable, "-m", "pipelines", "poll", "--watch", "--lake", tmp_path / "lake"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | emulator.environment, **pipes) as watcher:
        try:
            next(line for line in watcher.stderr if line.startswith("Landed"))
        finally:
            watcher.send_signal(signal.SIGTERM)
        summary, _ = watcher.communicate(timeout=60)
    assert watcher.returncode == 0
    assert summary.startswith(f"Landed {len(landed(lake, Kind.RUNPOD_POLL))} replies")


@pytest.mark.parametrize("options", [[], ["--watch"]])
@pytest.mark.parametrize(("key", "message"), [(" ", "RUNPOD_API_KEY is not set"), ("wrong", "check the key")])
def test_a_missing_or_wrong_key_gives_one_message_and_no_lake(
    coldstart, tmp_path, emulator, options, key, message
):
    result = coldstart("poll", *options, env=emulator.environment | {"RUNPOD_API_KEY": key}, exit_code=1)
    assert message in result.stderr and len(result.output.splitlines()) == 1
    assert not (tmp_path / "lake").exists()


def test_an_unreachable_api_gives_one_message_and_no_lake(coldstart, tmp_path, emulator, monkeypatch):
    monkeypatch.setattr(transport, "BACKOFF_S", (0,))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        result = coldstart(
            "poll", env=emulator.environment | {"COLDSTART_API_URL": f"http://{host}"}, exit_code=1
        )
    assert result.output.startswith(f"Error: could not reach {host}") and not (tmp_path / "lake").exists()


@pytest.mark.parametrize("options", [["--duration", "5m"], ["--watch", "--duration", "soon"]])
def test_a_misused_duration_is_explained(coldstart, options):
    assert "--duration" in coldstart("poll", *options, exit_code=2).stderr
