from pathlib import Path
from typing import Any

import click

from pipelines import option_values as limits
from pipelines.cli.number_types import Amount, listed, per_second
from pipelines.cli.options import lake_option, open_upgraded_lake
from pipelines.cli.terminal import say, say_all

SECONDS = Amount("seconds", limits.MOST_SECONDS)
PRICE = Amount("usd", limits.MOST_USD, is_zero_allowed=False)


@click.command("whatif")
@click.option("--arrivals", metavar="FILE", help="A table with a column of timestamps. Default: the lake's.")
@click.option("--rate", callback=per_second, metavar="N/UNIT", help="Random arrivals: 2/s, 30/h or 200/day.")
@click.option(
    "--days",
    type=Amount("days", limits.MOST_DAYS, is_zero_allowed=False),
    help="How long --rate lasts. Default: up to 30.",
)
@click.option("--period", help="Only the lake's traffic of the last 24h, 7d or 30d. Default: all.")
@listed(
    "--idle-timeout", "idle_timeouts_s", each=SECONDS, metavar="SECONDS", help="Default: 5,30,60,300,900."
)
@listed(
    "--max-workers",
    each=click.IntRange(1, limits.MOST_WORKERS),
    metavar="N",
    help="Default: the endpoint's, or 3.",
)
@listed(
    "--min-workers",
    each=click.IntRange(0, limits.MOST_WORKERS),
    metavar="N",
    help="Default: 0, and one policy with 1.",
)
@listed("--pod-usd-per-hour", "pod_prices", each=PRICE, metavar="USD", help="Also compare a dedicated pod.")
@click.option(
    "--concurrency",
    type=click.IntRange(1, limits.MOST_CONCURRENCY),
    metavar="N",
    help="Jobs a worker runs at once.",
)
@click.option(
    "--queue-delay", "queue_delay_s", type=SECONDS, help="The wait that adds a worker. Default: 4 s."
)
@click.option("--boot-seconds", "boot_s", type=SECONDS, help="In place of the measured boots.")
@click.option("--exec-seconds", "execution_s", type=SECONDS, help="In place of the measured executions.")
@click.option("--usd-per-hour", type=PRICE, help="In place of the worker's price.")
@click.option(
    "--flashboot/--no-flashboot", "has_flashboot", default=None, help="Default: as the endpoint has it."
)
@click.option("--endpoint", metavar="ID", help="Default: the lake's busiest.")
@click.option("--image", metavar="NAME", help="Use this image's boots. Default: the endpoint's latest.")
@click.option("--variant", metavar="NAME", help="Use this variant's boots.")
@click.option(
    "--provider", metavar="NAME", help="Use this provider's requests, where an endpoint has several."
)
@click.option("--gpu-pool", metavar="POOL", help="Only this pool. Default: each that was measured.")
@click.option(
    "--p95-under", type=SECONDS, help="Search for the cheapest policies whose p95 wait is under this."
)
@click.option(
    "--cost-under",
    "cost_under_usd",
    type=PRICE,
    help="Search for the shortest p95 wait at this cost a month.",
)
@click.option(
    "--quota",
    type=click.IntRange(1, limits.MOST_WORKERS),
    metavar="N",
    help="The most workers that the account's endpoints may have together. Default: as last polled.",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For other random draws.")
@click.option("--column", metavar="NAME", help="The column of --arrivals that has the times.")
@click.option("--timezone", metavar="ZONE", help="The zone of times in --arrivals that have none.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates such as 03/04/2026.")
@click.option(
    "--chart",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write cost against wait as .svg, .png or .html.",
)
@click.option("--json", "as_json", is_flag=True, help="Print an array with one object per policy.")
@lake_option
def command(
    arrivals: str | None,
    rate: float | None,
    days: float | None,
    period: str | None,
    endpoint: str | None,
    image: str | None,
    variant: str | None,
    provider: str | None,
    gpu_pool: str | None,
    p95_under: float | None,
    column: str | None,
    timezone: str | None,
    date_order: str | None,
    chart: Path | None,
    as_json: bool,
    lake: str | None,
    **asked: Any,
) -> None:
    """Replay traffic under other scaling policies: what would each cost, and how long would callers wait?

    Boots, executions and prices come from the lake. With --arrivals or --rate, and --boot-seconds,
    --exec-seconds and --usd-per-hour, it needs none. Options that list policies take repeats or commas.
    """
    from gold.whatif.study import Question
    from pipelines.cli.rows import print_rows
    from pipelines.deciding import chart_file, whatif_text
    from pipelines.deciding.replay import Traffic, replay
    from silver.imports.options import ReadOptions

    traffic = Traffic(
        arrivals, column, ReadOptions(timezone=timezone, date_order=date_order), rate, days, period
    )
    if chart:
        chart_file.check_path(chart, arrivals)
    found = replay(
        Question(**asked),
        traffic,
        lambda: open_upgraded_lake(lake),
        endpoint=endpoint,
        image=image,
        variant=variant,
        provider=provider,
        gpu_pool=gpu_pool,
        p95_under_s=p95_under,
    )

    def tell(text: str) -> None:
        click.echo(text, err=as_json)

    say_all(found.notes)
    tell("\n".join(found.summary))
    if as_json:
        print_rows(found.policies, "json")
    else:
        tell("")
        print_rows(whatif_text.table(found.policies))
    if found.conclusions:
        tell("\n".join(["", *found.conclusions]))
    tell("\n  ".join(["\nAssumptions", *found.assumptions]))
    say_all(f"Warning: {warning}" for warning in found.warnings)
    if chart:
        chart_file.write(found.policies, chart)
        say(f"Wrote {chart}")
