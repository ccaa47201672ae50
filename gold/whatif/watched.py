"""Arrivals and timings of an endpoint that is only watched, from the provider's hourly metrics."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from polars import col

from gold.whatif.timings import Seconds
from silver.providers import DEFAULT

_MAX_ARRIVALS = 1_000_000
_MAX_SAMPLES = 5000
_SHARES = {"min": 0, "p70": 0.7, "p90": 0.9, "p95": 0.95, "p98": 0.98, "max": 1}


def hours_of(metrics: pl.LazyFrame, hourly: pl.LazyFrame) -> pl.DataFrame:
    """The hours in which jobs finished, with their price."""
    prices = hourly.filter(provider=DEFAULT.provider).select("endpoint_id", "hour", "usd_per_hour")
    busy = metrics.filter(col("n_requests") > 0)
    return busy.join(prices, ["endpoint_id", "hour"], "left").sort("hour", "endpoint_id").collect()


def arrivals(hours: pl.DataFrame) -> tuple[datetime, Seconds]:
    """The first one's time, and the seconds from it: each hour's jobs, at random within that hour."""
    hours = hours.filter(col("n_requests").cum_sum(reverse=True) - col("n_requests") < _MAX_ARRIVALS)
    counts = hours["n_requests"].clip(upper_bound=_MAX_ARRIVALS).to_numpy()
    starts_s = np.repeat((hours["hour"] - hours["hour"][0]).dt.total_seconds().to_numpy(), counts)
    seconds = np.sort(starts_s + np.random.default_rng(0).uniform(0, 3600, len(starts_s)))
    return hours["hour"][0] + timedelta(seconds=seconds[0]), seconds - seconds[0]


def execution_s(hours: pl.DataFrame) -> Seconds:
    return _sample(hours, "execution", "n_requests")


def boot_s(hours: pl.DataFrame) -> Seconds:
    return _sample(hours, "cold_start", "n_cold_starts")


def _sample(hours: pl.DataFrame, timer: str, count: str) -> Seconds:
    """Values that follow each hour's percentiles and add up to its total, in proportion to its count."""
    hours = hours.filter(col(count) > 0).drop_nulls(f"{timer}_total_s").tail(_MAX_SAMPLES)
    kept = min(1, _MAX_SAMPLES / max(1, int(hours[count].sum())))
    sizes = np.diff((hours[count].to_numpy().cumsum() * kept).round(), prepend=0).astype(int)
    samples = [np.zeros(0)]
    for hour, size in zip(hours.iter_rows(named=True), sizes, strict=True):
        mean_s = hour[f"{timer}_total_s"] / hour[count]
        known = {share: s for name, share in _SHARES.items() if (s := hour[f"{timer}_{name}_s"])} or {0: 1}
        if size:
            values = np.interp((np.arange(size) + 0.5) / size, list(known), list(known.values()))
            samples.append(values * mean_s / values.mean())
    return np.concatenate(samples)
