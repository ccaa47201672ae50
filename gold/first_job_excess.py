"""How much longer a worker's first job takes than its later ones, as when it loads the weights."""

import numpy as np
import polars as pl

from gold.columns import CELL, names, placement
from gold.comparison.ranks import shift
from gold.lineage import behind, same
from silver.contract import BOOLEAN, INTEGER, NUMBER, Column, Derive, Frames, LazyFrames, Subject, Table
from silver.requests.jobs import JOBS

GROUP = (*placement("endpoint_id"), *(column for column in CELL if column.name != "flashboot"))
# The latest of each kind, which also bounds the work.
MAX_A_SIDE = 1000
_RISK = 0.025


def first_job_excess(tables: LazyFrames) -> Frames:
    is_first, seconds = pl.col("is_first_job"), pl.col("execution_s")
    groups = (
        tables[JOBS.name]
        .group_by(names(*GROUP))
        .agg(
            first=seconds.filter(is_first).tail(MAX_A_SIDE),
            later=seconds.filter(~is_first).tail(MAX_A_SIDE),
            usd_per_hour=pl.col("usd_per_hour").last(ignore_nulls=True),
        )
        .filter(pl.col("first").list.len() > 0)
        .collect()
    )
    rows = []
    for group in groups.iter_rows(named=True):
        first, later, price = (
            np.array(group.pop("first")),
            np.array(group.pop("later")),
            group.pop("usd_per_hour"),
        )
        row = group | {"n_first": len(first), "n_later": len(later), "first_job_p50_s": np.median(first)}
        row["is_clear"] = False
        if len(later):
            row |= {"later_job_p50_s": np.median(later), "later_job_p10_s": np.quantile(later, 0.1)}
            found = shift(later, first, _RISK)
            if found.low_s is not None:
                row |= {"excess_s": found.seconds, "excess_low_s": found.low_s, "excess_high_s": found.high_s}
                row["is_clear"] = found.low_s > 0
                if row["is_clear"] and price is not None:
                    row["excess_cost_usd"] = round(found.seconds * price / 3600, 9)
        rows.append(row)
    return {FIRST_JOB_EXCESS.name: FIRST_JOB_EXCESS.frame(rows)}


FIRST_JOB_EXCESS = Table(
    name="gold.first_job_excess",
    grain="endpoint and cell, whatever its FlashBoot setting, with a timed first job",
    key=names(*GROUP),
    subject=Subject.COLD_STARTS,
    worst_first="excess_s desc",
    step=Derive((JOBS.name,), first_job_excess),
    columns=(
        *GROUP,
        Column("n_first", INTEGER, f"First jobs after a full boot: the latest {MAX_A_SIDE:,} at most."),
        Column("n_later", INTEGER, "Jobs that began after a first one had ended, likewise."),
        Column("first_job_p50_s", NUMBER, "The median first job."),
        Column("later_job_p50_s", NUMBER, "The median later job."),
        Column("later_job_p10_s", NUMBER, "The 10th percentile of later jobs."),
        Column("excess_s", NUMBER, "The median of first less later, over all pairs. Null with too few jobs."),
        Column("excess_low_s", NUMBER, "The low end of its 95 % interval."),
        Column("excess_high_s", NUMBER, "The high end of that interval."),
        Column(
            "is_clear", BOOLEAN, "True where the interval lies above 0. Only then do other tables count it."
        ),
        Column(
            "excess_cost_usd",
            NUMBER,
            "A clear excess, priced: what it adds to each cold start's bill. Null with no price.",
        ),
    ),
    lineage=(behind(JOBS.name, same(*names(*GROUP))),),
)
