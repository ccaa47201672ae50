"""Long steps of an engine's warm-up that a setting shortens."""

from typing import Any

import polars as pl
from polars import col

from gold.advice.changes import SMALL_CAPTURE_SIZE
from gold.advice.rule import (
    AS_SET,
    NEARLY_ALL,
    Case,
    Comparison,
    Option,
    Rule,
    Sentence,
    options_of,
    share_of,
)
from gold.advice.rules.terms import DID_NOT_FAIL, LIKE, NEEDS_VOLUME, lacks_volume
from silver.logs.engines.vllm_settings import CACHES_AUTOTUNING
from silver.logs.settings import is_on_cuda

LONG_CAPTURE_S = 20
LONG_WARMUP_STEP_S = 20
LONG_KERNEL_BUILD_S = 30


def _captures_many(case: Case) -> bool:
    return case["capture_size"] is None or case["capture_size"] > SMALL_CAPTURE_SIZE


_FEWER_GRAPHS = (
    f"Batches of more than {SMALL_CAPTURE_SIZE} then run without a graph, which slows serving under load."
)
_NO_GRAPHS = (
    "It captures nothing, and slows serving for every token: elsewhere by 60 % for a 1B model, "
    "and by 3 % for a 110B one."
)
_CAPTURE_NONE = "Capture no CUDA graphs"
_RUN_ONCE = "Kernels that are already cached still run once."
_FEWER: dict[str, Any] = {
    "estimate": share_of(0.75, "since fewer sizes saved 82 % of the capture or more elsewhere"),
    "comparison": Comparison(
        (col("capture_size") <= SMALL_CAPTURE_SIZE) & (col("capture_s") > 0),
        "that captured fewer sizes",
        LIKE,
    ),
}

GRAPH_CAPTURE = Rule(
    remedy="graph_capture",
    title="Capture fewer CUDA graphs",
    among=DID_NOT_FAIL & ((col("capture_s") > 0) | col("is_eager")),
    is_at_fault=col("capture_s") >= LONG_CAPTURE_S,
    seconds=col("capture_s"),
    parts=frozenset({"graph_capture"}),
    varies_by_host=True,
    evidence=(
        Sentence(
            "{boots} captured CUDA graphs for {typical_s}, in {graph_passes} passes.",
            lambda c: (c["graph_passes"] or 0) > 1,
        ),
        Sentence("{boots} captured CUDA graphs for {typical_s}."),
    ),
    figures={"kv_bytes": (col("kv_cache_gib").min() * 2**30).cast(pl.Int64, strict=False)},
    options=(
        *options_of("fewer_graphs", _captures_many, _FEWER_GRAPHS, **_FEWER),
        Option(
            f"--cuda-graph-max-bs {SMALL_CAPTURE_SIZE}",
            "sglang",
            until=(1, 0),
            when=lambda c: _captures_many(c) and not c["splits_graph_flags"],
            note=_FEWER_GRAPHS,
            slows_serving=True,
            **_FEWER,
        ),
        Option(
            f"--cuda-graph-max-bs-decode {SMALL_CAPTURE_SIZE}",
            "sglang",
            when=lambda c: _captures_many(c) and c["splits_graph_flags"],
            note=_FEWER_GRAPHS,
            slows_serving=True,
            **_FEWER,
        ),
        *options_of(
            "fixed_kv_cache",
            when=lambda c: (
                (c["estimate_s"] or (c["graph_passes"] or 0) > 1)
                and (c["kv_bytes"] or 0) > 0
                and not c["kv_cache_bytes"]
            ),
            note="It skips the pass that only measures memory. The figure suits only this card and model.",
        ),
        *options_of(
            "piecewise_graphs",
            lambda c: c["graph_mode"] == "FULL_AND_PIECEWISE",
            "It drops the full graphs, which slows serving a little.",
        ),
        *options_of("eager", note=_NO_GRAPHS, estimate=NEARLY_ALL, title=_CAPTURE_NONE),
        Option(
            "--disable-cuda-graph",
            "sglang",
            until=(1, 0),
            when=lambda c: not c["splits_graph_flags"],
            note=_NO_GRAPHS,
            estimate=NEARLY_ALL,
            title=_CAPTURE_NONE,
            slows_serving=True,
        ),
        Option(
            "Lower --cuda-graph-max-bs-prefill",
            "sglang",
            when=lambda c: c["splits_graph_flags"],
            note="Larger batches then run without a graph, which slows serving under load.",
            slows_serving=True,
        ),
    ),
)

