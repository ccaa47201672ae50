import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bronze.errors import MisuseError
from pipelines.bulk_work import bulk_work
from pipelines.option_values import LOG_YEARS

if TYPE_CHECKING:
    from pipelines.explaining import Explanation


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--json", "as_json", is_flag=True, help="Print an array of boots, with their phases, steps and advice."
)
@click.option("--annotate", is_flag=True, help="Also show the telling lines, with what each means.")
@click.option("--all", "all_boots", is_flag=True, help="Show every boot, where many would be summed up.")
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
    type=click.IntRange(*LOG_YEARS),
    metavar="YEAR",
    help="The year of the first line, if the log gives none.",
)
@bulk_work()
def command(
    files: Sequence[str],
    as_json: bool,
    annotate: bool,
    all_boots: bool,
    html: Path | None,
    timezone: str | None,
    year: int | None,
) -> None:
    """Show where each boot in a log spent its time, and what to change.

    Reads any container's log, however it was exported, and needs no lake. It knows the lines of vLLM, SGLang,
    ComfyUI and other servers. A FILE may be compressed or an archive; - is standard input.

    With `kubectl get pods,events -o json` among the files, it shows each pod's whole start.
    """
    from pipelines.cli.terminal import say, say_all
    from pipelines.explaining import check_page_path, explain

    if as_json and annotate:
        raise MisuseError("--annotate is for reading and --json is for programs: give one of them")
    if html:
        check_page_path(html, files)
    boots = explain(files, timezone=timezone, year=year)
    say_all(boots.notes)
    if as_json:
        click.echo(json.dumps(boots.to_json(), indent=2))
    else:
        _show(boots, all_boots=all_boots, is_annotated=annotate)
    if html:
        html.parent.mkdir(parents=True, exist_ok=True)
        html.write_text(boots.to_html(all_boots=all_boots), encoding="utf-8", errors="replace")
        say(f"Wrote {html}")


def _show(boots: "Explanation", *, all_boots: bool, is_annotated: bool) -> None:
    from pipelines.cli.waterfall import lines_of, summary_lines

    width = min(max(shutil.get_terminal_size((100, 24)).columns, 60), 120)
    encoding = sys.stdout.encoding or "utf-8"
    block = "█" if encoding.lower().startswith("utf") else "#"
    summary, accounts = boots.shown(all_boots=all_boots)
    parts = [summary_lines(summary, width)] if summary else []
    parts += (
        lines_of(account, heading, width=width, block=block, is_annotated=is_annotated)
        for heading, account in accounts.items()
    )
    if len(accounts) < len(boots):
        parts.append(iter([f"--all shows the other {len(boots) - len(accounts):,}."]))
    for number, lines in enumerate(parts):
        text = "\n" * (number > 0) + "\n".join(lines)
        click.echo(text.encode(encoding, errors="replace").decode(encoding))
