"""The figures in docs/performance.md: `make bench`, or `python -m tests.benchmarks --help`."""

import os
import platform
import shutil
import tempfile
from contextlib import nullcontext
from pathlib import Path

import click

from pipelines.cores import n_cores
from tests.benchmarks.cases import CASES, Bench


@click.command(epilog="\b\n" + "\n".join(f"{name:<11} {case.__doc__}" for name, case in CASES.items()))
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option(
    "--logs",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder to measure in place of the simulated fleet, in `fleet`, `chatter` and `start-up`.",
)
@click.option(
    "--markers",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The strings for ripgrep, one a line.",
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="Make the inputs in this folder and leave them for the next run. By default each case cleans up.",
)
@click.option(
    "--poll-days",
    type=click.IntRange(1),
    default=365,
    help="`polls` compares a history of this many days with one three times as long. Default: 365.",
)
def main(cases, logs, markers, keep, poll_days):
    """Measure the named cases, or all. Run it on an idle machine."""
    if not shutil.which("rg"):
        raise click.ClickException("the baseline is ripgrep: install it, so that `rg` is on the PATH")
    click.echo(f"{platform.platform()}, {n_cores()} cores, Python {platform.python_version()}")
    click.echo(f"{'':<32}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}")
    for name in cases or CASES:
        click.echo(f"{name} (load {os.getloadavg()[0]:.1f})")
        with nullcontext(keep) if keep else tempfile.TemporaryDirectory(prefix="coldstart-bench-") as work:
            Path(work).mkdir(parents=True, exist_ok=True)
            for row in CASES[name](Bench(Path(work), logs, markers, poll_days)):
                wall_s, cpu_s, peak_mb = row.cost
                click.echo(f"  {row.work:<30}{wall_s:8.2f}{cpu_s:8.2f}{peak_mb:9,.0f}  {row.remark}".rstrip())


if __name__ == "__main__":
    main()
