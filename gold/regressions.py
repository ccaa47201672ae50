"""Did a new release, image tag or engine version change how long a start takes?"""

from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from typing import Any

import polars as pl

from gold.comparison import samples
from gold.comparison.verdicts import compare
from gold.lineage import behind, same
from silver.contract import (
    BOOLEAN,
    INSTANT,
    INTEGER,
    NUMBER,
    TEXT,
    Check,
    Column,
    Derive,
    Frames,
    LazyFrames,
    Lineage,
    Subject,
    Table,
)

# Starts are compared only where these agree.
ALIKE = ("endpoint_id", "gpu_pool", "gpu", "gpu_count", "model", "variant", "host_state", "provider")
# What changed: its column, and the series that it is a step in. Another engine or repository is a
# rival, not a next version. Where one step is several of these, the first names it.
_CHANGES = {
    "engine_version": ("engine_version", pl.col("engine")),
    "image": ("image", pl.col("image").str.replace(r"(:[^/@]*)?(@.*)?$", "")),
    "release": ("release_version", pl.lit(None, pl.String)),
}
# The starts nearest to the change, which also bounds the work.
MAX_A_SIDE = 200
# Single starts compare nothing.
MIN_A_SIDE = 2
# A campaign probes as soon as it has set a cell up.
_PROBED_WITHIN = timedelta(minutes=3)
_RELEASE = ("endpoint_id", "release_version")


def regressions(tables: LazyFrames) -> Frames:
    rows = []
    reconfigurations = _reconfigurations(tables).with_columns(is_reconfiguration=True)
    for measure in (samples.BOOT, samples.DELAY, samples.START):
        known = samples.scanned(tables, measure)
        # Most of the time nothing has changed, which three columns are enough to tell.
        n_values = known.select(pl.col(column).drop_nulls().n_unique() for column, _ in _CHANGES.values())
        if max(n_values.collect().row(0)) < 2:
            continue
        starts = samples.timed(samples.from_lake(tables, measure)).drop_nulls("at")
        starts = starts.join(reconfigurations, _RELEASE, "left", maintain_order="left").with_columns(
            release_version=pl.when(pl.col("is_reconfiguration").is_null()).then("release_version")
        )
        if measure == samples.BOOT:
            # An engine's own start comes after the pull, and only boots that a request met have a host state.
            starts = starts.with_columns(host_state=pl.lit(None, pl.String))
        compared = set()
        for facts, before, after in _steps(starts):
            if (sides := (tuple(before["sample_id"]), tuple(after["sample_id"]))) not in compared:
                compared.add(sides)
                verdicts = compare(samples.timings(before, measure), samples.timings(after, measure))
                rows += [facts | verdict | {"measure": measure} for verdict in verdicts]
    return {REGRESSIONS.name: REGRESSIONS.frame(rows)}


def _reconfigurations(tables: LazyFrames) -> pl.DataFrame:
    """The releases that a campaign made: it probed them at once, or nothing says when they were made."""
    probed = tables["silver.requests"].drop_nulls("campaign").group_by(_RELEASE).agg(pl.min("submitted_at"))
    releases = tables["silver.releases"].rename({"version": "release_version"})
    was_probed_at_once = pl.col("submitted_at") - pl.col("released_at") <= _PROBED_WITHIN
    return (
        probed.join(releases, _RELEASE, "left")
        .filter(was_probed_at_once.fill_null(True), pl.col("trigger").ne_missing("git_build"))
        .select(_RELEASE)
        .unique()
        .collect()
    )


def _steps(starts: pl.DataFrame) -> Iterator[tuple[dict[str, Any], pl.DataFrame, pl.DataFrame]]:
    for change, (column, series) in _CHANGES.items():
        known = starts.drop_nulls(column).with_columns(series=series, value=pl.col(column).cast(pl.String))
        known = known.with_columns(latest=pl.col("value").last().over("provider", "endpoint_id", "series"))
        known = known.filter(pl.len().over(*ALIKE, "series", "value") >= MIN_A_SIDE)
        for alike in known.partition_by(*ALIKE, "series", maintain_order=True):
            for before, after in pairwise(alike.partition_by("value", maintain_order=True)):
                before, after = before.tail(MAX_A_SIDE), after.head(MAX_A_SIDE)
                first = after.row(0, named=True)
                facts = {name: first[name] for name in ALIKE} | {
                    "change": change,
                    "a": before["value"][0],
                    "b": first["value"],
                    "compared_from": min(before["at"][0], first["at"]),
                    "changed_at": first["at"],
                    "compared_until": max(before["at"][-1], after["at"][-1]),
                    "is_current": first["value"] == first["latest"],
                }
                yield facts, before, after


def _compared(table: str, measure: str, instant: str, *conditions: str) -> Lineage:
    values = (f"when '{change}' then source.{column}::varchar" for change, (column, _) in _CHANGES.items())
    return behind(
        table,
        f"answer.measure = '{measure}'",
        same(*(name for name in ALIKE if name != "host_state")),
        f"case answer.change {' '.join(values)} end in (answer.a, answer.b)",
        f"source.{instant} between answer.compared_from and answer.compared_until",
        *conditions,
    )


