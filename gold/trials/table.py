"""Did a change make cold starts faster, by how much, and what is that worth?"""

from collections.abc import Sequence
from typing import Any

from gold.lineage import behind
from gold.trials import dollars, probes, wording
from gold.trials.judging import Row, Side, judge
from gold.trials.stopping import LEAST_GAIN_SHARE
from silver.contract import (
    BOOLEAN,
    INSTANT,
    INTEGER,
    NUMBER,
    TEXT,
    TEXT_LIST,
    Check,
    Column,
    Derive,
    Frames,
    LazyFrames,
    Subject,
    Table,
)


def trials(tables: LazyFrames) -> Frames:
    variants, rows = probes.variants_in_force(tables), []
    if not variants.is_empty():
        for setup in probes.probes_of(tables, variants["campaign"]).partition_by("campaign", "setup"):
            sides = [
                Side(variant, setup.filter(variant=variant["variant"]).to_dicts())
                for variant in variants.filter(campaign=setup["campaign"][0]).to_dicts()
            ]
            [baseline] = [side for side in sides if side.variant["is_baseline"]]
            rows += [
                _row(tables, baseline, tried)
                for tried in sides
                if tried is not baseline and (tried.probes or baseline.probes)
            ]
    return {TRIALS.name: TRIALS.frame(rows).sort(TRIALS.key)}


def _row(tables: LazyFrames, baseline: Side, tried: Side) -> dict[str, Any]:
    both = [*baseline.probes, *tried.probes]
    booted = [*baseline.booted, *tried.booted] or both
    prices = [probe["usd_per_hour"] for probe in booted if probe["usd_per_hour"]]
    row = {
        **{name: tried.variant[name] for name in ("campaign", "variant", "remedy", "endpoint_id")},
        **{name: _shared(booted, name) for name in ("gpu", "gpu_pool", "image", "model", "flashboot")},
        "setup": both[0]["setup"],
        "baseline": baseline.variant["variant"],
        "probed_endpoint_ids": sorted({probe["endpoint_id"] for probe in both if probe["endpoint_id"]}),
        "is_sequential": tried.variant["is_sequential"],
        "usd_per_hour": round(sum(prices) / len(prices), 6) if prices else None,
        "reckoned_usd": round(sum(probe["reckoned_usd"] for probe in both), 6),
        "first_at": min(probe["submitted_at"] for probe in both),
        "last_at": max(probe["submitted_at"] for probe in both),
        "probe_ids": sorted(probe["probe_id"] for probe in both),
        "setting": wording.setting(baseline, tried),
        **judge(baseline, tried),
    }
    row |= dollars.monthly(tables, row)
    caveats = [*wording.caveats(row, baseline, tried)]
    is_copy = row["endpoint_id"] not in row["probed_endpoint_ids"]
    if is_copy and baseline.downloads and probes.finds_its_weights(tables, row["endpoint_id"]):
        caveats.append(wording.UNLIKE_COPY)
    return row | {"finding": wording.finding(row, tried), "caveats": caveats}


def _shared(rows: Sequence[Row], name: str) -> Any:
    values = {row[name] for row in rows} - {None}
    return values.pop() if len(values) == 1 else None


