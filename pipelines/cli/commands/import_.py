from typing import Any

import click

from pipelines.bulk_work import bulk_work
from pipelines.cli.options import keep_option, lake_option, open_lake
from pipelines.cli.terminal import say
from pipelines.option_values import IMPORT_YEARS


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--set",
    "labels",
    multiple=True,
    metavar="FACT=VALUE",
    help="A fact that the files lack or have wrong: gpu=4090.",
)
@click.option(
    "--map", "mapping", multiple=True, metavar="FIELD=COLUMN", help="A column's name: delay_ms=wait."
)
@click.option("--drop", multiple=True, metavar="COLUMN", help="A column not to store: user_email.")
@click.option("--unit", type=click.Choice(["s", "ms"]), help="The unit of durations that name none.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, where unclear.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2026.")
@click.option("--timezone", metavar="ZONE", help="The zone of times that name none: Europe/Berlin.")
@click.option(
    "--year", type=click.IntRange(*IMPORT_YEARS), metavar="YEAR", help="The year of dates that name none."
)
@click.option("--times", type=click.Choice(["start", "end"]), help="Which moment a request's time marks.")
@click.option("--encoding", metavar="NAME", help="The code page of files that are not Unicode: cp1251.")
@click.option(
    "--kind", type=click.Choice(["log", "requests", "batches"]), help="Where content does not tell."
)
@keep_option
@lake_option
@bulk_work(is_frugal=True)
def command(paths: tuple[str, ...], lake: str | None, **given: Any) -> None:
    """Land logs, request tables and benchmark results, from files, folders, archives or `-`.

    Each file's kind is told by its content. Secrets are removed first, and so are the prompts and generated
    text in tables. Importing a file again changes nothing, unless new facts or options correct it.
    """
    from pipelines.cli.import_progress import Report
    from pipelines.importing.folders import files_under
    from pipelines.importing.instructions import checked_instructions
    from pipelines.importing.landing import import_files
    from pipelines.importing.overruling import unknown_gpus

    instructions = checked_instructions(**given)
    for doubt in unknown_gpus(instructions.labels):
        say(doubt)
    target, files = open_lake(lake), files_under(paths)
    with Report(sum(file.n_bytes for file in files)) as report:
        for outcome in import_files(target, files, instructions, report.advance):
            report.add(outcome)
    if not report.conclude():
        raise click.exceptions.Exit(1)
