from pathlib import Path

import click

from pipelines.cli.options import lake_option, load_settings
from pipelines.cli.terminal import printable, say


@click.command("report")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder to write to. Default: `report` in the lake.",
)
@lake_option
def command(out: Path | None, lake: str | None) -> None:
    """Write the report: one offline page, its charts, tables and Markdown."""
    from bronze.lake import Lake
    from pipelines.cli.building import build_aloud
    from pipelines.cli.reading import say_lake_state
    from pipelines.lake.build_result import is_built_by_this_version
    from pipelines.report import write_report

    settings = load_settings(lake)
    opened = Lake.at(settings.lake)
    if not is_built_by_this_version(opened):
        build_aloud(opened, settings)
    say_lake_state(opened)
    report = write_report(opened, out)
    say(f"Charts drawn: {len(report.charts)}. Sections with no data yet: {len(report.empty_sections)}.")
    click.echo(printable(report.page))
