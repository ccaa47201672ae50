from pathlib import Path
from typing import Any

import click

from pipelines.cli.options import cluster_options, lake_option, named_lake, refuse_stray_cluster_options
from pipelines.cli.terminal import safe_text, say


@click.command("doctor")
@click.option("--endpoint", "endpoint_id", metavar="ID", help="Try an endpoint's routes on this one.")
@click.option(
    "--save",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Write the replies' shapes, with no values, for a bug report.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one object with the checks and the figures.")
@cluster_options
@lake_option
def command(
    endpoint_id: str | None,
    save: Path | None,
    as_json: bool,
    lake: str | None,
    kubernetes: bool = False,
    **cluster: Any,
) -> None:
    """Check the key, Runpod's replies, the settings and the lake. Exits 1 if a check fails.

    It spends and changes nothing. With no key in RUNPOD_API_KEY, it checks the settings and the lake.
    With --kubernetes, or [kubernetes] in the settings, it checks the cluster and the Role too.
    """
    import json

    from bronze.redaction import redact_json
    from pipelines.doctor import bug_report, wording
    from pipelines.doctor.diagnosis import diagnose

    refuse_stray_cluster_options(kubernetes, cluster)
    if save:
        bug_report.refuse_to_overwrite(save)
    diagnosis = diagnose(named_lake(lake), endpoint_id, cluster=cluster if kubernetes else None)
    if as_json:
        click.echo(json.dumps(redact_json(wording.as_json(diagnosis))))
    else:
        for line in wording.as_lines(diagnosis):
            click.echo(safe_text(line))
    if save and diagnosis.routes:
        bug_report.save_bug_report(diagnosis, save)
        say(f"Saved the replies' shapes in {save}.")
    elif save:
        say(f"Runpod was not called, so {save} was not written.")
    if not diagnosis.is_ok:
        raise click.exceptions.Exit(1)