KERNEL_CACHE = Rule(
    remedy="kernel_cache",
    title="Keep the kernels that are built at start",
    among=DID_NOT_FAIL & col("kernels_s").is_not_null(),
    is_at_fault=col("kernels_s") >= LONG_KERNEL_BUILD_S,
    seconds=col("kernels_s"),
    parts=frozenset({"kernel_warmup"}),
    recency=AS_SET,
    varies_by_host=True,
    evidence=(
        Sentence(
            "{boots} compiled and warmed up for the TPU for {typical_s}.", lambda c: c["device"] == "tpu"
        ),
        Sentence(
            "{boots} built and warmed up kernels, DeepGEMM's among them, for {typical_s}.",
            lambda c: c["uses_deep_gemm"],
        ),
        Sentence("{boots} built and warmed up kernels for {typical_s}."),
    ),
    options=(
        Option(
            "Run python -m sglang.compile_deep_gemm once, and keep ~/.cache/deep_gemm",
            "sglang",
            when=lambda c: c["uses_deep_gemm"],
            note="Give it the server's arguments. The kernels suit only this card and model.",
        ),
        Option(
            "Keep VLLM_XLA_CACHE_PATH on storage that outlives the container",
            "vllm",
            when=lambda c: c["device"] == "tpu",
            note=_RUN_ONCE,
        ),
        *options_of("kernel_cache", lambda c: is_on_cuda(c) and c["is_on_platform"], _RUN_ONCE),
        Option(
            "Keep ~/.cache/flashinfer, ~/.triton and VLLM_CACHE_ROOT on storage that outlives the container",
            "vllm",
            when=lambda c: is_on_cuda(c) and not c["is_on_platform"],
            note=_RUN_ONCE,
        ),
        *options_of(
            "skip_deep_gemm_warmup",
            lambda c: c["uses_deep_gemm"],
            "The first requests then build DeepGEMM's kernels, and wait for them.",
            title="Skip DeepGEMM's warm-up",
        ),
    ),
    caveats=(
        Sentence(NEEDS_VOLUME, lambda c: c["change"] == "kernel_cache" and lacks_volume(c)),
        Sentence(
            "If this was the first boot and those folders last, the next one will be quicker with no change.",
            lambda c: c["n_boots_seen"] == 1 and not c["is_on_platform"],
        ),
    ),
)

_KEEP_TUNING = "Keep the results of kernel autotuning"
_TUNED_ONCE = "Later boots then reuse what the first one found."

AUTOTUNING = Rule(
    remedy="autotuning",
    title="Skip kernel autotuning",
    among=DID_NOT_FAIL & col("tuning_s").is_not_null(),
    is_at_fault=col("tuning_s") >= LONG_WARMUP_STEP_S,
    seconds=col("tuning_s"),
    parts=frozenset({"autotune"}),
    recency=AS_SET,
    evidence=(Sentence("{boots} timed FlashInfer's kernels for {typical_s}."),),
    estimate=NEARLY_ALL,
    varies_by_host=True,
    options=(
        *options_of("skip_autotuning", note="Kernels are then untuned, which can slow serving."),
        *options_of("autotuning_cache", lambda c: c["is_on_platform"], _TUNED_ONCE, title=_KEEP_TUNING),
        Option(
            "Keep VLLM_CACHE_ROOT on storage that outlives the container",
            "vllm",
            CACHES_AUTOTUNING,
            when=lambda c: not c["is_on_platform"],
            note=_TUNED_ONCE,
            title=_KEEP_TUNING,
        ),
    ),
)

ENCODER_PROFILING = Rule(
    remedy="encoder_profiling",
    title="Skip profiling the multimodal encoder",
    among=DID_NOT_FAIL & col("encoder_s").is_not_null(),
    is_at_fault=(col("encoder_s") >= LONG_WARMUP_STEP_S) & col("skips_mm_profiling").is_null(),
    seconds=col("encoder_s"),
    parts=frozenset({"encoder_profile"}),
    recency=AS_SET,
    estimate=NEARLY_ALL,
    varies_by_host=True,
    evidence=(Sentence("{boots} ran the encoder on its largest input for {typical_s}."),),
    options=(
        *options_of(
            "skip_mm_profiling",
            note="No memory is then set aside for the encoder, so a large image can exhaust it.",
        ),
        *options_of("language_model_only", note="The server then takes text alone."),
    ),
)
