import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any

import click

from bronze.errors import ColdstartError
from pipelines.cli.options import lake_option, open_lake
from pipelines.cli.terminal import say

if TYPE_CHECKING:
    from bronze.lake import Lake

STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


@click.command("ui")
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option(
    "--report-port", type=click.IntRange(0, 65535), default=0, help="Serves the report. Default: a free one."
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The UI has no login: widen this with care."
)
@lake_option
def command(port: int, report_port: int, host: str, lake: str | None) -> None:
    """Serve Dagster's UI, and run its daemon for schedules and sensors."""
    from pipelines.campaign.open_runs import notices
    from pipelines.lake.source_code import ROOT
    from pipelines.orchestration.instance import instance_home
    from pipelines.report_server import URL_VARIABLE, family_of, serving_report
    from pipelines.ui_lock import sole_use_of_dagster

    opened = open_lake(lake)
    with ExitStack() as stack:
        with _listening(host, report_port, "--report-port"):
            report_url = stack.enter_context(serving_report(opened, host, report_port))
        with _listening(host, port, "--port"):
            socket.create_server((host, port), family=family_of(host)).close()
        if not opened.exists():
            opened.create()
            say(_describe_new(opened))
        stack.enter_context(sole_use_of_dagster(opened))
        environment = os.environ | {
            "DAGSTER_HOME": str(instance_home(opened)),
            "DAGSTER_DISABLE_TELEMETRY": "1",
            # Its successor, `dg dev`, needs a project folder, which an installed coldstart does not have.
            "PYTHONWARNINGS": "ignore:Function `dev_command` is superseded",
            # Or a `gold` or `pipelines` package in the current folder would be loaded in place of ours.
            "PYTHONSAFEPATH": "1",
            "COLDSTART_LAKE": opened.storage.location,
            URL_VARIABLE: report_url,
        }
        location = opened.storage.location
        say(f"Dagster's UI for {location} is starting at http://{host}:{port}. Ctrl-C stops it.")
        dagster = [sys.executable, "-m", "pipelines.orchestration.server", "dev", "--log-level", "warning"]
        dagster += ["--module-name", "pipelines.definitions", "--working-directory", str(ROOT)]
        status = _run_until_stopped([*dagster, "--host", host, "--port", str(port)], environment)
    for notice in notices(opened):
        say(notice)
    sys.exit(status)


@contextmanager
def _listening(host: str, port: int, option: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ColdstartError(
            f"cannot listen on {host}:{port} ({error.strerror}): try another {option}"
        ) from None


def _describe_new(lake: "Lake") -> str:
    from pathlib import Path

    from bronze.lake import FORMAT_KEY

    location = lake.storage.location
    beside = [] if "://" in location else sorted(Path(location).parent.glob(f"*/{FORMAT_KEY}"))
    others = ", ".join(path.parent.name for path in beside if path.parent != Path(location))
    hint = f" If that is a slip, stop and give --lake one of those beside it: {others}." if others else ""
    return f"There was no lake at {location}, so this is a new, empty one.{hint}"


def _run_until_stopped(dagster: list[str], environment: dict[str, str]) -> int:
    """Dagster stops its runs when its input closes, which even our being killed does.

    It has its own session, so that a second Ctrl-C cannot cut a slot's clean-up short.
    """
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(dagster, env=environment, start_new_session=True, **pipes) as child:
        assert child.stdin and child.stdout
        cue = child.stdin
        for name in filter(lambda name: hasattr(signal, name), STOP_SIGNALS):
            # One that is ignored, as under nohup, stays so. Only SIGINT is ignored without anyone's asking.
            if name == "SIGINT" or signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
                signal.signal(getattr(signal, name), lambda *_: _stop(cue))
        # Every run inherits this pipe, so it ends when the last of them has.
        for line in child.stdout:
            # An interrupted Dagster prints pages of tracebacks. What a run logs is kept in the instance.
            if not cue.closed:
                with suppress(OSError):
                    click.echo(line, nl=False, err=True)
    return child.returncode


def _stop(cue: IO[Any]) -> None:
    cue.close()
    # The terminal may be gone, or we may be in the middle of a write to it.
    with suppress(OSError, RuntimeError):
        say("Stopping. A slot that is running first cleans up its endpoint.")
