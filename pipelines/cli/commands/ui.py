import os
import signal
import socket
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
        "COLDSTART_LAKE": opened.storage.location,
    }
    say(f"Dagster's UI for {opened.storage.location} is starting at http://{host}:{port}. Ctrl-C stops it.")
    arguments = ["dev", "--module-name", "pipelines.definitions", "--host", host, "--port", str(port)]
    # Dagster treats SIGTERM as it does SIGINT, which a shell's background job inherits as ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Replacing this process lets signals reach Dagster, which then stops its own children.
    os.execve(
        sys.executable, [sys.executable, "-m", "dagster", *arguments, "--log-level", "warning"], environment
    )
