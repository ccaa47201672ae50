"""Lineage conditions that several gold tables share."""

from gold.columns import SETUP, names
from silver.contract import Lineage

# Silver keeps each row's own spelling.
_CANONICAL = "(select canonical_model from silver.model_names where model = source.model)"
_IN_SOURCE = {"model": f"coalesce({_CANONICAL}, source.model)"}


def behind(table: str, *conditions: str) -> Lineage:
    return Lineage(table, " and ".join(f"({condition})" for condition in conditions))


def same(*columns: str, **expressions: str) -> str:
    """The answer's columns equal the source's, or the given expressions. Null equals null."""
    pairs = {name: _IN_SOURCE.get(name, f"source.{name}") for name in columns} | expressions
    return " and ".join(f"answer.{name} is not distinct from {value}" for name, value in pairs.items())


IN_CELL = same("gpu_pool", *names(*SETUP), gpu="unpooled_gpu(source.gpu_pool, source.gpu)")
IN_SCOPED_CELL = same(
    "gpu_pool", *names(*SETUP), gpu="gpu_in_scope(answer.scope, source.gpu_pool, source.gpu)"
)

OUTCOME = "source.outcome"
IS_COMPLETED_BOOT = "source.is_completed_boot"
FOUND_COLD = "source.cold_reason = coalesce(answer.cold_method, 'unknown')"

# Where a trace goes on from a silver table, besides to the row's own file.
ONWARD = {"silver.requests": (behind("silver.starts", "answer.start_id = source.start_id"),)}
