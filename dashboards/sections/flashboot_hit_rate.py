import polars as pl

from dashboards import wording as say
from dashboards.drawing.abandoned import CELL
from dashboards.drawing.lanes import dots
from dashboards.drawing.marks import largest
from dashboards.drawing.rates import HIT_RATE, METHOD_UNKNOWN_NOTE, could_have_flashboot, rate_lane
from dashboards.section import FLASHBOOT, Data, Drawing, Section
from dashboards.theme import FLASHBOOT_COLOURS, Layout


def draw(data: Data, layout: Layout) -> Drawing | None:
    cells = data.rows.filter(scope="pool")
    headline = cells.filter("is_headline", pl.col("n_cold") > 0)
    # With FlashBoot off, only a rate above nothing is news.
    telling = headline.filter(pl.col("flashboot").ne_missing("off") | (pl.col("n_fast") > 0))
    shown, cut = largest(telling if len(telling) else headline, "n_cold", "set-ups")
    if not could_have_flashboot(shown):
        return None
    has_endpoints = shown.select(*CELL, "is_method_unknown").is_duplicated()
    lanes = [
        rate_lane(row, say.joined(say.setup(row), is_told and say.endpoint(row)), say.pool_and_model(row))
        for row, is_told in zip(shown.to_dicts(), has_endpoints, strict=True)
    ]
    n_forced = cells.filter(~pl.col("is_headline"))["n_cold"].sum()
    n_forced_on = sum(data.more["pooled"]["n_forced"])
    n_other = shown.filter(pl.col("flashboot").ne_missing("on"))["n_cold"].sum()
    n_off = sum(headline["n_cold"]) - sum(telling["n_cold"]) if len(telling) else 0
    notes = [
        METHOD_UNKNOWN_NOTE if shown["is_method_unknown"].any() else None,
        f"The pooled rate leaves out the {n_other:,} drawn here with FlashBoot off or unknown."
        if n_other and len(data.more["pooled"])
        else None,
        say.joined(
            f"In the table only: {n_forced:,} forced cold",
            0 < n_forced_on < n_forced and f"{n_forced_on:,} of them with FlashBoot on",
            by=", ",
        )
        + ". Forcing defeats it."
        if n_forced
        else None,
        f"In the table only: {n_off:,} with FlashBoot off, none of them fast." if n_off else None,
        cut,
    ]
    return Drawing(dots(lanes, layout, HIT_RATE, FLASHBOOT_COLOURS), notes)


def finding(data: Data) -> str | None:
    if data.more["pooled"].is_empty():
        return None
    row = data.more["pooled"].row(0, named=True)
    if row["n_method_unknown"] > row["n_cold"] / 2:
        return (
            f"FlashBoot's hit rate is unknown. With it on, {row['n_fast']:,} of "
            f"{say.counted(row['n_cold'], 'cold request')} were fast, but {row['n_method_unknown']:,} may "
            "have been forced cold, which defeats it."
        )
    return say.joined(
        f"With FlashBoot on, {say.hit_rate(row)} of cold requests were fast:",
        f"{say.hits(row)}, pooled over all set-ups.",
        row["n_method_unknown"]
        and f"{row['n_method_unknown']:,} of them may have been forced cold, which defeats it.",
        row["n_forced"]
        and f"The rate leaves out {say.counted(row['n_forced'], 'forced cold start')} with it on.",
        by=" ",
    )


SECTION = Section(
    position=40,
    chapter=FLASHBOOT,
    question="How often does FlashBoot save a cold start?",
    how_to_read=(
        "The share of completed cold requests that were fast, with its interval. Failures are outside "
        "the rate, so they stand beside it. Forced cold starts are never drawn."
    ),
    cannot_show=(
        "Without logs, whether a fast request was a resume or met a worker that had never stopped. The rate "
        "holds for the idle gaps that were tried, and no others."
    ),
    query=(
        "from gold.flashboot_hit_rate order by scope desc, is_headline desc, gpu_pool, gpu, model, image, "
        "variant, flashboot, endpoint_id, cold_method"
    ),
    more_queries={"pooled": "from gold.flashboot_pooled where flashboot = 'on' and n_cold > 0"},
    columns=(
        "scope gpu_pool gpu image variant flashboot endpoint_id cold_method n_fast n_cold hit_rate "
        "hit_rate_low hit_rate_high n_failed n_resumed n_still_warm"
    ),
    needs="requests sent to an endpoint that was left to idle, with its FlashBoot setting known",
    command="coldstart campaign run FILE",
    draw=draw,
    finding=finding,
)
