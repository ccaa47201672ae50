"""Arrivals from a file of timestamps, or made up from a rate."""

import numpy as np
import polars as pl

from bronze.errors import ColdstartError, MisuseError
from bronze.files import limits
from bronze.files.opening import Member, open_texts
from gold.whatif.measured import seconds_from_first
from gold.whatif.timings import Seconds
from pipelines.notes import OnNote, ignore
from silver.imports.arrivals import read_arrivals
from silver.imports.options import ReadOptions, UnclearTableError
from silver.logs.clocks import zone_named

_USUAL_DAYS, _USUAL_MOST = 30, 100_000
_FEWEST, _MOST = 2, 5_000_000
_REJECTIONS_SHOWN = 3


def from_file(path: str, options: ReadOptions, column: str | None, note: OnNote = ignore) -> Seconds:
    if options.timezone:
        zone_named(options.timezone)
    columns = [_instants(member, options, column, note) for member in open_texts(path, measure_first=True)]
    if not sum(instants.count() for instants in columns):
        raise ColdstartError(f"{path}: it has no timestamps, such as 2026-10-08T14:00:00Z or 1791468000")
    return seconds_from_first(pl.concat(columns))


def _instants(member: Member, options: ReadOptions, column: str | None, note: OnNote) -> pl.Series:
    content = bytearray()
    for chunk in member.chunks():
        content += chunk
        if len(content) > limits.MAX_TABLE_BYTES:
            raise ColdstartError(f"{member.name}: it is over {limits.MAX_TABLE_BYTES >> 20} MiB: cut it down")
    try:
        reading = read_arrivals(content.decode(errors="replace"), options, column=column)
    except UnclearTableError as error:
        way_out = "; --column names another" if "no column" in str(error) else ""
        raise ColdstartError(f"{member.name}, line {error.line}: {error}{way_out}") from None
    for text in (*member.notes, *reading.notes):
        note(f"{member.name}: {text}")
    for line, reason in reading.rejections[:_REJECTIONS_SHOWN]:
        note(f"{member.name}, line {line}: left out: {reason}")
    if len(reading.rejections) > _REJECTIONS_SHOWN:
        note(f"{member.name}: {len(reading.rejections):,} rows were left out in all.")
    instants = reading.rows.get_column("arrived_at", default=pl.Series([], dtype=pl.Datetime("us", "UTC")))
    if n_blank := instants.null_count():
        note(f"{member.name}: rows left out for having no time: {n_blank:,}.")
    return instants


def from_rate(per_second: float, days: float | None, seed: int) -> Seconds:
    """At random, but scaled to have exactly that rate."""
    expected = per_second * 86_400 * (days or _USUAL_DAYS)
    n = round(expected if days else min(max(expected, _FEWEST), _USUAL_MOST))
    if not _FEWEST <= n <= _MOST:
        raise MisuseError(f"--rate and --days make {n:,} arrivals: choose between {_FEWEST} and {_MOST:,}")
    # A stream of its own, or the gaps would be tied to the draws of work.
    gaps = np.random.default_rng(seed).spawn(1)[0].exponential(size=n - 1)
    return np.concatenate([[0], np.cumsum(gaps) * ((n - 1) / per_second / gaps.sum())])