_SLOWDOWNS = """
    with names as (
        select endpoint_id, arg_max(endpoint_name, day) as name from gold.endpoint_daily group by all
    ),
    slowdowns as (
        select
            coalesce(name, endpoint_id, model, 'An engine') as who,
            case measure when 'boot' then ' boots ' when 'start' then ' starts a pod '
                else ' answers a cold request ' end as does,
            if(change = 'release', 'release ', '') || b as since,
            max(change_s) as change_s,
            arg_max(
                coalesce(round(change_percent)::bigint || ' %', round(change_s)::bigint || ' s'), change_s
            ) filter (phase = 'overall') as overall,
            max(change_s) filter (phase != 'overall') as phase_s,
            replace(arg_max(phase, change_s) filter (phase != 'overall'), '_', ' ') as worst_phase
        from offenders left join names using (endpoint_id)
        group by who, does, since, gpu_pool, gpu, gpu_count, model, variant, host_state
    )
    select who || case
        when overall is null then ' spends ' || round(phase_s)::bigint || ' s more in ' || worst_phase
            || ' since ' || since
        else does || overall || ' slower since ' || since
            || coalesce(if(phase_s > change_s / 2, ', mostly in ', ', most of all in ') || worst_phase, '')
    end || '.'
    from slowdowns
    order by change_s desc, 1
"""

REGRESSIONS = Table(
    name="gold.regressions",
    grain="change of release, image tag or engine version, set of like starts, measure and phase",
    key=(*ALIKE, "change", "a", "b", "changed_at", "measure", "phase"),
    subject=Subject.DECISIONS,
    worst_first="is_current desc, verdict = 'slower' desc, change_s desc",
    step=Derive((*samples.INPUTS, "silver.releases"), regressions, unordered=("silver.requests",)),
    columns=(
        Column("endpoint_id", TEXT, "The endpoint."),
        Column("change", TEXT, "What changed: engine_version, image or release."),
        Column("a", TEXT, "Its value before."),
        Column("b", TEXT, "Its value after."),
        Column(
            "measure",
            TEXT,
            "boot (the engine's, from logs), delay (a cold request's wait) or start (a pod's).",
        ),
        Column("phase", TEXT, "overall, or one phase of the measure."),
        Column("verdict", TEXT, "slower, faster, unchanged (within 10 %) or too_few_samples."),
        Column("n_a", INTEGER, f"Starts before: the last {MAX_A_SIDE} at most."),
        Column("n_b", INTEGER, f"Starts after: the first {MAX_A_SIDE} at most."),
        Column("a_p50_s", NUMBER, "The median before."),
        Column("b_p50_s", NUMBER, "The median after."),
        Column("change_s", NUMBER, "After less before."),
        Column("change_low_s", NUMBER, "Its interval's low end. One comparison's hold together at 95 %."),
        Column("change_high_s", NUMBER, "The high end. An end is null where the starts are too few for it."),
        Column("change_percent", NUMBER, "The change over the median before. Null where that is 0."),
        Column("change_low_percent", NUMBER, "The low end, likewise."),
        Column("change_high_percent", NUMBER, "The high end, likewise."),
        Column("n_more_needed", INTEGER, "For too_few_samples, roughly how many more starts a side needs."),
        Column("gpu_pool", TEXT, "The pool of both sides."),
        Column("gpu", TEXT, "The card of both sides."),
        Column("gpu_count", INTEGER, "GPUs per worker on both sides."),
        Column("model", TEXT, "The model of both sides."),
        Column("variant", TEXT, "The variant of both sides."),
        Column("host_state", TEXT, "For a delay or a start, the host state of both sides."),
        Column("provider", TEXT, "The provider of both sides."),
        Column("compared_from", INSTANT, "The first start compared."),
        Column("changed_at", INSTANT, "The first start with the new value."),
        Column("compared_until", INSTANT, "The last start compared."),
        Column("is_current", BOOLEAN, "True where the endpoint's latest start still has the new value."),
    ),
    checks=(
        Check(
            "no_current_slowdown",
            "No release, image or engine version still in use made starts slower by 5 % and a second.",
            "select * from gold.regressions where is_current and verdict = 'slower' "
            "and change_s >= 1 and coalesce(change_percent >= 5, true)",
            is_warning=True,
            sentences=_SLOWDOWNS,
        ),
    ),
    lineage=(
        _compared("silver.starts", samples.BOOT, "engine_started_at", "source.ready_at is not null"),
        _compared(
            "silver.requests", samples.DELAY, "submitted_at", "source.is_completed_boot", same("host_state")
        ),
        _compared(
            "silver.starts",
            samples.START,
            "began_at",
            "source.created_to_ready_s is not null",
            same("host_state"),
        ),
    ),
)
