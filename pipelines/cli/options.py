"""Options that several commands share."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from bronze.lake import Lake
    from pipelines.settings import Settings

lake_option = click.option(
    "--lake", metavar="DIR", help="The lake. Default: COLDSTART_LAKE, else coldstart.toml, else ./lake."
)

keep_option = click.option(
    "--keep",
    multiple=True,
    metavar="LABEL[=COLUMN]",
    help="Keep a column of requests as a label, to filter and group by: customer. Repeatable.",
)

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="JSON is an array of objects.",
)


def named_lake(lake: str | None) -> str | None:
    """`--lake` may come after the command's name or before it."""
    return lake or click.get_current_context().find_root().params.get("lake")


def load_settings(lake: str | None = None) -> "Settings":
    from pipelines.settings import read_settings

    return read_settings(named_lake(lake))


def open_lake(lake: str | None) -> "Lake":
    return lake_and_settings(lake)[0]


def lake_and_settings(lake: str | None) -> tuple["Lake", "Settings | None"]:
    """With no file there are no settings, which spares a tenth of a second of loading their models."""
    from bronze.lake import Lake
    from pipelines.settings_file import lake_without_file, settings_file

    settings = load_settings(lake) if settings_file() else None
    return Lake.at(settings.lake if settings else lake_without_file(named_lake(lake))), settings


def cluster_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--kubernetes", is_flag=True, help="Read a Kubernetes cluster."),
        click.option("--context", metavar="NAME", help="The kubeconfig's context, if not the current one."),
        click.option(
            "--namespace",
            "-n",
            "namespaces",
            metavar="NAME",
            multiple=True,
            help="Its namespace. Repeatable.",
        ),
        click.option(
            "--selector", "-l", metavar="LABELS", help="Take these pods, with a GPU or not: app=llm."
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def refuse_stray_cluster_options(kubernetes: bool, options: Mapping[str, object]) -> None:
    if not kubernetes and any(options.values()):
        raise click.UsageError("--context, --namespace and --selector need --kubernetes")


def open_upgraded_lake(lake: str | None) -> "Lake":
    from pipelines.cli.building import open_upgraded

    return open_upgraded(load_settings(lake))
