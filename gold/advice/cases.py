"""Applies one rule to every start at once: which are at fault, and what the remedy would save them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import polars as pl
from polars import col

from gold.advice.rule import Case, Comparison, Rule
from gold.comparison.outliers import SECONDS_LONGER, TIMES_LONGER
from gold.comparison.ranks import is_longer

MAX_EXAMPLES = 20
# With this many a side, a comparison that shows no gain withdraws the advice.
LEAST_TO_REFUTE = 3
_SAME_MODEL = ("subject", "variant", "model", "gpu")
# Boots that differ in none of these differ by their host.
_SAME_SETUP = (
    *(*_SAME_MODEL, "image", "engine_version", "weights_filesystem", "load_format", "load_strategy"),
    *("capture_size", "is_eager", "compile_cache_state"),
)


def cases_of(rule: Rule, starts: pl.DataFrame, *, scope: str) -> Sequence[Case]:
    """One case for each value of the column `scope` that has the fault now. `starts` is in order of time.

    `compared` holds the case as each option's own comparison sees it, or None where that withdraws it.
    """
    told = starts.lazy().with_row_index("row").filter(rule.among)
    for name, column in rule.columns.items():
        told = told.with_columns(column.alias(name))
    is_of_today = ~col("is_superseded")
    rows = told.with_columns(
        is_at_fault=rule.is_at_fault.fill_null(False) & is_of_today,
        spent_s=rule.seconds,
        billed_share=pl.when("has_terms").then(rule.billed_share.fill_nan(None).clip(0, 1)),
        n_boots_seen=is_of_today.sum().over("subject"),
        has_superseded=col("is_superseded").any().over("subject"),
    ).collect()
    if rule.varies_by_host and rows["is_at_fault"].any():
        rows = rows.with_columns(is_at_fault=col("is_at_fault") & ~_is_on_a_slow_host())
    cases = _cases(rule, rows, scope)
    comparisons = {
        one.comparison.controls: one.comparison for one in rule.options if one.comparison and cases
    }
    compared = {
        name: {case[scope]: case for case in _cases(replace(rule, comparison=comparison), rows, scope)}
        for name, comparison in comparisons.items()
    }
    return [
        {**case, "compared": {name: found.get(case[scope]) for name, found in compared.items()}}
        for case in cases
    ]


def _is_on_a_slow_host() -> pl.Expr:
    """Far slower than the boots around it. A lasting change moves them too."""
    middle_s = col("spent_s").rolling_quantile(0.5, "lower", 5, min_samples=1, center=True)
    # A log that lacks its start tells little of its setup.
    usual_s = (
        pl.when(col("engine_version").is_null())
        .then(middle_s.over(_SAME_MODEL))
        .otherwise(middle_s.over(_SAME_SETUP))
    )
    is_far = (col("spent_s") >= TIMES_LONGER * usual_s) & (col("spent_s") - usual_s >= SECONDS_LONGER)
    is_named = pl.any_horizontal(col("endpoint_id", "image", "model").is_not_null())
    return (is_far & is_named).fill_null(False)


def _cases(rule: Rule, rows: pl.DataFrame, scope: str) -> Sequence[Case]:
    comparison = rule.comparison
    if comparison and rows["is_at_fault"].any() and not rows.select(comparison.is_control.any()).item():
        rows, comparison = rows.with_columns(is_at_fault=col("is_at_fault") & ~comparison.is_needed), None
    if not rows["is_at_fault"].any():
        return []
    if comparison:
        told = _compared(rows.lazy(), comparison, rule.least_saving_s, scope)
    else:
        told = rows.lazy().with_columns(
            gain_s=pl.lit(None, pl.Float64),
            n_controls=0,
            cell=0,
            hardware=pl.lit(None, pl.String),
            no_gain_on=pl.lit(None, pl.String),
        )
    cases = _summed(_current(told, rule, scope), rule, scope).collect()
    return cases.join(rows.drop(cases.drop("row").columns, strict=False), on="row").to_dicts()


def _compared(rows: pl.LazyFrame, comparison: Comparison, least_s: float, scope: str) -> pl.LazyFrame:
    """Adds `gain_s`, the difference of medians, where like starts with the remedy show one."""
    seconds = col("spent_s") if comparison.seconds is None else comparison.seconds
    is_comparable = seconds.is_not_null() & (col("model").is_not_null() | ("subject" in comparison.like))
    is_control = comparison.is_control.fill_null(False)
    rows = rows.with_columns(
        cell=col("row").first().over(comparison.like),
        control_s=pl.when(is_comparable & is_control).then(seconds),
        own_s=pl.when(is_comparable & ~is_control & col("is_at_fault")).then(seconds),
    ).with_columns(
        n_controls=col("control_s").count().over("cell").cast(pl.Int64),
        n_own=col("own_s").count().over("cell").cast(pl.Int64),
        gain_s=pl.when(col("own_s").is_not_null()).then(
            col("own_s").median().over(scope, "cell") - col("control_s").median().over("cell")
        ),
    )
    rows = _with_hardware(rows, comparison, least_s, scope)
    is_shown = (col("gain_s") >= least_s) & comparison.is_confirmed
    if comparison.least_z:
        rows = _with_rank_test(rows, risk=1 - NormalDist().cdf(comparison.least_z))
        is_shown &= col("is_longer")
    is_shown = is_shown.fill_null(False)
    is_refuted = (col("gain_s") < least_s) & (pl.min_horizontal("n_own", "n_controls") >= LEAST_TO_REFUTE)
    return rows.with_columns(
        is_at_fault=col("is_at_fault") & (is_shown | ~(comparison.is_needed | is_refuted.fill_null(False))),
        gain_s=pl.when(is_shown & comparison.has_remedy).then("gain_s"),
    )


def _with_hardware(rows: pl.LazyFrame, comparison: Comparison, least_s: float, scope: str) -> pl.LazyFrame:
    """Adds `hardware`, each cell's card and pool, and `no_gain_on`, those where the remedy showed none."""
    card = pl.when(col("gpu").n_unique().over("cell") == 1).then("gpu")
    name = pl.coalesce(pl.format("{} ({})", card, "gpu_pool"), card, "gpu_pool")
    is_by_hardware = comparison.has_remedy and bool({"gpu", "gpu_pool"} & {*comparison.like})
    against = pl.format(
        "{}, where {}",
        "hardware",
        pl.when(col("gain_s") <= -least_s)
        .then(pl.format("it was {} s slower", (-col("gain_s")).round().cast(pl.Int64)))
        .otherwise(pl.lit("it gained nothing")),
    )
    return (
        rows.with_columns(hardware=pl.when(is_by_hardware).then(name))
        .with_columns(against=pl.when(col("gain_s") < least_s).then(against))
        .with_columns(no_gain_on=col("against").drop_nulls().unique().sort().str.join(", or on ").over(scope))
    )


