"""Rules that need requests: what comes before the container, and between boots."""

import polars as pl
from polars import col

from gold.advice.rule import LATELY, Comparison, Estimate, Option, Recency, Rule, Sentence, share_of
from gold.advice.rules.terms import IS_BAKED, LIKE_ON_POOL, STRICT_Z, Z

LONG_PLACEMENT_S = 30
LONG_PULL_S = 30
# Where no boot shows what a download would take: a slow rate from the Hub, which favours baking.
ASSUMED_DOWNLOAD_GIB_PER_S = 0.4
LEAST_REQUESTS = 5
LEAST_IDLE_REQUESTS = 10
LOW_HIT_RATE = 0.1
LONGEST_FLASHBOOT_GAP_S = 720
LONGEST_IDLE_TIMEOUT_S = 600

_IS_COMPLETED = col("outcome_of_request") == "completed"
_OWNS_A_BOOT = col("is_completed_boot")
_UNBILLED = pl.lit(0.0)
_WHOLE_WAIT = frozenset(
    {
        "placement",
        "pull",
        "failed_starts",
        "weights",
        "compile",
        "graph_capture",
        "autotune",
        "encoder_profile",
        "kernel_warmup",
        "imports",
        "setup",
        "first_job",
    }
)
_PULL_IS_MIXED_IN = Sentence(
    "Without logs, the wait for a host cannot be told from the image's pull.",
    lambda c: c["start_id"] is None and c["before_container_s"] is not None,
)
_MORE_PLACES = (
    Option("Allow more data centres", when=lambda c: c["data_centers"] and not c["network_volumes"]),
    Option("Add a network volume in another data centre", when=lambda c: c["network_volumes"]),
)

_IMAGE = ("subject", "image")

LARGE_IMAGE = Rule(
    remedy="large_image",
    title="Take the weights out of the image",
    among=_OWNS_A_BOOT & col("before_container_s").is_not_null(),
    columns={
        "mean_pull_s": pl.when(col("start_id").is_not_null())
        .then(col("pull_s").fill_null(0))
        .mean()
        .over(_IMAGE),
        "pull_outweighs": (col("mean_pull_s") >= LONG_PULL_S)
        & (col("mean_pull_s") > col("checkpoint_gib") / ASSUMED_DOWNLOAD_GIB_PER_S),
        "is_baked": IS_BAKED.fill_null(False),
    },
    # Where logs show that the image is quick to pull, a long wait is the pool's.
    is_at_fault=col("is_baked") & (col("mean_pull_s").fill_null(LONG_PULL_S) >= LONG_PULL_S),
    seconds=pl.when(col("start_id").is_null())
    .then("before_container_s")
    .otherwise(col("pull_s").fill_null(0)),
    parts=frozenset({"pull"}),
    comparison=Comparison(
        ~col("is_baked") & ((col("weights") == "fetched") | (col("download_s") > 0)),
        "that downloaded their weights, by the whole delay",
        LIKE_ON_POOL,
        seconds=col("delay_s"),
        least_z=Z,
        is_needed=~col("pull_outweighs").fill_null(False),
        is_confirmed=col("is_image_slower").fill_null(True),
    ),
    recency=Recency(20, 0),
    billed_share=_UNBILLED,
    adds_cost=True,
    evidence=(
        Sentence(
            "{boots} waited {typical_s} for a host and an image with the weights baked in.",
            lambda c: c["start_id"] is None,
        ),
        Sentence(
            "{boots} had the weights baked in, and pulled the image for {mean_pull_s:,.0f} s on average."
        ),
    ),
    options=(
        Option(
            "Build the image without the weights, and download them at start",
            estimate=Estimate(
                lambda c: c["saving_s"] - c["checkpoint_gib"] / ASSUMED_DOWNLOAD_GIB_PER_S,
                f"which is the pull less a download at {ASSUMED_DOWNLOAD_GIB_PER_S} GiB/s",
            ),
        ),
    ),
    caveats=(
        Sentence(
            "A pull is not billed and a download is, so the bill can rise.",
            lambda c: c["is_default_provider"],
        ),
        _PULL_IS_MIXED_IN,
    ),
)

_SETUP = ("subject", "image", "variant", "model", "is_split", "is_forced")
_POOL = (*_SETUP, "gpu_pool")
_PLACEMENT = {
    "is_split": col("before_container_s").is_not_null(),
    "wait_s": pl.when("is_split").then(col("host_s").fill_null(0)).otherwise("delay_s"),
}

