"""GPU pools, their cards and hosts, and how long a worker waits for one."""

import math
from dataclasses import dataclass

from pipelines.emulator.dice import Dice
from pipelines.emulator.problem import Json


@dataclass(frozen=True)
class Pool:
    id: str
    usd_per_hour: float
    speed: float  # Of serving, against an RTX 4090.
    full_chance: float  # That a new worker finds no capacity, at an average hour.
    full_wait_s: float  # The median wait when it does not.


@dataclass(frozen=True)
class Card:
    id: str
    memory_gb: int
    pool: Pool

    @property
    def name(self) -> str:
        return self.id.removeprefix("NVIDIA ").removeprefix("GeForce ")


@dataclass(frozen=True)
class Host:
    card: Card
    data_center: str
    cuda: str


def _cards(pool: Pool, memory_gb: int, *names: str) -> list[Card]:
    return [Card(f"NVIDIA {name}", memory_gb, pool) for name in names]


# List prices of 17 October 2026. The waits of ADA_24 and AMPERE_80 follow a published campaign;
# those of the other pools, and all speeds, are made up.
CARDS = [
    *_cards(Pool("AMPERE_16", 0.58, 0.45, 0.15, 40), 16, "RTX A4000", "RTX 2000 Ada Generation"),
    *_cards(Pool("AMPERE_24", 0.69, 0.55, 0.25, 50), 24, "L4", "RTX A5000", "GeForce RTX 3090"),
    *_cards(Pool("ADA_24", 1.10, 1.0, 0.35, 65), 24, "GeForce RTX 4090"),
    *_cards(Pool("ADA_32_PRO", 1.58, 1.4, 0.4, 110), 32, "GeForce RTX 5090"),
    *_cards(Pool("AMPERE_48", 1.22, 0.7, 0.2, 50), 48, "A40", "RTX A6000"),
    *_cards(Pool("ADA_48_PRO", 1.75, 0.95, 0.3, 90), 48, "L40", "L40S", "RTX 6000 Ada Generation"),
    *_cards(Pool("AMPERE_80", 2.72, 1.3, 0.6, 420), 80, "A100 80GB PCIe", "A100-SXM4-80GB"),
    *_cards(Pool("ADA_80_PRO", 4.79, 2.1, 0.45, 180), 80, "H100 80GB HBM3", "H100 PCIe"),
    *_cards(Pool("BLACKWELL_96", 3.49, 1.7, 0.4, 150), 96, "RTX PRO 6000 Blackwell Server Edition"),
    *_cards(Pool("HOPPER_141", 5.93, 2.6, 0.5, 240), 141, "H200"),
    *_cards(Pool("BLACKWELL_180", 8.64, 3.5, 0.65, 480), 180, "B200"),
]
CPU = Card("CPU", 64, Pool("CPU", 0.12, 0.05, 0.05, 20))
DATA_CENTERS = ["EU-RO-1", "EUR-IS-2", "US-KS-2", "US-NC-1", "US-TX-3"]
CUDA_SHARES = {"12.4": 0.06, "12.8": 0.14, "13.0": 0.8}

_BUSIEST_HOUR_UTC = 16
_LONGEST_WAIT_S = 2500


def version(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split("."))


def demand_at(instant: float) -> float:
    """How busy the platform is, against its daily mean."""
    return 1 + 0.4 * math.cos((instant / 3600 - _BUSIEST_HOUR_UTC) * math.tau / 24)


def wait_when_full(pool: Pool, instant: float, dice: Dice) -> float:
    return min(dice.around(pool.full_wait_s * demand_at(instant), 1.0), _LONGEST_WAIT_S)


def wait_for_capacity(pool: Pool, instant: float, dice: Dice) -> float:
    is_full = dice.chance(pool.full_chance * demand_at(instant))
    return wait_when_full(pool, instant, dice) if is_full else 0


def pick_host(config: Json, dice: Dice, *, exclusions_hold: bool) -> Host | None:
    """A host that meets the endpoint's settings, if there is one."""
    data_center = dice.choice(config["dataCenterIds"] or DATA_CENTERS)
    if not (gpu := config["gpu"]):
        return Host(CPU, data_center, max(CUDA_SHARES))
    excluded = gpu.get("excludedTypes", []) if exclusions_hold else []
    cards = [card for card in CARDS if card.pool.id in gpu["pools"] and card.id not in excluded]
    drivers = [
        cuda
        for cuda in gpu["allowedCudaVersions"] or CUDA_SHARES
        if cuda in CUDA_SHARES and version(cuda) >= version(gpu["minCudaVersion"] or "0")
    ]
    if not cards or not drivers:
        return None
    [cuda] = dice.choices(drivers, [CUDA_SHARES[cuda] for cuda in drivers])
    return Host(dice.choice(cards), data_center, cuda)
