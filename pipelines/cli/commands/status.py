import json
from datetime import UTC, datetime

import click

from pipelines.cli.options import lake_option, load_settings
from pipelines.cli.terminal import printable, say_all

# With their remedies, these fill a screen.
MOST_ENDPOINTS = 12
MOST_BREACHES = 5


@click.command("status")
@click.option("--period", default="7d", show_default=True, help="24h, 7d, 30d or all.")
@click.option("--json", "as_json", is_flag=True, help="Print one object, with every endpoint and column.")
@lake_option
def command(period: str, as_json: bool, lake: str | None) -> None:
    """Show each endpoint's p95 wait, its main cause, its cost and its first remedy."""
    from bronze.lake import Lake
    from dashboards.wording import Row
    from pipelines.cli.building import build_aloud
    from pipelines.cli.rows import print_rows
    from pipelines.monitoring import status_text
    from pipelines.monitoring.status import status

    settings = load_settings(lake)
    found = status(Lake.at(settings.lake), settings, period, build_aloud)
    say_all(found.notes)
    if as_json:
        click.echo(json.dumps(found.to_json(), indent=2))
        return
    rows: list[Row] = [*found.endpoints.head(MOST_ENDPOINTS).to_dicts()]
    if rows:
        click.echo(f"{status_text.heading(found, datetime.now(UTC))}\n")
        print_rows(status_text.table(rows))
        _print_lines([*_more(found.endpoints.height - len(rows)), *status_text.footnotes(rows)])
        click.echo("\nFirst remedy (`coldstart show advice` has the evidence, and the rest)")
        _print_lines([*map(status_text.remedy, rows)])
    else:
        click.echo(status_text.NO_ENDPOINTS)
    if found.breaches:
        click.echo("\nNeeds attention")
        _print_lines([*found.breaches[:MOST_BREACHES], *_more(len(found.breaches) - MOST_BREACHES)])


def _more(n_left_out: int) -> list[str]:
    return [f"And {n_left_out:,} more, which --json has."] * (n_left_out > 0)


def _print_lines(lines: list[str]) -> None:
    for line in lines:
        click.echo("  " + printable(line).replace("\n", " "))
