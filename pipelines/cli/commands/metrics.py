from pathlib import Path

import click

from pipelines.cli.options import lake_option, load_settings


@click.command("metrics")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Replace this file in one step, as node_exporter's textfile collector needs. Default: print.",
)
@lake_option
def command(out: Path | None, lake: str | None) -> None:
    """Write each endpoint's summary for Prometheus."""
    from bronze.lake import Lake
    from pipelines.cli.building import build_aloud
    from pipelines.cli.reading import say_lake_state
    from pipelines.monitoring.metrics import metrics

    settings = load_settings(lake)
    opened = Lake.at(settings.lake)
    text = metrics(opened, settings, out, build_aloud)
    say_lake_state(opened)
    if not out:
        click.echo(text, nl=False)
