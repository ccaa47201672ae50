"""The ways to run an endpoint that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

from silver.providers import DEFAULT

IDLE_TIMEOUTS_S = (5.0, 30.0, 60.0, 300.0, 900.0)
MAX_WORKERS = DEFAULT.max_workers
QUEUE_DELAY_S = DEFAULT.queue_delay_s


@dataclass(frozen=True)
class Policy:
    # Null where no worker ever stops.
    idle_timeout_s: float | None
    min_workers: int = 0
    max_workers: int = 1
    concurrency: int = 1
    queue_delay_s: float = QUEUE_DELAY_S
    # A pod has its own price.
    pod_usd_per_hour: float | None = None

    @property
    def kind(self) -> str:
        if self.pod_usd_per_hour is not None:
            return "pod"
        return "always_on" if self.min_workers else "scale_to_zero"

    @property
    def name(self) -> str:
        if self.pod_usd_per_hour is not None:
            return f"pod at ${self.pod_usd_per_hour:g}/h"
        standing = [f"{self.min_workers} always on"] if self.min_workers else []
        if self.min_workers == self.max_workers:
            return standing[0]
        return ", ".join([*standing, f"idle {self.idle_timeout_s:g} s", f"max {self.max_workers}"])


def policies(
    idle_timeouts_s: Sequence[float],
    max_workers: Sequence[int],
    min_workers: Sequence[int] = (),
    pod_prices: Sequence[float] = (),
    *,
    concurrency: int,
    queue_delay_s: float,
) -> list[Policy]:
    """Every combination. With no `min_workers`: scale to zero, and one worker kept at the first timeout."""
    shapes = [
        (idle, low, high) for low in min_workers or [0] for high in max_workers for idle in idle_timeouts_s
    ]
    if not min_workers:
        shapes += [(idle_timeouts_s[0], 1, high) for high in max_workers]
    found = [
        Policy(None if low == high else idle, low, high, concurrency, queue_delay_s)
        for idle, low, high in shapes
        if low <= high
    ]
    found += [Policy(None, 1, 1, concurrency, queue_delay_s, price) for price in pod_prices]
    return list(dict.fromkeys(found))
