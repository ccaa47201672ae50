"""Prints a campaign's verdicts."""

import click

from bronze.lake import Lake
from pipelines.campaign.verdict_text import describe_verdict
from pipelines.campaign.verdicts import read_verdicts
from pipelines.cli.terminal import safe_text


def print_verdicts(lake: Lake, name: str) -> None:
    for trial in read_verdicts(lake, name):
        click.echo(safe_text(describe_verdict(trial)) + "\n")