TRIALS = Table(
    name="gold.trials",
    grain="variant of a campaign that is not its baseline, for each GPU, image and FlashBoot setting",
    key=("campaign", "setup", "variant"),
    subject=Subject.DECISIONS,
    step=Derive((*probes.INPUTS, *dollars.INPUTS), trials),
    columns=(
        Column("campaign", TEXT, "The campaign. `coldstart try` names its own."),
        Column("variant", TEXT, "The variant that was tried."),
        Column(
            "verdict",
            TEXT,
            f"faster, slower, no_gain (under {100 * LEAST_GAIN_SHARE:.0f} % of the baseline), unclear, "
            "not_applied, failed (its starts broke) or not_tested (an idle timeout with no ladder).",
        ),
        Column("saving_s", NUMBER, "Baseline less variant: the median over all pairs of their starts."),
        Column("saving_low_s", NUMBER, "The low end of its 95 % interval, which allows for stopping early."),
        Column("saving_high_s", NUMBER, "The high end. Both are null where the starts are too few."),
        Column(
            "saving_usd_per_month", NUMBER, "`boots_per_month` × the saving, less slower warm jobs' cost."
        ),
        Column("saving_low_usd_per_month", NUMBER, "The same at the intervals' worse ends."),
        Column("saving_high_usd_per_month", NUMBER, "The same at their better ends."),
        Column("finding", TEXT, "The verdict in words."),
        Column("setting", TEXT, "The change from the baseline."),
        Column("evidence", TEXT, "What shows that the change took effect, or why it did not."),
        Column("caveats", TEXT_LIST, "What the figures leave out."),
        Column("remedy", TEXT, "The change of gold.advice that the variant names."),
        Column("endpoint_id", TEXT, "The endpoint that was copied or borrowed."),
        Column("baseline", TEXT, "The variant that it is compared with."),
        Column("setup", TEXT, "The GPU, image and FlashBoot setting of both, as the campaign names them."),
        Column("measure", TEXT, "container_to_answer, submit_to_answer, or wait_after_gap for a ladder."),
        Column("baseline_p50_s", NUMBER, "The baseline's median."),
        Column("variant_p50_s", NUMBER, "The variant's median."),
        Column("n_baseline", INTEGER, "The baseline's timed starts."),
        Column("n_variant", INTEGER, "The variant's timed starts."),
        Column("n_set_aside", INTEGER, "Boots left out because they may have filled a cache."),
        Column("n_baseline_failed", INTEGER, "The baseline's probes that failed or were given up."),
        Column("n_variant_failed", INTEGER, "The variant's."),
        Column("is_applied", BOOLEAN, "Whether the change took effect. Null where nothing can tell."),
        Column("n_checked", INTEGER, "The variant's boots whose logs can tell."),
        Column("n_applied", INTEGER, "Those of them that show the change."),
        Column("warm_verdict", TEXT, "For warm jobs' execution time: faster, slower or unclear."),
        Column("warm_baseline_p50_s", NUMBER, "The median of the baseline's boots' median warm job."),
        Column("warm_variant_p50_s", NUMBER, "The variant's."),
        Column("warm_change_percent", NUMBER, "How much longer a warm job takes with the change."),
        Column("warm_change_low_percent", NUMBER, "The low end of its 95 % interval."),
        Column("warm_change_high_percent", NUMBER, "The high end."),
        Column(
            "boots_per_month", NUMBER, "The endpoint's own full boots on this pool, from its last 30 days."
        ),
        Column("traffic_span_s", NUMBER, "How much of those days the lake covers."),
        Column("usd_per_hour", NUMBER, "The mean price of the trial's workers."),
        Column("reckoned_usd", NUMBER, "What both sides' probes took of the budget."),
        Column("gpu", TEXT, "The card, if all boots had one."),
        Column("gpu_pool", TEXT, "The pool."),
        Column("image", TEXT, "The image."),
        Column("model", TEXT, "The model."),
        Column("flashboot", TEXT, "`on` or `off`."),
        Column("is_sequential", BOOLEAN, "True where the campaign stops once the verdict is clear."),
        Column("is_settled", BOOLEAN, "True where the stopping rule would end it at these counts."),
        Column("first_at", INSTANT, "When the first probe was sent."),
        Column("last_at", INSTANT, "When the last was."),
        Column("probe_ids", TEXT_LIST, "Both sides' probes, in silver.probes."),
        Column("probed_endpoint_ids", TEXT_LIST, "The endpoints that they ran on."),
    ),
    checks=(
        Check(
            "a_gain_is_clear_and_applied",
            "No variant is called faster unless its whole interval is a saving, nor if it was not applied.",
            "select * from gold.trials where verdict = 'faster' "
            "and (coalesce(saving_low_s, 0) <= 0 or is_applied = false)",
        ),
    ),
    lineage=(
        behind("silver.requests", "list_contains(answer.probe_ids, split_part(source.probe_id, '.', 1))"),
    ),
)