def _with_rank_test(rows: pl.LazyFrame, risk: float) -> pl.LazyFrame:
    """Adds `is_longer`: whether, by `compare`'s test, a cell's starts at fault outlast its controls."""
    told = rows.collect()
    cells = (
        told.filter(col("n_own") > 0, col("n_controls") > 0)
        .group_by("cell")
        .agg(col("control_s", "own_s").drop_nulls())
    )
    longer = [
        cell
        for cell, controls, own in cells.iter_rows()
        if is_longer(np.array(controls), np.array(own), risk)
    ]
    return told.lazy().with_columns(is_longer=col("cell").is_in(longer))


def _current(rows: pl.LazyFrame, rule: Rule, scope: str) -> pl.LazyFrame:
    """The starts at fault, unless later ones show it mended."""
    # Variants are rivals, and files with no endpoint may be of different deployments: neither mends another.
    file = pl.when(col("endpoint_id").is_null()).then("source_file")
    last = col("is_at_fault").tail(rule.recency.n_starts)
    # The latest start breaks a tie.
    is_current = last.any() & (last.sum() + 0.5 * last.last() > rule.recency.share * last.len())
    if rule.recency.needs_latest:
        is_current &= col("is_at_fault").last()
    rows = rows.filter(~col("is_superseded"))
    return rows.filter(col("is_at_fault") & is_current.over(scope, "variant", file))


def _summed(rows: pl.LazyFrame, rule: Rule, scope: str) -> pl.LazyFrame:
    is_compared = col("gain_s").is_not_null()
    rows = (
        rows.with_columns(
            is_measured=is_compared.mean().over(scope) >= 0.5,
            n_at_fault=pl.len().over(scope),
            median_s=col("spent_s").median().over(scope),
        )
        # Measured and bounded seconds are never added together.
        .filter(is_compared | ~col("is_measured"))
        .with_columns(
            saved_s=pl.when("is_measured")
            .then(pl.min_horizontal("gain_s", col("spent_s").mean().over(scope, "cell")))
            .otherwise("spent_s")
        )
        .with_columns(billed_s=col("saved_s") * col("billed_share"))
        .with_columns(
            usd=pl.when(col("billed_s") == 0)
            .then(0.0)
            .otherwise(col("billed_s") * col("usd_per_hour") / 3600)
        )
    )
    return rows.group_by(scope).agg(
        col("row", "is_measured", "n_at_fault", "median_s", "no_gain_on").last(),
        measured_on=col("hardware").drop_nulls().unique().sort().str.join(" and "),
        n_boots=pl.len(),
        n_controls=col("n_controls").filter(col("cell").is_first_distinct()).sum(),
        spent_total_s=_known_sum("spent_s"),
        saving_s=col("saved_s").mean(),
        saving_total_s=_known_sum("saved_s"),
        saving_billed_s=_known_sum("billed_s"),
        saving_usd=_known_sum("usd"),
        first_at=col("at").min(),
        last_at=col("at").max(),
        start_ids=col("start_id").drop_nulls().tail(MAX_EXAMPLES),
        request_ids=col("request_id").drop_nulls().tail(MAX_EXAMPLES),
        **rule.figures,
    )


def _known_sum(name: str) -> pl.Expr:
    return pl.when(col(name).count() > 0).then(col(name).sum())
