"""What a sweep sends, when, and where it stops."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bronze.errors import MisuseError

# Requests each second. None is unpaced: all are due at once.
Rate = float | None

MOST_REQUESTS = 100_000


@dataclass(frozen=True)
class Plan:
    rates: tuple[Rate, ...]
    # At each rate.
    n_requests: int = 100
    max_concurrency: int | None = None
    api: Literal["chat", "completions"] = "chat"
    # None takes the one model that the server lists.
    model: str | None = None
    prompt_tokens: int = 256
    max_tokens: int = 128
    allows_early_stop: bool = False
    seed: int = 0
    timeout_s: float = 120
    time_limit_s: float = 900
    warm_up_timeout_s: float = 900
    name: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.n_requests * len(self.rates) > MOST_REQUESTS:
            raise MisuseError(f"a sweep sends at most {MOST_REQUESTS:,} requests: lower --requests")
        if self.paced_s >= self.time_limit_s:
            raise MisuseError(
                f"sending {self.n_requests:,} requests at each rate takes {self.paced_s:,.0f} s, and the "
                f"time limit is {self.time_limit_s:g} s: lower --requests or raise --time-limit"
            )

    @property
    def paced_s(self) -> float:
        return sum(self.n_requests / rate for rate in self.rates if rate)

    @property
    def path(self) -> str:
        return "/chat/completions" if self.api == "chat" else "/completions"

    def schedule(self, rate: Rate) -> list[float]:
        """When each request is due, in seconds from the run's start."""
        if rate is None:
            return [0.0] * self.n_requests
        # Given the last, Poisson arrivals are uniform. Drawn so, a short run too offers its stated rate.
        dice, last_s = random.Random(f"{self.seed}/{float(rate)}"), self.n_requests / rate
        return [*sorted(dice.uniform(0, last_s) for _ in range(self.n_requests - 1)), last_s]

    def body(self, prompt: str) -> dict[str, Any]:
        asked = (
            {"messages": [{"role": "user", "content": prompt}]} if self.api == "chat" else {"prompt": prompt}
        )
        return {
            "model": self.model,
            **asked,
            "max_tokens": self.max_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
            **({} if self.allows_early_stop else {"ignore_eos": True}),
        }


def describe_rate(rate: Rate) -> str:
    return "unpaced" if rate is None else f"{rate:g}/s"
