import signal

import click

from pipelines.cli.number_types import duration
from pipelines.cli.options import keep_option, lake_option, open_lake
from pipelines.cli.terminal import say


@click.command("collect")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8643, show_default=True, help="0 picks one.")
@keep_option
@click.option(
    "--max-body-mb",
    type=click.IntRange(1, 512),
    default=25,
    show_default=True,
    metavar="N",
    help="The largest body, in MiB. A webhook's holds the job's input and output.",
)
@click.option(
    "--land-every",
    "land_every_s",
    default="5m",
    show_default=True,
    metavar="TIME",
    callback=duration,
    help="How long results may wait on disk before a build can see them.",
)
@lake_option
def command(
    host: str, port: int, keep: tuple[str, ...], max_body_mb: int, land_every_s: float, lake: str | None
) -> None:
    """Take job results over HTTP, from Runpod's webhook or from your application.

    Only timings, usage and chosen labels are kept: never an input or output. Senders need the token in
    COLDSTART_COLLECT_TOKEN. Prints its URL, and runs until interrupted.
    """
    import asyncio

    from pipelines.collecting.batching import describe_results
    from pipelines.collecting.service import Options, collect, token_from_environment
    from pipelines.importing.keeping import checked_keep

    if land_every_s < 1:
        raise click.BadParameter("give 1s or more", param_hint="--land-every")
    if not host.strip():
        raise click.BadParameter("give an address, such as 127.0.0.1", param_hint="--host")
    fields = {label: field for label, field in checked_keep(keep).items() if field}
    options = Options(host, port, fields, max_body_mb, land_every_s)
    token, target = token_from_environment(), open_lake(lake)

    async def until_interrupted(url: str) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
        say(f"Collecting into {target.storage.location}, a batch every {land_every_s:g} s. Ctrl-C stops it.")
        say("POST results to this URL, followed by /ENDPOINT_ID?token=…")
        click.echo(f"{url}/results")
        await stop.wait()

    collected = collect(target, token, options, until_interrupted, say)
    for reason, n_times in collected.refusals.most_common():
        say(f"Refused in all (×{n_times:,}): {reason}.")
    simulated = (
        " All of it is simulated." if collected.totals.n_landed and target.ledger.is_simulated() else ""
    )
    click.echo(f"Landed {describe_results(collected.totals)}.{simulated}")
