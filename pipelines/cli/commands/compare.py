import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from pipelines.cli.number_types import Amount
from pipelines.cli.options import lake_option, open_upgraded_lake
from pipelines.cli.terminal import say_all
from pipelines.option_values import MOST_PERCENT, MOST_SECONDS

if TYPE_CHECKING:
    from pipelines.deciding.compare import Comparison


@click.command("compare")
@click.argument("a")
@click.argument("b")
@click.option("--where", multiple=True, metavar="KEY=VALUE", help="Narrow both sides, as in gpu=4090.")
@click.option(
    "--measure",
    type=click.Choice(
        ["boot", "delay", "start", "wait", "wait_p95", "cold_share", "failed_share", "cost", "execution"]
    ),
    help="The engine's boot, a cold request's whole wait, a pod's whole start, or a figure of all real "
    "requests. Default: the one of the first three with most samples, and the next five for real traffic.",
)
@click.option("--phase", metavar="NAME", help="Judge this phase alone, which needs fewer samples.")
@click.option(
    "--fail-over", type=Amount("percent", MOST_PERCENT), help="Exit 1 if B is slower, and by more than this."
)
@click.option(
    "--fail-above",
    type=Amount("seconds", MOST_SECONDS),
    help="Exit 1 if B's time is above this, whatever A's.",
)
@click.option("--strict", is_flag=True, help="Exit 1 if there are too few samples to tell.")
@click.option("--json", "as_json", is_flag=True, help="Print one object, with the phases in it.")
@lake_option
def command(
    a: str,
    b: str,
    where: Sequence[str],
    measure: str | None,
    phase: str | None,
    fail_over: float | None,
    fail_above: float | None,
    strict: bool,
    as_json: bool,
    lake: str | None,
) -> None:
    """Tell whether B is slower or faster than A: its cold starts, and its callers' waits and cost.

    \b
    A side is either logs, which need no lake:
      before.log   logs/old/   'logs/new-*.log'   one.log,two.log
    or starts and requests in the lake, by terms joined with commas:
      image=app:2   release=7   version=0.30.0   variant=eager
      2026-10-01..2026-10-07   2026-10-08..   image=app:2,gpu=4090
    """
    from pipelines.deciding.compare import compare

    found = compare(
        a,
        b,
        lambda: open_upgraded_lake(lake),
        where=where,
        measure=measure,
        phase=phase,
        fail_over=fail_over,
        fail_above=fail_above,
        strict=strict,
    )
    if as_json:
        click.echo(json.dumps(found.to_json(), indent=2))
    else:
        _print(found)
    say_all(f"Warning: {warning}" for warning in found.warnings)
    say_all(found.notes)
    say_all(f"Failed: {failure}" for failure in found.failures)
    if found.has_failed:
        click.get_current_context().exit(1)


def _print(found: "Comparison") -> None:
    from gold.comparison.samples import MEANINGS
    from pipelines.cli.rows import print_rows
    from pipelines.deciding import compare_text, traffic_text

    if found.measures:
        click.echo(f"A: {found.a} ({traffic_text.sample(found.measures, 'a')})")
        click.echo(f"B: {found.b} ({traffic_text.sample(found.measures, 'b')})\n")
        print_rows(traffic_text.table(found.measures))
        click.echo()
    if found.measure in MEANINGS:
        if found.measures:
            click.echo("Cold starts alone")
        for name, side, n, n_failed in (
            ("A", found.a, found.overall["n_a"], found.n_failed_a),
            ("B", found.b, found.overall["n_b"], found.n_failed_b),
        ):
            click.echo(f"{name}: {side} (n = {n:,}{f', and {n_failed:,} more that failed' * bool(n_failed)})")
        click.echo(f"Measure: {MEANINGS[found.measure]}\n")
        print_rows(compare_text.table([found.overall, *found.phases]))
        click.echo()
    click.echo(found.headline)
