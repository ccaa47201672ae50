from typing import TYPE_CHECKING

import click

from pipelines.cli.options import format_option, lake_option, open_lake
from pipelines.cli.terminal import console, say

if TYPE_CHECKING:
    import polars as pl

TABLE_ROWS = 100


@click.command("show")
@click.argument("table", required=False)
@click.option(
    "--limit", type=click.IntRange(min=0), help=f"Rows to print. Default: all, or {TABLE_ROWS} as a table."
)
@click.option("--columns", "is_describing", is_flag=True, help="Print what each column means, not the rows.")
@format_option
@lake_option
def command(
    table: str | None, limit: int | None, is_describing: bool, output_format: str, lake: str | None
) -> None:
    """Print a table, or with no name, list the tables."""
    from pipelines.cli.advice_text import paragraphs
    from pipelines.cli.reading import say_lake_state
    from pipelines.cli.rows import print_rows
    from pipelines.lake.browsing import find_table, list_columns, list_tables, read_table

    if table and is_describing:
        print_rows(list_columns(table), output_format)
        return
    opened = open_lake(lake)
    if table is None:
        listing = list_tables(opened)
        say_lake_state(opened)
        if output_format == "table":
            _print_by_subject(listing)
        else:
            print_rows(listing, output_format)
        return
    if limit is None and output_format == "table":
        limit = TABLE_ROWS
    rows, n_rows = read_table(opened, table, limit)
    say_lake_state(opened)
    if output_format == "table" and find_table(table).name == "gold.advice":
        click.echo(paragraphs(rows, min(console().width, 110)))
        say("--format csv or json has every column.")
    else:
        print_rows(rows, output_format)
    if rows.height < n_rows:
        say(f"{rows.height:,} of {n_rows:,} rows; --limit shows more.")


def _print_by_subject(listing: "pl.DataFrame") -> None:
    """Intermediate tables are only named, so that they do not scroll the others off the screen."""
    from pipelines.cli.rows import print_rows
    from silver.contract import Subject

    is_intermediate = listing["subject"] == Subject.INTERMEDIATE.word
    print_rows(listing.filter(~is_intermediate).select("subject", "table", "n_rows", "one_row_per"))
    names = ", ".join(listing.filter(is_intermediate)["table"])
    click.echo(
        "\n" + click.wrap_text(f"Intermediate tables (--format csv has their rows and grain): {names}", 110)
    )
