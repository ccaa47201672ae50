import shlex

import click

from pipelines.cli.terminal import say

HEADLINE = """
    select gpu_pool, image, flashboot, n_boots as n, round(delay_p50_s)::int as median_s,
        round(delay_p50_low_s)::int || '-' || round(delay_p50_high_s)::int as interval_s
    from gold.coldstart_by_pool where scope = 'pool' and n_boots > 0
        and image in (select image from silver.requests where is_probe)
    order by gpu_pool, image, flashboot
"""
PRODUCTION = """
    select endpoint_name as endpoint, n_requests as n, round(wait_p95_s)::int as wait_p95_s, main_cause,
        round(cost_usd_per_month)::int as usd_per_month
    from gold.endpoint_summary where period = '7d' and evidence = 'requests'
    order by endpoint_name
"""


@click.command("demo")
@click.option("--lake", metavar="DIR", help="Its own lake, which each run replaces. Default: ./demo-lake.")
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds the simulation.")
def command(lake: str | None, seed: int) -> None:
    """Run everything on a simulated Runpod, and draw the report. Needs no account."""
    say("SIMULATED: everything below comes from an emulator on loopback, not from Runpod.")
    from pipelines.cli.rows import print_rows
    from pipelines.deciding.compare import compare
    from pipelines.demo.collected import MENDED
    from pipelines.demo.folder import fresh_demo_lake
    from pipelines.demo.run import run_demo
    from pipelines.lake.reader import query
    from pipelines.ui_lock import sole_use_of_dagster

    location = lake or click.get_current_context().find_root().params.get("lake") or "demo-lake"
    opened = fresh_demo_lake(location)
    with sole_use_of_dagster(opened):
        demo = run_demo(opened, say, seed)
    for check in demo.failed_checks:
        say(f"      check flagged: {check}")
    click.echo("\nSIMULATED cold-start delay, with each median's 95 % interval (gold.coldstart_by_pool)\n")
    print_rows(query(opened, HEADLINE))
    click.echo("\nSIMULATED production: why callers wait, and what it costs (gold.endpoint_summary)\n")
    print_rows(query(opened, PRODUCTION))
    sides, where = (f"..{demo.fixed_at:%FT%R}", f"{demo.fixed_at:%FT%R}.."), f"endpoint={MENDED}"
    click.echo(f"\nSIMULATED fix: {MENDED} got a longer idle timeout after a day. Did it work?\n")
    click.echo(f"$ coldstart compare {' '.join(sides)} --where {where} --lake {shlex.quote(location)}")
    click.echo(compare(*sides, lambda: opened, where=[where]).headline.splitlines()[0])
    click.echo(f"\nReport: {opened.storage.location}/report/index.html")
    say(f"To explore it in Dagster: coldstart ui --lake {shlex.quote(location)}")
