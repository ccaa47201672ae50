from typing import TYPE_CHECKING, Any

import click

from bronze.errors import ColdstartError, MisuseError
from pipelines.cli.number_types import Amount
from pipelines.cli.options import lake_option, load_settings
from pipelines.cli.spending import (
    REHEARSALS,
    blind_option,
    confirm,
    new_rehearsal_folder,
    real_account,
    say_progress,
    yes_option,
)
from pipelines.cli.terminal import safe_text, say, say_all

if TYPE_CHECKING:
    from bronze.lake import Lake
    from bronze.runpod.transport import Json
    from pipelines.campaign.file import Campaign
    from pipelines.campaign.runner import Outcome
    from pipelines.settings import Settings
    from pipelines.trial.plan import Wanted

MOST_USD = 100_000


def _variables(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("give NAME=VALUE")
    return dict(pair.split("=", 1) for pair in given)


def _job(ctx: click.Context, param: click.Parameter, given: str | None) -> object:
    import json

    try:
        job = None if given is None else json.loads(given)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not valid JSON: {error}") from None
    if given is not None and not (job and isinstance(job, dict)):
        raise click.BadParameter("give a JSON object with at least one key")
    return job


@click.command("try")
@click.argument("which", metavar="ENDPOINT")
@click.option("--remedy", metavar="NAME", help="The change to try. Default: the endpoint's first advice.")
@click.option(
    "--budget-usd",
    type=Amount("USD", MOST_USD, is_zero_allowed=False),
    required=True,
    help="The most to spend.",
)
@click.option(
    "--env", multiple=True, callback=_variables, metavar="NAME=VALUE", help="Try a variable of your own."
)
@click.option("--network-volume", metavar="ID", help="Attach this volume as part of the change.")
@click.option("--gpu", metavar="CARD", help="Default: the card that the endpoint most often gets.")
@click.option(
    "--input",
    "job_input",
    callback=_job,
    metavar="JSON",
    help="A usual job. Default: a prompt for 128 tokens.",
)
@click.option("--path", default="/v1/completions", show_default=True, help="A load balancer's route.")
@click.option(
    "--wait-s",
    type=click.IntRange(5, 86_400),
    default=900,
    help="Abandon a start after this long. Default: 900.",
)
@click.option("--seed", type=int, default=0, help="Decides the order of the starts.")
@click.option("--borrow", is_flag=True, help="Use the endpoint itself, out of service, in place of a copy.")
@click.option("--plan", "only_plans", is_flag=True, help="Print the campaign file, and spend nothing.")
@click.option("--rehearse", is_flag=True, help=f"Run on the emulator, into a new lake under ./{REHEARSALS}.")
@blind_option
@yes_option
@lake_option
def command(
    which: str, only_plans: bool, rehearse: bool, yes: bool, lake: str | None, **options: Any
) -> None:
    """Test whether a remedy makes an endpoint's cold starts faster, on a copy of it.

    ENDPOINT is an id or a name. Unless it is a rehearsal or a plan, this spends money.
    """
    from bronze.lake import Lake
    from pipelines.campaign.runner import run_campaign
    from pipelines.campaign.variant_warnings import variant_warnings
    from pipelines.cli.building import build_aloud
    from pipelines.cli.planning import priced
    from pipelines.lake.build import build
    from pipelines.trial.plan import Wanted, as_toml, describe_trial, numbered
    from pipelines.trial.rehearsal import rehearse_trial

    settings = load_settings(lake)
    opened = Lake.at(settings.lake)
    if opened.exists():
        build_aloud(opened, settings)
    endpoint, campaign = _planned(
        which, Wanted(**options), settings, is_live=not rehearse, spends=not (rehearse or only_plans)
    )
    campaign = campaign if rehearse else numbered(campaign, opened)
    notes = [describe_trial(campaign, endpoint), *variant_warnings(campaign, endpoint)]
    if only_plans:
        say_all(notes)
        click.echo(as_toml(campaign), nl=False)
        return
    if rehearse:
        say_all(notes)
        opened = Lake.at(location := new_rehearsal_folder(campaign.name))
        outcome = rehearse_trial(campaign, endpoint, opened, say_progress)
        say(f"SIMULATED: these are the emulator's timings and traffic, not yours. Its lake is {location}.")
    else:
        with real_account(settings) as account:
            (say if yes else confirm)("\n".join([notes[0], priced(campaign, settings).summary, *notes[1:]]))
            outcome = run_campaign(campaign, opened, account, on_progress=say_progress)
    if not outcome.n_finished:
        raise MisuseError(
            "the budget cannot cover one probe's worst case: raise --budget-usd, or lower --wait-s"
        )
    if rehearse:
        build(opened)
    else:
        build_aloud(opened, settings)
    _report(opened, campaign, outcome, can_go_on=not rehearse)


def _planned(
    which: str, wanted: "Wanted", settings: "Settings", *, is_live: bool, spends: bool
) -> tuple["Json", "Campaign"]:
    """From the account where there is a key, and else from the lake."""
    import os
    from contextlib import closing

    from bronze.lake import Lake
    from bronze.runpod.reader import Reader
    from pipelines.account import KEY_VARIABLE, connect
    from pipelines.campaign.catalog import Catalog
    from pipelines.trial.plan import plan_trial
    from pipelines.trial.rehearsal import stock_endpoint
    from pipelines.trial.subject import endpoint_in_account, endpoint_in_lake, observed_in

    lake, catalog = Lake.at(settings.lake), Catalog.built_in()
    if spends or (is_live and os.environ.get(KEY_VARIABLE, "").strip()):
        with closing(connect(settings)) as transport:
            endpoint = endpoint_in_account(Reader(transport), which)
            catalog = Catalog.from_reply(Reader(transport).catalog())
    elif polled := endpoint_in_lake(lake, which):
        endpoint = polled
    elif is_live:
        raise ColdstartError(
            f"the lake does not have the settings of {which}: set {KEY_VARIABLE} to read them"
        )
    else:
        endpoint = stock_endpoint(which)
        say(f"The lake does not have the settings of {which}, so a stock worker-vllm stands in for it.")
    campaign = plan_trial(endpoint, observed_in(lake, endpoint["id"]), wanted, catalog)
    catalog.pin(campaign.gpus[0])
    return endpoint, campaign


def _report(lake: "Lake", campaign: "Campaign", outcome: "Outcome", *, can_go_on: bool) -> None:
    from pipelines.campaign.summaries import describe_spend
    from pipelines.cli.verdicts import print_verdicts

    print_verdicts(lake, campaign.name)
    ending = f"Trial {campaign.name} took {outcome.n_finished} starts. {describe_spend(outcome.spent_usd)}"
    ending += "\nThe endpoint " + (
        "is back as it was." if campaign.endpoint.id else "itself was not changed."
    )
    if outcome.is_out_of_budget:
        ending += " The trial stopped at the budget."
        ending += " To go on, run it again with a larger --budget-usd." * can_go_on
    click.echo(safe_text(ending))
    if outcome.n_failed == outcome.n_finished:
        raise ColdstartError(
            f"every start failed: `coldstart campaign status {campaign.name}` gives the causes"
        )
