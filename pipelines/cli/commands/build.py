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
    from pipelines.cli.building import build_with_progress

    settings = load_settings(lake)
    manifest = build_with_progress(Lake.at(settings.lake), settings)
    n_boots, n_requests = (manifest.n_rows(f"silver.{name}") for name in ("boots", "requests"))
    tables = f"{len(manifest.tables)} {'SIMULATED ' * manifest.is_simulated}tables"
    say(f"{tables} are up to date. Boots in logs: {n_boots:,}. Requests: {n_requests:,}.")
    if not manifest.ledger_length:
        say(f"The lake at {settings.lake} is empty: fill it with `coldstart import` or `coldstart poll`.")
