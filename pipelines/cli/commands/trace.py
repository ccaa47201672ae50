import json
from typing import TYPE_CHECKING

import click

from pipelines.cli.options import lake_option, open_upgraded_lake
from pipelines.cli.terminal import printable, say

if TYPE_CHECKING:
    from pipelines.lake.tracing import Behind, Trace

TABLE_ROWS = 50
ANSWER_ROWS = 10
LINE_WIDTH = 400


@click.command("trace")
@click.argument("table")
@click.option(
    "--where",
    "conditions",
    multiple=True,
    metavar="CONDITION",
    help='The rows to trace: column=value, or SQL such as "n_boots > 5". Several must all hold.',
)
@click.option(
    "--lines",
    "n_lines",
    type=click.IntRange(1, 10_000),
    default=1,
    help="Lines to show from where each row starts.",
)
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    help=f"Rows of each table behind. Default: {TABLE_ROWS}, or all as JSON.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "json"]),
    default="table",
    show_default=True,
    help="JSON is an array of the rows behind, each with its `table` and its `lines`.",
)
@lake_option
def command(
    table: str,
    conditions: tuple[str, ...],
    n_lines: int,
    limit: int | None,
    output_format: str,
    lake: str | None,
) -> None:
    """Follow a table's rows back to the landed files and lines behind them."""
    from bronze.errors import ColdstartError
    from pipelines.cli.reading import find_table, say_lake_state
    from pipelines.lake.reader import read_consistently
    from pipelines.lake.tracing import trace

    declared, opened = find_table(table), open_upgraded_lake(lake)
    if limit is None and output_format == "table":
        limit = TABLE_ROWS
    found = read_consistently(
        opened, lambda snapshot: trace(snapshot, declared, conditions, limit=limit, n_lines=n_lines)
    )
    say_lake_state(opened)
    if found.answers.is_empty():
        raise ColdstartError(f"no row of {declared.name} matches: `coldstart show {table}` lists its rows")
    if output_format == "json":
        _print_json(found)
        return
    from pipelines.cli.rows import print_rows

    click.echo(f"{declared.name}: {_count(min(ANSWER_ROWS, found.answers.height), found.answers.height)}")
    print_rows(found.answers.head(ANSWER_ROWS))
    for source in found.sources:
        _print_source(source)
    if any(source.rows.height < source.n_rows for source in found.sources):
        say("--limit shows more.")


def _print_json(found: "Trace") -> None:
    from silver.export import to_json

    rows = [
        {"table": source.table.name, **row}
        for source in found.sources
        for row in json.loads(to_json(source.rows))
    ]
    click.echo(json.dumps(rows))


def _print_source(source: "Behind") -> None:
    click.echo(f"\n{source.table.name}: {_count(source.rows.height, source.n_rows)}")
    key = [name for name in source.table.key if not name.startswith("source_")]
    for row in source.rows.iter_rows(named=True):
        place = ":".join(str(row[name]) for name in ("source_file", "source_line") if row[name] is not None)
        click.echo(printable("  ".join([place, *(f"{name}={row[name]}" for name in key)])))
        for line in row["lines"]:
            click.echo(printable(f"    {line[:LINE_WIDTH]}{'…' if len(line) > LINE_WIDTH else ''}"))


def _count(n_shown: int, n_rows: int) -> str:
    shown = f"{n_shown:,} of " if n_shown < n_rows else ""
    return f"{shown}{n_rows:,} {'row' if n_rows == 1 else 'rows'}"
