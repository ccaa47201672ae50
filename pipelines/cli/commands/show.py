import click

from pipelines.cli.options import format_option, lake_option, open_lake
from pipelines.cli.terminal import say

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
    import polars as pl

    from pipelines.cli.reading import find_table, say_lake_state
    from pipelines.cli.rows import print_rows
    from pipelines.lake.catalog import tables
    from pipelines.lake.reader import read_consistently

    if table and is_describing:
        columns = [(c.name, c.type.value, c.unit, c.meaning) for c in find_table(table).stored_columns]
        schema = dict.fromkeys(["column", "type", "unit", "meaning"], pl.String)
        print_rows(pl.DataFrame(columns, schema, orient="row"), output_format)
        return
    opened = open_lake(lake)
    if table is None:
        manifest = read_consistently(opened, lambda snapshot: snapshot.manifest)
        built = sorted(tables().keys() & manifest.tables.keys())
        listing = [(name, manifest.n_rows(name), tables()[name].grain) for name in built]
        say_lake_state(opened)
        print_rows(pl.DataFrame(listing, ["table", "n_rows", "one_row_per"], orient="row"), output_format)
        return
    name = find_table(table).name
    if limit is None and output_format == "table":
        limit = TABLE_ROWS
    rows, n_rows = read_consistently(
        opened,
        lambda snapshot: (snapshot.scan(name).slice(0, limit).collect(), snapshot.manifest.n_rows(name)),
    )
    say_lake_state(opened)
    print_rows(rows, output_format)
    if rows.height < n_rows:
        say(f"{rows.height:,} of {n_rows:,} rows; --limit shows more.")