SLOW_POOL = Rule(
    remedy="slow_pool",
    title="Use a GPU pool with more free hosts",
    among=_OWNS_A_BOOT & col("gpu_pool").is_not_null(),
    columns={
        **_PLACEMENT,
        "pool_s": pl.when(pl.len().over(_POOL) >= LEAST_REQUESTS).then(col("wait_s").median().over(_POOL)),
        "is_slower": col("is_pool_slower").fill_null(False),
        "best_s": col("pool_s").filter(~col("is_slower")).min().over(_SETUP),
        "best_pool": pl.when(col("pool_s") == col("best_s")).then("gpu_pool").min().over(_SETUP),
        "has_rival": (col("is_slower") & (col("pool_s") >= 2 * col("best_s"))).any().over(_SETUP),
    },
    is_at_fault=(col("pool_s") >= LONG_PLACEMENT_S)
    & (~col("has_rival") | (col("is_slower") & (col("pool_s") >= 2 * col("best_s")))),
    seconds=col("wait_s"),
    parts=frozenset({"placement", "pull"}),
    comparison=Comparison(
        col("has_rival") & (col("gpu_pool") == col("best_pool")),
        "on {best_pool}",
        _SETUP,
        least_z=Z,
        is_needed=~col("is_split"),
    ),
    recency=Recency(20, 0),
    billed_share=pl.when("is_split").then(0.0),
    figures={"pools": col("gpu_pool").unique().sort().str.join(", ").str.replace(", ([^,]+)$", " and $1")},
    evidence=(
        Sentence("{boots} ran on {pools}, and waited {typical_s} for a host.", lambda c: c["is_split"]),
        Sentence("{boots} ran on {pools}, and kept the caller waiting {typical_s}."),
    ),
    options=(
        Option(
            "Take {pools} out of the endpoint's GPU pools, and keep {best_pool}",
            when=lambda c: c["is_measured"] and c["best_pool"] in (c["gpu_pools"] or ()),
        ),
        Option(
            "Run the endpoint on {best_pool}",
            when=lambda c: c["is_measured"] and c["best_pool"] not in (c["gpu_pools"] or ()),
        ),
        Option("Add another GPU pool that the model fits to the endpoint", title="Allow more GPU pools"),
        *_MORE_PLACES,
    ),
    caveats=(
        Sentence("Another pool has another price, and a slower card slows serving."),
        Sentence("Nothing splits these delays, so some may be a slower boot.", lambda c: not c["is_split"]),
        _PULL_IS_MIXED_IN,
    ),
)

_SLOT = (*_POOL, "slot")

SLOW_HOURS = Rule(
    remedy="slow_hours",
    title="Have a worker ready in the hours when hosts are scarce",
    among=_OWNS_A_BOOT & col("before_container_s").is_not_null() & col("submitted_at").is_not_null(),
    columns={
        **_PLACEMENT,
        "slot": col("submitted_at").dt.hour().cast(pl.Int64) // 6 * 6,
        "slot_end": col("slot") + 6,
        # One bad afternoon is not a pattern.
        "slot_s": pl.when(
            (pl.len().over(_SLOT) >= LEAST_REQUESTS)
            & (col("submitted_at").dt.date().n_unique().over(_SLOT) > 1)
        ).then(col("wait_s").median().over(_SLOT)),
        "worst_slot": pl.when(col("slot_s") == col("slot_s").max().over(_POOL)).then("slot"),
        "is_worst": col("slot") == col("worst_slot").min().over(_POOL),
        "others_s": col("wait_s").filter(~col("is_worst")).median().over(_POOL),
    },
    is_at_fault=col("is_worst")
    & (col("slot_s") >= LONG_PLACEMENT_S)
    & (col("slot_s") >= 2 * col("others_s")),
    seconds=col("wait_s"),
    parts=frozenset({"placement", "pull"}),
    comparison=Comparison(
        ~col("is_worst"), "at other hours", _POOL, least_z=STRICT_Z, is_needed=pl.lit(True), has_remedy=False
    ),
    recency=LATELY,
    billed_share=_UNBILLED,
    adds_cost=True,
    figures={"hours": pl.format("{}:00 to {}:00", "slot", "slot_end").unique().sort().str.join(" and ")},
    evidence=(
        Sentence(
            "{boots} came from {hours} UTC, and waited {typical_s} for a host, against {others_s:,.0f} s "
            "at other hours."
        ),
    ),
    options=(
        Option(
            "Set {min_workers_setting} to 1 from {hours} UTC",
            when=lambda c: not c["min_workers"],
            note="That worker is billed while it idles.",
            estimate=share_of(0.9, "since a worker that is up needs no host"),
        ),
        Option("Add another GPU pool that the model fits to the endpoint"),
        *_MORE_PLACES,
    ),
    caveats=(_PULL_IS_MIXED_IN,),
)

