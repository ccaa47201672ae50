from contextlib import nullcontext

import click

from pipelines.bulk_work import bulk_work
from pipelines.cli.options import lake_and_settings, lake_option
from pipelines.cli.terminal import say, say_all


@click.command("build")
@click.option(
    "--accept-loss", is_flag=True, help="Go on without ledger entries that are lost and have no backup."
)
@lake_option
@bulk_work()
def command(accept_loss: bool, lake: str | None) -> None:
    """Bring silver and gold up to date with what has been landed."""
    from pipelines.lake.backlog import has_large_backlog
    from pipelines.lake.crew import helpers_started_early

    opened, settings = lake_and_settings(lake)
    if accept_loss:
        from pipelines.lake import lost_entries

        say_all(lost_entries.accept_loss(opened).sentences())
    with helpers_started_early() if has_large_backlog(opened) else nullcontext():
        from pipelines.cli.building import build_aloud

        built = build_aloud(opened, settings)
    tables = f"{built.n_tables} {'SIMULATED ' * built.is_simulated}tables"
    say(f"{tables} are up to date. Boots in logs: {built.n_boots:,}. Requests: {built.n_requests:,}.")
