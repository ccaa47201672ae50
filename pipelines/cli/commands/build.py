import click

from pipelines.bulk_work import bulk_work
from pipelines.cli.options import lake_option, load_settings
from pipelines.cli.terminal import say


@click.command("build")
@lake_option
@bulk_work()
def command(lake: str | None) -> None:
    """Bring silver and gold up to date with what has been landed."""
    from bronze.lake import Lake
    from pipelines.cli.building import build_aloud

    settings = load_settings(lake)
    built = build_aloud(Lake.at(settings.lake), settings)
    tables = f"{built.n_tables} {'SIMULATED ' * built.is_simulated}tables"
    say(f"{tables} are up to date. Boots in logs: {built.n_boots:,}. Requests: {built.n_requests:,}.")
