import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bronze.errors import MisuseError
from pipelines.bulk_work import bulk_work

if TYPE_CHECKING:
    from dashboards.explain.account import Account


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--json", "as_json", is_flag=True, help="Print an array of boots, with their phases, steps and advice."
)
@click.option("--annotate", is_flag=True, help="Also show the telling lines, with what each means.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write the annotated boots as a page.",
)
@click.option(
    "--timezone", metavar="ZONE", help="The zone of times that have none: Europe/Berlin, or -04:00."
)
@click.option(
    "--year",
    type=click.IntRange(1971, 2999),
    metavar="YEAR",
    help="The year of the first line, if the log gives none.",
)
@bulk_work()
def command(
    files: Sequence[str],
    as_json: bool,
    annotate: bool,
    html: Path | None,
    timezone: str | None,
    year: int | None,
) -> None:
    """Show where each boot in a log spent its time, and what to change.

    Reads logs of vLLM, SGLang, Ollama, llama.cpp, TGI and Runpod, however they were exported, and needs no
    lake. A FILE may be compressed or an archive; - is standard input.
    """
    from dashboards.explain.account import account_of
    from gold.advice.ranking import advice_for
    from pipelines.cli.terminal import say
    from silver.logs.parse import boots_in_files

    if as_json and annotate:
        raise MisuseError("--annotate is for reading and --json is for programs: give one of them")
    if html and html.exists() and any(Path(file).exists() and html.samefile(file) for file in files):
        raise MisuseError(f"--html {html} would overwrite the log itself: name another file")
    boots = boots_in_files(_texts(files), timezone=timezone, year=year)
    if not boots:
        where = ", ".join("standard input" if file == "-" else file for file in files)
        say(f"No boot found in {where}: no start-up line of vLLM, SGLang, Ollama, llama.cpp or TGI is there.")
    advised = list(zip(boots, advice_for(boots), strict=True))
    accounts = [account_of(boot, advice) for boot, advice in advised] if html or not as_json else []
    if as_json:
        click.echo(json.dumps([boot.to_json() | {"advice": advice} for boot, advice in advised], indent=2))
    else:
        _show(accounts, is_annotated=annotate)
    if html:
        from dashboards.explain.page import page_of

        html.parent.mkdir(parents=True, exist_ok=True)
        html.write_text(page_of(accounts), encoding="utf-8", errors="replace")
        say(f"Wrote {html}")


def _texts(files: Sequence[str]) -> Iterator[tuple[str, Iterator[bytes]]]:
    from bronze.files.opening import open_texts
    from bronze.redaction import redact_stream, redact_text
    from pipelines.cli.terminal import say

    for file in files:
        if Path(file).is_dir():
            raise MisuseError(f"{file} is a folder: name the logs in it, as in {Path(file) / '*.log'}")
        for member in open_texts(file):
            name = redact_text(member.name.encode(errors="replace").decode())
            yield name, redact_stream(member.chunks())
            for note in member.notes:
                say(f"{name}: {note}")


def _show(accounts: Sequence["Account"], *, is_annotated: bool) -> None:
    from pipelines.cli.waterfall import lines_of

    width = min(max(shutil.get_terminal_size((100, 24)).columns, 60), 120)
    encoding = sys.stdout.encoding or "utf-8"
    block = "█" if encoding.lower().startswith("utf") else "#"
    for number, account in enumerate(accounts, 1):
        heading = f"Boot {number} of {len(accounts)}"
        text = "\n".join(lines_of(account, heading, width=width, block=block, is_annotated=is_annotated))
        click.echo("\n" * (number > 1) + text.encode(encoding, errors="replace").decode(encoding))
