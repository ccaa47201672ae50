"""Sweeps, batches and start-up benchmarks, each once, with their labels and one name for each GPU."""

from collections.abc import Sequence

import polars as pl

from silver.context.labelling import ORIGINAL_VALUES, labelled
from silver.context.placing import PLACEMENT, priced, with_gpu_names
from silver.contract import TEXT, Column, Derive, Frames, LazyFrames, Table
from silver.imports.tables import BATCHES, KEY, STARTUP_BENCHMARKS, SWEEP_RUNS
from silver.sweeps.tables import MEASURED_SWEEP_RUNS

_SWEEPS = (SWEEP_RUNS.name, MEASURED_SWEEP_RUNS.name)
# What only our own sweeps know about how far their figures can be trusted.
_CAVEATS = ("is_client_bound", "n_abandoned", "n_bursts")
_CARD = ("gpu", "gpu_pool", "provider")
_ENGINE = (*_CARD, "engine", "model", "variant")
SWEEP_FACTS = (*_ENGINE, "endpoint_id", "endpoint_type")
BATCH_FACTS = (*_CARD, "gpu_count", "model", "variant", "usd_per_hour")
STARTUP_FACTS = (*_ENGINE, "engine_version")


def label_benchmarks(tables: LazyFrames) -> Frames:
    rules, catalog = tables["silver.label_rules"].collect(), tables["silver.catalog_sightings"].collect()

    def in_context(source: pl.LazyFrame, table: Table, facts: Sequence[str], at: str) -> pl.DataFrame:
        # Equal content that was landed from two places is one measurement.
        rows = source.sort(KEY).unique(["source_sha256", "record_index"], keep="first").collect()
        absent = [name for name in facts if name not in rows.columns]
        rows = rows.with_columns(pl.lit(None, table.schema[name]).alias(name) for name in absent)
        return with_gpu_names(labelled(rows, rules, facts, at), catalog)

    runs = pl.concat([tables[name] for name in _SWEEPS], how="diagonal")
    sweeps = in_context(runs, LABELLED_SWEEP_RUNS, SWEEP_FACTS, "ran_at")
    batches = in_context(tables[BATCHES.name], LABELLED_BATCHES, BATCH_FACTS, "recorded_at")
    undated = tables[STARTUP_BENCHMARKS.name].with_columns(ran_at=pl.lit(None, pl.Datetime("us", "UTC")))
    return {
        LABELLED_SWEEP_RUNS.name: sweeps,
        LABELLED_BATCHES.name: priced(
            batches, tables["silver.price_rules"].collect(), catalog, "recorded_at"
        ),
        LABELLED_STARTUPS.name: in_context(undated, LABELLED_STARTUPS, STARTUP_FACTS, "ran_at"),
    }


_STEP = Derive(
    (
        *_SWEEPS,
        BATCHES.name,
        STARTUP_BENCHMARKS.name,
        "silver.label_rules",
        "silver.price_rules",
        "silver.catalog_sightings",
    ),
    label_benchmarks,
)


def _columns(source: Table, facts: Sequence[str]) -> tuple[Column, ...]:
    return (
        *(column for column in PLACEMENT if column.name in facts and column.name != "provider"),
        Column("provider", TEXT, "Who ran it, where a label or a rule says."),
        *(column for column in source.columns if column.name not in (*facts, "labels")),
        ORIGINAL_VALUES,
    )


LABELLED_SWEEP_RUNS = Table(
    "silver.labelled_sweep_runs",
    "run of a load sweep, imported or measured, with its labels",
    KEY,
    _STEP,
    (*_columns(SWEEP_RUNS, SWEEP_FACTS), *map(MEASURED_SWEEP_RUNS.column, _CAVEATS)),
)
LABELLED_BATCHES = Table(
    "silver.labelled_batches",
    "batch of requests, with its labels and price",
    KEY,
    _STEP,
    _columns(BATCHES, BATCH_FACTS),
)
LABELLED_STARTUPS = Table(
    "silver.labelled_startup_benchmarks",
    "start timed by `vllm bench startup`, with its labels",
    KEY,
    _STEP,
    _columns(STARTUP_BENCHMARKS, STARTUP_FACTS),
)
