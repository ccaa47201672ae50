import click

from pipelines.cli.options import lake_option, open_lake


@click.command("forget")
@click.argument("patterns", nargs=-1, required=True, metavar="PATH|HASH|GLOB...")
@click.option("--dry-run", is_flag=True, help="List what would be withdrawn, and withdraw nothing.")
@lake_option
def command(patterns: tuple[str, ...], dry_run: bool, lake: str | None) -> None:
    """Withdraw a mistaken import, so that the next build leaves it out.

    Name a file, folder or archive as it was imported, the first 8 or more digits of a hash, or a quoted glob.
    The stored copy stays in bronze, and the file can be imported again.
    """
    from pipelines.cli.terminal import safe_text, say
    from pipelines.importing.forgetting import forget

    for seen in forget(open_lake(lake), patterns, is_dry_run=dry_run):
        click.echo(safe_text(f"{'would forget' if dry_run else 'forgot'} {seen.origin} ({seen.sha256[:12]})"))
    if not dry_run:
        say("Run `coldstart build` to bring the tables up to date.")
