import click

from pipelines.cli.options import lake_option, open_lake
from pipelines.cli.terminal import safe_text, say


@click.command("verify")
@click.option("--json", "as_json", is_flag=True, help="Print one object with the counts, damage and notes.")
@click.option(
    "--secrets", is_flag=True, help="Also search the stored files for secrets, before sharing them."
)
@lake_option
def command(as_json: bool, lake: str | None, secrets: bool = False) -> None:
    """Hash bronze again, and hold it against the ledger and the tables. Exits 1 if anything is damaged."""
    import json
    from dataclasses import asdict

    from bronze.errors import ColdstartError
    from pipelines.cli.progress import ProgressLine
    from pipelines.lake.verify import verify
    from pipelines.stored_secrets import NONE_FOUND, stored_secrets

    opened = open_lake(lake)
    if not opened.exists():
        raise ColdstartError(f"there is no lake at {opened.storage.location}: name one with --lake")
    with ProgressLine() as progress:
        found = verify(opened, progress)
    verdict = f"Damaged: {len(found.damage):,}" if found.damage else "Whole"
    if secrets:
        held = list(stored_secrets(opened))
        found.damage += held
        verdict += ", and not safe to share" if held else ""
        found.notes += [] if held else [NONE_FOUND]
    if as_json:
        click.echo(json.dumps(asdict(found)))
    else:
        for note in found.notes:
            say(note)
        for damage in found.damage:
            click.echo(safe_text(f"{damage.where} {damage.what}\n    {damage.remedy}"))
        checked = f"ledger entries: {found.n_entries:,}, files: {found.n_files:,}, tables: {found.n_tables}"
        click.echo(f"{verdict} ({checked}).")
    if found.damage:
        raise click.exceptions.Exit(1)
