import json
from collections.abc import Sequence

import click

from bronze.errors import ColdstartError, MisuseError
from pipelines.cli.number_types import Amount
from pipelines.cli.options import lake_option, open_lake
from pipelines.cli.terminal import safe_text, say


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
    "--fail-over", type=Amount("percent", 1_000_000), help="Exit 1 if B is slower, and by more than this."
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
    from gold.comparison import samples, verdicts
    from gold.comparison.cautions import cautions
    from pipelines.cli.rows import print_rows
    from pipelines.deciding import compare_text
    from pipelines.deciding.sides import read_sides

    if phase:
        measure = measure or next((name for name, its in samples.PHASES_OF.items() if phase in its), None)
        if not measure or phase not in samples.PHASES_OF[measure]:
            known = "; ".join(f"{name} has {', '.join(its)}" for name, its in samples.PHASES_OF.items())
            raise MisuseError(f"there is no such phase as '{phase}': {known}")
    sides = read_sides((a, b), where, measure, lambda: open_lake(lake))
    before, after = (samples.timings(side, sides.measure) for side in (sides.a, sides.b))
    if phase:
        if not (len(before[phase]) and len(after[phase])):
            raise ColdstartError(f"{phase} was not timed on both sides")
        before, after = {phase: before[phase]}, {phase: after[phase]}
    margin_percent = fail_over or verdicts.MARGIN_PERCENT
    whole, *phases = verdicts.compare(before, after, margin_percent)
    warnings = [safe_text(warning) for warning in cautions(sides.a, sides.b)]
    has_failed = fail_over is not None and verdicts.is_slower_by(whole, fail_over)

    if as_json:
        about = {"a": safe_text(a), "b": safe_text(b), "measure": sides.measure}
        outcome = {"warnings": warnings, "has_failed": has_failed, "is_simulated": sides.is_simulated}
        click.echo(json.dumps(about | whole | {"phases": phases} | outcome, indent=2))
    else:
        click.echo(safe_text(f"A: {a} (n = {whole['n_a']:,})\nB: {b} (n = {whole['n_b']:,})"))
        click.echo(f"Measure: {samples.MEANINGS[sides.measure]}\n")
        print_rows(compare_text.table([whole, *phases]))
        click.echo(f"\n{compare_text.headline(whole, phases, margin_percent)}")
    for warning in warnings:
        say(f"Warning: {warning}")
    if sides.has_other_measure and not measure:
        [other] = samples.MEANINGS.keys() - {sides.measure}
        say(f"--measure {other} compares {samples.MEANINGS[other]}.")
    if has_failed:
        say(f"Failed: B is slower by more than {fail_over:g} %.")
        click.get_current_context().exit(1)
    if fail_over is not None and whole["verdict"] == verdicts.TOO_FEW:
        say("Warning: the gate passes for want of evidence, not because B was shown to be as quick.")
