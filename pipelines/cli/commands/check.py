import json

import click

from pipelines.cli.number_types import duration
from pipelines.cli.options import lake_option, load_settings
from pipelines.cli.terminal import say, say_all


@click.command("check")
@click.option(
    "--max-age",
    "max_age_s",
    metavar="TIME",
    callback=duration,
    help="Fail if the lake's data ends longer ago than this, as in 2h or 60d. Default: 1d.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one object, with the findings in it.")
@lake_option
def command(max_age_s: float | None, as_json: bool, lake: str | None) -> None:
    """Exit 1 on a breached objective, a crash loop, an idle worker or a stopped watcher.

    It also exits 1 where data is missing or too old to tell. Objectives are in coldstart.toml.
    If COLDSTART_ALERT_WEBHOOK_URL is set, it gets a message when a breach begins and when it ends.
    """
    from bronze.lake import Lake
    from pipelines.cli.building import build_aloud
    from pipelines.monitoring.alerts import HEADINGS
    from pipelines.monitoring.check import check

    settings = load_settings(lake)
    found = check(Lake.at(settings.lake), settings, max_age_s=max_age_s, build=build_aloud)
    if as_json:
        click.echo(json.dumps(found.to_json(), indent=2))
    else:
        click.echo("SIMULATED: " * found.is_simulated + found.headline)
        for finding in found.findings:
            click.echo(f"{HEADINGS[finding.state]}: {finding.message}")
    say_all(found.notes)
    if found.n_messages_sent:
        say(f"Messages sent to the webhook: {found.n_messages_sent:,}.")
    if found.delivery_error:
        say(found.delivery_error)
    if found.has_failed:
        click.get_current_context().exit(1)
