"""A first job that is slow because it loads the weights or builds kernels."""

from typing import Any

import polars as pl
from polars import col

from gold.advice.rule import LATELY, Case, Estimate, Option, Rule, Sentence

LONG_LOADING_S = 10
SLOW_FIRST_JOB_S = 0.5
SLOW_FIRST_JOB_RATIO = 1.5
# Jobs whose outputs differ in length by more than this ratio cannot be compared.
LIKE_LENGTH_RATIO = 1.25

_IS_BOOT = col("start_kind") == "boot"
_JOB = ("subject", "gpu_pool", "image", "variant", "model")
_ONLY_MOVES: dict[str, Any] = {
    "note": "It only moves the work ahead of the job, which helps where a worker starts early or resumes.",
    "estimate": Estimate(lambda _: 0, "for a caller who waits for the boot as well"),
}


def _loads_weights(case: Case) -> bool:
    """These engines have loaded theirs by the time that they are ready."""
    is_loaded = case["engine"] in ("vllm", "sglang", "tgi", "tei", "tensorrt-llm")
    return not is_loaded and case["median_s"] >= LONG_LOADING_S


def _downloads(case: Case) -> bool:
    return bool((case["job_download_s"] or 0) >= case["median_s"] / 2)


_LOADING = (
    Option(
        "Put the files that the first job downloads into the image",
        when=lambda c: _loads_weights(c) and _downloads(c),
        note="A host without that image pulls for longer.",
        title="Stop downloading models in the first job",
    ),
    Option(
        "Keep the model on the host's own disk, as by baking it into the image",
        when=lambda c: _loads_weights(c) and not _downloads(c),
        note="That gains only if the first job now downloads it, or reads it over a network.",
        title="Shorten the loading in the first job",
    ),
    Option("Use a smaller or quantised checkpoint", when=_loads_weights),
    Option("Load the model before the handler takes jobs", when=_loads_weights, **_ONLY_MOVES),
)
_FEWER_BOOTS = Sentence(
    "Every boot pays it, so fewer boots help too: `coldstart whatif` prices a longer idle timeout.",
    lambda c: _loads_weights(c) and c["request_id"],
)

FIRST_JOB_LOADING = Rule(
    remedy="first_job_loading",
    title="Shorten the loading in the first job",
    # Where many jobs give the excess, that rule speaks.
    among=col("first_job_loading_s").is_not_null() & col("excess_s").is_null(),
    is_at_fault=col("first_job_loading_s") >= LONG_LOADING_S,
    seconds=col("first_job_loading_s"),
    parts=frozenset({"first_job"}),
    varies_by_host=True,
    evidence=(
        Sentence("{boots} left {typical_s} of downloading and loading to the first job.", _downloads),
        Sentence("{boots} left {typical_s} of loading to the first job."),
    ),
    options=_LOADING,
    caveats=(_FEWER_BOOTS,),
)

_EXCESS = (
    "The first job after a boot ran {excess_s:,.1f} s longer than later ones (95 % interval "
    "{excess_low_s:,.1f} to {excess_high_s:,.1f} s, from {n_first:,} first jobs and {n_later:,} later ones). "
    "A later job takes {later_job_p50_s:,.1f} s."
)

INCOMPLETE_WARMUP = Rule(
    remedy="incomplete_warmup",
    title="Finish warming up before the first job",
    among=col("excess_s").is_not_null(),
    columns={
        # Where no request is known, the log times the job.
        "job_s": pl.when(col("request_id").is_null())
        .then("first_job_s")
        .when("is_completed_boot")
        .then("execution_s"),
        "length_ratio": col("completion_tokens").filter(_IS_BOOT).median().over(_JOB)
        / col("completion_tokens").filter(col("start_kind") == "warm").median().over(_JOB),
        "is_slow": (col("excess_s") >= SLOW_FIRST_JOB_S)
        & (
            (col("excess_s") >= LONG_LOADING_S)
            | (col("excess_s") >= (SLOW_FIRST_JOB_RATIO - 1) * col("later_job_p50_s"))
        ),
    },
    # A job that shared its new worker with others is slow for that reason.
    is_at_fault=(~col("was_joined") | (col("excess_s") >= LONG_LOADING_S))
    & col("is_slow")
    & (col("length_ratio").fill_null(1) <= LIKE_LENGTH_RATIO)
    & (col("job_s") - col("later_job_p50_s") >= col("excess_s") / 2),
    seconds=pl.min_horizontal("excess_s", "job_s"),
    parts=frozenset({"first_job"}),
    recency=LATELY,
    evidence=(
        Sentence(f"{_EXCESS} That is usually a model loading on first use.", _loads_weights),
        Sentence(_EXCESS),
    ),
    options=(
        *_LOADING,
        Option("Drop --skip-server-warmup", "sglang", when=lambda c: c["skips_warmup"], **_ONLY_MOVES),
        Option(
            "Send the engine a request of the usual size before the handler takes jobs",
            when=lambda c: not c["wrapper"] and not _loads_weights(c),
            **_ONLY_MOVES,
        ),
        Option(
            "Send each new worker a request of the usual size ahead of real ones",
            when=lambda c: c["wrapper"] and not _loads_weights(c),
            **_ONLY_MOVES,
        ),
    ),
    caveats=(_FEWER_BOOTS,),
)
