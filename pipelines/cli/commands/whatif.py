from pathlib import Path
from typing import Any

import click

from bronze.errors import ColdstartError, MisuseError
from pipelines.cli.number_types import Amount, listed, per_second
from pipelines.cli.options import lake_option, open_lake
from pipelines.cli.terminal import safe_text, say

SECONDS = Amount("seconds", 10_000_000)
PRICE = Amount("usd", 1_000_000, is_zero_allowed=False)


@click.command("whatif")
@click.option("--arrivals", metavar="FILE", help="A table with a column of timestamps. Default: the lake's.")
@click.option("--rate", callback=per_second, metavar="N/UNIT", help="Random arrivals: 2/s, 30/h or 200/day.")
@click.option(
    "--days",
    type=Amount("days", 36_500, is_zero_allowed=False),
    help="How long --rate lasts. Default: up to 30.",
)
@listed(
    "--idle-timeout", "idle_timeouts_s", each=SECONDS, metavar="SECONDS", help="Default: 5,30,60,300,900."
)
@listed("--max-workers", each=click.IntRange(1, 1000), metavar="N", help="Default: the endpoint's, or 3.")
@listed("--min-workers", each=click.IntRange(0, 1000), metavar="N", help="Default: 0, and one policy with 1.")
@listed("--pod-usd-per-hour", "pod_prices", each=PRICE, metavar="USD", help="Also compare a dedicated pod.")
@click.option(
    "--concurrency", type=click.IntRange(1, 10_000), metavar="N", help="Jobs a worker runs at once."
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
@click.option("--gpu-pool", metavar="POOL", help="Only this pool. Default: each that was measured.")
@click.option("--p95-under", type=SECONDS, help="Name the cheapest policy whose p95 wait is under this.")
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
    endpoint: str | None,
    image: str | None,
    variant: str | None,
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
    import polars as pl

    from gold.whatif.study import Question
    from pipelines.cli.rows import print_rows
    from pipelines.deciding import chart_file, whatif, whatif_text
    from pipelines.deciding.arrivals import from_file, from_rate
    from silver.imports.options import ReadOptions

    question = Question(**asked)
    if arrivals and rate:
        raise MisuseError("--arrivals and --rate both give the traffic: keep one")
    if days and not rate:
        raise MisuseError("--days says how long --rate lasts: give --rate too")
    if question.max_workers and max(question.min_workers, default=0) > max(question.max_workers):
        raise MisuseError("--min-workers is above every --max-workers")
    if chart:
        chart_file.check_path(chart, arrivals)

    arrivals_s, source = None, "from the lake"
    if arrivals:
        arrivals_s = from_file(arrivals, ReadOptions(timezone=timezone, date_order=date_order), column)
        source = f"from {arrivals}"
    elif rate:
        arrivals_s, source = from_rate(rate, days, question.seed), "at random"

    needed = ["--arrivals or --rate"] * (arrivals_s is None) + [
        whatif.FLAGS[n] for n in question.missing(None)
    ]
    workload = {name: value for name, value in (("image", image), ("variant", variant)) if value}
    measured, pools, is_simulated = None, [], False
    if needed or endpoint or workload or gpu_pool or question.has_flashboot:
        measured, is_simulated = whatif.read_endpoint(open_lake(lake), endpoint, workload, needed)
        pools = whatif.usable_pools(question, measured, gpu_pool)
    are_probes = bool(arrivals_s is None and measured and measured.is_probe_traffic)
    if arrivals_s is None:
        if not measured or not len(measured.arrivals_s):
            raise ColdstartError("the lake has no dated requests of this endpoint: give --arrivals or --rate")
        arrivals_s = measured.arrivals_s

    findings = whatif.study(question, arrivals_s, measured, pools, p95_under)
    policies = findings.policies.with_columns(
        is_probe_traffic=are_probes,
        is_simulated=is_simulated,
        n_requests_in_lake=pl.lit(len(measured.arrivals_s) if measured else None, pl.Int64),
    )

    def tell(text: str) -> None:
        click.echo(safe_text(text), err=as_json)

    subject = [measured.endpoint_id, *measured.workload.values()] if measured else []
    tell(f"{len(arrivals_s):,} requests over {policies['period_s'][0] / 3600:,.1f} h, {source}.")
    if any(subject):
        tell(f"Measured on {', '.join(filter(None, subject))}.")
    if as_json:
        print_rows(policies, "json")
    else:
        tell("")
        print_rows(whatif_text.table(policies))
    if conclusions := whatif_text.conclusions(policies, p95_under):
        tell("\n".join(["", *conclusions]))
    tell("\n  ".join(["\nAssumptions", *findings.assumptions]))
    if are_probes:
        say("Warning: the lake's arrivals are test probes, not real traffic. Give --arrivals or --rate.")
    for doubt in findings.doubts:
        say(f"Warning: {doubt}")
    if chart:
        chart_file.write(policies, chart)
        say(f"Wrote {chart}")
