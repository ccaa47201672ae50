import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bronze.errors import ColdstartError, MisuseError
from pipelines.cli.options import lake_option, load_settings, named_lake, open_lake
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
    from pipelines.campaign.file import Campaign
    from pipelines.campaign.journal import History
    from pipelines.campaign.runner import Outcome

HEADLINES = (
    """select gpu_pool, image, variant, flashboot, n_boots, round(delay_p50_s, 1) as delay_p50_s, n_failed
    from gold.coldstart_by_pool where scope = 'pool'
    order by delay_p50_s, gpu_pool, image, variant, flashboot""",
    """select idle_gap, n_cold, n_fast, hit_rate from gold.flashboot_by_idle_gap
    where cold_method = 'idled' order by idle_gap_from_s""",
)

file_argument = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
which_argument = click.argument("which", metavar="[FILE|NAME]", required=False)


@click.group("campaign")
def command() -> None:
    """Measure cold starts across GPUs, images and hours, within a budget."""


@command.command()
def init() -> None:
    """Print a commented campaign.toml to start from."""
    from importlib.resources import files

    click.echo(files("pipelines.campaign").joinpath("template.toml").read_text("utf-8"), nl=False)


@command.command()
@file_argument
@lake_option
def plan(file: Path, lake: str | None) -> None:
    """Show the cells, the schedule and the cost. Spends nothing, and needs no key."""
    from pipelines.campaign.file import load_campaign
    from pipelines.campaign.summaries import cell_table, slot_table
    from pipelines.cli.planning import priced
    from pipelines.cli.rows import print_rows

    slots, costs, summary, warnings = priced(load_campaign(file), load_settings(lake))
    for table in (cell_table(slots, costs), slot_table(slots, costs)):
        print_rows(table)
        click.echo()
    click.echo(summary)
    say_all(warnings)


@command.command()
@file_argument
@click.option("--rehearse", is_flag=True, help=f"Run on the emulator, into a new lake under ./{REHEARSALS}.")
@click.option("--slot", "is_one_slot", is_flag=True, help="Run what is due now and exit, for cron or CI.")
@blind_option
@yes_option
@lake_option
def run(
    file: Path, rehearse: bool, is_one_slot: bool, yes: bool, lake: str | None, blind: bool = False
) -> None:
    """Run a campaign, or go on with it. Unless it is a rehearsal, this spends money."""
    from bronze.lake import Lake
    from pipelines.campaign import runner
    from pipelines.campaign.file import load_campaign
    from pipelines.campaign.summaries import describe_outcome
    from pipelines.campaign.variant_warnings import variant_warnings
    from pipelines.cli.planning import priced
    from pipelines.cli.verdicts import print_verdicts

    if rehearse and is_one_slot:
        raise click.UsageError("a rehearsal runs every slot: leave out --slot")
    campaign = load_campaign(file)
    if blind:
        campaign = campaign.model_copy(update={"limits": campaign.limits.model_copy(update={"blind": True})})
    if rehearse:
        say_all(variant_warnings(campaign))
        outcome = _rehearse(campaign, lake or click.get_current_context().find_root().params.get("lake"))
    else:
        settings = load_settings(lake)
        with real_account(settings) as account:
            if yes:
                say_all(variant_warnings(campaign))
            else:
                proposal = priced(campaign, settings)
                confirm("\n".join([proposal.summary, *proposal.warnings]))
            run_it = runner.run_due if is_one_slot else runner.run_campaign
            outcome = run_it(campaign, Lake.at(settings.lake), account, on_progress=say_progress)
        if (
            len(campaign.variants) > 1
            and outcome.n_finished
            and (outcome.is_out_of_budget or not outcome.next_at)
        ):
            from pipelines.cli.building import build_aloud

            build_aloud(Lake.at(settings.lake), settings)
            print_verdicts(Lake.at(settings.lake), campaign.name)
    is_simulated = rehearse or account.transport.is_simulated
    click.echo(describe_outcome(campaign.name, outcome) + " All of it is simulated." * bool(is_simulated))
    if outcome.is_out_of_budget:
        raise ColdstartError(f"the budget cannot cover the next probe: raise budget_usd in {file} to go on")


