"""The settings that a boot was given. They are columns of `silver.boots`; these functions select them."""

import polars as pl

from silver.logs.columns import GIVEN

STATED = {column.name: pl.col(column.name) for column in GIVEN}


def stated_in_lake(boots: pl.LazyFrame, events: pl.LazyFrame) -> pl.DataFrame:
    """By `boot_id`. The events are not read."""
    return boots.select("boot_id", *STATED).collect()


def first_stated(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.group_by("boot_id").agg(pl.col(*STATED).drop_nulls().first())
