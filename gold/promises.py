"""Checks that several gold tables share."""

from collections.abc import Sequence
from itertools import pairwise

from silver.contract import Check


def rates_are_within_0_and_1(table: str, *ascending: str) -> Check:
    """Given several columns, such as an interval around its rate, they must be in order too."""
    steps = ("-1e-9", *ascending, "1 + 1e-9")
    faults = " or ".join(f"{low} > {high}" for low, high in pairwise(steps))
    promise = " ≤ ".join(("0", *(f"`{name}`" for name in ascending), "1"))
    return Check("rates_are_within_0_and_1", f"{promise}.", f"select * from {table} where {faults}")


def gpus_add_up_to_their_pool(table: str, key: Sequence[str], *counts: str) -> Check:
    cell = ", ".join(name for name in key if name not in ("scope", "gpu"))
    faults = " or ".join(f"sum(if(scope = 'pool', {count}, -{count})) != 0" for count in counts)
    return Check(
        "gpus_add_up_to_their_pool",
        "The counts of a pool's `gpu` rows add up to those of its `pool` row.",
        f"select {cell} from {table} group by {cell}, unpooled_gpu(gpu_pool, gpu) having {faults}",
    )
