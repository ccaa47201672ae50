import os
import signal
import socket
import subprocess
import sys

import click

from bronze.errors import ColdstartError
from pipelines.cli.options import lake_option, open_lake
from pipelines.cli.terminal import say


@click.command("ui")
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The UI has no login: widen this with care."
)
@lake_option
def command(port: int, host: str, lake: str | None) -> None:
    """Serve Dagster's UI, and run its daemon for schedules and sensors."""
    from pipelines.lake.source_code import ROOT
    from pipelines.orchestration.instance import instance_home

    opened = open_lake(lake)
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise ColdstartError(
            f"cannot listen on {host}:{port} ({error.strerror}): try another --port"
        ) from None
    environment = os.environ | {
        "DAGSTER_HOME": str(instance_home(opened)),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        # Its successor, `dg dev`, needs a project folder, which an installed coldstart does not have.
        "PYTHONWARNINGS": "ignore:Function `dev_command` is superseded",
        # Or a `gold` or `pipelines` package in the current folder would be loaded in place of ours.
        "PYTHONSAFEPATH": "1",
        "COLDSTART_LAKE": opened.storage.location,
    }
    say(f"Dagster's UI for {opened.storage.location} is starting at http://{host}:{port}. Ctrl-C stops it.")
    dagster = [sys.executable, "-m", "dagster", "dev", "--module-name", "pipelines.definitions"]
    dagster += [
        "--working-directory",
        str(ROOT),
        "--host",
        host,
        "--port",
        str(port),
        "--log-level",
        "warning",
    ]
    # Dagster treats SIGTERM as it does SIGINT, which a shell's background job inherits as ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "win32":
        # Windows cannot replace a process: the prompt would return while Dagster ran on.
        sys.exit(subprocess.call(dagster, env=environment))
    # Replacing this process lets signals reach Dagster, which then stops its own children.
    os.execve(sys.executable, dagster, environment)
