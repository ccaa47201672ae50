"""The `coldstart` command. Each subcommand is a module of this package that defines `command`.

A command's module imports heavy libraries inside its function, so that `--help` stays quick.
"""

import importlib
import keyword
import os
import pkgutil
import sys
from typing import Any

import click

from bronze.errors import ColdstartError, MisuseError, describe_error
from pipelines.cli.open_runs import warn_of_open_runs

COMMANDS = "pipelines.cli.commands"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(COMMANDS).__path__)
        return sorted(module.name.removesuffix("_") for module in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        # `import` and `try` are keywords, so their modules end in `_`.
        module = importlib.import_module(f"{COMMANDS}.{cmd_name}{'_' * keyword.iskeyword(cmd_name)}")
        command: click.Command = module.command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        resolved = super().resolve_command(ctx, args)
        if not ctx.resilient_parsing:
            warn_of_open_runs(ctx.params.get("lake"), args)
        return resolved

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # The reader left, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (ColdstartError, OSError) as error:
            from pipelines.cli.terminal import say, say_all

            say_all(getattr(error, "__notes__", ()))
            say(f"Error: {describe_error(error)}")
            ctx.exit(2 if isinstance(error, MisuseError) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--lake", metavar="DIR", help="The lake, for any command that uses one.")
@click.version_option(package_name="coldstart")
def main(lake: str | None) -> None:
    """Where a serverless GPU's cold start goes, what it costs, and what to change."""