# A gap that today's idle timeout outlasts would no longer meet a cold endpoint.
_TIMEOUT_NOW_S = pl.coalesce(
    "idle_timeout_now_s", col("effective_idle_timeout_s").drop_nulls().last().over("subject")
)
_IS_BRIDGED = (col("idle_gap_s") < _TIMEOUT_NOW_S).fill_null(False)
_AFTER_IDLING = col("is_default_provider") & (col("cold_reason") == "idled") & _IS_COMPLETED & ~_IS_BRIDGED
_IS_BOOT = col("start_kind") == "boot"
_CONTAINER_SHARE = 1 - col("before_container_s") / col("delay_s")
_GAP = {"gap_s": col("idle_gap_s").median()}

FLASHBOOT_MISSES = Rule(
    remedy="flashboot_misses",
    title="Keep a worker up: FlashBoot does not bridge these gaps",
    among=_AFTER_IDLING & (col("flashboot") == "on") & col("flashboot_now").ne_missing("off"),
    is_at_fault=_IS_BOOT
    & (pl.len().over("subject") >= LEAST_IDLE_REQUESTS)
    & ((~_IS_BOOT).mean().over("subject") <= LOW_HIT_RATE),
    seconds=col("delay_s"),
    parts=_WHOLE_WAIT,
    billed_share=_CONTAINER_SHARE,
    adds_cost=True,
    estimate=share_of(0.9, "since nine in ten of them would then meet a warm worker"),
    figures={
        **_GAP,
        "timeout_s": (col("idle_gap_s").quantile(0.9, "higher") / 10).ceil() * 10,
        "day_usd": col("usd_per_hour").last() * 24,
    },
    evidence=(
        Sentence(
            "With FlashBoot on, {n_boots:,} of {n_boots_seen:,} requests after idling still met a full "
            "boot, and waited {typical_s}. The median gap before them was {gap_s:,.0f} s.",
            lambda c: c["gap_s"],
        ),
        Sentence(
            "With FlashBoot on, {n_boots:,} of {n_boots_seen:,} requests after idling still met a full "
            "boot, and waited {typical_s}."
        ),
    ),
    options=(
        Option(
            "Set the idle timeout to {timeout_s:.0f} s",
            when=lambda c: (
                c["timeout_s"] and c["timeout_s"] <= LONGEST_IDLE_TIMEOUT_S and not c["min_workers"]
            ),
            note="That outlasts nine gaps in ten.",
            change="idle_timeout",
        ),
        Option("Set {min_workers_setting} to 1", when=lambda c: not c["min_workers"]),
    ),
    caveats=(
        Sentence("Idle time is billed, up to ${day_usd:,.2f} a day for one worker.", lambda c: c["day_usd"]),
        Sentence("`coldstart whatif` prices each policy on this traffic."),
    ),
)

_IS_SOON = _IS_BOOT & (col("idle_gap_s") <= LONGEST_FLASHBOOT_GAP_S)

FLASHBOOT_OFF = Rule(
    remedy="flashboot_off",
    title="Turn FlashBoot on",
    among=_AFTER_IDLING & col("flashboot").is_not_null(),
    is_at_fault=_IS_SOON
    & (col("flashboot") == "off")
    & (pl.coalesce("flashboot_now", col("flashboot").last().over("subject")) == "off")
    & (_IS_SOON.sum().over("subject") >= LEAST_REQUESTS),
    seconds=col("delay_s"),
    parts=_WHOLE_WAIT,
    recency=Recency(20, 0),
    billed_share=_CONTAINER_SHARE,
    figures=_GAP,
    evidence=(
        Sentence(
            "With FlashBoot off, {n_boots:,} requests met a full boot after a median of only {gap_s:,.0f} s "
            "idle, and waited {typical_s}."
        ),
    ),
    options=(Option("Set the endpoint's flashboot to FLASHBOOT", change="flashboot"),),
    caveats=(Sentence("FlashBoot resumes only some workers, and fewer after a longer gap."),),
)
