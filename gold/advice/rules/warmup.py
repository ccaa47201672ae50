"""Long steps of an engine's warm-up that a setting shortens."""

import polars as pl
from polars import col

from gold.advice.changes import SMALL_CAPTURE_SIZE
from gold.advice.rule import AS_SET, Case, Comparison, Option, Rule, Sentence, options_of
from gold.advice.rules.terms import DID_NOT_FAIL, LIKE

LONG_CAPTURE_S = 20
LONG_WARMUP_STEP_S = 20
LONG_KERNEL_BUILD_S = 60


def _captures_many(case: Case) -> bool:
    return case["capture_size"] is None or case["capture_size"] > SMALL_CAPTURE_SIZE


_FEWER_GRAPHS = (
    f"Batches of more than {SMALL_CAPTURE_SIZE} then run without a graph, which slows serving under load."
)
_NO_GRAPHS = "It captures nothing, and slows serving for every token."

GRAPH_CAPTURE = Rule(
    remedy="graph_capture",
    title="Capture fewer CUDA graphs",
    among=DID_NOT_FAIL & ((col("capture_s") > 0) | col("is_eager")),
    is_at_fault=col("capture_s") >= LONG_CAPTURE_S,
    seconds=col("capture_s"),
    parts=frozenset({"graph_capture"}),
    comparison=Comparison(
        (col("capture_size") <= SMALL_CAPTURE_SIZE) & (col("capture_s") > 0),
        "that captured fewer sizes",
        LIKE,
    ),
    evidence=(
        Sentence(
            "{boots} captured CUDA graphs for {typical_s}, in {graph_passes} passes.",
            lambda c: (c["graph_passes"] or 0) > 1,
        ),
        Sentence("{boots} captured CUDA graphs for {typical_s}."),
    ),
    figures={"kv_bytes": (col("kv_cache_gib").min() * 2**30).cast(pl.Int64, strict=False)},
    options=(
        *options_of("fewer_graphs", _captures_many, _FEWER_GRAPHS),
        Option(
            f"--cuda-graph-max-bs {SMALL_CAPTURE_SIZE}",
            "sglang",
            until=(1, 0),
            when=lambda c: _captures_many(c) and not c["splits_graph_flags"],
            note=_FEWER_GRAPHS,
            slows_serving=True,
        ),
        Option(
            f"--cuda-graph-max-bs-decode {SMALL_CAPTURE_SIZE}",
            "sglang",
            when=lambda c: _captures_many(c) and c["splits_graph_flags"],
            note=_FEWER_GRAPHS,
            slows_serving=True,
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
        *options_of("eager", note=_NO_GRAPHS),
        Option(
            "--disable-cuda-graph",
            "sglang",
            until=(1, 0),
            when=lambda c: not c["splits_graph_flags"],
            note=_NO_GRAPHS,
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
    evidence=(Sentence("{boots} built and warmed up kernels for {typical_s}."),),
    options=(
        Option(
            "Run python -m sglang.compile_deep_gemm once, and keep ~/.cache/deep_gemm",
            "sglang",
            note="Give it the server's arguments. The kernels suit only this card and model.",
        ),
        Option(
            "Keep ~/.cache/flashinfer, ~/.triton and VLLM_CACHE_ROOT on storage that outlives the container",
            "vllm",
            note="Kernels that are already cached still run once.",
        ),
    ),
)

AUTOTUNING = Rule(
    remedy="autotuning",
    title="Skip kernel autotuning",
    among=DID_NOT_FAIL & col("tuning_s").is_not_null(),
    is_at_fault=col("tuning_s") >= LONG_WARMUP_STEP_S,
    seconds=col("tuning_s"),
    parts=frozenset({"autotune"}),
    recency=AS_SET,
    evidence=(Sentence("{boots} timed FlashInfer's kernels for {typical_s}."),),
    options=options_of("skip_autotuning", note="Kernels are then untuned, which can slow serving."),
)

ENCODER_PROFILING = Rule(
    remedy="encoder_profiling",
    title="Skip profiling the multimodal encoder",
    among=DID_NOT_FAIL & col("encoder_s").is_not_null(),
    is_at_fault=(col("encoder_s") >= LONG_WARMUP_STEP_S) & col("skips_mm_profiling").is_null(),
    seconds=col("encoder_s"),
    parts=frozenset({"encoder_profile"}),
    recency=AS_SET,
    evidence=(Sentence("{boots} ran the encoder on its largest input for {typical_s}."),),
    options=(
        *options_of(
            "skip_mm_profiling",
            note="No memory is then set aside for the encoder, so a large image can exhaust it.",
        ),
        *options_of("language_model_only", note="The server then takes text alone."),
    ),
)
