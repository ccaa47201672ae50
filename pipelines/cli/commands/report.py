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
    from pipelines.cli.building import build_with_progress
    from pipelines.cli.reading import say_lake_state
    from pipelines.lake.catalog import code_version
    from pipelines.lake.manifest import read_manifest
    from pipelines.report import write_report

    settings = load_settings(lake)
    opened = Lake.at(settings.lake)
    manifest = read_manifest(opened.storage)
    if manifest is None or manifest.code_version != code_version():
        build_with_progress(opened, settings)
    say_lake_state(opened)
    report = write_report(opened, out)
    say(f"Charts drawn: {len(report.charts)}. Sections with no data yet: {len(report.empty_sections)}.")
    click.echo(printable(report.page))
