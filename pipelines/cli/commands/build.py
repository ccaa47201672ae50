import click

from pipelines.cli.options import lake_option, open_lake


@click.command("build")
@lake_option
def command(lake: str | None) -> None:
    """Bring silver and gold up to date with what has been landed."""
    from pipelines.lake.build import build

    build(open_lake(lake))
