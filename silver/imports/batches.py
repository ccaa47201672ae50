"""Tables with one row per batch of requests."""

from collections.abc import Set

from silver.imports.cells.layout import Layout
from silver.imports.columns import BATCH_FIELDS

LAYOUT = Layout(
    BATCH_FIELDS,
    {
        "batch_id": "batch",
        "recorded_at": "timestamp ts datetime time? date?",
        "backend": "provider",
        "model": "model_name model_id",
        "variant": "label",
        "gpu": "gpu_type gpu_name",
        "worker_id": "worker",
        "n_items": "n items batch_size n_requests num_requests",
        "n_ok": "ok completed succeeded",
        "n_parsed": "parse_ok",
        "wall_s": "wall_time elapsed duration total_time",
        "prompt_tokens": "input_tokens",
        "completion_tokens": "output_tokens",
        "usd_per_hour": "rate_hr price_per_hour",
        "usd_per_m_prompt_tokens": "rate_in",
        "usd_per_m_completion_tokens": "rate_out",
        "estimated_cost_usd": "est_cost_usd cost_usd",
    },
)


def are_batch_columns(found: Set[str]) -> bool:
    """A table of requests may name its batch too, but does not count its items."""
    counts = found & {"n_items", "n_ok"}
    return bool(counts) and len(found & {"batch_id", "backend", "price_unit", "wall_s"}) >= 2