@command.command()
@which_argument
@lake_option
def status(which: str | None, lake: str | None) -> None:
    """Show progress, spend and failures, of one campaign or of all. Needs no key."""
    from pipelines.campaign.summaries import describe_history

    opened = open_lake(lake)
    histories = _histories(opened, which)
    if opened.ledger.is_simulated():
        say("SIMULATED: this lake holds the emulator's data, not measurements of Runpod.")
    described = [describe_history(origin, history) for origin, history in sorted(histories.items())]
    click.echo(safe_text("\n\n".join(described) or f"No campaign has run in {opened.storage.location}."))


@command.command()
@which_argument
@click.option(
    "--assume-deleted",
    is_flag=True,
    help="Take an endpoint that this key cannot find for deleted, though another key made the change.",
)
@lake_option
def stop(which: str | None, assume_deleted: bool, lake: str | None) -> None:
    """Stop workers, and restore or delete endpoints, that one campaign or all have left."""
    from bronze.lake import Lake
    from pipelines.account import KEY_VARIABLE
    from pipelines.campaign.journal import read_histories
    from pipelines.campaign.leftovers import steps_by_hand
    from pipelines.campaign.salvage import SalvagedLake
    from pipelines.campaign.stopping import refresh_index, stop_runs
    from pipelines.settings import read_whereabouts
    from pipelines.settings_file import likely_lake

    opened = SalvagedLake(Lake.at(likely_lake(named_lake(lake))).storage)
    histories = read_histories(opened)
    for damage in sorted(opened.damage):
        say(f"Going on without a damaged file: {damage}")
    refresh_index(opened, histories)
    still_open = {origin: history for origin, history in histories.items() if history.is_open}
    with ExitStack() as stack:
        try:
            asked, settings = _histories(opened, which), read_whereabouts(named_lake(lake))
            if not still_open and not os.environ.get(KEY_VARIABLE, "").strip():
                click.echo(
                    f"The journal in {opened.storage.location} has nothing open. The account itself was not "
                    f"checked: set {KEY_VARIABLE} for that."
                )
                return
            account = stack.enter_context(real_account(settings))
        except ColdstartError as error:
            for origin, history in still_open.items():
                error.add_note(f"{history.notice(origin)} {steps_by_hand(history)}")
            raise
        click.echo(safe_text(stop_runs(opened, account, asked, say_progress, assume_deleted=assume_deleted)))


def _histories(lake: "Lake", which: str | None) -> dict[str, "History"]:
    from pipelines.campaign.file import name_in
    from pipelines.campaign.journal import read_histories
    from pipelines.toml_file import suggestion

    histories = read_histories(lake)
    if which is None:
        return histories
    name = name_in(Path(which)) if Path(which).is_file() else which
    names = {origin: origin.partition("/")[2] for origin in histories}
    if name not in names.values() and not Path(which).is_file():
        hint = suggestion(which, names.values()) if names else "name its lake with --lake"
        raise MisuseError(f"'{which}' is no file, and no campaign in {lake.storage.location}; {hint}")
    return {origin: history for origin, history in histories.items() if names[origin] == name}


def _rehearse(campaign: "Campaign", location: str | None) -> "Outcome":
    from bronze.lake import Lake
    from pipelines.campaign.rehearsal import rehearsal_emulator, rehearse
    from pipelines.cli.rows import print_rows
    from pipelines.cli.verdicts import print_verdicts
    from pipelines.lake.build import build
    from pipelines.lake.reader import query

    location = location or new_rehearsal_folder(campaign.name)
    lake = Lake.at(location)
    with rehearsal_emulator(campaign) as emulator:
        outcome = rehearse(campaign, emulator, lake, say_progress)
    build(lake)
    say(f"SIMULATED: these are the emulator's timings. For more: coldstart report --lake {location}")
    for sql in HEADLINES:
        if not (rows := query(lake, sql)).is_empty():
            print_rows(rows)
            click.echo()
    print_verdicts(lake, campaign.name)
    return outcome
