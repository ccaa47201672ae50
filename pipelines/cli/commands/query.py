import sys

import click

from pipelines.cli.options import format_option, lake_option, open_lake


@click.command("query")
@click.argument("sql")
@format_option
@lake_option
def command(sql: str, output_format: str, lake: str | None) -> None:
    """Run DuckDB SQL on silver.* and gold.*. With - it is read from standard input."""
    from pipelines.cli.reading import say_lake_state
    from pipelines.cli.rows import print_rows
    from pipelines.lake.reader import query

    opened = open_lake(lake)
    rows = query(opened, sys.stdin.read() if sql == "-" else sql)
    say_lake_state(opened)
    print_rows(rows, output_format)
