"""The warning about open campaigns that comes before every command."""

import threading
from collections.abc import Sequence
from contextlib import suppress

import click

# For a lake on S3, which the command itself may not need.
LONGEST_REMOTE_WAIT_S = 3.0


def warn_of_open_runs(root_lake: str | None, args: Sequence[str]) -> None:
    """`args` begin with the command's name."""
    # `stop` gives its own account of them.
    if list(args[:2]) == ["campaign", "stop"] or {"-h", "--help"} & set(args):
        return
    # Whatever is wrong with the settings or the lake is for the command to report, if it needs them.
    with suppress(Exception):
        from pipelines.cli.terminal import say
        from pipelines.settings_file import likely_lake

        location, found = likely_lake(_lake_in(args) or root_lake), list[str]()
        reading = threading.Thread(target=_read, args=(location, found), daemon=True)
        reading.start()
        reading.join(LONGEST_REMOTE_WAIT_S if "://" in location else None)
        for notice in found:
            say(notice)


def _lake_in(args: Sequence[str]) -> str | None:
    parser = click.Command(None, params=[click.Option(["--lake"])], add_help_option=False)
    context = parser.make_context(None, list(args), ignore_unknown_options=True, resilient_parsing=True)
    lake: str | None = context.params.get("lake")
    return lake


def _read(location: str, found: list[str]) -> None:
    with suppress(Exception):
        from bronze.lake import Lake
        from pipelines.campaign.open_runs import notices

        found += notices(Lake.at(location))
