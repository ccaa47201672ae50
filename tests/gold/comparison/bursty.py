"""Made-up bursty traffic through one worker, whose true change is known."""

from collections import namedtuple

import numpy as np
import polars as pl

from gold.comparison import traffic

# `day_spread` is how far a whole day's boots and failures stray from the usual.
Shape = namedtuple("Shape", "hours bursts_per_hour burst job_s day_spread", defaults=[0])
SHAPES = {
    "a week of single requests": Shape(168, 6, 1, 3),
    "a week, five bursts of 30 a day": Shape(168, 0.2, 30, 40),
    "a week, good and bad days": Shape(168, 1, 8, 10, 0.4),
    "two days, five bursts of 30 a day": Shape(48, 0.2, 30, 40),
    "a day, hourly bursts of 10": Shape(24, 1, 10, 10),
    "three hours, bursts of 10": Shape(3, 8, 10, 5),
}


def requests(random, shape, factor=1.0):
    """Bursts vary widely in size. Each shares a long-tailed boot, and one in twenty has many failures."""
    starts = random.uniform(
        0, shape.hours * 3600, max(1, random.poisson(shape.hours * shape.bursts_per_hour))
    )
    burst_of = np.repeat(np.arange(len(starts)), random.geometric(1 / shape.burst, len(starts)))
    sent = starts[burst_of] + random.uniform(0, 20, len(burst_of))
    sent, burst_of = np.sort(sent), burst_of[np.argsort(sent)]
    luck = random.lognormal(0, shape.day_spread, shape.hours // 24 + 1)[(starts // 86_400).astype(int)]
    boots_s = factor * luck * random.lognormal(4, 0.7, len(starts))
    failure_rates = np.where(random.random(len(starts)) < 0.05 * luck, 0.5, 0.01)
    jobs_s = factor * shape.job_s * random.uniform(0.8, 1.2, len(sent))
    rows, free_at, ready_at = [], -np.inf, 0
    for at, job_s, boot_s in zip(sent.tolist(), jobs_s.tolist(), boots_s[burst_of].tolist(), strict=True):
        if is_boot := at > free_at + 60:
            free_at = ready_at = at + boot_s
        begins = max(at + 0.05, free_at)
        free_at = begins + job_s
        rows.append((begins - at, at < ready_at, (job_s + is_boot * (boot_s + 60)) / 3600))
    return pl.DataFrame(rows, ["wait_s", "is_cold", "billable_usd"], orient="row").with_columns(
        at=pl.Series(sent * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC")),
        has_failed=random.random(len(sent)) < failure_rates[burst_of],
        sample_id=random.integers(2**62, size=len(sent)),
        later_job_s=jobs_s,
        has_run=True,
        **dict.fromkeys(["provider", "endpoint_id", "hour", "n_in_hour", "min_workers"], 0),
        **dict.fromkeys(["billed_usd", "estimated_usd", "first_job_s"], pl.lit(None, pl.Float64)),
    )


def calls_a_change(a, b, names):
    """With no margin, so that nothing but the interval holds a false alarm back."""
    return any(row["verdict"] in ("slower", "faster") for row in traffic.compare(a, b, names, 0))
