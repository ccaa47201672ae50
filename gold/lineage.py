"""The conditions from which gold tables put their lineage together."""

from gold.columns import SETUP, names
from silver.contract import Lineage


def behind(table: str, *conditions: str) -> Lineage:
    return Lineage(table, " and ".join(f"({condition})" for condition in conditions))


def same(*columns: str, **expressions: str) -> str:
    """The answer's columns equal the source's, or the given expressions. Null equals null."""
    pairs = {name: f"source.{name}" for name in columns} | expressions
    return " and ".join(f"answer.{name} is not distinct from {value}" for name, value in pairs.items())


IN_CELL = same("gpu_pool", *names(*SETUP), gpu="unpooled_gpu(source.gpu_pool, source.gpu)")
IN_SCOPED_CELL = same(
    "gpu_pool", *names(*SETUP), gpu="gpu_in_scope(answer.scope, source.gpu_pool, source.gpu)"
)

OUTCOME = "outcome_of(source.status, source.start_kind, source.abandoned_after_s)"
IS_COMPLETED_BOOT = f"source.start_kind = 'boot' and {OUTCOME} = 'completed'"

# Where a trace goes on from a silver table, besides to the row's own file.
ONWARD = {"silver.requests": (behind("silver.starts", "answer.start_id = source.start_id"),)}
