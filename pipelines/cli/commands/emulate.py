import contextlib
import os
import shlex
import threading
from datetime import UTC, datetime

import click

from bronze.errors import ColdstartError, MisuseError
from pipelines.cli.terminal import say


@click.command()
@click.option("--speed", type=float, default=1, show_default=True, help="Simulated seconds per real second.")
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the simulated history.")
@click.option("--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 picks one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--key",
    "key_kind",
    type=click.Choice(["full", "scoped", "read-only", "expired"]),
    default="full",
    show_default=True,
    help="The kind of API key to print. A scoped key cannot read logs or the spend rate.",
)
@click.option(
    "--webhook", metavar="URL", help="Post every job's result here, on loopback. {endpoint_id} is filled in."
)
def command(speed: float, seed: int, port: int, host: str, key_kind: str, webhook: str | None) -> None:
    """Serve a simulated Runpod account, with a few endpoints under traffic.

    Prints the settings that point the other commands at it, and runs until interrupted.
    """
    from pipelines.emulator import Emulator
    from pipelines.emulator.sample_account import HISTORY, MAX_SPEED, add_sample_endpoints

    if not 0 < speed <= MAX_SPEED:
        raise MisuseError(f"--speed must be above 0 and at most {MAX_SPEED}, not {speed:g}.")
    emulator = Emulator(seed, start=datetime.now(UTC) - HISTORY, host=host, port=port)
    add_sample_endpoints(emulator)
    if webhook is not None:
        try:
            emulator.send_webhooks(webhook)
        except ValueError as error:
            raise MisuseError(f"--webhook: {error}") from None
    emulator.clock.sleep(HISTORY.total_seconds())
    emulator.clock.set_speed(speed)
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        try:
            stack.enter_context(emulator)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
            raise ColdstartError(
                f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
            ) from None
        for endpoint_id, config in emulator.endpoints().items():
            say(f"{endpoint_id}  {config['name']}")
        say(f"Serving a simulated account at {speed:g}× real time. Ctrl-C stops it. In another shell:")
        for name, value in (emulator.environment | {"RUNPOD_API_KEY": emulator.key(key_kind)}).items():
            click.echo(f"export {name}={shlex.quote(value)}")
        threading.Event().wait()
