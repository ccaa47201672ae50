import json
from collections.abc import Sequence

import click

from pipelines.cli.number_types import Amount
from pipelines.cli.options import lake_option, open_lake
from pipelines.cli.terminal import say, say_all
from pipelines.option_values import MOST_PERCENT


@click.command("compare")
@click.argument("a")
@click.argument("b")
@click.option("--where", multiple=True, metavar="KEY=VALUE", help="Narrow both sides, as in gpu=4090.")
@click.option(
    "--measure",
    type=click.Choice(["boot", "delay"]),
    help="The engine's boot, or a cold request's whole wait. Default: whichever has more samples.",
)
@click.option("--phase", metavar="NAME", help="Judge this phase alone, which needs fewer samples.")
@click.option(
    "--fail-over", type=Amount("percent", MOST_PERCENT), help="Exit 1 if B is slower, and by more than this."
)
@click.option("--json", "as_json", is_flag=True, help="Print one object, with the phases in it.")
@lake_option
def command(
    a: str,
    b: str,
    where: Sequence[str],
    measure: str | None,
    phase: str | None,
    fail_over: float | None,
    as_json: bool,
    lake: str | None,
) -> None:
    """Tell whether B starts slower or faster than A, overall and in each phase.

    \b
    A side is either logs, which need no lake:
      before.log   logs/old/   'logs/new-*.log'   one.log,two.log
    or starts in the lake, by terms joined with commas:
      image=app:2   release=7   version=0.30.0   variant=eager
      2026-10-01..2026-10-07   2026-10-08..   image=app:2,gpu=4090
    """
    from gold.comparison.samples import MEANINGS
    from pipelines.cli.rows import print_rows
    from pipelines.deciding import compare_text
    from pipelines.deciding.compare import compare

    found = compare(
        a, b, lambda: open_lake(lake), where=where, measure=measure, phase=phase, fail_over=fail_over
    )
    if as_json:
        click.echo(json.dumps(found.to_json(), indent=2))
    else:
        for name, side, n, n_failed in (
            ("A", found.a, found.overall["n_a"], found.n_failed_a),
            ("B", found.b, found.overall["n_b"], found.n_failed_b),
        ):
            click.echo(f"{name}: {side} (n = {n:,}{f', and {n_failed:,} more that failed' * bool(n_failed)})")
        click.echo(f"Measure: {MEANINGS[found.measure]}\n")
        print_rows(compare_text.table([found.overall, *found.phases]))
        click.echo(f"\n{found.headline}")
    say_all(f"Warning: {warning}" for warning in found.warnings)
    say_all(found.notes)
    if found.has_failed:
        say(f"Failed: B is slower by more than {fail_over:g} %.")
        click.get_current_context().exit(1)
