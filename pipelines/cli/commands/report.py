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
@click.option("--endpoint", metavar="NAME", help="Report on this endpoint alone, by its name or id.")
@click.option(
    "--since", metavar="TIME", help="Leave out what came earlier: 2026-10-08 or 2026-10-08T14:00, UTC."
)
@click.option("--until", metavar="TIME", help="Leave out what came later. A day counts whole.")
@lake_option
def command(
    out: Path | None, endpoint: str | None, since: str | None, until: str | None, lake: str | None
) -> None:
    """Write the report: one offline page, its charts, tables and Markdown."""
    from bronze.lake import Lake
    from pipelines.cli.building import build_aloud
    from pipelines.cli.reading import say_lake_state
    from pipelines.lake.build_result import is_built_by_this_version
    from pipelines.lake.narrowing import narrowing_of
    from pipelines.report import write_report

    only = narrowing_of(endpoint, since, until)
    settings = load_settings(lake)
    opened = Lake.at(settings.lake)
    if not is_built_by_this_version(opened):
        build_aloud(opened, settings)
    say_lake_state(opened)
    report = write_report(opened, out, only)
    say(f"Charts drawn: {len(report.charts)}. Sections with no data yet: {len(report.empty_sections)}.")
    click.echo(printable(report.page))
