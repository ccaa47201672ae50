import click

from pipelines.cli.options import lake_option, load_settings
from pipelines.cli.spending import blind_option, confirm, real_account, say_progress, yes_option

SHOWN = ("intent", "cold_method", "status", "delay_s", "execution_s", "ttft_s", "worker_id", "gpu")


@click.command("probe")
@click.argument("endpoint_id")
@click.option("--force-cold", is_flag=True, help="Pause the endpoint first, and restore it afterwards.")
@click.option("--input", "job_input", metavar="JSON", help="The job's input. Default: a one-token prompt.")
@click.option("--path", default="/v1/completions", show_default=True, help="A load balancer's route.")
@click.option(
    "--budget-usd", type=float, default=2.0, show_default=True, help="Refuse if the worst case costs more."
)
@click.option(
    "--wait-s",
    type=click.IntRange(5, 86_400),
    default=900,
    show_default=True,
    help="Abandon a job that is still queued after this long.",
)
@blind_option
@yes_option
@lake_option
def command(
    endpoint_id: str,
    force_cold: bool,
    job_input: str | None,
    path: str,
    budget_usd: float,
    wait_s: int,
    yes: bool,
    lake: str | None,
    blind: bool = False,
) -> None:
    """Send one cold and one warm job to an endpoint, and land them with the worker's logs.

    This spends money. Without --force-cold no setting is changed, and the endpoint may not be cold.
    """
    import json
    import math

    import polars as pl
    from pydantic import ValidationError

    from bronze.errors import ColdstartError, MisuseError
    from bronze.lake import Lake
    from pipelines.account import endpoint_ids_named
    from pipelines.campaign.file import Job, Limits
    from pipelines.campaign.single_probe import probe_endpoint
    from pipelines.campaign.summaries import describe_spend
    from pipelines.cli.rows import print_rows
    from pipelines.cli.terminal import say
    from pipelines.toml_file import describe_faults

    if not 0 < budget_usd < math.inf:
        raise MisuseError("--budget-usd must be a positive amount")
    try:
        job = Job(input=None if job_input is None else json.loads(job_input), path=path)
    except ValidationError as error:
        raise MisuseError(f"--{describe_faults(error)}") from None
    except ValueError as error:
        raise MisuseError(f"--input is not valid JSON: {error}") from None
    settings = load_settings(lake)
    with real_account(settings) as account:
        probed = probe_endpoint(
            Lake.at(settings.lake),
            account,
            endpoint_ids_named(account.transport, [endpoint_id])[0],
            budget_usd=budget_usd,
            force_cold=force_cold,
            job=job,
            limits=Limits(wait_s=wait_s, blind=blind),
            confirm=say if yes else confirm,
            on_progress=say_progress,
        )
    print_rows(
        pl.DataFrame({name: [row.get(name) for row in probed.requests] for name in SHOWN}, strict=False)
    )
    simulated = " All of it is simulated." if account.transport.is_simulated else ""
    say(f"Landed. {describe_spend(probed.spent_usd)}{simulated}")
    if probed.failure:
        risk = "" if force_cold else ". No setting was changed, so check that its worker has stopped"
        raise ColdstartError(f"the probe failed with {probed.failure}{risk}")
