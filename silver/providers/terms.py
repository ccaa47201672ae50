"""What is particular to a provider: its GPU pools, billing rules, paths and settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

# Keeps a rounding error in a sum of seconds from being billed as one more.
_EPSILON_S = 1e-6


@dataclass(frozen=True)
class Terms:
    """A provider with terms bills a worker from its container's start to the end of its idle timeout."""

    provider: str
    title: str
    # Each pool's cards, by their names in `silver.context.gpus`.
    pools: Mapping[str, tuple[str, ...]]
    billing_increment_s: int
    # From the start of an hour until its bill no longer changes.
    bill_settles_after_s: float
    # A new endpoint's defaults.
    idle_timeout_s: float
    max_workers: int
    queue_delay_s: float
    # Where storage that outlives a container is mounted.
    volume_path: str
    # Its names for the settings that advice speaks of.
    min_workers_setting: str
    min_cuda_setting: str
    concurrency_setting: str
    # Jobs that a stock worker runs at once, by its name in logs or a part of its image's name.
    stock_concurrency: Mapping[str, int]
    # How to have it put a model on the host before a worker starts, if it can.
    cached_model_setting: str | None = None

    def pool_of(self, card: str) -> str | None:
        return next((pool for pool, cards in self.pools.items() if card in cards), None)

    def billed_s(self, seconds: float) -> int:
        """What one unbroken run of a worker is billed."""
        return ceil(seconds / self.billing_increment_s - _EPSILON_S) * self.billing_increment_s
