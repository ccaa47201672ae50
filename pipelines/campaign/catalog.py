"""GPUs and their prices, and how to ask for just one of them."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from bronze.errors import MisuseError
from bronze.runpod.transport import Json
from pipelines.toml_file import suggestion
from silver.context.gpus import CARDS, identify

LIST_PRICES_DAY = "2 November 2026"
_LIST_USD_PER_HOUR = {
    "AMPERE_16": 0.58,
    "AMPERE_24": 0.75,
    "ADA_24": 1.34,
    "ADA_32_PRO": 1.79,
    "AMPERE_48": 1.22,
    "ADA_48_PRO": 1.75,
    "AMPERE_80": 2.72,
    "ADA_80_PRO": 5.39,
    "BLACKWELL_96": 3.49,
    "HOPPER_141": 6.99,
    "BLACKWELL_180": 10.79,
}


class Card(NamedTuple):
    id: str
    pool: str
    usd_per_hour: float


class Pin(NamedTuple):
    pool: str
    excluded: list[str]


@dataclass(frozen=True)
class Catalog:
    cards: tuple[Card, ...]

    @classmethod
    def from_reply(cls, reply: Json) -> Self:
        """A card of a pool with no price of its own still has to be excluded, so it is kept, at 0."""
        return cls(
            tuple(
                Card(gpu["id"], gpu["pool"], (gpu.get("price") or {}).get("serverless") or 0)
                for gpu in reply["gpus"]
                if gpu.get("pool")
            )
        )

    @classmethod
    def built_in(cls) -> Self:
        """For planning with no key. A real run never uses it."""
        return cls(tuple(Card(name, pool, _LIST_USD_PER_HOUR[pool]) for name, pool, _ in CARDS if pool))

    def pin(self, gpu: str) -> Pin:
        """For a pool, a card, or a family of cards such as "A100"."""
        chosen = [card for card in self.cards if gpu.lower() in (card.id.lower(), card.pool.lower())]
        if not chosen and (known := identify(gpu)).pool:
            family = re.compile(re.escape(known.name or "") + r"\b")
            in_pool = [card for card in self.cards if card.pool == known.pool]
            chosen = [card for card in in_pool if family.match(identify(card.id).name or card.id)]
        if not chosen:
            valid = [*(card.id for card in self.cards), *sorted({card.pool for card in self.cards})]
            short = [card.id.split()[-1] for card in self.cards if identify(card.id.split()[-1]).pool]
            hint = suggestion(gpu, [*valid, *short])
            hint = hint if hint.endswith("?") else suggestion(gpu, valid)
            raise MisuseError(f"gpus: '{gpu}' is not in the catalog; {hint}")
        pool = chosen[0].pool
        return Pin(pool, sorted(card.id for card in self.cards if card.pool == pool and card not in chosen))

    def highest_usd_per_hour(self, pools: list[str]) -> float:
        """For one GPU. Exclusions are ignored, since they are not known to hold always."""
        prices = {
            pool: max((card.usd_per_hour for card in self.cards if card.pool == pool), default=0)
            for pool in pools
        }
        if unpriced := [pool for pool, price in prices.items() if price <= 0]:
            raise MisuseError(f"the catalog has no price for {unpriced[0]}, so no budget can be kept there")
        return max(prices.values())

    def usd_per_hour(self, card_id: str | None) -> float | None:
        return next((card.usd_per_hour or None for card in self.cards if card.id == card_id), None)
