"""Prints a lake's state, as every command that reads tables does first."""

from bronze.lake import Lake
from pipelines.cli.terminal import say_all
from pipelines.lake.browsing import find_table, state_notes

__all__ = ["find_table", "say_lake_state"]


def say_lake_state(lake: Lake) -> None:
    say_all(state_notes(lake))
